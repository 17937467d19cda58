/* system.h: what a client gives with a statement, and what it asks about the database itself. */
#pragma once

#include "query/sql/spelling.h"

/* $n. One without a type or a value is given the type that its context settles on. */
const struct expr *bind_parameter(struct binder *b, const PgQuery__ParamRef *node);

/* The value of version(), current_schema and the like; NULL for any other name. */
const char *system_value(struct text name);
const struct expr *bind_text_constant(struct binder *b, const char *text);

/* SHOW, as a query of one row. */
struct plan *bind_show(struct binder *b, const PgQuery__VariableShowStmt *show);

/* The rows of information_schema.NAME, which are those of the binder's snapshot. */
struct plan *bind_information_schema(struct binder *b, const PgQuery__RangeVar *node,
                                     struct name *name);
