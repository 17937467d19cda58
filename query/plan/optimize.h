/* optimize.h: from the binder's plan to the one that runs.
 *
 * The logical passes come first, then the physical ones. Between them:
 *
 * O1. No join is dependent, and none is a JOIN_RIGHT, JOIN_RIGHT_SEMI or JOIN_RIGHT_ANTI.
 * O2. Each conjunct stands as low as it can: in one PLAN_FILTER directly over a scan, or in the
 *     condition of the lowest join that has its columns. Joins have no keys yet; a pair that
 *     matches on NULLs too is the conjunct that conjunct_not_distinct() makes.
 * O3. Projections that only rename are gone from between joins, and nothing gives a column that is
 *     not needed, but for a scan, which also gives those that its filter reads.
 */
#pragma once

#include "query/plan/plan.h"
#include "store/base/settings.h"

/* What the passes share. */
struct optimizer {
    const struct settings *settings;
    const struct runtime *runtime;
    struct expr_builder exprs; /* has the plan's arena, and the error to fill */
    size_t id_count;           /* the next column id */
    /* The shared plans that are still read, each after those that it reads; no working table. */
    size_t shared_count;
    struct shared_plan **shared;
};

/* Rewrites `*root` in `arena`, gives each scan its access path, and estimates every operator. */
int plan_optimize(struct plan **root, const struct settings *settings,
                  const struct runtime *runtime, struct arena *arena, struct error *err) MUST_CHECK;

/* Sets id_count, finds repeated sub-plans, lists the shared plans and says which may be copied. */
int optimize_prepare(struct optimizer *optimizer, struct plan **root) MUST_CHECK;

/* Unnests, simplifies, moves filters and drops columns. Lists the shared plans anew. */
int optimize_logical(struct optimizer *optimizer, struct plan **root) MUST_CHECK;

/* Orders joins, chooses their keys, build sides and early filters, bounds sorts, chooses access
 * paths, and sets every operator's rows and cost. The root's cost includes the shared plans'. */
int optimize_physical(struct optimizer *optimizer, struct plan **root) MUST_CHECK;
