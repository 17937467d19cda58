/* subquery.h: subqueries in expressions.
 *
 * Each becomes a dependent join that gives its value as a column. The joins wait in a list until
 * the rows that the clause is evaluated on are planned, and are then put on top of those.
 */
#pragma once

#include "query/sql/bind_expr.h"

struct subquery {
    struct plan *step; /* a join or a series with no input yet; it has only its own columns */
    const PgQuery__SubLink *node; /* NULL if no other use may share the value */
    const struct expr *value;
};

/* Zero it to begin. */
struct subqueries {
    size_t count;
    struct subquery *items;
};

/* Puts the steps on `input`, which may be NULL after a failure. */
struct plan *subqueries_attach(struct binder *b, const struct subqueries *list, struct plan *input);

/* Whether any of them reads a column that `rows` gives. */
bool subqueries_read(const struct subqueries *list, const struct plan *rows);
