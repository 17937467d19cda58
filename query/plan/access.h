/* access.h: chooses how a table is read. */
#pragma once

#include "query/plan/optimize.h"

/* Gives `scan` its access path, rows and cost. It will read through `condition`, which may be NULL,
 * and give only the columns that are `needed`, by id. */
int access_choose(struct optimizer *optimizer, struct plan *scan, const struct expr *condition,
                  const bool *needed) MUST_CHECK;

/* The cost of evaluating `expr` for one row. */
double access_expr_cost(const struct expr *expr);
