/* VALUES, and the conversion of what is stored. */
#include "query/sql/bind_query.h"

#include "query/sql/bind_change.h"
#include "query/sql/operators.h"
#include "query/sql/subquery.h"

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

/* `column` is where the cell will be stored, or NULL. */
static const struct expr *bind_cell(const struct clause *clause, const PgQuery__Node *node,
                                    const struct column *column)
{
    struct binder *b = clause->binder;

    if (!column)
        return bind_expr(clause, node);
    if (node->node_case == NODE_KIND(SET_TO_DEFAULT))
        return bind_default(b, column);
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

/* The subqueries make one row, which the cells read. */
static struct plan *after_subqueries(struct binder *b, const struct subqueries *subqueries,
                                     struct plan *values)
{
    struct plan *row = subqueries_attach(b, subqueries, make_values(b, NULL, 1, 0));
    struct plan *join = make_join(b, JOIN_INNER, row, values, NULL);
    if (!join)
        return NULL;

    join->join.dependent = true;
    return make_selection(b, join, values->columns, values->column_count);
}

struct plan *bind_values(struct binder *b, PgQuery__Node *const *rows, size_t row_count,
                         const struct schema *destination)
{
    struct subqueries subqueries = { 0 };
    struct clause clause = { b, "VALUES", &(struct scope){ b->outer }, .subqueries = &subqueries };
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

    struct plan *values = make_values(b, cells, row_count, width);
    return values && subqueries.count ? after_subqueries(b, &subqueries, values) : values;
}
