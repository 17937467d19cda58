#include "query/plan/optimize.h"

#include "query/plan/access.h"
#include "query/scan/cost.h"

size_t plan_id_count(const struct plan *plan)
{
    size_t count = 0;

    for (; plan; plan = plan->input)
        for (size_t i = 0; i < plan->column_count; i++)
            count = MAX(count, (size_t)plan->columns[i].id + 1);
    return count;
}

uint32_t *plan_places(const struct plan *plan, struct arena *arena)
{
    uint32_t *places = ARENA_NEW(arena, uint32_t, plan_id_count(plan));

    for (size_t i = 0; places && i < plan->column_count; i++)
        places[plan->columns[i].id] = i;
    return places;
}

static void inherit_columns(struct plan *plan)
{
    plan->column_count = plan->input->column_count;
    plan->columns = plan->input->columns;
}

/* Pass 1: filters sink towards the scan. */

struct renaming {
    const struct plan *project;
    const uint32_t *places;
    bool computes; /* the condition reads a column that the projection computes */
};

static int rename_column(void *context, const struct expr *expr, const struct expr **with)
{
    struct renaming *renaming = context;

    if (expr->kind == EXPR_COLUMN) {
        const struct expr *source =
            renaming->project->project.exprs[renaming->places[expr->column.id]];
        renaming->computes |= source->kind != EXPR_COLUMN;
        *with = renaming->computes ? expr : source;
    }
    return 0;
}

/* A filter passes a sort, joins a filter below it, and passes a projection of which it reads only
 * renamed columns. None of these changes which rows it sees, so NULLs and errors are as before. */
static int sink_filters(struct optimizer *o, struct plan **link)
{
    struct plan *plan = *link, *input = plan->input;
    if (!input)
        return 0;
    if (plan->kind != PLAN_FILTER)
        return sink_filters(o, &plan->input);

    const struct expr *condition = plan->filter.condition;
    if (input->kind == PLAN_FILTER) {
        input->filter.condition = expr_logic(
            &o->exprs, EXPR_AND, (const struct expr *[]){ input->filter.condition, condition }, 2);
        *link = input;
        return input->filter.condition ? sink_filters(o, link) : error_code(o->exprs.err->code);
    }
    if (input->kind == PLAN_PROJECT) {
        struct renaming renaming = { input, plan_places(input, o->exprs.arena) };
        if (!renaming.places)
            return error_memory(o->exprs.err);
        if (!(condition = expr_rewrite(&o->exprs, condition, rename_column, &renaming)))
            return error_code(o->exprs.err->code);
        if (renaming.computes)
            return sink_filters(o, &plan->input);
    } else if (input->kind != PLAN_SORT) {
        return sink_filters(o, &plan->input);
    }
    plan->filter.condition = condition;
    plan->input = input->input;
    inherit_columns(plan);
    input->input = plan;
    *link = input;
    return sink_filters(o, &input->input);
}

/* Pass 2: a sort learns how many rows a limit above it wants. Projections keep rows and order. */
static void bound_sorts(struct plan *plan)
{
    for (uint64_t keep = 0; plan; plan = plan->input) {
        if (plan->kind == PLAN_SORT)
            plan->sort.keep = keep;
        if (plan->kind == PLAN_LIMIT && plan->limit.count < LIMIT_NONE - plan->limit.offset)
            keep = plan->limit.count + plan->limit.offset;
        else if (plan->kind != PLAN_PROJECT)
            keep = 0;
    }
}

/* Pass 3: columns that nothing needs are dropped, and each scan takes its filter and its path. */

static void narrow_project(struct plan *plan, bool *needed)
{
    size_t kept = 0;

    for (size_t i = 0; i < plan->column_count; i++) {
        if (!needed[plan->columns[i].id])
            continue;
        plan->columns[kept] = plan->columns[i];
        plan->project.exprs[kept++] = plan->project.exprs[i];
    }
    plan->column_count = kept;
    for (size_t i = 0; i < kept; i++)
        expr_mark_columns(plan->project.exprs[i], needed);
}

static void mark_aggregate_inputs(const struct plan *plan, bool *needed)
{
    for (size_t i = 0; i < plan->aggregate.key_count; i++)
        expr_mark_columns(plan->aggregate.keys[i], needed);
    for (size_t i = 0; i < plan->aggregate.call_count; i++) {
        const struct aggregate_call *call = &plan->aggregate.calls[i];
        if (call->arg)
            expr_mark_columns(call->arg, needed);
        if (call->filter)
            expr_mark_columns(call->filter, needed);
    }
}

static int narrow(struct optimizer *o, struct plan **link, bool *needed)
{
    struct plan *plan = *link;

    switch (plan->kind) {
    case PLAN_VALUES:
        return 0;
    case PLAN_SCAN:
        return access_choose(o, plan, NULL, needed);
    case PLAN_PROJECT:
        narrow_project(plan, needed);
        return narrow(o, &plan->input, needed);
    case PLAN_AGGREGATE:
        mark_aggregate_inputs(plan, needed);
        return narrow(o, &plan->input, needed);
    case PLAN_FILTER:
        if (plan->input->kind == PLAN_SCAN) {
            *link = plan->input;
            return access_choose(o, plan->input, plan->filter.condition, needed);
        }
        expr_mark_columns(plan->filter.condition, needed);
        break;
    case PLAN_SORT:
        for (size_t i = 0; i < plan->sort.key_count; i++)
            needed[plan->sort.keys[i].column] = true;
        break;
    case PLAN_LIMIT:
        break;
    }
    TRY(narrow(o, &plan->input, needed));
    inherit_columns(plan);
    return 0;
}

/* Pass 4: rows and costs above the scan, for `plan` to show. */

static double aggregate_cost(const struct plan *plan)
{
    double cost = COST_GROUP * (double)plan->aggregate.key_count;

    for (size_t i = 0; i < plan->aggregate.call_count; i++) {
        const struct aggregate_call *call = &plan->aggregate.calls[i];
        cost += plan->aggregate.key_count || call->distinct ? COST_GROUP : COST_ACCUMULATE;
        cost += call->arg ? access_expr_cost(call->arg) : 0;
    }
    return cost;
}

static void estimate(struct plan *plan)
{
    if (plan->kind == PLAN_VALUES)
        plan->rows = (double)plan->values.row_count;
    if (!plan->input)
        return;

    estimate(plan->input);
    double row_cost = 0;
    plan->rows = plan->input->rows;
    switch (plan->kind) {
    case PLAN_FILTER:
        row_cost = access_expr_cost(plan->filter.condition);
        plan->rows *= SELECTIVITY_GUESS;
        break;
    case PLAN_PROJECT:
        for (size_t i = 0; i < plan->column_count; i++)
            row_cost += access_expr_cost(plan->project.exprs[i]);
        break;
    case PLAN_AGGREGATE:
        row_cost = aggregate_cost(plan);
        plan->rows = plan->aggregate.key_count ? sqrt(plan->rows) : 1;
        break;
    case PLAN_SORT:
        row_cost = plan->sort.keep ? COST_TOP_N : COST_SORT;
        plan->rows = plan->sort.keep ? MIN(plan->rows, (double)plan->sort.keep) : plan->rows;
        break;
    default:
        plan->rows =
            MIN(MAX(plan->rows - (double)plan->limit.offset, 0), (double)plan->limit.count);
    }
    plan->cost = plan->input->cost + plan->input->rows * row_cost;
}

int plan_optimize(struct plan **root, const struct settings *settings,
                  const struct runtime *runtime, struct arena *arena, struct error *err)
{
    struct optimizer o = { settings, runtime, { arena, err, runtime->isa }, plan_id_count(*root) };
    bool *needed = ARENA_NEW(arena, bool, o.id_count);
    if (!needed)
        return error_memory(err);

    for (size_t i = 0; i < (*root)->column_count; i++)
        needed[(*root)->columns[i].id] = true;
    TRY(sink_filters(&o, root));
    bound_sorts(*root);
    TRY(narrow(&o, root, needed));
    estimate(*root);
    return 0;
}
