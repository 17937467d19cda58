/* bind_row.h: comparisons of rows, such as (a, b) < (1, 2).
 *
 * A row is not a value: each comparison becomes a condition on the fields. A single value is a row
 * of one field.
 */
#pragma once

#include "query/sql/bind_expr.h"

struct row {
    size_t count;
    const struct expr **fields; /* in the scratch arena */
};

static inline bool is_row(const PgQuery__Node *node)
{
    return node && node->node_case == NODE_KIND(ROW_EXPR);
}

int bind_row(const struct clause *clause, const PgQuery__Node *node, struct row *out) MUST_CHECK;
const struct expr *compare_rows(struct binder *b, const char *name, struct row left,
                                struct row right);

/* An operator with a row on its left, IS DISTINCT FROM, or an operator with ANY or ALL of a list.
 */
const struct expr *bind_row_operator(const struct clause *clause, const PgQuery__AExpr *node);
const struct expr *bind_null_test(const struct clause *clause, const PgQuery__NullTest *test);
