/* pushdown.h: handing a scan the work of the operator above it. Its inputs are planned. */
#pragma once

#include "query/plan/planner.h"

/* If some of the scan's row groups need not be read for the aggregate, splits that in two stages
 * and sets `*results` to a projection that gives its columns. Otherwise leaves `*results` alone. */
int pushdown_aggregate(struct planner *planner, struct plan *aggregate, struct plan **results)
    MUST_CHECK;

/* For a limit, and for a sort that keeps only its first rows. */
int pushdown_limit(struct planner *planner, struct plan *plan) MUST_CHECK;

/* Whether a sort's input is a scan of rows that were loaded in that order. The sort is stable, so
 * it would change nothing. A short TopN is left to pushdown_limit(). */
bool pushdown_is_sorted(const struct planner *planner, struct plan *sort);
