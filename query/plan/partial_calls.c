#include "query/plan/partial_calls.h"

#include "query/func/build.h"

/* A longer CASE is summed whole. */
enum { MAX_CASE_RESULTS = PARTIAL_IDS_PER_CALL / 2 - 1 };

struct stages {
    struct optimizer *o;
    struct plan *first, *second;
};

static bool is_extreme(const struct aggregate_call *call)
{
    return aggregate_is(call, "min") || aggregate_is(call, "max");
}

static bool can_split(const struct aggregate_call *call)
{
    if (call->order_count || (call->filter && call->filter->is_volatile) ||
        (call->arg_count && call->args[0]->is_volatile))
        return false;
    if (aggregate_is(call, "count") || is_extreme(call))
        return true;
    /* A real's partial sums would each be rounded. */
    return (aggregate_is(call, "sum") || aggregate_is(call, "avg")) &&
           call->args[0]->type.id != TYPE_INTERVAL && call->args[0]->type.id != TYPE_REAL;
}

bool partial_calls_exact(const struct aggregate_call *call)
{
    return can_split(call) &&
           (!call->arg_count || is_extreme(call) || aggregate_is(call, "count") ||
            type_lane(call->args[0]->type) != LANE_F64);
}

bool partial_calls_possible(const struct plan *aggregate)
{
    for (size_t i = 0; i < aggregate->aggregate.key_count; i++)
        if (aggregate->aggregate.keys[i]->is_volatile)
            return false;
    for (size_t i = 0; i < aggregate->aggregate.call_count; i++)
        if (!can_split(&aggregate->aggregate.calls[i]))
            return false;
    return true;
}

static bool is_result(const struct expr *choice, size_t arg)
{
    return arg % 2 || arg == choice->arg_count - 1;
}

/* Whether it is a CASE that guards none of its results against an error. */
static bool only_chooses(const struct expr *expr)
{
    bool chooses = expr->kind == EXPR_CASE && expr->arg_count < 2 * MAX_CASE_RESULTS &&
                   !expr_is_null_constant(expr->args[1]);

    for (size_t i = 0; chooses && i < expr->arg_count; i++)
        chooses = !is_result(expr, i) || !expr->args[i]->can_fail;
    return chooses;
}

/* A FILTER that may guard the argument goes with it. */
static bool filters_first(const struct aggregate_call *call)
{
    return call->filter && call->arg_count && call->args[0] && call->args[0]->can_fail;
}

static int visit(plan_expr_visitor *visitor, void *context, const struct expr *expr)
{
    return visitor && expr ? visitor(context, &expr) : 0;
}

int partial_calls_visit(const struct plan *aggregate, plan_expr_visitor *first,
                        plan_expr_visitor *second, void *context)
{
    for (size_t i = 0; i < aggregate->aggregate.call_count; i++) {
        const struct aggregate_call *call = &aggregate->aggregate.calls[i];
        const struct expr *arg = call->arg_count ? call->args[0] : NULL;
        bool whole = call->distinct, chooses = arg && !whole && only_chooses(arg);

        TRY(visit(!whole && filters_first(call) ? first : second, context, call->filter));
        if (!chooses)
            TRY(visit(whole ? second : first, context, arg));
        for (size_t a = 0; chooses && a < arg->arg_count; a++)
            TRY(visit(is_result(arg, a) ? first : second, context, arg->args[a]));
    }
    return 0;
}

/* These fail as edit.h says. */

static const struct expr *add_call(struct optimizer *o, struct plan *aggregate, const char *name,
                                   const struct expr *arg, const struct expr *filter)
{
    struct aggregate_call call = { .filter = filter };

    if (aggregate_resolve(&o->exprs, name, &arg, arg != NULL, &call))
        return NULL;
    return edit_add_call(o, aggregate, &call);
}

static const struct expr *first_stage(const struct stages *s, const char *name,
                                      const struct aggregate_call *call)
{
    const struct expr *arg = call->arg_count ? call->args[0] : NULL;
    const struct expr *filter = filters_first(call) ? call->filter : NULL;
    if (!arg || !only_chooses(arg))
        return add_call(s->o, s->first, name, arg, filter);

    const struct expr *args[2 * MAX_CASE_RESULTS];
    for (size_t i = 0; i < arg->arg_count; i++) {
        args[i] = arg->args[i];
        if (expr_is_null_constant(args[i]))
            args[i] = is_result(arg, i) ? expr_untyped(&s->o->exprs, NULL) : args[i];
        else if (is_result(arg, i))
            args[i] = add_call(s->o, s->first, name, args[i], filter);
        if (!args[i])
            return NULL;
    }
    return expr_case(&s->o->exprs, args, arg->arg_count);
}

static const struct expr *both_stages(const struct stages *s, const char *name,
                                      const struct aggregate_call *call)
{
    const struct expr *part = first_stage(s, name, call);

    return part ? add_call(s->o, s->second, is_extreme(call) ? name : "sum", part,
                           filters_first(call) ? NULL : call->filter)
                : NULL;
}

static const struct expr *split_call(const struct stages *s, const struct aggregate_call *call)
{
    struct expr_builder *b = &s->o->exprs;
    const struct expr *result;

    if (call->distinct)
        return edit_add_call(s->o, s->second, call);
    if (aggregate_is(call, "avg")) {
        /* Where the count is 0 the sum is NULL. */
        const struct expr *sum = both_stages(s, "sum", call);
        const struct expr *count = sum ? both_stages(s, "count", call) : NULL;
        result = expr_call(b, "/", (const struct expr *[]){ sum, count }, 2);
    } else {
        result = both_stages(s, call->function->name, call);
    }
    result = expr_cast(b, result, call->type, CAST_EXPLICIT);
    if (!result || !aggregate_counts(call))
        return result;
    return expr_coalesce(b, (const struct expr *[]){ result, edit_integer(s->o, TYPE_BIGINT, 0) },
                         2);
}

struct plan *partial_calls_create(struct optimizer *o, const struct expr *const *key_columns,
                                  size_t count, struct plan *input)
{
    struct plan *plan = edit_operator(o, PLAN_AGGREGATE, input);
    struct plan_column *columns = EDIT_NEW(o, struct plan_column, count);
    const struct expr **keys = edit_concat(o, key_columns, count, NULL, 0, sizeof *keys);
    if (!plan || !columns || !keys)
        return NULL;

    for (size_t i = 0; i < count; i++)
        columns[i] =
            (struct plan_column){ keys[i]->column.id, keys[i]->type, keys[i]->column.name };
    plan->columns = columns;
    plan->column_count = plan->aggregate.key_count = count;
    plan->aggregate.keys = keys;
    return plan;
}

int partial_calls_split(struct optimizer *o, struct plan *aggregate, struct plan *partial,
                        struct plan **results)
{
    const struct plan whole = *aggregate;
    size_t key_count = whole.aggregate.key_count, call_count = whole.aggregate.call_count;
    struct stages stages = { o, partial, aggregate };

    TRY(edit_place(o, results, edit_project(o, aggregate, whole.columns, whole.column_count)));
    aggregate->aggregate.call_count = 0;
    aggregate->column_count -= call_count;
    aggregate->columns =
        edit_concat(o, whole.columns, key_count, whole.columns + key_count + call_count,
                    aggregate->column_count - key_count, sizeof *whole.columns);
    if (!aggregate->columns)
        return edit_failure(o);
    for (size_t i = 0; i < call_count; i++)
        if (!((*results)->project.exprs[key_count + i] =
                  split_call(&stages, &whole.aggregate.calls[i])))
            return edit_failure(o);
    return 0;
}
