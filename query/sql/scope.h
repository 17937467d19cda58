/* scope.h: the tables and columns that the names in a query stand for. Zero a scope to begin. */
#pragma once

#include "query/sql/lookup.h"
#include "query/sql/spelling.h"

/* An item of FROM: a run of the scope's columns. */
struct relation {
    const char *name; /* NULL for a subquery with no alias */
    size_t first, count;
};

struct scope {
    size_t relation_count;
    struct relation *relations;
    size_t column_count;
    struct plan_column *columns; /* under the names that the query knows them by */
    struct name_list names;      /* of `columns` */
};

/* Columns belong to the relation that was added last. */
int scope_add_relation(struct binder *b, struct scope *scope, const char *name) MUST_CHECK;
int scope_add_column(struct binder *b, struct scope *scope, struct plan_column column) MUST_CHECK;

/* Whether the node is `*` or `name.*`; and the columns that such a node stands for. */
bool is_star(const PgQuery__Node *node);
int scope_expand_star(struct binder *b, const struct scope *scope, const PgQuery__ColumnRef *star,
                      struct relation *out) MUST_CHECK;

/* Whether the node is `name`, `table.name` or `#N`; and the column that such a node stands for. */
bool is_column_reference(const struct binder *b, const PgQuery__Node *node);
const struct plan_column *scope_resolve(struct binder *b, const struct scope *scope,
                                        const PgQuery__Node *node);

/* The number of the column `name` among `names`. A failure is negative, and suggests a name. */
int find_column(struct binder *b, const struct name_list *names, struct name name) MUST_CHECK;

/* The name of a table as it is written; refuses a schema. */
int read_table_name(struct binder *b, const PgQuery__RangeVar *table, struct name *out) MUST_CHECK;
/* The table with exactly this name, else the only one that matches. Without `must_exist`, a missing
 * one is NULL. */
int find_table(struct binder *b, struct name name, bool must_exist, struct table **out) MUST_CHECK;
