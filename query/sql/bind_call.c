/* Calls of functions and aggregates. */
#include "query/sql/bind_expr.h"

#include "query/sql/grouping.h"
#include "query/sql/refuse.h"
#include "query/sql/type_names.h"

#define CLOCK_KIND(name) PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_##name

static const struct expr *bind_aggregate(const struct clause *clause, const PgQuery__FuncCall *node,
                                         const char *name)
{
    struct binder *b = clause->binder;
    struct clause inside = { b, "the argument of an aggregate", clause->scope };
    struct aggregate_call call = { 0 };

    if (!clause->grouping)
        return bind_failure(b, node->location, "an aggregate is not allowed in %s", clause->name);
    if (!node->n_args && !node->agg_star)
        return bind_failure(b, node->location, "%s needs an argument", name);

    const struct expr **args = bind_exprs(&inside, node->args, node->n_args);
    if (!args || aggregate_resolve(&b->exprs, name, args, node->n_args, &call))
        return NULL;
    call.distinct = node->agg_distinct;
    inside.name = "FILTER";
    if (node->agg_filter && !(call.filter = bind_condition(&inside, node->agg_filter, "FILTER")))
        return NULL;
    return grouping_add_call(b, clause->grouping, &call, name);
}

const struct expr *bind_call(const struct clause *clause, const PgQuery__FuncCall *call)
{
    struct binder *b = clause->binder;

    if (refuse_other_fields(b, &call->base,
                            "funcname args agg_filter agg_star agg_distinct funcformat"))
        return NULL;
    const char *name = bind_builtin_name(b, call->funcname, call->n_funcname, call->location);
    if (!name)
        return NULL;
    if (aggregate_exists(name))
        return bind_aggregate(clause, call, name);
    if (call->agg_star || call->agg_distinct || call->agg_filter)
        return bind_failure(b, call->location, "%s needs an aggregate, and %s is not one",
                            call->agg_star       ? "*"
                            : call->agg_distinct ? "DISTINCT"
                                                 : "FILTER",
                            name);

    const struct expr **args = bind_exprs(clause, call->args, call->n_args);
    if (!args)
        return NULL;
    if (call->n_args == 1 && type_named(name).id)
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
    (void)sql_error(b->err, function->location, "%.*s%s is not supported", (int)word.size,
                    word.data,
                    source_symbol(&b->source, token + 1) == '(' ? " with a precision" : "");
    error_hint(b->err, "a column of this name needs double quotes");
    return NULL;
}
