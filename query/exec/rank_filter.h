/* rank_filter.h: drops rows on their way into a window of which only the first ranks are wanted.
 *
 * One worker remembers, for each partition, the best values that it has seen of the first ORDER BY
 * key. A row that is worse than all of them has too high a rank. Forgetting only lets more rows in,
 * so the filter starts afresh when it outgrows the cache, and rests when it drops too few.
 */
#pragma once

#include "query/exec/group_table.h"
#include "query/exec/sort_input.h"

/* What the workers share. */
struct rank_bound {
    const struct sort_shape *shape;
    size_t keep;
    bool is_dense; /* equal values count once */
    struct accumulator heap;
    struct group_state state;
    struct group_layout layout;
    size_t trial_rows, first_bytes; /* before a filter is first judged, and for its partitions */
};

/* Zero it to begin. */
struct rank_filter {
    struct group_table partitions;
    size_t rows_in, rows_out; /* since it was last judged */
    size_t resting_rows;
    size_t room_bytes; /* for the partitions, once it has been raised */
};

/* `shape` is that of the window's sort. */
int rank_bound_init(struct rank_bound *bound, const struct plan *window,
                    const struct sort_shape *shape, const struct runtime *runtime,
                    struct arena *arena, struct error *err) MUST_CHECK;

/* Sets `live` to the batch's rows that may be wanted. */
int rank_filter_run(struct rank_filter *filter, const struct rank_bound *bound,
                    struct worker *worker, const struct batch *batch, uint64_t *live) MUST_CHECK;
void rank_filter_fini(struct rank_filter *filter);
