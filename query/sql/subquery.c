#include "query/sql/subquery.h"

#include "query/sql/operators.h"

struct plan *subqueries_attach(struct binder *b, const struct subqueries *list, struct plan *input)
{
    for (size_t i = 0; i < list->count; i++)
        input = attach_step(b, list->items[i].step, input);
    return input;
}

static bool reads_column_of(const struct expr *expr, const struct plan *rows)
{
    if (expr->kind == EXPR_COLUMN)
        return gives_column(rows, expr->column.id);
    for (size_t i = 0; i < expr->arg_count; i++)
        if (reads_column_of(expr->args[i], rows))
            return true;
    return false;
}

static int stop_at_reader(void *rows, const struct expr **expr)
{
    return reads_column_of(*expr, rows);
}

bool subqueries_read(const struct subqueries *list, const struct plan *rows)
{
    for (size_t i = 0; i < list->count; i++)
        if (plan_visit_tree(list->items[i].step, stop_at_reader, (void *)rows))
            return true;
    return false;
}
