/* bind_change.h: the statements that change tables. Each fills the binder's statement. */
#pragma once

#include "query/sql/binder.h"

int bind_create_table(struct binder *b, const PgQuery__CreateStmt *create) MUST_CHECK;
int bind_create_table_as(struct binder *b, const PgQuery__CreateTableAsStmt *create) MUST_CHECK;
int bind_drop_table(struct binder *b, const PgQuery__DropStmt *drop) MUST_CHECK;
int bind_insert(struct binder *b, const PgQuery__InsertStmt *insert) MUST_CHECK;
