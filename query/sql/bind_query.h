/* bind_query.h: SELECT and VALUES to a plan, whose columns have the names of the result's. */
#pragma once

#include "query/sql/scope.h"

/* If the rows go into a table, `destination` has the columns that they fill, which give their types
 * to literals and to DEFAULT. Otherwise it is NULL. */
struct plan *bind_query(struct binder *b, const PgQuery__SelectStmt *select,
                        const struct schema *destination);

/* A query that stands in `outer`, which may be NULL, and can read the columns of its scope. */
struct plan *bind_inner_query(struct binder *b, const struct clause *outer,
                              const PgQuery__SelectStmt *select);

/* The same under EXISTS, where the select list may be empty. */
struct plan *bind_tested_query(struct binder *b, const struct clause *outer,
                               const PgQuery__SelectStmt *select);

/* An operand of a set operation. Literals in its top projection may still be untyped. */
struct plan *bind_operand(struct binder *b, const PgQuery__SelectStmt *select);

/* Filters `input`, whose columns `scope` names; `where` may be NULL. */
struct plan *bind_where(struct binder *b, const PgQuery__Node *where, struct scope *scope,
                        struct plan *input);

/* In bind_values.c. */
struct plan *bind_values(struct binder *b, PgQuery__Node *const *rows, size_t row_count,
                         const struct schema *destination);

/* Converts `expr` for storing in `column`. */
const struct expr *assign_to_column(struct binder *b, const struct expr *expr,
                                    const struct column *column);
