/* Calls of functions and aggregates. */
#include "query/sql/bind_expr.h"

#include "query/func/function.h"
#include "query/sql/bind_window.h"
#include "query/sql/grouping.h"
#include "query/sql/refuse.h"
#include "query/sql/system.h"
#include "query/sql/type_names.h"

#define CLOCK_KIND(name) PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_##name

static int check_aggregate(struct binder *b, const PgQuery__FuncCall *node, const char *name)
{
    bool is_ordered_set = aggregate_is_ordered_set(name);

    if (is_ordered_set != node->agg_within_group)
        return sql_error(b->err, node->location, "%s %s WITHIN GROUP", name,
                         is_ordered_set ? "needs" : "does not take");
    if (!node->n_args && !node->agg_star && !is_ordered_set)
        return sql_error(b->err, node->location, "%s needs an argument", name);
    return 0;
}

static int check_distinct_order(struct binder *b, const struct aggregate_call *call,
                                const struct expr *const *args, size_t arg_count)
{
    for (size_t i = 0; call->distinct && i < call->order_count; i++) {
        size_t arg = 0;
        while (arg < arg_count && !expr_equal(args[arg], call->order[i].expr))
            arg++;
        if (arg == arg_count)
            return sql_error(b->err, call->order[i].expr->position - 1,
                             "with DISTINCT, what an aggregate sorts by must be an argument");
    }
    return 0;
}

static int bind_aggregate_parts(struct clause inside, const PgQuery__FuncCall *node,
                                const char *name, struct aggregate_call *call)
{
    struct binder *b = inside.binder;
    const struct expr **args = bind_exprs(&inside, node->args, node->n_args);
    TRY(bind_status(b, args));

    *call =
        (struct aggregate_call){ .distinct = node->agg_distinct, .order_count = node->n_agg_order };
    if (call->order_count &&
        !(call->order = ARENA_NEW(b->arena, struct order_term, call->order_count)))
        return error_memory(b->err);
    TRY(bind_order_terms(&inside, node->agg_order, node->n_agg_order, call->order));
    TRY(check_distinct_order(b, call, args, node->n_args));
    inside.name = "FILTER";
    if (node->agg_filter)
        TRY(bind_status(b, call->filter = bind_condition(&inside, node->agg_filter, "FILTER")));
    return aggregate_resolve(&b->exprs, name, args, node->n_args, call);
}

/* An aggregate belongs to the nearest query whose columns it reads. */
static const struct expr *bind_aggregate(const struct clause *clause, const PgQuery__FuncCall *node,
                                         const char *name)
{
    struct binder *b = clause->binder;
    struct grouping *grouping = clause->grouping;
    struct subqueries *subqueries = grouping ? &grouping->subqueries : &(struct subqueries){ 0 };
    struct clause inside = { b, "the argument of an aggregate", clause->scope,
                             .subqueries = subqueries };
    size_t subquery_count = subqueries->count;
    uint64_t since = b->read_count;
    struct aggregate_call call;

    if (check_aggregate(b, node, name) || bind_aggregate_parts(inside, node, name, &call))
        return NULL;
    const struct clause *owner = nearest_read(clause, since);
    if (owner && owner != clause) {
        subqueries->count = subquery_count;
        return bind_aggregate(owner, node, name);
    }
    if (!grouping)
        return bind_failure(b, node->location, "an aggregate is not allowed in %s", clause->name);
    return grouping_add_call(b, grouping, &call, name);
}

static const struct expr *bind_named_call(const struct clause *clause,
                                          const PgQuery__FuncCall *call, const char *name)
{
    struct binder *b = clause->binder;
    const struct expr *args[FUNCTION_MAX_PARAMS] = { 0 };
    size_t count = 0;

    for (size_t i = 0; i < call->n_args; i++) {
        const PgQuery__Node *node = call->args[i];
        int place = (int)i;

        if (node->node_case == NODE_KIND(NAMED_ARG_EXPR)) {
            const PgQuery__NamedArgExpr *named = node->named_arg_expr;
            if ((place = function_param_named(name, named->name)) < 0)
                return bind_failure(b, named->location, "%s has no parameter named \"%s\"", name,
                                    named->name);
            node = named->arg;
        }
        if (place >= FUNCTION_MAX_PARAMS || args[place])
            return bind_failure(b, call->location, "a parameter of %s is given more than once",
                                name);
        if (!(args[place] = bind_expr(clause, node)))
            return NULL;
        count = MAX(count, (size_t)place + 1);
    }
    for (size_t i = 0; i < count; i++)
        args[i] = args[i] ? args[i] : expr_untyped(&b->exprs, "0");
    return expr_call(&b->exprs, name, args, count);
}

const struct expr *bind_call(const struct clause *clause, const PgQuery__FuncCall *call)
{
    struct binder *b = clause->binder;

    if (refuse_other_fields(b, &call->base,
                            "funcname args agg_filter agg_star agg_distinct agg_order "
                            "agg_within_group over funcformat"))
        return NULL;
    const char *name = bind_builtin_name(b, call->funcname, call->n_funcname, call->location);
    if (!name)
        return NULL;
    if (call->over)
        return bind_window_call(clause, call, name);
    if (aggregate_exists(name))
        return bind_aggregate(clause, call, name);
    if (word_is_among((struct text){ name, strlen(name) }, "array_agg json_agg jsonb_agg")) {
        refuse_feature(b, call->location, name);
        error_hint(b->err, "string_agg joins values as text");
        return NULL;
    }
    if (call->agg_star || call->agg_distinct || call->agg_filter || call->n_agg_order)
        return bind_failure(b, call->location, "%s needs an aggregate, and %s is not one",
                            call->agg_star           ? "*"
                            : call->agg_distinct     ? "DISTINCT"
                            : call->agg_filter       ? "FILTER"
                            : call->agg_within_group ? "WITHIN GROUP"
                                                     : "ORDER BY",
                            name);
    if (window_function_exists(name))
        return bind_failure(b, call->location, "window function %s needs OVER", name);
    const char *fixed = call->n_args ? NULL : system_value((struct text){ name, strlen(name) });
    if (fixed)
        return bind_text_constant(b, fixed);
    if (is_series(name))
        return bind_series_call(clause, call);

    if (call->n_args && call->args[call->n_args - 1]->node_case == NODE_KIND(NAMED_ARG_EXPR))
        return bind_named_call(clause, call, name);

    const struct expr **args = bind_exprs(clause, call->args, call->n_args);
    if (!args)
        return NULL;
    if (names_json(name))
        name = "json";
    else if (call->n_args == 1 && type_named(name).id)
        return cast_explicitly(b, args[0], type_named(name), false);
    return expr_call(&b->exprs, name, args, call->n_args);
}

const struct expr *bind_clock(struct binder *b, const PgQuery__SQLValueFunction *function)
{
    struct expr_builder *exprs = &b->exprs;

    switch (function->op) {
    case CLOCK_KIND(CURRENT_DATE):
        return expr_call(exprs, "current_date", NULL, 0);
    case CLOCK_KIND(CURRENT_TIMESTAMP):
        return expr_call(exprs, "now", NULL, 0);
    case CLOCK_KIND(LOCALTIMESTAMP):
        return cast_explicitly(b, expr_call(exprs, "now", NULL, 0), TYPE_OF(TYPE_TIMESTAMP), false);
    case CLOCK_KIND(LOCALTIME):
        return cast_explicitly(b, expr_call(exprs, "now", NULL, 0), TYPE_OF(TYPE_TIME), false);
    default:
        break;
    }

    size_t token = source_token_at(&b->source, function->location);
    struct text word = source_token_text(&b->source, token);
    if (system_value(word))
        return bind_text_constant(b, system_value(word));
    (void)sql_error(b->err, function->location, "%.*s%s is not supported", (int)word.size,
                    word.data,
                    source_symbol(&b->source, token + 1) == '(' ? " with a precision" : "");
    error_hint(b->err, "a column of this name needs double quotes");
    return NULL;
}
