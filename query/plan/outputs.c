#include "query/plan/outputs.h"

static int narrow_join(struct planner *p, struct plan *join, const bool *needed)
{
    struct plan_column *columns = ARENA_NEW(p->arena, struct plan_column, join->column_count);
    size_t count = 0;
    if (!columns)
        return error_memory(p->err);

    for (size_t i = 0; i < join->column_count; i++)
        if (needed[join->columns[i].id] ||
            (join->join.kind == JOIN_MARK && i == join->column_count - 1))
            columns[count++] = join->columns[i];
    join->columns = columns;
    join->column_count = count;
    return 0;
}

/* Gives the operator its input's columns, then the last `own_count` of those that it had. */
static int follow_input(struct planner *p, struct plan *plan, size_t own_count)
{
    const struct plan *input = plan->input;
    struct plan_column *columns = input->columns;

    if (own_count) {
        if (!(columns = ARENA_NEW(p->arena, struct plan_column, input->column_count + own_count)))
            return error_memory(p->err);
        for (size_t i = 0; i < input->column_count; i++)
            columns[i] = input->columns[i];
        for (size_t i = 0; i < own_count; i++)
            columns[input->column_count + i] = plan->columns[plan->column_count - own_count + i];
    }
    plan->columns = columns;
    plan->column_count = input->column_count + own_count;
    return 0;
}

int outputs_follow_input(struct planner *p, struct plan *plan)
{
    switch (plan->kind) {
    case PLAN_FILTER:
    case PLAN_SORT:
    case PLAN_LIMIT:
        return follow_input(p, plan, 0);
    case PLAN_WINDOW:
        return follow_input(p, plan, plan->window.call_count);
    case PLAN_SERIES:
        return follow_input(p, plan, 1);
    default:
        return 0;
    }
}

int outputs_narrow(struct planner *p, struct plan *plan, bool *needed)
{
    if (plan->kind == PLAN_JOIN)
        TRY(narrow_join(p, plan, needed));
    plan_mark_read(plan, needed);
    if (plan->right)
        TRY(outputs_narrow(p, plan->right, needed));
    if (!plan->input)
        return 0;
    TRY(outputs_narrow(p, plan->input, needed));
    return outputs_follow_input(p, plan);
}

int outputs_restore(struct planner *p, struct plan **root, struct plan_column *columns,
                    size_t count)
{
    bool same = (*root)->column_count == count;
    for (size_t i = 0; same && i < count; i++)
        same = (*root)->columns[i].id == columns[i].id;

    if (!same) {
        struct plan *project = planner_create(p, PLAN_PROJECT, *root);
        const struct expr **exprs = ARENA_NEW(p->arena, const struct expr *, count);
        if (!project || !exprs)
            return error_memory(p->err);
        for (size_t i = 0; i < count; i++)
            if (!(exprs[i] =
                      expr_column(p->exprs, columns[i].id, columns[i].name, columns[i].type)))
                return error_code(p->err->code);
        project->project.exprs = exprs;
        project->rows = (*root)->rows;
        planner_sum_cost(project);
        *root = project;
    }
    (*root)->columns = columns;
    (*root)->column_count = count;
    return 0;
}
