#include "query/sql/grouping.h"

#include <stdlib.h>

#include "query/sql/operators.h"

struct sized_key {
    const struct item *item;
    size_t column, size;
};

const struct expr *bind_item(const struct clause *clause, const struct item *item)
{
    clause->binder->exprs.position = item->location + 1;
    return item->node ? bind_expr(clause, item->node) : bind_column(clause, item->column);
}

static int add_column(struct binder *b, struct grouping *grouping, struct type type,
                      const char *name)
{
    struct plan_column column = { .id = b->next_column++, .type = type, .name = name };

    if (!ARENA_PUSH(b->arena, grouping->columns, grouping->column_count, column))
        return error_memory(b->err);
    return 0;
}

static int add_key(const struct clause *clause, struct grouping *grouping, struct sized_key *key)
{
    struct binder *b = clause->binder;

    const struct expr *expr = settle_type(b, bind_item(clause, key->item));
    TRY(bind_status(b, expr));
    key->size = expr->size;

    int found = expr_list_find(&grouping->keys, expr);
    key->column = found < 0 ? grouping->keys.count : (size_t)found;
    if (found >= 0)
        return 0;
    if (!expr_list_add(&grouping->keys, b->arena, expr))
        return error_memory(b->err);
    return add_column(b, grouping, expr->type,
                      expr->kind == EXPR_COLUMN ? expr->column.name : "key");
}

/* A constant needs no key to stand for it. */
static int add_pattern(const struct clause *clause, const struct sized_key *key)
{
    struct binder *b = clause->binder;
    struct grouping *grouping = clause->grouping;

    const struct expr *pattern = bind_item(clause, key->item);
    TRY(bind_status(b, pattern));
    if (pattern->kind == EXPR_CONSTANT)
        return 0;
    grouping->pattern_keys[grouping->patterns.count] = key->column;
    return expr_list_add(&grouping->patterns, b->scratch, pattern) ? 0 : error_memory(b->err);
}

static int compare_sizes(const void *a, const void *b)
{
    const struct sized_key *left = a, *right = b;
    return (left->size > right->size) - (left->size < right->size);
}

int grouping_bind(struct binder *b, struct scope *scope, const struct item *keys,
                  size_t count, struct grouping *out)
{
    struct clause clause = { b, "GROUP BY", scope };
    struct sized_key *sized = ARENA_NEW(b->scratch, struct sized_key, count);

    *out = (struct grouping){ .first_id = b->next_column,
                              .pattern_keys = ARENA_NEW(b->scratch, size_t, count) };
    if (!sized || !out->pattern_keys)
        return error_memory(b->err);
    for (size_t i = 0; i < count; i++) {
        sized[i].item = &keys[i];
        TRY(add_key(&clause, out, &sized[i]));
    }

    qsort(sized, count, sizeof *sized, compare_sizes);
    clause.grouping = out;
    for (size_t i = 0; i < count; i++)
        TRY(add_pattern(&clause, &sized[i]));
    return 0;
}

const struct expr *grouping_add_call(struct binder *b, struct grouping *grouping,
                                     const struct aggregate_call *call, const char *name)
{
    uint64_t hash = (uint64_t)(call->args[0] ? call->args[0]->hash : 0) << 32 |
                    (call->filter ? call->filter->hash : 0);
    int found = lookup_first(&grouping->call_lookup, hash);

    while (found >= 0 && !aggregate_call_equal(&grouping->calls[found], call))
        found = lookup_next(&grouping->call_lookup, found);
    if (found < 0) {
        found = (int)grouping->call_count;
        if (!lookup_add(&grouping->call_lookup, b->scratch, hash) ||
            !ARENA_PUSH(b->arena, grouping->calls, grouping->call_count, *call))
            return bind_no_memory(b);
        if (add_column(b, grouping, call->type, name))
            return NULL;
    }
    return read_column(b, &grouping->columns[grouping->keys.count + found]);
}

const struct expr *grouping_substitute(const struct clause *clause, const struct expr *expr)
{
    const struct grouping *grouping = clause->grouping;

    if (!expr || !grouping)
        return expr;
    int found = expr_list_find(&grouping->patterns, expr);
    if (found < 0)
        return expr;
    return read_column(clause->binder, &grouping->columns[grouping->pattern_keys[found]]);
}

int grouping_check(struct binder *b, const struct grouping *grouping, const struct expr *expr)
{
    if (expr->kind == EXPR_COLUMN && expr->column.id < grouping->first_id)
        return sql_error(b->err, expr->position - 1,
                         "column \"%s\" must appear in GROUP BY or be used in an aggregate",
                         expr->column.name);
    for (size_t i = 0; i < expr->arg_count; i++)
        TRY(grouping_check(b, grouping, expr->args[i]));
    return 0;
}
