/* set_operation.h: UNION, INTERSECT and EXCEPT. */
#pragma once

#include "query/sql/binder.h"

/* Whether it has ORDER BY or a limit. */
static inline bool select_is_ordered(const PgQuery__SelectStmt *select)
{
    return select->n_sort_clause || select->limit_count || select->limit_offset;
}

/* The operation alone, without its WITH, its order and its limit. */
struct plan *bind_set_operation(struct binder *b, const PgQuery__SelectStmt *select);

/* Sets `types` to those in which the columns of two operands of `select` meet. */
int operands_unify(struct binder *b, const PgQuery__SelectStmt *select, const struct plan *left,
                   const struct plan *right, struct type *types) MUST_CHECK;
struct plan *operand_convert(struct binder *b, struct plan *operand, const struct type *types);

/* The operation on operands that are bound already. */
struct plan *operands_combine(struct binder *b, const PgQuery__SelectStmt *select,
                              struct plan *left, struct plan *right);
