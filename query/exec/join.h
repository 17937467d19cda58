/* join.h: a join whose right side has been built, and the workers that probe it.
 *
 * A pair of rows is seen as the left side's columns followed by those of the build relation; a
 * slot is a place among these.
 */
#pragma once

#include "query/exec/join_index.h"
#include "query/exec/relation.h"

struct slot_list {
    size_t count;
    uint32_t *slots;
};

struct join {
    struct step step;
    const struct plan *plan;
    const struct runtime *runtime;
    struct arena arena;

    size_t left_count;
    uint32_t *slots;         /* of each column id */
    struct slot_list tested; /* those that the condition and the test read */
    struct slot_list given;  /* of the join's columns, but for a mark */

    /* The plan's keys. If a mark's test is only equalities, their sides follow as more keys. */
    size_t key_count;
    const struct expr **left_keys;

    struct relation build;
    struct join_index index;      /* on the plan's keys */
    bool is_decided;              /* by an early filter: each left row that comes has one match */
    struct join_marks *marks;     /* if there are more keys */
    const struct join_band *band; /* or NULL */

    /* If the kind asks which build rows have a match. */
    atomic_uchar *matched;
    atomic_uint *settled; /* for each id, how many of its first rows are known to have one */

    /* If the build rows are one slice of the right side: see struct spill_part. */
    struct join_carry *carry;
    bool more_slices;

    struct prober **probers; /* for each worker, once it has had a batch */
};

/* Whether a left row with no match is given with NULLs for the right side. */
static inline bool join_pads_left(enum join_kind kind)
{
    return kind == JOIN_LEFT || kind == JOIN_FULL || kind == JOIN_SINGLE;
}

/* Whether one match settles all that is asked about a left row; and about a right row. */
static inline bool join_tests_left(enum join_kind kind)
{
    return kind == JOIN_SEMI || kind == JOIN_ANTI || kind == JOIN_MARK;
}

static inline bool join_tests_right(enum join_kind kind)
{
    return kind == JOIN_RIGHT_SEMI || kind == JOIN_RIGHT_ANTI;
}

static inline bool join_is_matched(const struct join *join, size_t build_row)
{
    return atomic_load_explicit(&join->matched[build_row], memory_order_relaxed);
}

/* Of a comparison, the argument that reads only the left side, if the other reads only the right;
 * else -1. */
int join_left_argument(const struct join *join, const struct expr *comparison);

/* The step's `push`. */
int join_probe(struct step *step, struct worker *worker, const struct batch *batch) MUST_CHECK;
void prober_destroy(struct prober *prober);
