/* generate_series(), in FROM and in the select list. */
#include "query/func/typing.h"
#include "query/sql/bind_from.h"
#include "query/sql/operators.h"
#include "query/sql/refuse.h"
#include "query/sql/subquery.h"
#include "query/sql/type_names.h"

static const char series_name[] = "generate_series";

bool is_series(const char *name)
{
    return strcmp(name, series_name) == 0;
}

/* As PostgreSQL chooses it: dates count as instants. 0 if there is none. */
static enum type_id series_type(const struct expr *const *args, size_t count)
{
    enum type_id type = 0;

    for (size_t i = 0; i < count; i++)
        if (!args[i]->untyped && (i < 2 || args[i]->type.id != TYPE_INTERVAL))
            type = MAX(type, args[i]->type.id);
    if (type >= TYPE_SMALLINT && type <= TYPE_BIGINT)
        return MAX(type, TYPE_INTEGER);
    if (count == 3 && (type == TYPE_DATE || (!type && !args[2]->untyped)))
        return TYPE_TIMESTAMPTZ;
    return count == 3 && type_is_timestamp(type) ? type : 0;
}

static struct plan *bind_step(const struct clause *clause, const PgQuery__FuncCall *call)
{
    struct binder *b = clause->binder;

    if (refuse_other_fields(b, &call->base, "funcname args funcformat"))
        return NULL;
    if (call->n_args < 2 || call->n_args > 3)
        return bind_failure(b, call->location, "%s takes a start, a stop and perhaps a step",
                            series_name);
    const struct expr **args = bind_exprs(clause, call->args, call->n_args);
    if (!args)
        return NULL;
    enum type_id id = series_type(args, call->n_args);
    if (!id)
        return bind_failure(b, call->location,
                            "%s(%s, %s) is not supported: it takes integers, or two dates or "
                            "timestamps and an interval",
                            series_name, expr_type_name(args[0]).text,
                            expr_type_name(args[1]).text);

    struct plan_column value = new_column(b, TYPE_OF(id), series_name);
    struct plan *step = make_step(b, PLAN_SERIES, &value, 1);
    const struct expr *stride = call->n_args == 3 ? args[2] : make_integer(b, id, 1);
    if (!step || !(step->series.start = expr_coerce(&b->exprs, args[0], id)) ||
        !(step->series.stop = expr_coerce(&b->exprs, args[1], id)) ||
        !(step->series.step =
              expr_coerce(&b->exprs, stride, type_is_timestamp(id) ? TYPE_INTERVAL : id)))
        return NULL;
    return step;
}

static bool same_series(const struct plan *a, const struct plan *b)
{
    return expr_equal(a->series.start, b->series.start) &&
           expr_equal(a->series.stop, b->series.stop) && expr_equal(a->series.step, b->series.step);
}

const struct expr *bind_series_call(const struct clause *clause, const PgQuery__FuncCall *call)
{
    struct binder *b = clause->binder;
    struct subqueries *list = clause->subqueries;

    if (!clause->allows_series || clause->guard)
        return bind_failure(b, call->location, "%s is not allowed in %s", series_name,
                            clause->guard ? "CASE or COALESCE" : clause->name);
    struct plan *step = bind_step(clause, call);
    if (!step)
        return NULL;

    /* PostgreSQL runs several side by side. */
    for (size_t i = 0; i < list->count; i++) {
        const struct plan *other = list->items[i].step;
        if (other->kind == PLAN_SERIES && !same_series(other, step))
            return bind_failure(b, call->location,
                                "more than one %s in a select list is not supported", series_name);
        if (other->kind == PLAN_SERIES)
            return read_column(b, other->columns);
    }
    if (!ARENA_PUSH(b->scratch, list->items, list->count, (struct subquery){ step }))
        return bind_no_memory(b);
    return read_column(b, step->columns);
}

/* An alias names the one column too. */
static int name_series(struct binder *b, const PgQuery__Alias *alias, int location,
                       struct plan_column value, struct scope *scope)
{
    struct name name = { series_name, location };
    size_t token = 0;

    if (alias) {
        token = source_closing_bracket(&b->source, location) + 1;
        token += source_is_word(&b->source, token, "as");
        TRY(spelling_read(b, token, alias->aliasname, &name));
    }
    value.name = name.text;
    return add_aliased(b, scope, &value, 1, name, alias, token);
}

struct plan *bind_function_item(struct binder *b, const PgQuery__RangeFunction *node,
                                const struct clause *lateral, struct scope *scope)
{
    struct subqueries subqueries = { 0 };
    struct clause clause = { b, "FROM", &(struct scope){ lateral }, .subqueries = &subqueries };

    if (refuse_other_fields(b, &node->base, "lateral functions alias"))
        return NULL;
    const PgQuery__Node *function = node->functions[0]->list->items[0];
    const PgQuery__FuncCall *call = function->func_call;
    int location = tree_location(&function->base);
    const char *name = function->node_case == NODE_KIND(FUNC_CALL)
                           ? bind_builtin_name(b, call->funcname, call->n_funcname, location)
                           : "";
    if (!name)
        return NULL;
    if (!is_series(name))
        return bind_failure(b, location, "a function in FROM is not supported, except for %s",
                            series_name);

    struct plan *step = bind_step(&clause, call);
    if (!step || name_series(b, node->alias, location, step->columns[0], scope))
        return NULL;
    return attach_step(b, step, subqueries_attach(b, &subqueries, make_values(b, NULL, 1, 0)));
}
