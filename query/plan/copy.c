#include "query/plan/copy.h"

struct copier {
    struct optimizer *o;
    struct substitution *renames; /* NULL to keep the ids */
    struct shared_plan *shared;   /* NULL, or a copy of each of the optimiser's */
};

/* Points `*array` at a copy of itself, and says whether there was memory for that. */
#define DETACH(o, array, count)                                                                    \
    ((*(array) = edit_concat(o, *(array), count, NULL, 0, sizeof **(array))) != NULL)

static bool detach_aggregate(struct optimizer *o, struct plan *plan)
{
    bool done = DETACH(o, &plan->aggregate.keys, plan->aggregate.key_count) &&
                DETACH(o, &plan->aggregate.sets, plan->aggregate.set_count) &&
                DETACH(o, &plan->aggregate.calls, plan->aggregate.call_count);

    for (size_t i = 0; done && i < plan->aggregate.call_count; i++)
        done = DETACH(o, &plan->aggregate.calls[i].order, plan->aggregate.calls[i].order_count);
    return done;
}

static bool detach_window(struct optimizer *o, struct plan *plan)
{
    bool done = DETACH(o, &plan->window.keys, plan->window.key_count) &&
                DETACH(o, &plan->window.calls, plan->window.call_count);

    for (size_t i = 0; done && i < plan->window.call_count; i++) {
        struct aggregate_call *call = &plan->window.calls[i].call;
        done = DETACH(o, &call->order, call->order_count);
    }
    return done;
}

/* Gives the operator its own copy of each array that the passes edit. */
static bool detach(struct optimizer *o, struct plan *plan)
{
    size_t count = plan->column_count;

    switch (plan->kind) {
    case PLAN_SCAN:
        return DETACH(o, &plan->scan.sources, count);
    case PLAN_VALUES:
        return DETACH(o, &plan->values.cells, plan->values.row_count * count);
    case PLAN_PROJECT:
        return DETACH(o, &plan->project.exprs, count);
    case PLAN_AGGREGATE:
        return detach_aggregate(o, plan);
    case PLAN_SORT:
        return DETACH(o, &plan->sort.keys, plan->sort.key_count);
    case PLAN_UNION:
    case PLAN_RECURSIVE:
        return DETACH(o, &plan->merge.from_input, count) &&
               DETACH(o, &plan->merge.from_right, count);
    case PLAN_WINDOW:
        return detach_window(o, plan);
    case PLAN_SHARED:
        return DETACH(o, &plan->shared.sources, count);
    default:
        return true;
    }
}

static int renumber(struct substitution *renames, struct plan *plan)
{
    struct optimizer *o = renames->o;

    TRY(substitute_operator(renames, plan));
    if (plan->kind != PLAN_SHARED)
        substitute_ids(renames, plan);
    if (!DETACH(o, &plan->columns, plan->column_count))
        return edit_failure(o);
    for (size_t i = 0; i < plan->column_count; i++) {
        struct plan_column *column = &plan->columns[i];
        if (!renames->by_id[column->id])
            TRY(substitution_rename(renames, column, o->id_count++));
        column->id = renames->by_id[column->id]->column.id;
    }
    return 0;
}

static int copy_at(const struct copier *c, struct plan **link)
{
    struct optimizer *o = c->o;
    if (!*link)
        return 0;
    if (!DETACH(o, link, 1) || !detach(o, *link))
        return edit_failure(o);

    struct plan *plan = *link;
    TRY(copy_at(c, &plan->input));
    TRY(copy_at(c, &plan->right));
    for (size_t i = 0; c->shared && plan->kind == PLAN_SHARED && i < o->shared_count; i++)
        if (plan->shared.target == o->shared[i])
            plan->shared.target = &c->shared[i];
    return c->renames ? renumber(c->renames, plan) : 0;
}

struct plan *copy_renumbered(struct optimizer *o, const struct plan *plan,
                             struct substitution *renames)
{
    struct plan *copy = (struct plan *)plan;

    return substitution_init(renames, o) || copy_at(&(struct copier){ o, renames }, &copy) ? NULL
                                                                                           : copy;
}

struct plan *copy_query(struct optimizer *o, const struct plan *root)
{
    struct copier c = { o, .shared = EDIT_NEW(o, struct shared_plan, o->shared_count) };
    struct plan *copy = (struct plan *)root;
    if (!c.shared)
        return NULL;

    for (size_t i = 0; i < o->shared_count; i++) {
        c.shared[i] = *o->shared[i];
        if (copy_at(&c, &c.shared[i].plan))
            return NULL;
    }
    return copy_at(&c, &copy) ? NULL : copy;
}
