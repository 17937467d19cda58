/* store_script.h: one life of a store, in steps that each make one commit. */
#pragma once

#include "store/table/store.h"
#include "tests/unit/memory_disk.h"
#include "tests/unit/support.h"

/* A store on a disk in memory, with a log short enough to wrap round often. */
struct site {
    struct disk *disk;
    struct budget budget;
    struct store *store; /* NULL while closed */
    uint64_t stage;
};

/* Takes over the disk, and does not open the store. */
void site_init(struct site *site, struct disk *disk);
int site_open(struct site *site, bool read_only, struct error *err) MUST_CHECK;
/* Checks that all of its memory comes back. */
void site_close(struct site *site);
void site_fini(struct site *site);

/* Sums up the tables' names, columns and rows, and the rows in the trash. Checks their sizes, and
 * reads their indexes. */
int site_digest(struct site *site, uint64_t *out, struct error *err) MUST_CHECK;

/* Appends `count` rows to table t, with keys from `first`. */
int site_append(struct site *site, int first, size_t count, struct error *err) MUST_CHECK;

enum { SCRIPT_STEPS = 26 };

/* The first makes t. A step that has failed may be tried again. */
int script_step(struct site *site, size_t step, struct error *err) MUST_CHECK;
