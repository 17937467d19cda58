/* Whether a shared plan is better copied into its readers, where their filters, early filters and
 * choice of columns can reach it, shows only in the finished plan. So the query is planned with all
 * shared, and then again with each in turn copied, for as long as that takes little beside it. */
#include "query/plan/copy.h"
#include "query/plan/logical.h"
#include "query/scan/cost.h"

/* No query is tried with copies if it could grow past so many operators. */
enum { MAX_COPIED_SIZE = 1000 };

/* Adds its operators to `*size`, with a copy for each reader, until there are too many. */
static void measure(const struct plan *plan, size_t *size)
{
    if (!plan || ++*size > MAX_COPIED_SIZE)
        return;
    measure(plan->kind == PLAN_SHARED ? plan->shared.target->plan : plan->input, size);
    measure(plan->right, size);
}

/* Works on a copy of the optimiser, since the passes list the shared plans anew. */
static int finish(struct optimizer o, struct plan **root)
{
    TRY(optimize_logical(&o, root));
    return optimize_physical(&o, root);
}

static int finish_copy(struct optimizer *o, const struct plan *query, struct plan **out)
{
    TRY(edit_place(o, out, copy_query(o, query)));
    return finish(*o, out);
}

static int choose_copies(struct optimizer *o, struct plan **root, double planning_cost)
{
    const struct plan *query = *root;
    double spent = 0;

    TRY(finish_copy(o, query, root));
    for (size_t i = o->shared_count; i-- > 0;) {
        struct shared_plan *shared = o->shared[i];
        struct plan *trial;
        if (!shared->may_copy)
            continue;
        if ((spent += planning_cost) > (*root)->cost * COPY_TIME_SHARE)
            break;
        shared->copied = true;
        TRY(finish_copy(o, query, &trial));
        shared->copied = trial->cost < (*root)->cost;
        if (shared->copied)
            *root = trial;
    }
    return 0;
}

int plan_optimize(struct plan **root, const struct settings *settings,
                  const struct runtime *runtime, struct arena *arena, struct error *err)
{
    struct optimizer o = { settings, runtime, { arena, err, runtime->isa } };
    bool has_choice = false;
    size_t size = 0;

    TRY(optimize_prepare(&o, root));
    for (size_t i = 0; i < o.shared_count; i++)
        has_choice |= o.shared[i]->may_copy;
    if (has_choice)
        measure(*root, &size);
    if (!has_choice || size > MAX_COPIED_SIZE)
        return finish(o, root);
    return choose_copies(&o, root, COST_PLAN_OPERATOR * (double)size);
}
