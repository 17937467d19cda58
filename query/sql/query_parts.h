/* query_parts.h: one SELECT while it is being bound, for the files that bind its clauses. */
#pragma once

#include "query/sql/bind_window.h"
#include "query/sql/select_list.h"

struct query_parts {
    struct binder *binder;
    const PgQuery__SelectStmt *select;
    struct scope scope;
    struct select_list list;
    struct grouping grouping;
    const struct expr *having;
    struct subqueries having_subqueries;
    struct windows windows;
    struct subqueries subqueries; /* of the outputs */
    struct expr_list outputs;     /* the select list, then what only sorting needs */
    size_t key_count;
    struct sort_key *keys; /* of ORDER BY; `column` is the number of an output */
    size_t distinct_count;
    struct sort_key *distinct_keys; /* of DISTINCT ON, likewise */
};

/* A clause that is evaluated where the select list is. */
static inline struct clause output_clause(struct query_parts *parts, const char *name)
{
    return (struct clause){ parts->binder,      name,           &parts->scope, &parts->grouping,
                            &parts->subqueries, &parts->windows };
}

/* In group_by.c. */
int bind_group_by(struct query_parts *parts) MUST_CHECK;

/* In order_by.c. The first binds ORDER BY and DISTINCT ON. The second puts DISTINCT, the sort and
 * the limit on a plan that gives the outputs. */
int bind_order_by(struct query_parts *parts) MUST_CHECK;
struct plan *add_order(struct query_parts *parts, struct plan *input);
