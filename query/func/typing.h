/* typing.h: which types convert to which, and where they meet. */
#pragma once

#include "query/func/build.h"

static inline bool type_is_timestamp(enum type_id id)
{
    return id == TYPE_TIMESTAMP || id == TYPE_TIMESTAMPTZ;
}

bool type_converts(enum type_id from, enum type_id to, enum cast_context context);

/* The digits before the point that an exact type can need. */
int type_whole_digits(struct type type);

/* The numeric with that many digits before the point, or as many as there is room for. */
struct type type_numeric(int whole_digits, int scale);

/* Casts implicitly to any type with that id: a numeric or a varchar stays as it is, and a literal
 * gets the scale that it was written with. */
const struct expr *expr_coerce(struct expr_builder *b, const struct expr *arg, enum type_id id);

/* The name of an argument's type in a message; a literal's is "unknown". */
struct type_name expr_type_name(const struct expr *expr);

const char *comparison_symbol(enum comparison comparison);

/* Whether a double that is computed from these stands for a numeric: one does, and none is a true
 * float. */
bool exprs_are_decimal(const struct expr *const *exprs, size_t count);
