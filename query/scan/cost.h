/* cost.h: every constant of the cost model.
 *
 * A cost is nanoseconds of one thread, for one value or row, on cached data that is too large for
 * the CPU's caches. The figures were measured with AVX2 on a Zen 3 core; only their ratios matter.
 */
#pragma once

#include "store/vector/type.h"

/* Reading a column. */
struct column_cost {
    double filter; /* testing a value against a range, still encoded */
    double decode; /* as part of a whole block */
    double gather; /* alone, by position */
};

static inline struct column_cost cost_of_column(enum lane lane, double bytes_per_value)
{
    const double per_byte = 0.06; /* streaming from memory */
    const double miss = 6;        /* a prefetched cache miss and the unpacking of one value */
    double stream = per_byte * bytes_per_value;

    /* Text this small is dictionary codes, which cost what integers do. */
    if (lane == LANE_TEXT && bytes_per_value > 3)
        return (struct column_cost){ 2 + stream, 2 + 10 * stream, 2 * miss + 10 * stream };
    return (struct column_cost){ 0.03 + stream, 0.08 + stream, miss };
}

/* How much dearer it is to test a value alone than as part of a whole block. */
#define COST_SPARSE_FILTER_FACTOR 30.0

/* One node of an expression, on decoded values. */
#define COST_NUMBER_OPERATION 0.1
#define COST_TEXT_OPERATION 5.0

/* The operators, for each input row. */
#define COST_ACCUMULATE 0.15 /* one aggregate, with no groups */
#define COST_GROUP 4.0       /* one key, or one aggregate with groups */
#define COST_SORT 40.0
#define COST_TOP_N 0.3

/* The share of rows taken to pass a condition that cannot be sampled. */
#define SELECTIVITY_GUESS 0.33
