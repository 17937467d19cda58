#include "query/plan/optimize.h"

int plan_optimize(struct plan **root, const struct settings *settings,
                  const struct runtime *runtime, struct arena *arena, struct error *err)
{
    struct optimizer optimizer = { settings, runtime, { arena, err, runtime->isa } };

    TRY(optimize_logical(&optimizer, root));
    return optimize_physical(&optimizer, root);
}
