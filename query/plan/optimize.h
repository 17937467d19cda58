/* optimize.h: from the binder's plan to the one that runs. */
#pragma once

#include "query/plan/plan.h"
#include "store/base/settings.h"

/* What the passes share. */
struct optimizer {
    const struct settings *settings;
    const struct runtime *runtime;
    struct expr_builder exprs; /* has the plan's arena, and the error to fill */
    size_t id_count;
};

/* Rewrites `*root` in `arena`, gives each scan its access path, and estimates every operator. */
int plan_optimize(struct plan **root, const struct settings *settings,
                  const struct runtime *runtime, struct arena *arena, struct error *err) MUST_CHECK;

/* One more than the highest column id in the plan. */
size_t plan_id_count(const struct plan *plan);

/* For each column id that `plan` gives, its place among them; NULL when memory is exhausted. */
uint32_t *plan_places(const struct plan *plan, struct arena *arena);
