#include "query/plan/inference.h"

#include "query/func/function.h"

/* Inference compares conjuncts in pairs, so it leaves longer lists alone. */
enum { MAX_COMPARED = 256 };

static bool list_has(const struct conjuncts *list, const struct expr *conjunct)
{
    for (size_t i = 0; !conjunct->is_volatile && i < MIN(list->count, MAX_COMPARED); i++)
        if (expr_equal(list->items[i], conjunct))
            return true;
    return false;
}

static int add_new(struct optimizer *o, struct conjuncts *list, const struct expr *conjunct)
{
    if (!conjunct)
        return edit_failure(o);

    bool is_true = conjunct->kind == EXPR_CONSTANT && !conjunct->constant.is_null &&
                   conjunct->constant.integer;
    return is_true || list_has(list, conjunct) ? 0 : conjuncts_add(&o->exprs, list, conjunct);
}

/* A view of the conjuncts of `*condition`. */
static struct conjuncts conjuncts_of(const struct expr *const *condition)
{
    if ((*condition)->kind == EXPR_AND)
        return (struct conjuncts){ (*condition)->arg_count,
                                   (const struct expr **)(*condition)->args };
    return (struct conjuncts){ 1, (const struct expr **)condition };
}

typedef bool conjunct_test(const struct expr *conjunct, const void *context);

/* Adds the OR with only the conjuncts that pass the test left in its branches. If that empties a
 * branch, the OR is true. */
static int add_thinned(struct optimizer *o, struct conjuncts *list, const struct expr *any,
                       conjunct_test *test, const void *context)
{
    const struct expr **branches = EDIT_NEW(o, const struct expr *, any->arg_count);
    if (!branches)
        return edit_failure(o);

    for (size_t b = 0; b < any->arg_count; b++) {
        struct conjuncts all = conjuncts_of(&any->args[b]), kept = { 0 };
        for (size_t i = 0; i < all.count; i++)
            if (test(all.items[i], context))
                TRY(conjuncts_add(&o->exprs, &kept, all.items[i]));
        if (!kept.count)
            return 0;
        TRY(conjuncts_join(&o->exprs, &kept, &branches[b]));
    }
    const struct expr *thinned = expr_logic(&o->exprs, EXPR_OR, branches, any->arg_count);
    return thinned ? infer_conjuncts(o, list, thinned) : edit_failure(o);
}

static bool is_not_listed(const struct expr *conjunct, const void *list)
{
    return !list_has(list, conjunct);
}

static int add_factored(struct optimizer *o, struct conjuncts *list, const struct expr *any)
{
    struct conjuncts first = conjuncts_of(&any->args[0]), common = { 0 };

    for (size_t i = 0; i < MIN(first.count, MAX_COMPARED); i++) {
        bool everywhere = !first.items[i]->can_fail; /* its branches may have guarded it */
        for (size_t b = 1; everywhere && b < any->arg_count; b++) {
            struct conjuncts branch = conjuncts_of(&any->args[b]);
            everywhere = list_has(&branch, first.items[i]);
        }
        if (everywhere)
            TRY(conjuncts_add(&o->exprs, &common, first.items[i]));
    }
    if (!common.count)
        return add_new(o, list, any);
    for (size_t i = 0; i < common.count; i++)
        TRY(infer_conjuncts(o, list, common.items[i]));
    return add_thinned(o, list, any, is_not_listed, &common);
}

int infer_conjuncts(struct optimizer *o, struct conjuncts *list, const struct expr *condition)
{
    if (!condition)
        return 0;
    if (condition->kind == EXPR_OR)
        return add_factored(o, list, condition);
    if (condition->kind != EXPR_AND)
        return add_new(o, list, condition);
    for (size_t i = 0; i < condition->arg_count; i++)
        TRY(infer_conjuncts(o, list, condition->args[i]));
    return 0;
}

static bool is_safe_on(const struct expr *conjunct, const void *set)
{
    return !conjunct->can_fail && !conjunct->is_volatile && expr_reads_only(conjunct, set);
}

int infer_from_branches(struct optimizer *o, const struct expr *conjunct, const struct id_set *set,
                        struct conjuncts *list)
{
    if (conjunct->kind != EXPR_OR || !expr_reads_any(conjunct, set) ||
        expr_reads_only(conjunct, set))
        return 0;
    return add_thinned(o, list, conjunct, is_safe_on, set);
}

/* The column that a conjunct compares with constants, or NULL. */
static const struct expr *compared_column(const struct expr *conjunct)
{
    bool compares = conjunct->kind == EXPR_IN ||
                    (conjunct->kind == EXPR_COMPARE && conjunct->args[1]->kind == EXPR_CONSTANT &&
                     conjunct->comparison != COMPARE_NOT_EQUAL);

    return compares && conjunct->args[0]->kind == EXPR_COLUMN ? conjunct->args[0] : NULL;
}

static const struct expr *compare_instead(struct optimizer *o, const struct expr *fact,
                                          const struct expr *column)
{
    if (fact->kind == EXPR_COMPARE)
        return expr_compare(&o->exprs, fact->comparison, column, fact->args[1]);

    const struct expr **args =
        edit_concat(o, &column, 1, fact->args + 1, fact->arg_count - 1, sizeof *args);
    return args ? expr_in(&o->exprs, args, fact->arg_count) : NULL;
}

int infer_across_equalities(struct optimizer *o, const struct conjuncts *equalities,
                            const struct conjuncts *facts, const struct id_set *set,
                            struct conjuncts *list)
{
    for (size_t f = 0; f < facts->count && list->count < MAX_COMPARED; f++) {
        const struct expr *fact = facts->items[f], *column = compared_column(fact);
        for (size_t e = 0; column && e < MIN(equalities->count, MAX_COMPARED); e++) {
            const struct expr *equality = equalities->items[e];
            if (equality->kind != EXPR_COMPARE || equality->comparison != COMPARE_EQUAL)
                continue;
            const struct expr *other = expr_equal(equality->args[0], column)   ? equality->args[1]
                                       : expr_equal(equality->args[1], column) ? equality->args[0]
                                                                               : NULL;
            if (other && other->kind == EXPR_COLUMN && id_set_has(set, other->column.id) &&
                type_equal(other->type, column->type))
                TRY(add_new(o, list, compare_instead(o, fact, other)));
        }
    }
    return 0;
}

static bool is_null_with(const struct expr *expr, const struct id_set *set)
{
    switch (expr->kind) {
    case EXPR_COLUMN:
        return id_set_has(set, expr->column.id);
    case EXPR_CALL:
        if (expr->function->flags & FUNCTION_SEES_NULL)
            return false;
        break;
    case EXPR_CAST:
    case EXPR_COMPARE:
    case EXPR_NOT:
        break;
    case EXPR_IN:
        return is_null_with(expr->args[0], set);
    default:
        return false;
    }
    for (size_t i = 0; i < expr->arg_count; i++)
        if (is_null_with(expr->args[i], set))
            return true;
    return false;
}

static bool rejects_nulls(const struct expr *condition, const struct id_set *set)
{
    if (condition->kind == EXPR_NOT && condition->args[0]->kind == EXPR_IS_NULL)
        return is_null_with(condition->args[0]->args[0], set);
    if (condition->kind != EXPR_AND && condition->kind != EXPR_OR)
        return is_null_with(condition, set);

    size_t rejecting = 0;
    for (size_t i = 0; i < condition->arg_count; i++)
        rejecting += rejects_nulls(condition->args[i], set);
    return condition->kind == EXPR_AND ? rejecting > 0 : rejecting == condition->arg_count;
}

bool infer_rejects_nulls(const struct conjuncts *list, const struct id_set *set)
{
    for (size_t i = 0; i < list->count; i++)
        if (rejects_nulls(list->items[i], set))
            return true;
    return false;
}
