/* select_list.h: the items that a SELECT gives, and their names. Zero a list to begin. */
#pragma once

#include "query/sql/grouping.h"

struct select_list {
    size_t count;
    struct item *items;
    struct name_list names;
};

/* Expands each `*` and names each item as PostgreSQL does. VALUES and set operations select
 * all their columns. */
int select_list_read(const struct clause *clause, const PgQuery__SelectStmt *select,
                     bool may_be_empty, struct select_list *out) MUST_CHECK;

/* Sets `*found` to the item that a term of GROUP BY or ORDER BY means by position or by name, or to
 * -1 if the term is an expression. A name among `preferred`, which may be NULL, is an expression.
 * Items of one name are ambiguous unless their `exprs`, which may be NULL, are equal. */
int select_list_find(const struct clause *clause, const struct select_list *list,
                     const PgQuery__Node *term, const struct name_list *preferred,
                     const struct expr *const *exprs, int *found) MUST_CHECK;
