/* outputs.h: the columns that operators hand on. */
#pragma once

#include "query/plan/planner.h"

/* Renews the columns of an operator that hands on all of its input's. */
int outputs_follow_input(struct planner *planner, struct plan *plan) MUST_CHECK;

/* Drops from every join the columns that nothing above it reads. `needed` has those of `plan` that
 * are read, by id, and gains those read under it. */
int outputs_narrow(struct planner *planner, struct plan *plan, bool *needed) MUST_CHECK;

/* Makes the plan give just these columns, in this order. */
int outputs_restore(struct planner *planner, struct plan **root, struct plan_column *columns,
                    size_t count) MUST_CHECK;
