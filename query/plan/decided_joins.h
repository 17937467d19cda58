/* decided_joins.h: finds the joins that an exact filter on their keys would leave nothing to do.
 *
 * Such a join has no condition and gives only left columns, and each left row comes with keys that
 * one scan has tested. Whether the filter is exact, and the build keys unique, is known when it is
 * built; see J3 in join_filter.h.
 */
#pragma once

#include "query/plan/planner.h"

/* Whether a filter on all the join's keys, tested by this scan, could decide it. */
bool join_may_be_decided(const struct plan *join, const struct plan *scan);

/* Marks the probes that may decide their joins, and the columns that only they need. */
int decided_joins_mark(struct planner *planner, struct plan *root) MUST_CHECK;
