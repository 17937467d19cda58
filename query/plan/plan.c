#include "query/plan/plan.h"

struct visit {
    plan_expr_visitor *visitor;
    void *context;
};

static int visit_all(struct visit v, const struct expr **exprs, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (exprs[i])
            TRY(v.visitor(v.context, &exprs[i]));
    return 0;
}

static int visit_call(struct visit v, struct aggregate_call *call)
{
    TRY(visit_all(v, call->args, call->arg_count));
    for (size_t i = 0; i < call->order_count; i++)
        TRY(visit_all(v, &call->order[i].expr, 1));
    return visit_all(v, &call->filter, 1);
}

int plan_visit_exprs(struct plan *plan, plan_expr_visitor *visit, void *context)
{
    struct visit v = { visit, context };

    switch (plan->kind) {
    case PLAN_VALUES:
        return visit_all(v, plan->values.cells, plan->values.row_count * plan->column_count);
    case PLAN_FILTER:
        return visit_all(v, &plan->filter.condition, 1);
    case PLAN_PROJECT:
        return visit_all(v, plan->project.exprs, plan->column_count);
    case PLAN_AGGREGATE:
        for (size_t i = 0; i < plan->aggregate.call_count; i++)
            TRY(visit_call(v, &plan->aggregate.calls[i]));
        return visit_all(v, plan->aggregate.keys, plan->aggregate.key_count);
    case PLAN_JOIN:
        for (size_t i = 0; i < plan->join.key_count; i++) {
            TRY(visit_all(v, &plan->join.keys[i].left, 1));
            TRY(visit_all(v, &plan->join.keys[i].right, 1));
        }
        TRY(visit_all(v, &plan->join.condition, 1));
        return visit_all(v, &plan->join.test, 1);
    case PLAN_WINDOW:
        for (size_t i = 0; i < plan->window.call_count; i++)
            TRY(visit_call(v, &plan->window.calls[i].call));
        return 0;
    case PLAN_SERIES:
        TRY(visit_all(v, &plan->series.start, 1));
        TRY(visit_all(v, &plan->series.stop, 1));
        return visit_all(v, &plan->series.step, 1);
    default:
        return 0;
    }
}

int plan_visit_tree(struct plan *plan, plan_expr_visitor *visit, void *context)
{
    if (!plan)
        return 0;
    TRY(plan_visit_exprs(plan, visit, context));
    TRY(plan_visit_tree(plan->input, visit, context));
    return plan_visit_tree(plan->right, visit, context);
}

void plan_visit_ids(struct plan *plan, void (*visit)(void *context, column_id *id), void *context)
{
    bool merges = plan->kind == PLAN_UNION || plan->kind == PLAN_RECURSIVE;

    for (size_t i = 0; plan->kind == PLAN_SORT && i < plan->sort.key_count; i++)
        visit(context, &plan->sort.keys[i].column);
    for (size_t i = 0; plan->kind == PLAN_WINDOW && i < plan->window.key_count; i++)
        visit(context, &plan->window.keys[i].column);
    for (size_t i = 0; plan->kind == PLAN_SHARED && i < plan->column_count; i++)
        visit(context, &plan->shared.sources[i]);
    for (size_t i = 0; merges && i < plan->column_count; i++) {
        visit(context, &plan->merge.from_input[i]);
        visit(context, &plan->merge.from_right[i]);
    }
}

static int mark_expr(void *read, const struct expr **expr)
{
    expr_mark_columns(*expr, read);
    return 0;
}

static void mark_id(void *read, column_id *id)
{
    ((bool *)read)[*id] = true;
}

void plan_mark_read(struct plan *plan, bool *read)
{
    if (plan_visit_exprs(plan, mark_expr, read))
        assert(false);
    plan_visit_ids(plan, mark_id, read);
}

static int note_volatile(void *context, const struct expr **expr)
{
    (void)context;
    return (*expr)->is_volatile;
}

bool plan_operator_is_volatile(struct plan *plan)
{
    return plan_visit_exprs(plan, note_volatile, NULL) != 0;
}

bool plan_is_volatile(struct plan *plan)
{
    return plan_visit_tree(plan, note_volatile, NULL) != 0;
}

bool plan_is_one_row(const struct plan *plan)
{
    while (plan->kind == PLAN_PROJECT || plan->kind == PLAN_SORT)
        plan = plan->input;
    if (plan->kind == PLAN_AGGREGATE)
        return !plan->aggregate.key_count && !plan->aggregate.set_count;
    return plan->kind == PLAN_VALUES && plan->values.row_count == 1;
}

uint32_t *plan_places(const struct plan *plan, struct arena *arena)
{
    size_t id_count = 0;

    for (size_t i = 0; i < plan->column_count; i++)
        id_count = MAX(id_count, (size_t)plan->columns[i].id + 1);
    uint32_t *places = ARENA_NEW(arena, uint32_t, id_count);
    for (size_t i = 0; places && i < plan->column_count; i++)
        places[plan->columns[i].id] = i;
    return places;
}

uint32_t *plan_places_of(const struct plan *plan, const column_id *ids, size_t count,
                         struct arena *arena)
{
    const uint32_t *by_id = plan_places(plan, arena);
    uint32_t *places = by_id ? ARENA_NEW(arena, uint32_t, count) : NULL;

    for (size_t i = 0; places && i < count; i++)
        places[i] = by_id[ids[i]];
    return places;
}

const char *join_kind_name(enum join_kind kind)
{
    static const char *const names[] = {
        [JOIN_INNER] = "inner",
        [JOIN_LEFT] = "left",
        [JOIN_RIGHT] = "right",
        [JOIN_FULL] = "full",
        [JOIN_SEMI] = "semi",
        [JOIN_ANTI] = "anti",
        [JOIN_RIGHT_SEMI] = "right semi",
        [JOIN_RIGHT_ANTI] = "right anti",
        [JOIN_SINGLE] = "single",
        [JOIN_MARK] = "mark",
    };

    return names[kind];
}
