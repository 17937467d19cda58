/* subquery.h: subqueries in expressions.
 *
 * Each becomes a dependent join that gives its value as a column. The joins wait in a list until
 * the rows that the clause is evaluated on are planned, and are then put on top of those.
 */
#pragma once

#include "query/sql/bind_row.h"

struct subquery {
    struct plan *step; /* a join or a series with no input yet; it has only its own columns */
    const PgQuery__SubLink *node;
    const struct expr *value;
    bool is_reusable; /* the same text elsewhere in the clause has this value too */
};

/* Zero it to begin. */
struct subqueries {
    size_t count;
    struct subquery *items;
};

/* Puts the steps on `input`, which may be NULL after a failure. */
struct plan *subqueries_attach(struct binder *b, const struct subqueries *list, struct plan *input);

static inline bool is_scalar_subquery(const PgQuery__Node *node)
{
    return node->node_case == NODE_KIND(SUB_LINK) &&
           node->sub_link->sub_link_type == PG_QUERY__SUB_LINK_TYPE__EXPR_SUBLINK;
}

const struct expr *bind_subquery(const struct clause *clause, const PgQuery__SubLink *node);
/* A scalar subquery that may have several columns. */
int bind_row_subquery(const struct clause *clause, const PgQuery__SubLink *node, struct row *out)
    MUST_CHECK;

/* Sets `*reads` to whether any of them reads a column that `rows` gives. */
int subqueries_read(struct binder *b, const struct subqueries *list, const struct plan *rows,
                    bool *reads) MUST_CHECK;
