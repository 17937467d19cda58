/* access.h: chooses how a table is read. */
#pragma once

#include "query/plan/planner.h"
#include "query/scan/join_filter.h"

/* Gives `scan` its access path, rows, cost and estimates. It will read through `condition`, which
 * may be NULL, and give only the columns that are used. */
int access_plan(struct planner *planner, struct plan *scan, const struct expr *condition)
    MUST_CHECK;

/* Chooses the path and sets the cost again, once more has been pushed down. */
void access_choose_path(const struct planner *planner, struct plan *scan);

/* What the scan would cost with one more probe, reading `read_share` of its blocks; and making it
 * so. */
double access_cost_with(const struct plan *scan, const struct join_probe *probe, double read_share);
int access_add_probe(struct planner *planner, struct plan *scan, const struct join_probe *probe,
                     double read_share) MUST_CHECK;

/* The part of the scan's cost that goes on the columns which it gives. */
double access_payload_cost(const struct plan *scan);

/* The cost of evaluating `expr` for one row. */
double access_expr_cost(const struct expr *expr);
