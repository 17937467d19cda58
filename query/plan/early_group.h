/* early_group.h: groups an aggregate's rows once before the joins that only bring its keys.
 *
 * A join that treats each left row without regard to the others gives the same partners to all rows
 * that agree in what it reads. So those rows can be made one first, with partial sums, counts and
 * extremes, and the aggregate combines these.
 */
#pragma once

#include "query/plan/planner.h"

/* The aggregate's input is planned and it is not. If that makes the plan cheaper, this puts a
 * partial aggregate among the joins, restates the calls, and sets `*results` to a projection that
 * is to stand above the aggregate. Otherwise that is NULL. */
int early_group_try(struct planner *planner, struct plan *aggregate, struct plan **results)
    MUST_CHECK;
