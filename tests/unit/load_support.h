/* load_support.h: loads text into table "t" of a fresh store, and describes what came of it. */
#pragma once

#include "query/session/load.h"
#include "tests/unit/store_support.h"

struct test_loader {
    struct test_store db;
    struct vfs_ops ops;
    struct runtime runtime;
    struct job job;
    struct load_request request; /* to replace "t" from CSV, unless a test changes it */
    bool small_pieces;           /* row groups of 64 KB or 8,192 cells */
};

void loader_init(struct test_loader *loader);
/* Checks that all memory comes back. */
void loader_fini(struct test_loader *loader);

/* Later loads are of a file of this name, if not NULL, and have the options up to a NULL one. */
void loader_request(struct test_loader *loader, const char *name, const char *const *options);
struct load *loader_open(struct test_loader *loader);
/* Creates "t" empty, with column ids from 1. */
void loader_declare(struct test_loader *loader, const struct column *columns, size_t count);

/* What a load made. Strings are from malloc(). After a failure only `error` is set. */
struct outcome {
    char *types; /* joined by "|" */
    char *csv;
    char *notes; /* one a line */
    char *error;
};

void outcome_fini(struct outcome *outcome);
void assert_same_outcome(const struct outcome *actual, const struct outcome *expected);

/* Of the table as the store now has it. */
struct outcome loader_describe(struct test_loader *loader);

/* How a file is fed: in writes of up to `max_write` bytes, with a checkpoint after one in
 * `checkpoint_odds`. Zero means one write, and no checkpoint. */
struct feeding {
    uint64_t seed;
    size_t max_write;
    unsigned checkpoint_odds;
};

struct outcome loader_run(struct test_loader *loader, struct text file, struct feeding feeding);

static inline struct text text_of(const char *string)
{
    return (struct text){ string, strlen(string) };
}

/* A file that is being made. The buffer needs no budget of the test's own. */
struct buffer file_begin(void);
/* Terminates it, and gives its text. */
struct text file_end(struct buffer *file);

/* Appends to "t" as it is now. */
int loader_insert(struct test_loader *loader, const struct batch *batches, size_t count,
                  struct error *err) MUST_CHECK;
