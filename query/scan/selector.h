/* selector.h: one thread's means to find the rows that pass a predicate and fetch their columns.
 *
 * It works on a window of blocks, one leaf at a time, so that each column is read in long runs.
 * AND skips the rows that are already out, and OR those that are already in.
 */
#pragma once

#include "query/func/program.h"
#include "query/scan/scan.h"
#include "store/table/column_reader.h"

/* Each change of column costs the CPU's prefetcher nearly a microsecond. */
enum { WINDOW_BLOCKS = CHUNK_MAX_BLOCKS };

struct window {
    size_t first_block;
    block_set active; /* bit i: masks[i] is valid and has a row set */
    uint64_t masks[WINDOW_BLOCKS][MASK_WORDS];
};

/* What one thread needs to test an early join filter. */
struct probe_test {
    const struct join_filter *filter;
    struct vector *keys;
    struct entry_cache *caches;
};

struct selector {
    struct scan_spec *spec;
    const struct runtime *runtime;
    const struct row_group *group;
    struct arena arena;       /* lasts as long as the selector */
    struct arena group_arena; /* until it moves to another row group */
    struct arena batch_arena; /* until the next vectors are read */
    struct selector_column {
        struct column_reader reader;
        uint64_t values_tested, values_fetched;
    } * columns;
    struct vector *vectors; /* one for each of the scan's columns */
    struct selector_leaf {
        const struct chunk_filter *filter;
        struct program *program;
    } * leaves;
    size_t leaf_count; /* the predicate's, then up to one for each key of a probe */
    struct spare_window *spare_windows;
};

int selector_init(struct selector *selector, struct scan_spec *spec, const struct runtime *runtime,
                  struct error *err) MUST_CHECK;
void selector_fini(struct selector *selector);
void selector_move(struct selector *selector, const struct row_group *group);

static inline size_t selector_block_rows(const struct selector *selector, size_t block)
{
    return MIN(selector->group->row_count - block * BATCH_ROWS, BATCH_ROWS);
}

/* The reader of the column at `place`, in the row group in hand. */
struct column_reader *selector_reader(struct selector *selector, size_t place);

/* Sets the vector at `place` to a whole block or, given `rows`, to those rows of the row group. */
int selector_read(struct selector *selector, size_t place, size_t block, const uint32_t *rows,
                  size_t row_count, struct error *err) MUST_CHECK;

/* Adds up the column at `place` over these blocks of the window. */
int selector_sum(struct selector *selector, size_t place, const struct window *window,
                 block_set blocks, struct integer_sum *total, struct error *err) MUST_CHECK;

/* Clears from `window` the rows that do not pass. */
int selector_apply(struct selector *selector, const struct predicate *predicate,
                   struct window *window, struct error *err) MUST_CHECK;

/* The most rows of a block for which gathering these columns beats decoding them. `places` may be
 * NULL for the first `count`. */
size_t selector_gather_limit(const struct scan_spec *spec, const size_t *places, size_t count);
