/* build.h: what the builders of expr.h share. They fail as that header says. */
#pragma once

#include "query/func/expr.h"

/* An error at the builder's position; evaluates to NULL. */
#define build_fail(b, ...)                                                                         \
    (error_format((b)->err, -EINVAL, __VA_ARGS__), (b)->err->position = (b)->position, NULL)

/* The same; evaluates to its code. */
#define build_refuse(b, ...) ((void)build_fail(b, __VA_ARGS__), -EINVAL)

/* An unfinished node with a copy of `args`, which stays writable through build_args(). */
struct expr *build_node(struct expr_builder *b, enum expr_kind kind, struct type type,
                        const struct expr *const *args, size_t arg_count);

static inline const struct expr **build_args(struct expr *unfinished)
{
    return (const struct expr **)unfinished->args;
}

/* Derives the rest of a node from its arguments, which may have failed, and folds it if it can. */
const struct expr *build_finish(struct expr_builder *b, struct expr *expr);

/* A writable copy of `args`. */
const struct expr **build_copy(struct expr_builder *b, const struct expr *const *args,
                               size_t arg_count);
const struct expr *build_null(struct expr_builder *b, struct type type);
const struct expr *build_integer(struct expr_builder *b, struct type type, int128 integer);

static inline bool expr_is_constant(const struct expr *expr)
{
    return expr->kind == EXPR_CONSTANT;
}

static inline bool expr_is_null_constant(const struct expr *expr)
{
    return expr_is_constant(expr) && expr->constant.is_null;
}

/* The structural hash of a node whose arguments have theirs. */
uint32_t expr_hash(const struct expr *expr);
