/* join_filter.h: a summary of a join's build keys, which a scan under its probe side tests as one
 * more predicate, before it decodes any payload.
 *
 * J1. It never rejects a row whose keys the build side has; it may pass others. The join still
 *     decides, so a filter that is dropped or skipped changes no answer.
 * J2. A join builds before anything under its probe side starts, so the filter is finished before
 *     any scan that uses it is created.
 * J3. The exception to J1: where the planner has found that the join would only drop the rows that
 *     the filter rejects, and the filter turns out exact, it `decides`. One scan must then test
 *     every row, and the join tests none.
 */
#pragma once

#include <stdatomic.h>

#include "query/func/expr.h"
#include "query/scan/join_keys.h"
#include "store/codec/sieve.h"

enum join_filter_kind { FILTER_BLOOM, FILTER_BITMAP };

/* Which guard stopped a filter: for good while it was built, or for some of a scan's rows. */
enum filter_breaker { BREAKER_NONE, BREAKER_BUILD, BREAKER_PROBE };

/* The planner fills in the first part. */
struct join_filter {
    size_t number; /* from 1, for showing */
    size_t key_count;
    size_t *keys;      /* which of its join's keys it covers; none of them has nulls_match */
    double build_keys; /* the estimated distinct ones; the build-side breaker goes by this */
    bool bloom_only;   /* join_filter_kind = bloom */
    bool may_decide;
    /* The executor's own state follows. */
    enum join_filter_kind kind;
    bool decides;
    bool abandoned; /* by the build-side breaker */
    bool ready;     /* it is built, and not yet released */
    struct build_keys built;
    struct key_bitmap bitmap;
    struct bloom bloom;
    struct sieve sieve; /* tested first, if it has banks */
    /* For skipping blocks, if not NULL: bit (first key - its least) >> outline_shift of each row.
     */
    const uint64_t *outline;
    unsigned outline_shift;
};

/* Borrows the join's keys, which have a row, and their bitmap if it has one. */
int join_filter_build(struct join_filter *filter, const struct build_keys *keys,
                      const struct key_bitmap *bitmap, const struct runtime *runtime,
                      struct job *job, struct arena *arena, struct error *err) MUST_CHECK;
void join_filter_release(struct join_filter *filter);

/* Whether a row may pass if one of its keys lies within these order keys. */
bool join_filter_may_match(const struct join_filter *filter, size_t key, int64_t min, int64_t max);

/* Whether the sieve costs less than the rest of the filter, for a batch with so many live rows. The
 * bounds are those of its first key. */
bool join_filter_wants_sieve(const struct join_filter *filter, size_t row_count, size_t live_count,
                             int64_t min, int64_t max);

/* Clears from `mask` rows that do not pass. `caches` has one for each key. */
void join_filter_test(const struct join_filter *filter, const struct vector *keys, size_t row_count,
                      struct entry_cache *caches, const struct runtime *runtime, uint64_t *mask);

/* The same for a bitmap of one key, and a batch whose keys count up by one from `first_key`. */
void join_filter_test_sequence(const struct join_filter *filter, int64_t first_key, uint64_t *mask);

/* One scan's use of a filter. The planner fills in the first part. */
struct join_probe {
    struct join_filter *filter;
    column_id *columns; /* of the scan, one for each key, in that key's representation */
    double selectivity; /* estimated, among the rows that the other probes pass */
    double cost;        /* of testing one row */
    bool uses_index;    /* its keys are looked up, if they are as few as expected */
    bool may_decide;    /* it is the one that J3 speaks of */
    bool spares_keys;   /* then nothing but that join reads its columns; at first a guess */
    /* The executor's own state follows. */
    atomic_uint_fast64_t rows_in, rows_out; /* rows that it was not tried on count in both */
    atomic_bool paused;                     /* by the probe-side breaker, at some time */
};

static inline bool join_probe_decides(const struct join_probe *probe)
{
    return probe->may_decide && probe->filter->decides;
}

static inline enum filter_breaker join_probe_breaker(const struct join_probe *probe)
{
    if (probe->filter->abandoned)
        return BREAKER_BUILD;
    return probe->paused ? BREAKER_PROBE : BREAKER_NONE;
}

static inline const char *join_filter_kind_name(enum join_filter_kind kind)
{
    return kind == FILTER_BLOOM ? "bloom" : "bitmap";
}

static inline const char *filter_breaker_name(enum filter_breaker breaker)
{
    return breaker == BREAKER_NONE ? "none" : breaker == BREAKER_BUILD ? "build" : "probe";
}
