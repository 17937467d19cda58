/* bind_query.h: SELECT and VALUES to a plan, whose columns have the names of the result's. */
#pragma once

#include "query/sql/scope.h"

/* If the rows go into a table, `destination` has the columns that they fill, which give their types
 * to literals and to DEFAULT. Otherwise it is NULL. */
struct plan *bind_query(struct binder *b, const PgQuery__SelectStmt *select,
                        const struct schema *destination);

/* In bind_from.c: the rows that a query starts from. Adds their names to `scope`. */
struct plan *bind_from(struct binder *b, const PgQuery__SelectStmt *select,
                       const struct schema *destination, struct scope *scope);

/* Converts `expr` for storing in `column`. */
const struct expr *assign_to_column(struct binder *b, const struct expr *expr,
                                    const struct column *column);
