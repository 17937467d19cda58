/* literal.h: constants as SQL writes them. They are built at the builder's position. */
#pragma once

#include "query/sql/binder.h"

const struct expr *bind_literal(struct binder *b, const PgQuery__AConst *literal);
const struct expr *bind_boolean(struct binder *b, bool truth);

/* The constant of this kind that the node is, or NULL. */
const PgQuery__AConst *literal_of_kind(const PgQuery__Node *node, PgQuery__AConst__ValCase kind);

/* A numeric with just the digits that `text` needs; its id is 0 if that is too many. */
struct type literal_numeric_type(struct text text);

/* Whether the cast is like INTERVAL '90' DAY; and the value of one that is. */
bool is_interval_with_fields(const PgQuery__TypeCast *cast);
const struct expr *bind_interval_with_fields(struct binder *b, const PgQuery__TypeCast *cast);
