#include "query/sql/bind_from.h"

#include "query/sql/bind_query.h"
#include "query/sql/bind_view.h"
#include "query/sql/operators.h"
#include "query/sql/refuse.h"
#include "query/sql/system.h"
#include "query/sql/with.h"

int add_aliased(struct binder *b, struct scope *scope, const struct plan_column *columns,
                size_t count, struct name name, const PgQuery__Alias *alias, size_t token)
{
    if (!alias)
        return scope_add(b, scope, name, columns, count);

    struct plan_column *renamed = arena_copy(b->scratch, columns, count * sizeof *columns);
    if (!renamed)
        return error_memory(b->err);
    TRY(spelling_read(b, token, alias->aliasname, &name));
    TRY(rename_columns(b, renamed, count, name, alias->colnames, alias->n_colnames));
    return scope_add(b, scope, name, renamed, count);
}

static struct plan *with_names(struct binder *b, struct scope *scope, struct plan *plan,
                               struct name name, const PgQuery__Alias *alias, size_t token)
{
    if (!plan || add_aliased(b, scope, plan->columns, plan->column_count, name, alias, token))
        return NULL;
    return plan;
}

static struct plan *bind_name(struct binder *b, struct name name, bool has_schema)
{
    struct with_query *query = has_schema ? NULL : with_find(b, name.text);
    struct table *table;
    struct plan *view = NULL;

    if (query)
        return with_read(b, query, name.location);
    if (find_table(b, name, false, &table) || (!table && bind_view(b, name, &view)))
        return NULL;
    if (view)
        return view;
    return !table && find_table(b, name, true, &table) ? NULL : make_scan(b, table);
}

static struct plan *bind_table(struct binder *b, const PgQuery__RangeVar *node, struct scope *scope)
{
    const PgQuery__Alias *alias = node->alias;
    struct name name = { 0 };

    bool is_catalogue = strcmp(node->schemaname, "information_schema") == 0;
    if (!is_catalogue && read_table_name(b, node, &name))
        return NULL;
    struct plan *plan = is_catalogue ? bind_information_schema(b, node, &name)
                                     : bind_name(b, name, *node->schemaname);
    size_t token =
        alias ? spelling_find_table_alias(&b->source, node->location, alias->aliasname) : 0;
    return with_names(b, scope, plan, name, alias, token);
}

static struct plan *bind_derived_table(struct binder *b, const PgQuery__RangeSubselect *node,
                                       const struct clause *lateral, struct scope *scope)
{
    const PgQuery__Alias *alias = node->alias;
    struct plan *plan =
        bind_inner_query(b, node->lateral ? lateral : scope->outer, node->subquery->select_stmt);
    int inside = tree_location(&node->subquery->base);
    size_t token = alias ? spelling_find_subquery_alias(&b->source, inside, alias->aliasname) : 0;

    return with_names(b, scope, plan, (struct name){ 0 }, alias, token);
}

struct plan *bind_from_item(struct binder *b, const PgQuery__Node *item,
                            const struct clause *lateral, struct scope *scope)
{
    b->exprs.position = tree_location(&item->base) + 1;
    switch (item->node_case) {
    case NODE_KIND(RANGE_VAR):
        return bind_table(b, item->range_var, scope);
    case NODE_KIND(RANGE_SUBSELECT):
        return bind_derived_table(b, item->range_subselect, lateral, scope);
    case NODE_KIND(JOIN_EXPR):
        return bind_join(b, item->join_expr, lateral, scope);
    case NODE_KIND(RANGE_FUNCTION):
        return bind_function_item(b, item->range_function, lateral, scope);
    default:
        refuse_node(b, item);
        return NULL;
    }
}

struct plan *bind_from(struct binder *b, PgQuery__Node *const *items, size_t count,
                       struct scope *scope)
{
    if (!count)
        return make_values(b, NULL, 1, 0);

    struct plan *plan = bind_from_item(b, items[0], scope->outer, scope);
    for (size_t i = 1; plan && i < count; i++)
        plan = bind_next_item(b, plan, items[i], scope);
    return plan;
}
