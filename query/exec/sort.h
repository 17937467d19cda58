/* sort.h: rows that are collected by many workers, and then sorted stably.
 *
 * The tuples are divided into ranges of their first words, chosen from a sample, by reordering each
 * run within itself. A range is then a slice of every run, and small enough for the cache. It is
 * sorted alone, so ranges need no merging, and one that nobody asks for is never sorted.
 */
#pragma once

#include "query/exec/sort_input.h"

struct sort {
    struct execution *execution;
    struct sort_shape shape;
    unsigned input_count;
    struct sort_input *inputs;

    /* Once closed. */
    struct sorter sorter;
    struct buffer all_runs; /* in the input's order */
    size_t row_count, run_count, range_count;
    size_t *range_starts;   /* and the end of the last */
    uint32_t *slice_starts; /* likewise, within each run */

    /* After sort_partitions(). */
    char **tuples;
    uint8_t *marks; /* an enum sort_mark for each row, and one more */
};

/* The same keys, by their places among `plan`'s columns; NULL when memory is exhausted. */
struct sorter_key *sort_keys_of(const struct sort_key *keys, size_t count, const struct plan *plan,
                                struct arena *arena);

/* The caller has set `shape` up to `keep`. It may pass on a failure of sort_keys_of(). */
int sort_init(struct sort *sort, struct execution *execution, struct sort_shape shape,
              struct error *err) MUST_CHECK;
/* Accepts a zeroed sort. */
void sort_fini(struct sort *sort);

int sort_add(struct sort *sort, struct worker *worker, const struct batch *batch) MUST_CHECK;
/* Before closing: integer key `k`, whose values are below `count`, is to order as their ranks do.
 */
void sort_rank_key(struct sort *sort, size_t k, const uint32_t *ranks, size_t count);
int sort_close(struct sort *sort, struct error *err) MUST_CHECK;

/* One of a range that has any. */
char *sort_any_tuple(const struct sort *sort, size_t range);

/* Gives a sorted entry for each row of a range, for the caller to memory_free(). */
int sort_range(const struct sort *sort, size_t range, struct sort_entry **out, struct error *err)
    MUST_CHECK;

/* Sorts all the ranges and sets the marks. The rows are then read in morsels, which begin at a
 * mark that is at least `cut`; some may be empty. */
int sort_partitions(struct sort *sort, size_t *morsel_count, struct error *err) MUST_CHECK;
struct row_span sort_morsel(const struct sort *sort, size_t morsel, enum sort_mark cut);

/* Reads the first columns of the first BATCH_ROWS of `rows` into the worker's scratch. */
int sort_read(const struct sort *sort, struct row_span rows, size_t column_count,
              struct worker *worker, struct vector *out) MUST_CHECK;
