/* scope.h: the tables and columns that the names in a query stand for. Zero a scope to begin. */
#pragma once

#include "query/func/suggest.h"
#include "query/sql/lookup.h"
#include "query/sql/spelling.h"

/* Some columns, under the names that the query knows them by. */
struct relation {
    size_t count;
    struct plan_column *columns;
    struct name_list names;
};

struct scope {
    const struct clause *outer; /* where a name that is not here is looked for next, or NULL */
    struct relation all;        /* what `*`, `#N` and a name without a table can mean */
    struct name_list table_names;
    struct relation *tables; /* one for each of those names */
    uint64_t last_read;      /* the binder's read_count when a name was last found here */
};

int relation_add_column(struct binder *b, struct relation *relation, struct plan_column column)
    MUST_CHECK;

/* Adds an item of FROM. The name's text is NULL if it has none. */
int scope_add(struct binder *b, struct scope *scope, struct name name,
              const struct plan_column *columns, size_t count) MUST_CHECK;
/* Adds the items of another scope, which stand at `location`. */
int scope_merge(struct binder *b, struct scope *scope, const struct scope *more, int location)
    MUST_CHECK;

/* Gives the first columns the names in the brackets that follow `owner`. */
int rename_columns(struct binder *b, struct plan_column *columns, size_t count, struct name owner,
                   PgQuery__Node *const *names, size_t name_count) MUST_CHECK;

/* Notes a use of the scope's rows. */
void scope_note_read(struct binder *b, struct scope *scope);
/* The nearest of `clause`, which may be NULL, and those around it whose scope has been read since
 * the binder's read_count was `since`; else NULL. */
const struct clause *nearest_read(const struct clause *clause, uint64_t since);

/* Whether the node is `*` or `name.*`; and the columns that such a node stands for. */
bool is_star(const PgQuery__Node *node);
const struct relation *scope_expand_star(const struct clause **clause,
                                         const PgQuery__ColumnRef *star);

/* Whether the node is `name`, `table.name` or `#N`; and the column that such a node stands for.
 * This and the above move `*clause` outward to the one whose scope has the name. */
bool is_column_reference(const struct binder *b, const PgQuery__Node *node);
const struct plan_column *scope_resolve(const struct clause **clause, const PgQuery__Node *node);

/* Whether the node is one name with no table. */
bool is_bare_name(const PgQuery__Node *node);
/* The name of the column in a reference that is not a star. */
int read_last_field(struct binder *b, const PgQuery__ColumnRef *ref, struct name *out) MUST_CHECK;

/* The number of the column `name` among `names`. A failure is negative, and suggests a name. */
int find_column(struct binder *b, const struct name_list *names, struct name name) MUST_CHECK;

/* The name of a table as it is written; refuses a schema. */
int read_table_name(struct binder *b, const PgQuery__RangeVar *table, struct name *out) MUST_CHECK;
int read_dropped_name(struct binder *b, const PgQuery__DropStmt *drop, size_t number,
                      struct name *out) MUST_CHECK;
/* The table with exactly this name, else the only one that matches. Without `must_exist`, a missing
 * one is NULL. */
int find_table(struct binder *b, struct name name, bool must_exist, struct table **out) MUST_CHECK;

/* Fails, saying that there is no `what` of this name; `nearest` may be NULL. */
int report_missing(struct binder *b, const char *what, struct name name, const char *nearest);
