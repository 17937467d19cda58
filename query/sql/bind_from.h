/* bind_from.h: the items of FROM. Each function adds the names of its rows to a scope. */
#pragma once

#include "query/sql/bind_expr.h"

/* A list of items, which may be empty. */
struct plan *bind_from(struct binder *b, PgQuery__Node *const *items, size_t count,
                       struct scope *scope);

/* One item, into an empty scope. `lateral` is what a LATERAL item in it sees. */
struct plan *bind_from_item(struct binder *b, const PgQuery__Node *item,
                            const struct clause *lateral, struct scope *scope);

/* Adds a relation under `name`, or under the alias, which stands at `token`. */
int add_aliased(struct binder *b, struct scope *scope, const struct plan_column *columns,
                size_t count, struct name name, const PgQuery__Alias *alias, size_t token)
    MUST_CHECK;

/* In bind_join.c. The second joins one more item to the rows that `scope` names, as a comma does.
 */
struct plan *bind_join(struct binder *b, const PgQuery__JoinExpr *node,
                       const struct clause *lateral, struct scope *scope);
struct plan *bind_next_item(struct binder *b, struct plan *left, const PgQuery__Node *item,
                            struct scope *scope);

/* In series.c. */
struct plan *bind_function_item(struct binder *b, const PgQuery__RangeFunction *node,
                                const struct clause *lateral, struct scope *scope);
