/* Comparing, searching and rewriting expressions. */
#include <xxhash.h>

#include "query/func/build.h"
#include "query/func/expr_map.h"

/* Constants are the same only if they are spelt the same: 0 is not -0, nor a month 30 days. */
static struct text constant_bytes(const struct expr *expr)
{
    enum lane lane = type_lane(expr->type);

    if (expr->constant.is_null)
        return text_empty;
    if (lane == LANE_TEXT)
        return expr->constant.text;
    return (struct text){ (const char *)&expr->constant, lane_size(lane) };
}

/* What tells nodes of one kind and type apart, besides arguments and a constant's bytes. */
static uint64_t detail(const struct expr *expr)
{
    switch (expr->kind) {
    case EXPR_CONSTANT:
        return expr->constant.is_null;
    case EXPR_COLUMN:
        return expr->column.id;
    case EXPR_CALL:
        return (uintptr_t)expr->function |
               (expr->prepared != NULL); /* round() keeps a mark there */
    case EXPR_CAST:
        return expr->cast == CAST_TRY ? 2 : expr->type.length && expr->cast == CAST_EXPLICIT;
    case EXPR_COMPARE:
        return expr->comparison;
    default:
        return 0;
    }
}

uint32_t expr_hash(const struct expr *expr)
{
    const uint64_t odd = 0x9e3779b97f4a7c15;
    uint64_t hash = (detail(expr) << 16 | expr->type.scale << 8 | expr->type.id << 4 | expr->kind);

    if (expr_is_constant(expr))
        hash ^= XXH3_64bits(constant_bytes(expr).data, constant_bytes(expr).size);
    hash *= odd;
    for (size_t i = 0; i < expr->arg_count; i++)
        hash = (hash ^ hash >> 32 ^ expr->args[i]->hash) * odd;
    return hash >> 32;
}

bool expr_equal(const struct expr *a, const struct expr *b)
{
    if (a == b)
        return true;
    if (a->hash != b->hash || a->kind != b->kind || !type_equal(a->type, b->type) ||
        a->arg_count != b->arg_count || detail(a) != detail(b))
        return false;
    for (size_t i = 0; i < a->arg_count; i++)
        if (!expr_equal(a->args[i], b->args[i]))
            return false;
    return !expr_is_constant(a) || text_equal(constant_bytes(a), constant_bytes(b));
}

void expr_mark_columns(const struct expr *expr, bool *used)
{
    if (expr->kind == EXPR_COLUMN)
        used[expr->column.id] = true;
    for (size_t i = 0; i < expr->arg_count; i++)
        expr_mark_columns(expr->args[i], used);
}

struct rewriter {
    struct expr_builder *builder;
    expr_replacer *replace;
    void *context;
    struct expr_map visited;
};

struct visit {
    struct expr_entry entry;
    const struct expr *result;
};

/* Those with a normal form go through their builders again, since an argument may be constant. */
static const struct expr *rebuild(struct expr_builder *b, const struct expr *old,
                                  const struct expr **args)
{
    if (old->kind == EXPR_COMPARE)
        return expr_compare(b, old->comparison, args[0], args[1]);
    if (old->kind == EXPR_AND || old->kind == EXPR_OR)
        return expr_logic(b, old->kind, args, old->arg_count);
    if (old->kind == EXPR_NOT)
        return expr_not(b, args[0]);

    struct expr *expr = build_node(b, old->kind, old->type, NULL, 0);
    if (expr) {
        *expr = *old;
        expr->args = args;
    }
    return build_finish(b, expr);
}

static const struct expr *rewrite(struct rewriter *r, const struct expr *expr);

static const struct expr *rewrite_args(struct rewriter *r, const struct expr *expr)
{
    struct expr_builder *b = r->builder;
    const struct expr **args = NULL;

    for (size_t i = 0; i < expr->arg_count; i++) {
        if (expr->prepared && expr_is_constant(expr->args[i]))
            continue;
        const struct expr *arg = rewrite(r, expr->args[i]);
        if (arg == expr->args[i])
            continue;
        if (!arg || (!args && !(args = build_copy(b, expr->args, expr->arg_count))))
            return NULL;
        args[i] = arg;
    }
    if (!args)
        return expr;

    int position = b->position;
    b->position = expr->position;
    expr = rebuild(b, expr, args);
    b->position = position;
    return expr;
}

static const struct expr *rewrite(struct rewriter *r, const struct expr *expr)
{
    struct expr_entry *entry = expr_map_find(&r->visited, expr);
    if (entry)
        return CONTAINER_OF(entry, struct visit, entry)->result;

    struct visit *visit = ARENA_NEW(r->builder->arena, struct visit, 1);
    if (!visit) {
        error_memory(r->builder->err);
        return NULL;
    }
    if (r->replace(r->context, expr, &visit->result))
        return NULL;
    if (!visit->result)
        visit->result = rewrite_args(r, expr);
    expr_map_add(&r->visited, &visit->entry, expr);
    return visit->result;
}

const struct expr *expr_rewrite(struct expr_builder *b, const struct expr *expr,
                                expr_replacer *replace, void *context)
{
    struct rewriter r = { b, replace, context };

    if (!expr || expr_map_init(&r.visited, expr->size, false, b->arena, b->err))
        return NULL;
    return rewrite(&r, expr);
}
