#include "query/func/typing.h"

#include <ctype.h>

#include "query/func/cast.h"
#include "store/vector/number_text.h"
#include "store/vector/value_text.h"

/* The casts that are not between two numbers, nor to or from text. */
static const struct {
    enum type_id from, to;
    enum cast_context context;
} conversions[] = {
    { TYPE_BOOLEAN, TYPE_INTEGER, CAST_EXPLICIT },
    { TYPE_INTEGER, TYPE_BOOLEAN, CAST_EXPLICIT },
    { TYPE_DATE, TYPE_TIMESTAMP, CAST_IMPLICIT },
    { TYPE_DATE, TYPE_TIMESTAMPTZ, CAST_IMPLICIT },
    { TYPE_TIME, TYPE_INTERVAL, CAST_IMPLICIT },
    { TYPE_TIMESTAMP, TYPE_TIMESTAMPTZ, CAST_IMPLICIT },
    { TYPE_TIMESTAMP, TYPE_DATE, CAST_ASSIGNMENT },
    { TYPE_TIMESTAMP, TYPE_TIME, CAST_ASSIGNMENT },
    { TYPE_TIMESTAMPTZ, TYPE_TIMESTAMP, CAST_ASSIGNMENT },
    { TYPE_TIMESTAMPTZ, TYPE_DATE, CAST_ASSIGNMENT },
    { TYPE_TIMESTAMPTZ, TYPE_TIME, CAST_ASSIGNMENT },
    { TYPE_INTERVAL, TYPE_TIME, CAST_ASSIGNMENT },
};

bool type_converts(enum type_id from, enum type_id to, enum cast_context context)
{
    if (from == to)
        return true;
    if (type_is_number(from) && type_is_number(to))
        return from < to || context >= CAST_ASSIGNMENT;
    if (from == TYPE_TEXT || to == TYPE_TEXT)
        return context >= (to == TYPE_TEXT ? CAST_ASSIGNMENT : CAST_EXPLICIT);
    for (size_t i = 0; i < COUNT_OF(conversions); i++)
        if (conversions[i].from == from && conversions[i].to == to)
            return context >= conversions[i].context;
    return false;
}

int type_whole_digits(struct type type)
{
    if (type.id == TYPE_NUMERIC)
        return type.precision - type.scale;
    return type.id == TYPE_SMALLINT ? 5 : type.id == TYPE_INTEGER ? 10 : 19;
}

struct type type_numeric(int whole_digits, int scale)
{
    assert(scale >= 0 && scale <= NUMERIC_MAX_DIGITS);
    return TYPE_NUMERIC_OF(MAX(MIN(whole_digits + scale, NUMERIC_MAX_DIGITS), 1), scale);
}

struct type_name expr_type_name(const struct expr *expr)
{
    return expr->untyped ? (struct type_name){ "unknown" } : type_name(expr->type);
}

static const struct expr *parse_literal(struct expr_builder *b, const struct expr *literal,
                                        struct type type, enum rounding rounding)
{
    struct value value = literal->constant;

    if (literal->settled && !*literal->settled)
        *literal->settled = type.id;
    if (!value.is_null &&
        value_parse(type, literal->constant.text, rounding, b->arena, &value, b->err)) {
        b->err->position = literal->position;
        return NULL;
    }
    return expr_constant(b, type, value);
}

const struct expr *expr_cast(struct expr_builder *b, const struct expr *arg, struct type type,
                             enum cast_context context)
{
    if (arg && arg->untyped)
        arg = parse_literal(b, arg, type.id == TYPE_TEXT ? TYPE_OF(TYPE_TEXT) : type,
                            ROUNDING_ALLOWED);
    if (arg && arg->type.is_decimal && type.id == TYPE_DOUBLE && !type.is_decimal &&
        context >= CAST_EXPLICIT) {
        struct expr *plain = arena_copy(b->arena, arg, sizeof *arg);
        if (!plain) {
            error_memory(b->err);
            return NULL;
        }
        plain->type.is_decimal = false;
        return plain;
    }
    if (!arg || type_equal(arg->type, type))
        return arg;

    if (!type_converts(arg->type.id, type.id, context)) {
        (void)build_fail(b, "cannot cast type %s to %s", type_name(arg->type).text,
                         type_name(type).text);
        if (type_converts(arg->type.id, type.id, CAST_EXPLICIT))
            error_hint(b->err, "add an explicit cast");
        return NULL;
    }
    if (arg->type.is_decimal && type_is_exact(type.id) && type.id != TYPE_NUMERIC)
        arg = expr_call(b, "round", &arg, 1);
    else if (type.length && arg->type.id != TYPE_TEXT)
        arg = expr_cast(b, arg, TYPE_OF(TYPE_TEXT), context);

    struct expr *expr = build_node(b, EXPR_CAST, type, &arg, 1);
    if (expr) {
        expr->cast = MIN(context, CAST_EXPLICIT);
        expr->can_fail = cast_can_fail(expr);
    }
    if (expr && expr->can_fail && context == CAST_TRY) {
        expr->cast = CAST_TRY;
        expr->can_fail = false;
    }
    return build_finish(b, expr);
}

/* The numeric type that holds a literal as it was written. Parsing reports what is no number. */
static struct type literal_numeric_type(const struct value *literal)
{
    if (literal->is_null)
        return type_numeric(1, 0);

    const char *at = literal->text.data, *end = at + literal->text.size;
    struct number number;
    while (at < end && isspace((unsigned char)*at))
        at++;
    if (!number_scan(at, end, &number))
        return type_numeric(NUMERIC_MAX_DIGITS, 0);

    struct digit_span span = number_significant_span(&number);
    int64_t point = (int64_t)number.whole_digits + number.exponent;
    int64_t whole = span.first < span.end ? point - (int64_t)span.first : 0;
    int64_t scale = (int64_t)number.decimals - number.exponent;
    whole = MIN(MAX(whole, 0), NUMERIC_MAX_DIGITS);
    return type_numeric(whole, MIN(MAX(scale, 0), NUMERIC_MAX_DIGITS - whole));
}

const struct expr *expr_coerce(struct expr_builder *b, const struct expr *arg, enum type_id id)
{
    if (!arg || (arg->type.id == id && !arg->untyped))
        return arg;
    if (id != TYPE_NUMERIC)
        return expr_cast(b, arg, TYPE_OF(id), CAST_IMPLICIT);
    if (arg->untyped)
        return parse_literal(b, arg, literal_numeric_type(&arg->constant), ROUNDING_REFUSED);
    return expr_cast(b, arg, type_numeric(type_whole_digits(arg->type), 0), CAST_IMPLICIT);
}

static int common_id(struct expr_builder *b, const char *construct, const struct expr **exprs,
                     size_t count, enum type_id *out)
{
    const struct expr *widest = NULL;

    for (size_t i = 0; i < count; i++) {
        const struct expr *expr = exprs[i];
        if (!expr)
            return error_code(b->err->code);
        if (expr->untyped)
            continue;
        if (!widest || type_converts(widest->type.id, expr->type.id, CAST_IMPLICIT)) {
            widest = expr;
        } else if (!type_converts(expr->type.id, widest->type.id, CAST_IMPLICIT)) {
            (void)build_fail(b, "%s types %s and %s cannot be matched", construct,
                             type_name(widest->type).text, type_name(expr->type).text);
            return -EINVAL;
        }
    }
    *out = widest ? widest->type.id : TYPE_TEXT;
    return 0;
}

/* A constant needs only the digits that it has, which keeps the common type narrow. */
static int needed_whole_digits(const struct expr *expr)
{
    if (!expr_is_constant(expr))
        return type_whole_digits(expr->type);

    int128 value = expr->constant.integer;
    int digits = expr->type.scale;
    while (digits < NUMERIC_MAX_DIGITS && MAX(value, -value) >= power_of_ten(digits))
        digits++;
    return digits - expr->type.scale;
}

bool exprs_are_decimal(const struct expr *const *exprs, size_t count)
{
    bool has_mark = false;

    for (size_t i = 0; i < count; i++) {
        struct type type = exprs[i]->type;
        if (!type.is_decimal && (type.id == TYPE_DOUBLE || type.id == TYPE_REAL))
            return false;
        has_mark |= type.is_decimal;
    }
    return has_mark;
}

int expr_unify(struct expr_builder *b, const char *construct, const struct expr **exprs,
               size_t count)
{
    struct type type = { 0 };
    int whole_digits = 0, scale = 0;

    TRY(common_id(b, construct, exprs, count, &type.id));
    type.is_decimal = type.id == TYPE_DOUBLE && exprs_are_decimal(exprs, count);
    for (size_t i = 0; i < count; i++) {
        if (exprs[i]->untyped && !(exprs[i] = expr_coerce(b, exprs[i], type.id)))
            return error_code(b->err->code);
        if (type.id == TYPE_NUMERIC) {
            whole_digits = MAX(whole_digits, needed_whole_digits(exprs[i]));
            scale = MAX(scale, exprs[i]->type.scale);
        }
        type.length = i == 0 || exprs[i]->type.length == type.length ? exprs[i]->type.length : 0;
    }
    if (type.id == TYPE_NUMERIC)
        type = type_numeric(whole_digits, scale);
    for (size_t i = 0; i < count; i++)
        if (!(exprs[i] = expr_cast(b, exprs[i], type,
                                   exprs[i]->type.is_decimal ? CAST_EXPLICIT : CAST_IMPLICIT)))
            return error_code(b->err->code);
    return 0;
}
