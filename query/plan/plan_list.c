#include "query/plan/plan_list.h"

static bool note_shared(struct plan_list *list, const struct shared_plan *shared)
{
    while (list->shared_count <= shared->number)
        if (!ARENA_PUSH(&list->arena, list->shared, list->shared_count, NULL))
            return false;
    list->shared[shared->number] = shared;
    return true;
}

static bool add(struct plan_list *list, struct listed_plan item)
{
    const struct plan *plan = item.plan;

    if (!plan)
        return true;
    if (plan->kind == PLAN_SHARED && plan->shared.target->plan &&
        !note_shared(list, plan->shared.target))
        return false;
    return ARENA_PUSH(&list->arena, list->items, list->count, item) &&
           add(list, (struct listed_plan){ plan->input, item.depth + 1 }) &&
           add(list, (struct listed_plan){ plan->right, item.depth + 1 });
}

int plan_list_init(struct plan_list *list, const struct plan *root, struct budget *budget,
                   struct error *err)
{
    *list = (struct plan_list){ 0 };
    arena_init(&list->arena, budget);

    bool added = add(list, (struct listed_plan){ root });
    /* A shared plan reads only those with lower numbers. */
    for (size_t i = list->shared_count; added && i-- > 0;)
        if (list->shared[i])
            added = add(list, (struct listed_plan){ list->shared[i]->plan, 1, list->shared[i] });
    return added ? 0 : error_memory(err);
}

void plan_list_fini(struct plan_list *list)
{
    arena_fini(&list->arena);
}
