/* cost.h: every constant of the cost model.
 *
 * A cost is nanoseconds of one thread, for one value or row, on cached data that is too large for
 * the CPU's caches. Only the ratios matter. The costs of reading a column were checked against
 * scans on a Zen 4 core, where gathering and decoding break even at 4% of the rows. The others were
 * not measured one by one: they were fitted to TPC-H and TPC-DS plans.
 */
#pragma once

#include "store/vector/type.h"

/* Reading a column. */
struct column_cost {
    double filter; /* testing a value against a range, still encoded */
    double decode; /* as part of a whole block */
    double gather; /* alone, by position */
    double stream; /* the part of the first two that brings it from memory */
};

static inline struct column_cost cost_of_column(enum lane lane, double bytes_per_value)
{
    const double per_byte = 0.06; /* streaming from memory */
    const double miss = 6;        /* a prefetched cache miss and the unpacking of one value */
    double stream = per_byte * bytes_per_value;

    /* Text this small is dictionary codes, which cost what integers do. */
    if (lane == LANE_TEXT && bytes_per_value > 3)
        return (struct column_cost){ 2 + stream, 2 + 10 * stream, 2 * miss + 10 * stream, stream };
    return (struct column_cost){ 0.03 + stream, 0.08 + stream, miss, stream };
}

/* How much dearer it is to decode a block and add it up than to add it up as it is packed. */
#define COST_DECODE_OVER_SUM 2

/* How much dearer it is to test a value alone than as part of a whole block. */
#define COST_SPARSE_FILTER_FACTOR 30.0

/* Blocks with up to this share of their rows left are packed into full batches. */
#define HARVEST_MAX_SHARE 0.4
#define COST_GATHER_ROW 5.0  /* fetching one column's survivors by position */
#define COST_PICK_BLOCK 25.0 /* or by masks: for each block, and each 16 rows with a survivor */
#define COST_PICK_STEP 3.0

/* A key that is stored as runs is tested once for each, unless gathering the rows costs less. */
#define RUNS_PER_GATHERED_ROW 12
#define COST_RUN_VERDICT 0.6 /* reading one run, and giving its verdict to its rows */

#define COST_TEST_BY_POSITION 0.04 /* for each row, of a key that counts up by one */

static inline double cost_by_runs(double test_cost, double run_share)
{
    return run_share * (test_cost + COST_RUN_VERDICT);
}

/* Indexes. */
#define COST_INDEX_SEARCH 1500.0 /* finding a range's postings in one run */
#define COST_POSTING 2.0         /* decoding one and marking its row */
#define COST_POSTING_LIST 60.0   /* summing one up, and its row in the second stage */
#define COST_TOTALS_ROW 10.0     /* or reading its totals instead */
#define COST_MARKED_BLOCK 25.0   /* clearing and visiting a block that has a marked row */
#define COST_SPARSE_TEST 10.0    /* testing a row that an index has found */
#define COST_SCAN_GUESS 0.15     /* filtering a row, before anything has been sampled */
#define COST_GROUP_CHECK 40.0    /* judging a row group by its bounds, each time that it is */
#define COST_SAMPLING 2000.0     /* estimating a condition, at the least */

/* Metadata must leave at most this share of a grouped scan. A TopN is bounded if it keeps at most
 * so many rows, and one in so many. */
#define SUMMARY_MAX_SHARE 0.5
#define TOP_MAX_KEPT 65536
#define TOP_MIN_RATIO 32
/* Past so many rows, what each costs to enter the scan's heap counts too. Measured on doubles. */
#define TOP_FEW_KEPT 4096
#define COST_TOP_ENTER 350.0

/* One node of an expression, on decoded values. */
#define COST_NUMBER_OPERATION 0.1
#define COST_TEXT_OPERATION 5.0

/* The operators, for each input row. */
#define COST_ACCUMULATE 0.15 /* one aggregate, with no groups */
#define COST_GROUP_CALL 1.5  /* one aggregate with groups */
#define COST_NEW_GROUP 20.0  /* for each output row */
#define COST_SORT 40.0
#define COST_TOP_N 0.3

/* Joins. */
#define COST_NUMBER_KEY 1.0 /* hashing and comparing one key of one row */
#define COST_TEXT_KEY 8.0
#define COST_PROBE_DENSE 0.4  /* by array or bitmap */
#define COST_PAIR 1.0         /* listing two rows whose keys match */
#define COST_BUILD_COLUMN 2.0 /* keeping one value of a build row */
#define COST_JOIN_COLUMN 0.4  /* fetching it for a match */
#define COST_REPEATED_KEY 6.0 /* listing a build row among others with its key */
#define TEXT_WIDTH 4.0        /* the numbers that those two cost as much for as for one text */

static inline double cost_of_key(struct type type)
{
    return type_lane(type) == LANE_TEXT ? COST_TEXT_KEY : COST_NUMBER_KEY;
}

static inline double cost_width(struct type type)
{
    return type_lane(type) == LANE_TEXT ? TEXT_WIDTH : 1;
}

/* A TopN leaves behind columns of so much width, of a table of so many rows, if it gives so few. */
#define LATE_FETCH_MIN_WIDTH 4.0
#define LATE_FETCH_MIN_ROWS 16384
#define LATE_FETCH_MAX_KEPT 1000

/* Finding a row's group, among `groups` out of so many combinations of the keys' values. */
static inline double cost_of_grouping(double groups, double combinations, size_t key_count,
                                      double key_cost)
{
    const double direct_combinations = 1 << 17, cached_groups = 1 << 16;
    double misses = groups / (groups + cached_groups);

    if (combinations <= direct_combinations)
        return (double)key_count + 6 * misses;
    return 4 + key_cost + 15 * misses;
}

#define COST_GROUP_START 50000.0 /* setting up and ending one more aggregate, in all */
#define EARLY_GROUP_MARGIN 0.8   /* grouping twice must bring the cost under this share */

/* Whether `count` integers that spread over `span` values go in a bitmap. One may be as large as a
 * hash table; or, while it fits the cache, much larger. */
static inline bool keys_are_dense(double count, double span)
{
    const double bits_per_row = 128, cached_bits_per_row = 4096, cached_bits = 1 << 24;

    return span <= bits_per_row * count ||
           span <= MIN(cached_bits, cached_bits_per_row * (count + 16));
}

/* A join's table, for each row that is built into it and each that probes it. */
struct table_cost {
    double build, probe;
};

static inline struct table_cost cost_of_table(double rows, double span, double key_cost)
{
    const double cached_rows = 1 << 17; /* half the probes of such a table miss the CPU's caches */
    double misses = rows / (rows + cached_rows);

    if (keys_are_dense(rows, span))
        return (struct table_cost){ 5 + 3 * misses, COST_PROBE_DENSE + 0.5 * misses };
    return (struct table_cost){ 8 + key_cost + 12 * misses, 2 + key_cost + 12 * misses };
}

/* Making an early join filter from a build side of so many rows, unless it borrows the join's own
 * bitmap. */
static inline double cost_of_filter_build(double rows, bool borrows)
{
    return 4000 + (borrows ? 0 : 4000 + 1.5 * rows);
}

/* Testing one row's decoded key against it. */
static inline double cost_of_filter_test(double keys, double span, double key_cost)
{
    const double cached_keys = 1 << 20;

    return (keys_are_dense(keys, span) ? 0.25 : 0.3 + 0.7 * key_cost) +
           2 * keys / (keys + cached_keys);
}

/* A scan packs its few survivors into full batches, where a join would hand on many thin ones. This
 * is what that saves the operators above, when a filter thins `rows` out of `read_rows`. */
static inline double saving_of_fuller_batches(double rows, double selectivity, double read_rows)
{
    const double per_row = 0.6, sparse_share = HARVEST_MAX_SHARE;

    return per_row *
           MAX(MIN(rows / sparse_share, read_rows) - rows * selectivity / sparse_share, 0);
}

/* A filter that passes more than this share would trip the probe-side breaker. */
#define FILTER_MAX_SHARE 0.7
#define UNIQUE_MIN_SHARE 0.9 /* a key with so many values for its rows is expected to be unique */
/* In ordering joins, a filter is taken to pass this share of the rows that it should reject, so
 * that no order is chosen which only a filter saves from ruin. */
#define FILTER_DOUBT 0.02

/* Planning itself. */
#define COST_PLAN_OPERATOR 8000.0 /* all the passes, for one operator */
#define COPY_TIME_SHARE 0.25      /* of a query's cost, what may go on planning it in other ways */
#define COST_SEARCH_PAIR 150.0    /* pricing the joins of two sets of relations */
#define COST_EXACT_LIMIT 40000.0  /* what may be spent on testing a whole table */
#define COST_EXACT_PER_ROW 0.03   /* or this, for each row of the query's largest table */

/* For want of anything better. */
#define SELECTIVITY_GUESS 0.33 /* of a condition that can be neither sampled nor reasoned about */
#define SELECTIVITY_FLOOR 0.01 /* of one that the estimates say no row passes */
#define ANTI_JOIN_FLOOR 0.1    /* the least share of rows without a match */
#define SERIES_LENGTH_GUESS 100.0
#define RECURSION_STEPS_GUESS 10.0
#define ROWS_CEILING 1e30
