/* logical.h: the logical passes. Each changes the plan at `*link`, and may leave it more columns
 * than it had. None looks inside the shared plans that it reads. */
#pragma once

#include "query/plan/edit.h"

/* Sums a numeric before it is divided by a constant, which is exact and faster. */
int divide_after_sums(struct optimizer *o, struct plan **link) MUST_CHECK;

/* Makes one shared plan of the aggregates that are written more than once, under the root and under
 * the shared plans; with `only_totals`, of those without keys. */
int share_repeats(struct optimizer *o, struct plan *root, bool only_totals) MUST_CHECK;

/* Turns the dependent joins of the usual shapes into plain ones, by lifting the conjuncts that read
 * the left side into the join's condition. */
int decorrelate(struct optimizer *o, struct plan **link) MUST_CHECK;

/* Turns every other dependent join into a plain one, by evaluating its right side for the distinct
 * values of the left columns that it reads. Sets `*changed` if there was one. */
int unnest(struct optimizer *o, struct plan **link, bool *changed) MUST_CHECK;

/* Moves each conjunct down as far as it can go, adds those that follow from it, and simplifies the
 * joins that it passes. */
int push_filters(struct optimizer *o, struct plan **link) MUST_CHECK;

/* Drops the columns that are not `needed`, by id, and marks in it those that the plan reads. */
int prune_columns(struct optimizer *o, struct plan **link, bool *needed) MUST_CHECK;

/* Removes the projections under `plan` that only rename. `aliases` starts empty. */
int drop_renames(struct substitution *aliases, struct plan *plan) MUST_CHECK;

/* Fetches columns by their table's unique key after the grouping or the TopN that only carried
 * them. Sets `*changed` if it does; the plan must then be pruned again. */
int fetch_late(struct optimizer *o, struct plan **link, bool *changed) MUST_CHECK;

/* Groups and joins in the place of a window that only totals its partitions, and tells one that
 * ranks how many ranks are wanted. Sets `*changed` as fetch_late() does. */
int lighten_windows(struct optimizer *o, struct plan **link, bool *changed) MUST_CHECK;

/* Whether a join gives each left row just once, being a left join on a table's unique key. */
bool join_is_lookup(struct plan *join);

/* Puts a shared plan, or a copy of it, in the place of one of its readers. */
int inline_reader(struct optimizer *o, struct plan *reader, bool copies) MUST_CHECK;

/* For the two unnesting passes. */

/* Makes an aggregate also group by `exprs`, as its first keys, under the names in `columns`. */
int aggregate_add_keys(struct optimizer *o, struct plan *aggregate,
                       const struct plan_column *columns, const struct expr *const *exprs,
                       size_t count) MUST_CHECK;

/* Joins each row of `left` to its group in an aggregate that had no keys of its own. A row that has
 * none gets what the calls give for no rows. */
struct plan *aggregate_join_groups(struct optimizer *o, struct plan *left, struct plan *aggregate,
                                   const struct conjuncts *conditions);
