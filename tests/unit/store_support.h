/* store_support.h: a store in a fresh directory, and seeded tables to keep in it. */
#pragma once

#include <limits.h>

#include "store/table/store.h"
#include "tests/unit/support.h"

struct test_store {
    char path[PATH_MAX];
    int directory_fd;
    struct budget budget;
    struct vfs *vfs;
    struct store *store; /* NULL while closed */
};

/* Makes the directory, but does not open the store. */
void test_store_init(struct test_store *db);
void test_store_fini(struct test_store *db);
/* Closes the store first if it is open. */
void test_store_open(struct test_store *db);
/* Checks that all of its memory comes back. */
void test_store_close(struct test_store *db);

size_t test_store_segment_files(struct test_store *db);

enum { SAMPLE_MAX_GROUPS = 8 };

/* The rows of a table. Column i has the i-th type of a list of them all, whose first are an
 * integer and a text. The seed picks how each chunk's values and NULLs are spread. */
struct sample {
    struct schema schema;
    size_t group_count;
    struct batch groups[SAMPLE_MAX_GROUPS]; /* flat, and as long as a row group */
    struct budget budget;
    struct arena arena;
};

enum { SAMPLE_TYPE_COUNT = 16 };

/* `row_counts` has a length for each row group, and ends with 0. */
struct sample *sample_create(uint64_t seed, size_t column_count, const size_t *row_counts);
void sample_destroy(struct sample *sample);

int sample_put_group(const struct sample *sample, size_t group, struct segment_writer *writer,
                     enum isa isa, struct error *err) MUST_CHECK;
int sample_seal(const struct sample *sample, struct store *store, struct segment **out,
                struct error *err) MUST_CHECK;

/* Writes and commits the sample as table `name`; with `stage`, only stages it. */
int sample_commit(const struct sample *sample, struct store *store, const char *name,
                  uint64_t *stage, struct error *err) MUST_CHECK;
int test_drop(struct store *store, const char *name, struct error *err) MUST_CHECK;

/* Whether two rows are the same to the bit. */
bool same_row(const struct vector *a, size_t a_row, const struct vector *b, size_t b_row);

/* Reads the whole table. Fails the test on a wrong value, and returns any error. */
int sample_compare(const struct sample *sample, struct table *table, struct error *err) MUST_CHECK;

/* Asserts that the current table `name` is the sample, or with NULL that there is none. */
void assert_table(struct store *store, const char *name, const struct sample *sample);
