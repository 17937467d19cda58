#include "query/scan/predicate.h"

#include "query/scan/scan.h"

/* Up to here an IN list is cheaper as equalities on encoded values than as a set lookup. */
enum { SHORT_LIST_ITEMS = 4 };

struct builder {
    struct scan_spec *spec;
    struct expr_builder *exprs;
    size_t *place_stamps; /* for each place, 1 + the number of the last leaf that listed it */
};

static struct predicate *build(struct builder *b, const struct expr *expr);

static struct predicate *no_memory(struct builder *b)
{
    error_memory(b->exprs->err);
    return NULL;
}

static struct predicate *create(struct builder *b, enum predicate_kind kind,
                                const struct expr *expr)
{
    struct predicate *node = ARENA_NEW(b->exprs->arena, struct predicate, 1);
    if (!node)
        return no_memory(b);

    node->kind = kind;
    node->expr = expr;
    return node;
}

static bool list_places(struct builder *b, const struct expr *expr, struct predicate *leaf,
                        size_t **places)
{
    for (size_t i = 0; i < expr->arg_count; i++)
        if (!list_places(b, expr->args[i], leaf, places))
            return false;
    if (expr->kind != EXPR_COLUMN)
        return true;

    size_t place = b->spec->places[expr->column.id];
    if (b->place_stamps[place] == leaf->number + 1)
        return true;
    b->place_stamps[place] = leaf->number + 1;
    return ARENA_PUSH(b->exprs->arena, *places, leaf->column_count, place);
}

static struct predicate *create_leaf(struct builder *b, enum predicate_kind kind,
                                     const struct expr *expr)
{
    struct scan_spec *spec = b->spec;
    struct predicate *leaf = create(b, kind, expr);
    size_t *places = NULL;
    if (!leaf)
        return NULL;

    leaf->number = spec->leaf_count;
    if (!ARENA_PUSH(b->exprs->arena, spec->leaves, spec->leaf_count, leaf) ||
        !list_places(b, expr, leaf, &places))
        return no_memory(b);
    leaf->places = places;
    return leaf;
}

/* If `expr` says that a column lies in a range, sets `range` and returns the column. */
static const struct expr *match_range(const struct expr *expr, struct range *range)
{
    *range = (struct range){ .low.is_null = true, .high.is_null = true };

    if (expr->kind == EXPR_COLUMN) {
        range->low = (struct value){ .integer = 1 };
        return expr;
    }
    if (expr->kind == EXPR_NOT && expr->args[0]->kind == EXPR_COLUMN) {
        range->high = (struct value){ .integer = 0 };
        return expr->args[0];
    }
    if (expr->kind == EXPR_NOT && expr->args[0]->kind == EXPR_IS_NULL)
        return expr->args[0]->args[0]->kind == EXPR_COLUMN ? expr->args[0]->args[0] : NULL;
    if (expr->kind != EXPR_COMPARE || expr->args[0]->kind != EXPR_COLUMN ||
        expr->args[1]->kind != EXPR_CONSTANT || expr->args[1]->constant.is_null)
        return NULL;

    enum comparison comparison = expr->comparison;
    if (comparison != COMPARE_LESS && comparison != COMPARE_LESS_EQUAL)
        range->low = expr->args[1]->constant;
    if (comparison != COMPARE_GREATER && comparison != COMPARE_GREATER_EQUAL)
        range->high = expr->args[1]->constant;
    range->low_open = comparison == COMPARE_GREATER;
    range->high_open = comparison == COMPARE_LESS;
    range->negated = comparison == COMPARE_NOT_EQUAL;
    return expr->args[0];
}

/* If `expr` gives the missing bound of a half-open range among `all`'s children, closes that range,
 * so that the column is read once. */
static bool complete_range(struct builder *b, struct predicate *all, const struct expr *expr)
{
    enum { LOOK_BACK = 64 }; /* keeps a very long AND linear */
    struct range half;
    const struct expr *column = match_range(expr, &half);
    if (!column || half.low.is_null == half.high.is_null)
        return false;

    for (size_t i = all->child_count - MIN(all->child_count, LOOK_BACK); i < all->child_count;
         i++) {
        struct predicate *leaf = all->children[i];
        if (leaf->kind != PREDICATE_RANGE || leaf->places[0] != b->spec->places[column->column.id])
            continue;
        if (half.high.is_null && leaf->range.low.is_null) {
            leaf->range.low = half.low;
            leaf->range.low_open = half.low_open;
        } else if (half.low.is_null && leaf->range.high.is_null) {
            leaf->range.high = half.high;
            leaf->range.high_open = half.high_open;
        } else {
            continue;
        }
        leaf->expr = expr_logic(b->exprs, EXPR_AND, (const struct expr *[]){ leaf->expr, expr }, 2);
        return leaf->expr != NULL;
    }
    return false;
}

static struct predicate *build_logic(struct builder *b, enum predicate_kind kind,
                                     const struct expr *expr, const struct expr *const *args,
                                     size_t arg_count)
{
    struct predicate *node = create(b, kind, expr);
    if (!node)
        return NULL;

    for (size_t i = 0; i < arg_count; i++) {
        if (!args[i])
            return NULL;
        if (kind == PREDICATE_ALL && complete_range(b, node, args[i]))
            continue;
        struct predicate *child = build(b, args[i]);
        if (!child)
            return NULL;
        if (!ARENA_PUSH(b->exprs->arena, node->children, node->child_count, child))
            return no_memory(b);
    }
    return node->child_count == 1 ? node->children[0] : node;
}

static struct predicate *build_short_list(struct builder *b, const struct expr *in)
{
    const struct expr *equalities[SHORT_LIST_ITEMS];

    for (size_t i = 1; i < in->arg_count; i++)
        equalities[i - 1] = expr_compare(b->exprs, COMPARE_EQUAL, in->args[0], in->args[i]);
    return build_logic(b, PREDICATE_ANY, in, equalities, in->arg_count - 1);
}

/* The leaf's range is the hull of the list. It only serves to skip blocks. */
static struct predicate *build_long_list(struct builder *b, const struct expr *in)
{
    struct predicate *leaf = create_leaf(b, PREDICATE_EXPR, in);
    if (!leaf)
        return NULL;

    enum lane lane = type_lane(in->args[0]->type);
    struct range *hull = &leaf->range;
    hull->low.is_null = hull->high.is_null = true;
    for (size_t i = 1; i < in->arg_count; i++) {
        const struct value *item = &in->args[i]->constant;
        if (item->is_null)
            continue;
        if (hull->low.is_null || value_compare(lane, item, &hull->low) < 0)
            hull->low = *item;
        if (hull->high.is_null || value_compare(lane, item, &hull->high) > 0)
            hull->high = *item;
    }
    leaf->has_range = true;
    return leaf;
}

static struct predicate *build(struct builder *b, const struct expr *expr)
{
    if (expr->kind == EXPR_AND || expr->kind == EXPR_OR)
        return build_logic(b, expr->kind == EXPR_AND ? PREDICATE_ALL : PREDICATE_ANY, expr,
                           expr->args, expr->arg_count);
    if (expr->kind == EXPR_IN && expr->args[0]->kind == EXPR_COLUMN)
        return expr->arg_count - 1 <= SHORT_LIST_ITEMS ? build_short_list(b, expr)
                                                       : build_long_list(b, expr);

    struct range range;
    bool is_range = match_range(expr, &range) != NULL;
    bool is_null_test = expr->kind == EXPR_IS_NULL && expr->args[0]->kind == EXPR_COLUMN;
    enum predicate_kind other_kind = is_null_test ? PREDICATE_NULL : PREDICATE_EXPR;
    struct predicate *leaf = create_leaf(b, is_range ? PREDICATE_RANGE : other_kind, expr);
    if (leaf) {
        leaf->has_range = is_range;
        leaf->range = range;
    }
    return leaf;
}

int predicate_build(struct scan_spec *spec, struct expr_builder *b)
{
    struct builder builder = { spec, b, ARENA_NEW(b->arena, size_t, spec->column_count) };
    if (!builder.place_stamps)
        return error_memory(b->err);

    spec->predicate = build(&builder, spec->condition);
    for (size_t i = 0; spec->predicate && i < spec->leaf_count; i++)
        if (!spec->leaves[i]->expr)
            spec->predicate = NULL;
    return spec->predicate ? 0 : error_code(b->err->code);
}
