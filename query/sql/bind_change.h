/* bind_change.h: the statements that change tables. Each fills the binder's statement. */
#pragma once

#include "query/sql/scope.h"

int bind_create_table(struct binder *b, const PgQuery__CreateStmt *create) MUST_CHECK;
int bind_create_table_as(struct binder *b, const PgQuery__CreateTableAsStmt *create) MUST_CHECK;
int bind_drop_table(struct binder *b, const PgQuery__DropStmt *drop) MUST_CHECK;
int bind_truncate(struct binder *b, const PgQuery__TruncateStmt *truncate) MUST_CHECK;
int bind_vacuum(struct binder *b, const PgQuery__VacuumStmt *vacuum) MUST_CHECK;
int bind_alter_table(struct binder *b, const PgQuery__AlterTableStmt *alter) MUST_CHECK;
int bind_rename(struct binder *b, const PgQuery__RenameStmt *rename) MUST_CHECK;
int bind_create_index(struct binder *b, const PgQuery__IndexStmt *create) MUST_CHECK;
int bind_drop_index(struct binder *b, const PgQuery__DropStmt *drop) MUST_CHECK;
int bind_insert(struct binder *b, const PgQuery__InsertStmt *insert) MUST_CHECK;
int bind_update(struct binder *b, const PgQuery__UpdateStmt *update) MUST_CHECK;
int bind_delete(struct binder *b, const PgQuery__DeleteStmt *delete) MUST_CHECK;

/* The DO UPDATE of `insert`, as an UPDATE of the rows of `table` that have the key of a row of
 * `excluded`. */
int bind_conflict_update(struct binder *b, const PgQuery__InsertStmt *insert, struct table *table,
                         struct table *excluded, const struct table_index *key) MUST_CHECK;

/* Notes that the statement changes the table of this name. */
int add_changed(struct binder *b, const char *name) MUST_CHECK;
/* Finds the table that a statement changes, and notes that. Without `must_exist` it may be NULL. */
int bind_target(struct binder *b, const PgQuery__RangeVar *node, bool must_exist,
                struct table **out) MUST_CHECK;
/* The table that a new one of this name would be mistaken for, or NULL. */
int find_namesake(struct binder *b, struct name name, struct table **out) MUST_CHECK;

/* The names of the columns, in the scratch arena. */
int list_column_names(struct binder *b, const struct schema *schema, struct name_list *out)
    MUST_CHECK;

/* The value that a column of b->target gets when it is given none, in the column's type. */
const struct expr *bind_default(struct binder *b, const struct column *column);
