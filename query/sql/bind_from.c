/* FROM and VALUES: where a query's rows come from. */
#include "query/sql/bind_query.h"

#include "query/sql/bind_expr.h"
#include "query/sql/operators.h"
#include "query/sql/refuse.h"

const struct expr *assign_to_column(struct binder *b, const struct expr *expr,
                                    const struct column *column)
{
    if (!expr)
        return NULL;
    b->exprs.position = expr->position;
    expr = expr_cast(&b->exprs, expr, column->type, CAST_ASSIGNMENT);
    if (!expr)
        error_prefix(b->err, "column \"%s\"", column->name);
    return expr;
}

/* `column` is where the cell will be stored, or NULL. A column's default is NULL. */
static const struct expr *bind_cell(const struct clause *clause, const PgQuery__Node *node,
                                    const struct column *column)
{
    struct binder *b = clause->binder;

    if (!column)
        return bind_expr(clause, node);
    if (node->node_case == NODE_KIND(SET_TO_DEFAULT))
        return expr_constant(&b->exprs, column->type, (struct value){ .is_null = true });
    return assign_to_column(b, bind_expr(clause, node), column);
}

static int unify_columns(struct binder *b, const struct expr **cells, size_t row_count,
                         size_t width)
{
    const struct expr **column = ARENA_NEW(b->scratch, const struct expr *, row_count);
    if (!column)
        return error_memory(b->err);

    for (size_t i = 0; i < width; i++) {
        for (size_t row = 0; row < row_count; row++)
            column[row] = cells[row * width + i];
        b->exprs.position = column[0]->position;
        TRY(expr_unify(&b->exprs, "VALUES", column, row_count));
        for (size_t row = 0; row < row_count; row++)
            TRY(bind_status(b, cells[row * width + i] = settle_type(b, column[row])));
    }
    return 0;
}

static int check_widths(struct binder *b, PgQuery__Node *const *rows, size_t row_count)
{
    for (size_t row = 1; row < row_count; row++)
        if (rows[row]->list->n_items != rows[0]->list->n_items)
            return sql_error(b->err, tree_location(&rows[row]->base),
                             "the rows of VALUES must all have the same length");
    return check_column_count(b, rows[0]->list->n_items, tree_location(&rows[0]->base));
}

static struct plan *bind_values(struct binder *b, PgQuery__Node *const *rows, size_t row_count,
                                const struct schema *destination)
{
    struct clause clause = { b, "VALUES", &(struct scope){ 0 } };
    size_t width = rows[0]->list->n_items;

    if (check_widths(b, rows, row_count))
        return NULL;
    const struct expr **cells = ARENA_NEW(b->arena, const struct expr *, row_count *width);
    if (!cells)
        return bind_no_memory(b);

    for (size_t row = 0; row < row_count; row++) {
        for (size_t i = 0; i < width; i++) {
            bool stored = destination && i < destination->column_count;
            cells[row * width + i] = bind_cell(&clause, rows[row]->list->items[i],
                                               stored ? &destination->columns[i] : NULL);
            if (!cells[row * width + i])
                return NULL;
        }
    }
    if (!destination && unify_columns(b, cells, row_count, width))
        return NULL;
    return make_values(b, cells, row_count, width);
}

/* Adds the plan's columns under `name`, or under the alias, which stands at `token`. */
static int add_relation(struct binder *b, struct scope *scope, const struct plan *plan,
                        const char *name, const PgQuery__Alias *alias, size_t token)
{
    struct name written = { .text = name };
    size_t renamed = alias ? alias->n_colnames : 0;

    if (alias)
        TRY(spelling_read(b, token, alias->aliasname, &written));
    if (renamed > plan->column_count)
        return sql_error(b->err, written.location, "\"%s\" has %zu columns but %zu are named",
                         written.text, plan->column_count, renamed);
    TRY(scope_add_relation(b, scope, written.text));

    for (size_t i = 0; i < plan->column_count; i++) {
        struct plan_column column = plan->columns[i];
        if (i < renamed) {
            TRY(spelling_read(b, token + 2 + 2 * i, alias->colnames[i]->string->sval, &written));
            column.name = written.text;
        }
        TRY(scope_add_column(b, scope, column));
    }
    return 0;
}

static struct plan *bind_table(struct binder *b, const PgQuery__RangeVar *node, struct scope *scope)
{
    const PgQuery__Alias *alias = node->alias;
    struct name name;
    struct table *table;

    if (read_table_name(b, node, &name) || find_table(b, name, true, &table))
        return NULL;
    struct plan *plan = make_scan(b, table);
    size_t token =
        alias ? spelling_find_table_alias(&b->source, node->location, alias->aliasname) : 0;
    return !plan || add_relation(b, scope, plan, name.text, alias, token) ? NULL : plan;
}

static struct plan *bind_subquery(struct binder *b, const PgQuery__RangeSubselect *node,
                                  struct scope *scope)
{
    const PgQuery__Alias *alias = node->alias;

    if (refuse_other_fields(b, &node->base, "subquery alias"))
        return NULL;
    struct plan *plan = bind_query(b, node->subquery->select_stmt, NULL);
    if (!plan)
        return NULL;

    int inside = tree_location(&node->subquery->base);
    size_t token = alias ? spelling_find_subquery_alias(&b->source, inside, alias->aliasname) : 0;
    return add_relation(b, scope, plan, NULL, alias, token) ? NULL : plan;
}

struct plan *bind_from(struct binder *b, const PgQuery__SelectStmt *select,
                       const struct schema *destination, struct scope *scope)
{
    if (select->n_values_lists) {
        struct plan *plan =
            bind_values(b, select->values_lists, select->n_values_lists, destination);
        return !plan || add_relation(b, scope, plan, NULL, NULL, 0) ? NULL : plan;
    }
    if (!select->n_from_clause)
        return make_values(b, NULL, 1, 0);

    const PgQuery__Node *item = select->from_clause[0];
    if (select->n_from_clause > 1)
        refuse_feature(b, tree_location(&select->from_clause[1]->base),
                       "a join of several tables in FROM");
    else if (item->node_case == NODE_KIND(RANGE_VAR))
        return bind_table(b, item->range_var, scope);
    else if (item->node_case == NODE_KIND(RANGE_SUBSELECT))
        return bind_subquery(b, item->range_subselect, scope);
    else
        refuse_node(b, item);
    return NULL;
}
