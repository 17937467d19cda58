/* early_filter.h: chooses the early join filters, and the scans that test them.
 *
 * A filter drops rows whose keys its join's build side lacks. It may therefore go wherever dropping
 * such a row changes only rows that come to the join with those same keys or with NULL in them.
 */
#pragma once

#include "query/plan/planner.h"

/* What a filter on a key could act on. */
struct exposure {
    double cost; /* of the work that shrinks with the rows that pass */
    double rows; /* that it would test; 0 if it reaches no scan */
};

/* Whether a join of this kind may make filters, under the query's settings. */
bool early_filter_allowed(const struct planner *planner, enum join_kind kind);

/* Whether the expression is a column's value in that column's representation. */
bool early_filter_column(const struct expr *expr, column_id *id);

/* Whether it might fail on ordinary values, as a division can; overflow does not count. */
bool early_filter_is_fragile(const struct expr *expr);

struct exposure early_filter_exposure(struct planner *planner, struct plan *plan,
                                      const struct expr *key);

/* Gives joins their filters and scans their probes, and corrects the rows and costs. */
int early_filters_place(struct planner *planner, struct plan *plan) MUST_CHECK;
