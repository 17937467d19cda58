/* The builders of comparisons and IN lists, which bring both sides to one representation (X3). */

#include "query/func/in_list.h"
#include "query/func/numeric.h"
#include "query/func/typing.h"
#include "store/base/sqlstate.h"

#define BOOLEAN TYPE_OF(TYPE_BOOLEAN)

const char *comparison_symbol(enum comparison comparison)
{
    static const char *const symbols[] = {
        [COMPARE_EQUAL] = "=",       [COMPARE_NOT_EQUAL] = "<>", [COMPARE_LESS] = "<",
        [COMPARE_LESS_EQUAL] = "<=", [COMPARE_GREATER] = ">",    [COMPARE_GREATER_EQUAL] = ">=",
    };

    return symbols[comparison];
}

static enum comparison mirrored(enum comparison comparison)
{
    static const enum comparison mirrors[] = {
        [COMPARE_EQUAL] = COMPARE_EQUAL,  [COMPARE_NOT_EQUAL] = COMPARE_NOT_EQUAL,
        [COMPARE_LESS] = COMPARE_GREATER, [COMPARE_LESS_EQUAL] = COMPARE_GREATER_EQUAL,
        [COMPARE_GREATER] = COMPARE_LESS, [COMPARE_GREATER_EQUAL] = COMPARE_LESS_EQUAL,
    };

    return mirrors[comparison];
}

static const struct expr *compare(struct expr_builder *b, enum comparison comparison,
                                  const struct expr *left, const struct expr *right)
{
    struct expr *expr =
        build_node(b, EXPR_COMPARE, BOOLEAN, (const struct expr *[]){ left, right }, 2);

    if (expr)
        expr->comparison = comparison;
    return build_finish(b, expr);
}

/* Where a constant falls among the values of a type in integer lanes: those from `first` to `last`
 * equal it. If none does, `last` is the one below it and `first` the one above. */
struct place {
    int128 first, last;
};

static struct place place_of_quotient(int128 dividend, int128 divisor)
{
    int128 quotient = dividend / divisor, rest = dividend % divisor;

    return (struct place){ quotient + (rest > 0), quotient - (rest < 0) };
}

static struct place place_of_product(int128 value, int128 factor)
{
    int128 product;

    if (__builtin_mul_overflow(value, factor, &product))
        product = value < 0 ? INT128_MIN : INT128_MAX;
    return (struct place){ product, product };
}

/* The least value that, as a double, has an order key of at least `key`; or one past the type. */
static int128 first_reaching(struct type type, int128 key)
{
    int128 low, high;

    type_limits(type, &low, &high);
    for (high++; low < high;) {
        int128 middle = low + (int128)(((uint128)high - (uint128)low) / 2);
        if (real_order_key(numeric_to_double(middle, type.scale)) >= key)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static struct place place_of(const struct expr *constant, struct type type)
{
    int128 value = constant->constant.integer;
    int extra_decimals = constant->type.scale - type.scale;

    if (type_is_float(constant->type.id)) {
        int128 key = real_order_key(constant->constant.real);
        return (struct place){ first_reaching(type, key), first_reaching(type, key + 1) - 1 };
    }
    if (type.id == TYPE_DATE && type_is_timestamp(constant->type.id))
        return place_of_quotient(value, MICROS_PER_DAY);
    if (constant->type.id == TYPE_DATE && type_is_timestamp(type.id))
        return place_of_product(value, MICROS_PER_DAY);
    if (extra_decimals > 0)
        return place_of_quotient(value, power_of_ten(extra_decimals));
    return place_of_product(value, power_of_ten(-extra_decimals));
}

static bool can_move(const struct expr *constant, struct type type)
{
    return expr_is_constant(constant) && !constant->constant.is_null &&
           lane_is_integer(type_lane(type)) && constant->type.id != TYPE_INTERVAL;
}

/* Always `truth`, but NULL where `value` is. */
static const struct expr *compare_trivially(struct expr_builder *b, const struct expr *value,
                                            bool truth)
{
    int128 min, max;

    type_limits(value->type, &min, &max);
    return compare(b, truth ? COMPARE_LESS_EQUAL : COMPARE_GREATER, value,
                   build_integer(b, value->type, max));
}

/* For equality, at most one value is in the place. */
static const struct expr *compare_with_place(struct expr_builder *b, enum comparison comparison,
                                             const struct expr *value, struct place place)
{
    bool equality = comparison == COMPARE_EQUAL || comparison == COMPARE_NOT_EQUAL;
    bool wants_less = comparison == COMPARE_LESS || comparison == COMPARE_LESS_EQUAL;
    int128 bound = comparison == COMPARE_LESS || comparison == COMPARE_GREATER_EQUAL ? place.first
                                                                                     : place.last;
    int128 min, max;

    type_limits(value->type, &min, &max);
    if (bound >= min && bound <= max && (!equality || place.first == place.last))
        return compare(b, comparison, value, build_integer(b, value->type, bound));
    return compare_trivially(
        b, value, equality ? comparison == COMPARE_NOT_EQUAL : wants_less == (bound > max));
}

static const struct expr *compare_exact(struct expr_builder *b, enum comparison comparison,
                                        const struct expr *left, const struct expr *right)
{
    if (left->type.scale == right->type.scale)
        return compare(b, comparison, left, right);

    const struct expr *sides[] = { left, right };
    size_t coarse = right->type.scale < left->type.scale;
    int whole_digits = type_whole_digits(sides[coarse]->type), scale = sides[!coarse]->type.scale;
    if (whole_digits + scale > NUMERIC_MAX_DIGITS)
        return compare(b, comparison, expr_call(b, "numeric_cmp", sides, 2),
                       build_integer(b, TYPE_OF(TYPE_INTEGER), 0));
    sides[coarse] = expr_cast(b, sides[coarse], type_numeric(whole_digits, scale), CAST_IMPLICIT);
    return compare(b, comparison, sides[0], sides[1]);
}

/* Gives a literal the other side's type, and checks that the two can be compared. */
static bool match_sides(struct expr_builder *b, enum comparison comparison,
                        const struct expr **left, const struct expr **right)
{
    if (*left && *right && (*left)->untyped)
        *left = expr_coerce(b, *left, (*right)->type.id);
    if (*left && *right && (*right)->untyped)
        *right = expr_coerce(b, *right, (*left)->type.id);
    if (!*left || !*right)
        return false;

    struct type a = (*left)->type, c = (*right)->type;
    if (type_converts(a.id, c.id, CAST_IMPLICIT) || type_converts(c.id, a.id, CAST_IMPLICIT))
        return true;
    (void)build_fail(b, "operator does not exist: %s %s %s", type_name(a).text,
                     comparison_symbol(comparison), type_name(c).text);
    error_hint(b->err, "add an explicit cast");
    error_classify(b->err, STATE_UNDEFINED_FUNCTION);
    return false;
}

/* The cast that `side` needs to meet `other`, unless both are exact numbers. */
static const struct expr *meet(struct expr_builder *b, const struct expr *side, enum type_id other)
{
    enum type_id id = side->type.id;

    if (type_is_exact(id))
        return expr_coerce(b, side, TYPE_DOUBLE);
    return id == TYPE_DATE || id == TYPE_TIME ? expr_coerce(b, side, other) : side;
}

const struct expr *expr_compare(struct expr_builder *b, enum comparison comparison,
                                const struct expr *left, const struct expr *right)
{
    if (!match_sides(b, comparison, &left, &right))
        return NULL;
    if (expr_is_constant(left) && !expr_is_constant(right))
        return expr_compare(b, mirrored(comparison), right, left);

    if (can_move(right, left->type)) {
        struct place place = place_of(right, left->type);
        if (place.first >= place.last || comparison > COMPARE_NOT_EQUAL)
            return compare_with_place(b, comparison, left, place);
    }
    if (type_is_exact(left->type.id) && type_is_exact(right->type.id))
        return compare_exact(b, comparison, left, right);
    return compare(b, comparison, meet(b, left, right->type.id), meet(b, right, left->type.id));
}

/* As in PostgreSQL, several constants first meet the value in one type. Only for a real does that
 * change the answer: x IN (0.1, 0.2) finds the real nearest to 0.1, and x = 0.1 does not. */
static bool list_becomes_real(const struct expr *const *args, size_t arg_count)
{
    size_t constant_count = 0;

    for (size_t i = 1; i < arg_count; i++) {
        if (!expr_is_constant(args[i]))
            continue;
        if (!args[i]->untyped && !type_converts(args[i]->type.id, TYPE_REAL, CAST_IMPLICIT))
            return false;
        constant_count++;
    }
    return args[0]->type.id == TYPE_REAL && constant_count > 1;
}

/* `list` is a value and then constants in its representation. */
static const struct expr *in_constants(struct expr_builder *b, const struct expr **list,
                                       size_t count)
{
    if (count == 2)
        return compare(b, COMPARE_EQUAL, list[0], list[1]);

    struct expr *expr = build_node(b, EXPR_IN, BOOLEAN, list, count);
    return expr && !in_list_prepare(expr, b->arena, b->err) ? build_finish(b, expr) : NULL;
}

/* Whether `test` compares `value` itself with a constant in that way. */
static bool is_plain_test(const struct expr *test, const struct expr *value,
                          enum comparison comparison)
{
    return test->kind == EXPR_COMPARE && test->comparison == comparison && test->args[0] == value &&
           expr_is_constant(test->args[1]);
}

const struct expr *expr_in(struct expr_builder *b, const struct expr *const *args, size_t arg_count)
{
    const struct expr **list = build_copy(b, args, arg_count);
    const struct expr **others = list ? build_copy(b, args, arg_count) : NULL;
    if (!others)
        return NULL;

    const struct expr *value = args[0], *never = NULL, *null = NULL;
    bool to_real = list_becomes_real(args, arg_count);
    size_t list_count = 1, other_count = 0;
    for (size_t i = 1; i < arg_count; i++) {
        const struct expr *item =
            to_real && expr_is_constant(args[i]) ? expr_coerce(b, args[i], TYPE_REAL) : args[i];
        const struct expr *test = expr_compare(b, COMPARE_EQUAL, value, item);
        if (!test)
            return NULL;
        if (is_plain_test(test, value, COMPARE_EQUAL))
            list[list_count++] = test->args[1];
        else if (is_plain_test(test, value, COMPARE_GREATER))
            never = test;
        else if (expr_is_null_constant(test))
            null = test;
        else
            others[other_count++] = test;
    }

    if (list_count > 1) {
        if (null && !(list[list_count++] = build_null(b, value->type)))
            return NULL;
        others[other_count++] = in_constants(b, list, list_count);
    } else if (null || !other_count) {
        others[other_count++] = null ? null : never;
    }
    return expr_logic(b, EXPR_OR, others, other_count);
}
