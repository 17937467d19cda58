/* When an operator must spill. */
#include "query/exec/spill.h"

/* A sink may always hold this much, and this part of the limit. */
enum { GRANTED_BYTES = 1 << 20, GRANTED_SHARE = 64 };

/* Beyond that it leaves this part of the limit free, for working buffers and for other queries. */
enum { RESERVE_SHARE = 4 };

/* `spill = on` divides to this level. */
enum { FORCED_LEVELS = 2 };

/* What the operator holds; 0 if that is granted. */
static size_t large_holding(const struct attempt *attempt, const struct budget *budget)
{
    size_t held = MAX((ptrdiff_t)budget->used_bytes - attempt->base_bytes, 0);

    return held > GRANTED_BYTES && held > budget_limit(budget) / GRANTED_SHARE ? held : 0;
}

/* An operator takes up to half of what was free, so that those after it, and other queries, find
 * room too. */
bool attempt_is_short(const struct attempt *attempt, const struct budget *budget)
{
    size_t held = large_holding(attempt, budget);

    return held && budget_room(budget) <
                       MAX(held * attempt->peak_factor, budget_limit(budget) / RESERVE_SHARE);
}

bool attempt_crowds_out(const struct attempt *attempt, const struct budget *budget)
{
    return attempt->can_spill && large_holding(attempt, budget) &&
           budget_room(budget) < budget_limit(budget) / RESERVE_SHARE / 2;
}

static bool is_known_short(const struct execution *execution, const struct plan *input)
{
    if (spill_is_forced(execution))
        return !execution->part || execution->part->level < FORCED_LEVELS;
    for (size_t i = 0; i < execution->too_large_count; i++)
        if (execution->too_large[i] == input)
            return true;
    return false;
}

/* An operator above may have to run this one again. Remembering the shortage keeps the tries from
 * doubling with each level of the plan. */
int spill_attempt(struct execution *execution, struct attempt attempt, attempt_runner *make,
                  void *context, bool *spills, struct error *err)
{
    struct attempt *outer = execution->attempt;

    attempt.can_spill &= execution->spill != CHOICE_OFF;
    if ((*spills = attempt.can_spill && is_known_short(execution, attempt.input)))
        return 0;

    execution->attempt = &attempt;
    int rc = make(context, err);
    execution->attempt = outer;
    if (rc != -ENOMEM || !attempt.began)
        return rc;
    if (!attempt.can_spill)
        return attempt.must_fit ? error_wrap(err, rc, "keeping %s", attempt.must_fit) : rc;
    *spills = true;
    return ARENA_PUSH(&execution->arena, execution->too_large, execution->too_large_count,
                      attempt.input)
               ? 0
               : error_memory(err);
}

void spill_count(struct execution *execution, uint64_t size_bytes)
{
    while (execution->outer)
        execution = execution->outer;
    execution->spilled_bytes += size_bytes;
}

const struct stash_span *spill_stand_in(const struct execution *execution, const struct plan *plan)
{
    const struct spill_part *part = execution->part;

    for (size_t side = 0; part && side < COUNT_OF(part->plans); side++)
        if (part->plans[side] == plan)
            return &part->rows[side];
    return NULL;
}
