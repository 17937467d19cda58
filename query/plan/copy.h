/* copy.h: copies of plans that have not reached the physical passes. They fail as edit.h says. */
#pragma once

#include "query/plan/edit.h"

/* The same tree under new column ids, which reads the same shared plans. It has no recursion.
 * `*renames` is set to lead from each old id to the new column. */
struct plan *copy_renumbered(struct optimizer *o, const struct plan *plan,
                             struct substitution *renames);

/* A whole query under the same ids, with its own copy of each of the optimiser's shared plans. */
struct plan *copy_query(struct optimizer *o, const struct plan *root);
