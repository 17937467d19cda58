/* partial_calls.h: an aggregate's calls, computed in two stages.
 *
 * The values that are summed, counted or compared go to the first stage. The conditions that choose
 * among them, in a FILTER or in a CASE around them, stay in the second, as does the whole of a
 * DISTINCT call, to which repeated rows make no difference.
 */
#pragma once

#include "query/plan/edit.h"

bool partial_calls_possible(const struct plan *aggregate);

/* Whether its result is the same to the last digit, in whatever parts and order its rows come. */
bool partial_calls_exact(const struct aggregate_call *call);

/* Visits the expressions of the calls with the visitor of their stage, unless that is NULL. */
int partial_calls_visit(const struct plan *aggregate, plan_expr_visitor *first,
                        plan_expr_visitor *second, void *context) MUST_CHECK;

/* A first stage with no calls yet. Its keys are bare columns, and keep their ids. */
struct plan *partial_calls_create(struct optimizer *o, const struct expr *const *key_columns,
                                  size_t count, struct plan *input);

/* Gives `partial` the first stage and leaves `aggregate` the second. Sets `*results` to a
 * projection over that, which gives the columns that it gave. */
int partial_calls_split(struct optimizer *o, struct plan *aggregate, struct plan *partial,
                        struct plan **results) MUST_CHECK;

/* At most this many new column ids for each call. */
enum { PARTIAL_IDS_PER_CALL = 10 };
