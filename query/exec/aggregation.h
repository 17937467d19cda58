/* aggregation.h: the aggregate calls of one GROUP BY, over one set of keys.
 *
 * Most states take their rows as they come. The rows for the others make a detour: for DISTINCT and
 * for tallies they are first grouped by the keys and the arguments together, and for an order they
 * are sorted. They reach their states when the aggregation is closed.
 */
#pragma once

#include "query/exec/grouping.h"
#include "query/exec/sink_exprs.h"

struct aggregation {
    struct grouping grouping;
    struct detour **detours; /* for each state, or NULL */
};

/* Whether the call's state can be made by merging those of smaller groups, which stay usable. */
bool aggregation_rolls_up(const struct aggregate_call *call);

/* A call that has a state of its own, and where its operands are among the sink's expressions. */
struct feed {
    const struct aggregate_call *call;
    size_t first_value, filter;
    bool is_apart; /* its rows come later, from a grouping of their own */
};

/* Has the operands that would make a detour as text make it as numbers, where that pays. */
int aggregation_number_operands(const struct feed *feed, struct sink_exprs *exprs,
                                struct error *err) MUST_CHECK;

/* `keys` are places among the expressions. Each feed has a state. */
int aggregation_init(struct aggregation *aggregation, const struct sink_exprs *exprs,
                     const size_t *keys, size_t key_count, const struct feed *feeds,
                     size_t feed_count, struct error *err) MUST_CHECK;
/* Accepts a zeroed aggregation. */
void aggregation_fini(struct aggregation *aggregation);

/* There is an input for each state. Its values are the accumulator's, then the call's order terms.
 */
int aggregation_add(struct aggregation *aggregation, struct worker *worker,
                    const struct batch *keys, const struct state_input *inputs) MUST_CHECK;

/* Leaves the grouping closed. */
int aggregation_close(struct aggregation *aggregation, struct execution *execution,
                      struct error *err) MUST_CHECK;
