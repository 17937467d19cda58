/* type_names.h: the types that SQL names. */
#pragma once

#include "query/sql/binder.h"

/* The last part of the name of a type, function or operator, in lower case and in the statement's
 * arena. Only pg_catalog may come before it. */
const char *bind_builtin_name(struct binder *b, PgQuery__Node *const *parts, size_t count,
                              int location);

/* The type that `name` stands for with no modifiers; its id is 0 if there is none. */
struct type type_named(const char *name);

/* Whether it is one of the names for text that a cast checks to be JSON. */
bool names_json(const char *name);

/* Refuses an interval with fields, which only a literal may have. */
int bind_type(struct binder *b, const PgQuery__TypeName *name, struct type *out) MUST_CHECK;
