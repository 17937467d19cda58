#include "query/plan/conjunct.h"

int conjuncts_add(struct expr_builder *b, struct conjuncts *list, const struct expr *condition)
{
    if (!condition)
        return 0;
    if (condition->kind != EXPR_AND)
        return ARENA_PUSH(b->arena, list->items, list->count, condition) ? 0 : error_memory(b->err);
    for (size_t i = 0; i < condition->arg_count; i++)
        TRY(conjuncts_add(b, list, condition->args[i]));
    return 0;
}

int conjuncts_join(struct expr_builder *b, const struct conjuncts *list, const struct expr **out)
{
    *out = list->count ? expr_logic(b, EXPR_AND, list->items, list->count) : NULL;
    return *out || !list->count ? 0 : error_code(b->err->code);
}

const struct expr *conjunct_not_distinct(struct expr_builder *b, const struct expr *left,
                                         const struct expr *right)
{
    const struct expr *nulls[] = { expr_is_null(b, left), expr_is_null(b, right) };
    const struct expr *ways[] = { expr_compare(b, COMPARE_EQUAL, left, right),
                                  expr_logic(b, EXPR_AND, nulls, 2) };

    return expr_logic(b, EXPR_OR, ways, 2);
}

static bool is_equality(const struct expr *expr)
{
    return expr->kind == EXPR_COMPARE && expr->comparison == COMPARE_EQUAL;
}

/* A comparison may have cast its side, and any cast but try_cast keeps NULL apart from the rest. */
static bool tests_null(const struct expr *test, const struct expr *side)
{
    if (test->kind != EXPR_IS_NULL)
        return false;
    return expr_equal(test->args[0], side) || (side->kind == EXPR_CAST && side->cast != CAST_TRY &&
                                               expr_equal(test->args[0], side->args[0]));
}

const struct expr *conjunct_equality(const struct expr *conjunct, bool *nulls_match)
{
    *nulls_match = conjunct->kind == EXPR_OR;
    if (!*nulls_match)
        return is_equality(conjunct) ? conjunct : NULL;
    if (conjunct->arg_count != 2)
        return NULL;

    const struct expr *equality = conjunct->args[0], *nulls = conjunct->args[1];
    bool matches = is_equality(equality) && nulls->kind == EXPR_AND && nulls->arg_count == 2 &&
                   tests_null(nulls->args[0], equality->args[0]) &&
                   tests_null(nulls->args[1], equality->args[1]);
    return matches ? equality : NULL;
}
