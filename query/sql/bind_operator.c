/* Operators, with the keyword forms that the parser counts among them. */
#include "query/sql/bind_expr.h"

#include "query/sql/bind_row.h"
#include "query/sql/refuse.h"
#include "query/sql/type_names.h"

#define OPERATOR_KIND(name) PG_QUERY__A__EXPR__KIND__AEXPR_##name

static const struct expr *negate_if(struct binder *b, bool negated, const struct expr *expr)
{
    return negated ? expr_not(&b->exprs, expr) : expr;
}

const struct expr *apply_infix(struct binder *b, const char *name, const struct expr *const *args)
{
    static const char *const comparisons[] = {
        [COMPARE_EQUAL] = "=",       [COMPARE_NOT_EQUAL] = "<>", [COMPARE_LESS] = "<",
        [COMPARE_LESS_EQUAL] = "<=", [COMPARE_GREATER] = ">",    [COMPARE_GREATER_EQUAL] = ">=",
    };

    for (size_t i = 0; i < COUNT_OF(comparisons); i++)
        if (strcmp(name, comparisons[i]) == 0)
            return expr_compare(&b->exprs, i, args[0], args[1]);

    bool not_like = strcmp(name, "!~~") == 0 || strcmp(name, "!~~*") == 0;
    return negate_if(b, not_like, expr_call(&b->exprs, name + not_like, args, 2));
}

static const struct expr *bind_symbol(const struct clause *clause, const PgQuery__AExpr *node)
{
    struct binder *b = clause->binder;
    const char *name = bind_builtin_name(b, node->name, node->n_name, node->location);
    const struct expr *args[2];

    if (!name)
        return NULL;
    if (!node->lexpr && strcmp(name, "#") == 0)
        return bind_failure(
            b, node->location,
            "a column number is written #N, with a space before it and none inside");
    if (!node->lexpr)
        return (args[0] = bind_expr(clause, node->rexpr)) ? expr_call(&b->exprs, name, args, 1)
                                                          : NULL;
    if (!(args[0] = bind_expr(clause, node->lexpr)) || !(args[1] = bind_expr(clause, node->rexpr)))
        return NULL;
    return apply_infix(b, name, args);
}

const struct expr *is_distinct_from(struct binder *b, const struct expr *left,
                                    const struct expr *right)
{
    struct expr_builder *exprs = &b->exprs;
    const struct expr *args[2] = { expr_compare(exprs, COMPARE_NOT_EQUAL, left, right) };

    if (!args[0])
        return NULL;
    args[1] = expr_compare(exprs, COMPARE_NOT_EQUAL, expr_is_null(exprs, left),
                           expr_is_null(exprs, right));
    return expr_coalesce(exprs, args, COUNT_OF(args));
}

/* NULLIF gives its first argument in the type that the comparison takes it in. */
static const struct expr *as_compared(struct binder *b, const struct expr *value,
                                      const struct expr *other)
{
    enum type_id own = value->type.id, theirs = other->type.id;
    bool is_whole = own == TYPE_SMALLINT || own == TYPE_INTEGER || own == TYPE_BIGINT;

    if (value->untyped && theirs == TYPE_TEXT)
        return settle_type(b, value);
    if (value->untyped || (is_whole && theirs == TYPE_NUMERIC))
        return cast_explicitly(b, value, other->type, false);
    if ((is_whole || own == TYPE_NUMERIC) && (theirs == TYPE_REAL || theirs == TYPE_DOUBLE))
        return expr_cast(&b->exprs, value, TYPE_OF(TYPE_DOUBLE), CAST_IMPLICIT);
    return value;
}

static const struct expr *bind_nullif(const struct clause *clause, const PgQuery__AExpr *node)
{
    struct binder *b = clause->binder;
    const struct expr *value, *other, *args[3];

    if (!(value = bind_expr(clause, node->lexpr)) || !(other = bind_expr(clause, node->rexpr)))
        return NULL;
    if (!(args[0] = expr_compare(&b->exprs, COMPARE_EQUAL, value, other)) ||
        !(args[2] = as_compared(b, value, other)))
        return NULL;
    args[1] = expr_constant(&b->exprs, args[2]->type, (struct value){ .is_null = true });
    return expr_case(&b->exprs, args, COUNT_OF(args));
}

static const struct expr *bind_in(const struct clause *clause, const PgQuery__AExpr *node)
{
    struct binder *b = clause->binder;
    const PgQuery__List *list = node->rexpr->list;

    const struct expr **args = ARENA_NEW(b->scratch, const struct expr *, list->n_items + 1);
    if (!args)
        return bind_no_memory(b);
    for (size_t i = 0; i <= list->n_items; i++)
        if (!(args[i] = bind_expr(clause, i ? list->items[i - 1] : node->lexpr)))
            return NULL;
    return negate_if(b, strcmp(node->name[0]->string->sval, "<>") == 0,
                     expr_in(&b->exprs, args, list->n_items + 1));
}

static const struct expr *within(struct binder *b, const struct expr *value, const struct expr *low,
                                 const struct expr *high)
{
    const struct expr *sides[2] = { expr_compare(&b->exprs, COMPARE_GREATER_EQUAL, value, low) };

    if (!sides[0])
        return NULL;
    sides[1] = expr_compare(&b->exprs, COMPARE_LESS_EQUAL, value, high);
    return expr_logic(&b->exprs, EXPR_AND, sides, COUNT_OF(sides));
}

static const struct expr *bind_between(const struct clause *clause, const PgQuery__AExpr *node,
                                       bool symmetric, bool negated)
{
    struct binder *b = clause->binder;
    PgQuery__Node *const *bounds = node->rexpr->list->items;
    const struct expr *value, *low, *high;

    if (!(value = bind_expr(clause, node->lexpr)) || !(low = bind_expr(clause, bounds[0])) ||
        !(high = bind_expr(clause, bounds[1])))
        return NULL;

    const struct expr *expr = within(b, value, low, high);
    if (expr && symmetric) {
        const struct expr *either[] = { expr, within(b, value, high, low) };
        expr = expr_logic(&b->exprs, EXPR_OR, either, COUNT_OF(either));
    }
    return negate_if(b, negated, expr);
}

const struct expr *bind_operator(const struct clause *clause, const PgQuery__AExpr *node)
{
    if (is_row(node->lexpr))
        return bind_row_operator(clause, node);
    switch (node->kind) {
    case OPERATOR_KIND(OP):
    case OPERATOR_KIND(LIKE):
    case OPERATOR_KIND(ILIKE):
    case OPERATOR_KIND(SIMILAR):
        return bind_symbol(clause, node);
    case OPERATOR_KIND(DISTINCT):
    case OPERATOR_KIND(NOT_DISTINCT):
    case OPERATOR_KIND(OP_ANY):
    case OPERATOR_KIND(OP_ALL):
        return bind_row_operator(clause, node);
    case OPERATOR_KIND(NULLIF):
        return bind_nullif(clause, node);
    case OPERATOR_KIND(IN):
        return bind_in(clause, node);
    case OPERATOR_KIND(BETWEEN):
    case OPERATOR_KIND(NOT_BETWEEN):
        return bind_between(clause, node, false, node->kind == OPERATOR_KIND(NOT_BETWEEN));
    case OPERATOR_KIND(BETWEEN_SYM):
    case OPERATOR_KIND(NOT_BETWEEN_SYM):
        return bind_between(clause, node, true, node->kind == OPERATOR_KIND(NOT_BETWEEN_SYM));
    default:
        refuse_feature(clause->binder, node->location, "this operator");
        return NULL;
    }
}
