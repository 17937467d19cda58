/* spill.h: operators that need more memory than there is.
 *
 * An operator is first tried in memory. If it runs short before it has given a row, it is dropped;
 * its inputs run again into stashes, divided so that each part can be worked on alone; and the same
 * operator is tried on each part in turn, in an execution where the part stands in for the inputs.
 * A part that runs short is divided again.
 */
#pragma once

#include "query/exec/stash.h"

/* What the slices of one build side have found out about a batch of the probe side. */
struct join_carry {
    uint64_t matched[MASK_WORDS], unknown[MASK_WORDS];
};

/* What an execution runs its operator on. */
struct spill_part {
    const struct plan *plans[2]; /* the inputs, left and right */
    struct stash_span rows[2];
    unsigned level; /* how many divisions made it */
    bool one_key;   /* its keys cannot divide it */
    bool whole;     /* nothing can, or it is too small to be worth it */

    /* Of a slice of a join's build side, if the join asks whether left rows have a match. */
    struct join_carry *carry; /* for each morsel of the left side */
    bool more_slices;

    bool distinct_apart; /* an aggregate runs its input once more for each DISTINCT call */
};

/* An operator's try in memory. */
struct attempt {
    const struct plan *input; /* draining it fails with ENOMEM if the sink outgrows its share */
    unsigned peak_factor;     /* the operator will need this many times what its sink holds */
    bool can_spill;           /* otherwise it may take all that there is */
    const char *must_fit;     /* what to blame if that is not enough, or NULL */
    bool began;               /* the input has started to give rows */
    ptrdiff_t base_bytes;     /* what the query holds besides */
};

/* Runs `make`, which drains attempt.input, unless that is known not to fit. Leaves `*spills` set,
 * and succeeds, if the operator must do without. */
typedef int attempt_runner(void *context, struct error *err);
int spill_attempt(struct execution *execution, struct attempt attempt, attempt_runner *make,
                  void *context, bool *spills, struct error *err) MUST_CHECK;

bool attempt_is_short(const struct attempt *attempt, const struct budget *budget);
/* For an operator that is complete: whether it should spill after all, to leave others room. */
bool attempt_crowds_out(const struct attempt *attempt, const struct budget *budget);

/* Whether `spill = on` holds here. Rounds of a recursion are too many for it. */
static inline bool spill_is_forced(const struct execution *execution)
{
    return execution->spill == CHOICE_ON && !execution->depth;
}

/* Adds to the query's spilled bytes. */
void spill_count(struct execution *execution, uint64_t size_bytes);

/* The rows that stand in for `plan`, or NULL. */
const struct stash_span *spill_stand_in(const struct execution *execution, const struct plan *plan);

/* Whether a join, an aggregate, a sort or a window can be divided here. */
bool spill_can_divide(const struct execution *execution, const struct plan *plan);

/* Divides its inputs now, and adds a source that gives the rows of each part in turn. */
int spill_divide(struct pipeline *pipeline, const struct plan *plan, struct step *next,
                 struct error *err) MUST_CHECK;
