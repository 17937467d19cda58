/* Functions of numbers. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <xxhash.h>

#include "query/func/arithmetic.h"
#include "query/func/numeric.h"
#include "query/func/typing.h"

static int abs_exact(const struct call *call, const struct value *args, struct value *out)
{
    (void)call;
    out->integer = MAX(args[0].integer, -args[0].integer);
    return 0;
}

static int abs_kernel(const struct call *call, struct result *out)
{
    const struct vector *a = &call->args[0];
    struct bounds bounds = vector_bounds(a);

    if (a->lane == LANE_I128 || a->form != FORM_FLAT)
        return call_each_row(call, abs_exact, out);
    if (lane_holding(0, -bounds.min) > a->lane)
        bounds = call_measure(call, a);
    bounds = (struct bounds){ 0, MAX(bounds.max, -bounds.min) };
    if (lane_holding(0, bounds.max) > a->lane || !bounds_fit(bounds, call->expr->type))
        return call_each_row(call, abs_exact, out);

    void *values = call_create_vector(call, a->lane, out);
    if (!values)
        return -ENOMEM;
    arithmetic_kernels_for(call->isa)->magnitudes(a, mask_words(call->row_count), values);
    return call_fit(call, bounds, &out->vector);
}

static int sign_exact(const struct call *call, const struct value *args, struct value *out)
{
    (void)call;
    out->integer = (args[0].integer > 0) - (args[0].integer < 0);
    return 0;
}

static bool resolve_sign(struct expr_builder *b, struct expr *call)
{
    (void)b;
    call->type = type_numeric(1, 0);
    return true;
}

/* The mark is kept in the call, since a rewrite may give it an argument that has lost it. */
static bool resolve_decimal(struct expr_builder *b, struct expr *call)
{
    static const char mark;

    (void)b;
    call->prepared = call->type.is_decimal ? &mark : NULL;
    return true;
}

static int plain_float(const struct call *call, struct result *out)
{
    enum float_map map = call->expr->function->variant;
    if (call->expr->prepared)
        map += DECIMAL_ROUND - FLOAT_ROUND;
    struct vector a = call->args[0];

    TRY(vector_flatten(&a, LANE_F64, call->row_count, call->isa, call->arena, call->err));
    double *values = call_create_vector(call, LANE_F64, out);
    if (!values)
        return -ENOMEM;
    bool negative = arithmetic_kernels_for(call->isa)->map_floats(
        map, a.data, mask_words(call->row_count), values);
    out->whole = !negative || map != FLOAT_SQRT;
    if (out->whole)
        return 0;
    MASK_FOR_EACH (row, call->rows)
        if (((const double *)a.data)[row] < 0)
            return call_fail(call, "cannot take square root of a negative number");
    return 0;
}

/* The variant of these is the rounding mode. */
static int round_exact(const struct call *call, const struct value *args, struct value *out)
{
    int64_t scale = call->expr->args[0]->type.scale;
    int64_t kept = MIN(call->expr->arg_count > 1 ? args[1].integer : 0, scale);
    enum rounding_mode mode = call->expr->function->variant;
    int128 value = args[0].integer;

    if (mode != TO_NEAREST) {
        int128 unit = scale - kept > NUMERIC_MAX_DIGITS ? INT128_MAX : power_of_ten(scale - kept);
        int128 rest = value % unit;
        value += (mode == UPWARD && rest > 0     ? unit
                  : mode == DOWNWARD && rest < 0 ? -unit
                                                 : 0) -
                 rest;
    }
    out->integer =
        numeric_add_zeros(numeric_drop_digits(value, scale - kept), call->expr->type.scale - kept);
    return 0;
}

static int round_kernel(const struct call *call, struct result *out)
{
    const struct expr *expr = call->expr;
    int dropped = expr->args[0]->type.scale - expr->type.scale;

    if (dropped < 0 || (expr->arg_count > 1 && !expr_is_constant(expr->args[1])))
        return call_each_row(call, round_exact, out);

    int128 zeros = expr->arg_count > 1 ? MAX(-expr->args[1]->constant.integer, 0) : 0;
    if (dropped + zeros > NUMERIC_MAX_DIGITS)
        return call_each_row(call, round_exact, out);
    return arithmetic_drop_digits(call, dropped + zeros, zeros, expr->function->variant,
                                  round_exact, out);
}

/* A column has one scale, so only a constant number of decimals can change it. */
static bool resolve_rounding(struct expr_builder *b, struct expr *call)
{
    struct type type = call->args[0]->type;
    int scale = 0;

    (void)b;
    if (call->arg_count > 1 && expr_is_constant(call->args[1]))
        scale = MIN(MAX(call->args[1]->constant.integer, 0), NUMERIC_MAX_DIGITS);
    else if (call->arg_count > 1)
        scale = type.scale;
    call->type = type_numeric(type_whole_digits(type) + 1, scale);
    call->can_fail = type_whole_digits(type) + 1 + scale > NUMERIC_MAX_DIGITS;
    return true;
}

/* The double nearest to digits * 10^exponent. */
static double decimal_to_double(int64_t digits, int exponent)
{
    char text[40];

    if (exponent <= 0 && exponent >= -NUMERIC_MAX_DIGITS)
        return numeric_to_double(digits, -exponent);
    snprintf(text, sizeof text, "%" PRId64 "e%d", digits, exponent);
    return strtod(text, NULL);
}

/* Rounds the decimal that the double stands for, as if it were a numeric: the double nearest to
 * 2.675 is a little less, but goes up. */
static int round_double(const struct call *call, const struct value *args, struct value *out)
{
    int decimals = MIN(MAX(args[1].integer, -400), 400), half = decimals / 2;
    double magnitude = fabs(args[0].real);
    double scaled = decimals >= 0 && decimals <= 18
                        ? magnitude * (double)(int64_t)power_of_ten(decimals)
                        : magnitude * pow(10, half) * pow(10, decimals - half);

    if (!(scaled < 0x1p52)) { /* it has no digits to lose */
        out->real = args[0].real;
        return 0;
    }
    int64_t kept = (int64_t)scaled;
    if (call->expr->prepared && scaled > 0)
        magnitude += magnitude * (decimal_slack(scaled) / scaled);
    if (call->expr->function->variant == TOWARD_ZERO)
        kept += (decimal_to_double(kept + 1, -decimals) <= magnitude) -
                (decimal_to_double(kept, -decimals) > magnitude);
    else if (decimal_to_double(kept, -decimals) != magnitude)
        kept += magnitude >= decimal_to_double(10 * kept + 5, -decimals - 1);
    out->real = decimal_to_double(args[0].real < 0 ? -kept : kept, -decimals);
    return isinf(out->real) ? call_float_overflow(call) : 0;
}

static int round_doubles(const struct call *call, struct result *out)
{
    const struct vector *a = &call->args[0];
    const struct expr *decimals = call->expr->args[1];
    uint64_t doubtful[MASK_WORDS] = { 0 };

    if (a->form != FORM_FLAT || !expr_is_constant(decimals) ||
        (uint128)decimals->constant.integer > 18)
        return call_each_row(call, round_double, out);

    double *values = call_create_vector(call, LANE_F64, out);
    if (!values)
        return -ENOMEM;
    arithmetic_kernels_for(call->isa)->round_floats(
        a->data, (double)power_of_ten(decimals->constant.integer), mask_words(call->row_count),
        values, doubtful);
    mask_and(doubtful, call->rows);
    MASK_FOR_EACH (row, doubtful) {
        struct value args[] = { vector_value(a, row), decimals->constant }, rounded = { 0 };
        TRY(round_double(call, args, &rounded));
        values[row] = rounded.real;
    }
    return 0;
}

static int power(const struct call *call, const struct value *args, struct value *out)
{
    double base = args[0].real, exponent = args[1].real;

    if (base == 0 && exponent < 0)
        return call_fail(call, "zero raised to a negative power is undefined");
    if (base < 0 && floor(exponent) < exponent)
        return call_fail(call,
                         "a negative number raised to a non-integer power yields a complex result");
    out->real = pow(base, exponent);
    if (!isfinite(base) || !isfinite(exponent))
        return 0;
    if (isinf(out->real))
        return call_float_overflow(call);
    return out->real == 0 && base != 0 ? call_float_underflow(call) : 0;
}

static int numeric_cmp(const struct call *call, const struct value *args, struct value *out)
{
    int zeros = call->expr->args[1]->type.scale - call->expr->args[0]->type.scale;
    int128 a = numeric_add_zeros(args[0].integer, MAX(zeros, 0));
    int128 b = numeric_add_zeros(args[1].integer, MAX(-zeros, 0));

    out->integer = (a > b) - (a < b);
    return 0;
}

static int check_buckets(const struct call *call, int128 count, bool empty)
{
    if (count <= 0)
        return call_fail(call, "count must be greater than zero");
    return empty ? call_fail(call, "lower bound cannot equal upper bound") : 0;
}

static int bucket_float(const struct call *call, const struct value *args, struct value *out)
{
    double way = args[1].real < args[2].real ? 1 : -1;
    double value = way * args[0].real, low = way * args[1].real, high = way * args[2].real;
    int32_t count = (int32_t)args[3].integer;

    TRY(check_buckets(call, count, low == high));
    if (isnan(value) || !isfinite(count * (high - low)))
        return call_fail(call, "width_bucket needs a number, and bounds that are finite");
    if (value < low || value >= high)
        out->integer = value < low ? 0 : (int128)count + 1;
    else
        out->integer = MIN((int64_t)(count * (value - low) / (high - low)) + 1, count);
    return 0;
}

static int bucket_exact(const struct call *call, const struct value *args, struct value *out)
{
    int way = args[1].integer < args[2].integer ? 1 : -1;
    int128 value = way * args[0].integer, low = way * args[1].integer, high = way * args[2].integer;
    uint128 count = args[3].integer, product;

    TRY(check_buckets(call, args[3].integer, low == high));
    if (value < low || value >= high)
        out->integer = value < low ? 0 : count + 1;
    else if (__builtin_mul_overflow(count, (uint128)value - low, &product))
        return call_fail(call, "the bounds of width_bucket are too far apart");
    else
        out->integer = product / ((uint128)high - low) + 1;
    return 0;
}

static bool resolve_bucket(struct expr_builder *b, struct expr *call)
{
    return !expr_unify(b, call->function->name, build_args(call), 3);
}

/* The system seeds each batch, and a row's number is a hash of that seed and its place. */
static int random_kernel(const struct call *call, struct result *out)
{
    double *values = call_create_vector(call, LANE_F64, out);
    uint64_t seed;

    if (!values)
        return -ENOMEM;
    if (getentropy(&seed, sizeof seed))
        return error_system(call->err, "getting random numbers");
    for (size_t row = 0; row < call->row_count; row++)
        values[row] = (double)(XXH3_64bits_withSeed(&row, sizeof row, seed) >> 11) * 0x1p-53;
    out->whole = true;
    return 0;
}

#define OF_DOUBLE { TYPE_DOUBLE }, TYPE_DOUBLE
#define OF_NUMERIC { TYPE_NUMERIC }, TYPE_NUMERIC
#define PLAIN(which) .kernel = plain_float, .variant = (which), .flags = FUNCTION_NEVER_FAILS
#define WHOLE(which) PLAIN(which), .resolve = resolve_decimal
#define ROUNDED(mode) .kernel = round_kernel, .resolve = resolve_rounding, .variant = (mode)

/* clang-format off */
const struct function math_functions[] = {
    { "abs", { PARAM_EXACT }, RESULT_FIRST, "The absolute value.",
      "abs(-2.50)", "2.50", .kernel = abs_kernel },
    { "abs", { TYPE_REAL }, TYPE_REAL, NULL, "abs(-1.5::real)", "1.5", PLAIN(FLOAT_ABS) },
    { "abs", OF_DOUBLE, NULL, "abs(-1.5::float8)", "1.5", PLAIN(FLOAT_ABS) },
    { "round", OF_DOUBLE, "The nearest whole number; a half goes to the even one.",
      "round(2.5::float8)", "2", WHOLE(FLOAT_ROUND) },
    { "round", OF_NUMERIC, "The nearest whole number; a half goes away from zero.",
      "round(2.5)", "3", ROUNDED(TO_NEAREST) },
    { "round", { PARAM_EXACT, TYPE_INTEGER }, TYPE_NUMERIC,
      "Rounded to that many decimals, or tens if negative; a half goes away from zero.",
      "round(1234.5, -2)", "1200", ROUNDED(TO_NEAREST) },
    { "round", { TYPE_DOUBLE, TYPE_INTEGER }, TYPE_DOUBLE, NULL,
      "round(2.675::float8, 2)", "2.68", .kernel = round_doubles, .resolve = resolve_decimal },
    { "floor", OF_DOUBLE, "The nearest whole number that is not greater.",
      "floor(2.5::float8)", "2", WHOLE(FLOAT_FLOOR) },
    { "floor", OF_NUMERIC, NULL, "floor(-2.5)", "-3", ROUNDED(DOWNWARD) },
    { "ceil", OF_DOUBLE, "The nearest whole number that is not less.",
      "ceil(2.5::float8)", "3", WHOLE(FLOAT_CEIL) },
    { "ceil", OF_NUMERIC, NULL, "ceil(-2.5)", "-2", ROUNDED(UPWARD) },
    { "ceiling", OF_DOUBLE, NULL, "ceiling(0.1::float8)", "1", WHOLE(FLOAT_CEIL) },
    { "ceiling", OF_NUMERIC, NULL, "ceiling(0.1)", "1", ROUNDED(UPWARD) },
    { "trunc", OF_DOUBLE, "Without its fraction, or cut to that many decimals.",
      "trunc(-2.7::float8)", "-2", WHOLE(FLOAT_TRUNC) },
    { "trunc", OF_NUMERIC, NULL, "trunc(2.7)", "2", ROUNDED(TOWARD_ZERO) },
    { "trunc", { PARAM_EXACT, TYPE_INTEGER }, TYPE_NUMERIC, NULL,
      "trunc(2.789, 2)", "2.78", ROUNDED(TOWARD_ZERO) },
    { "trunc", { TYPE_DOUBLE, TYPE_INTEGER }, TYPE_DOUBLE, NULL,
      "trunc(0.29::float8, 2)", "0.29", .row = round_double, .resolve = resolve_decimal, .variant = TOWARD_ZERO },
    { "sign", OF_DOUBLE, "-1, 0 or 1.", "sign(-8)", "-1", PLAIN(FLOAT_SIGN) },
    { "sign", OF_NUMERIC, NULL, "sign(0.25)", "1",
      .row = sign_exact, .resolve = resolve_sign, .flags = FUNCTION_NEVER_FAILS },
    { "width_bucket", { TYPE_DOUBLE, TYPE_DOUBLE, TYPE_DOUBLE, TYPE_INTEGER }, TYPE_INTEGER,
      "Which of that many equal buckets between two bounds holds the value; 0 is before the first.",
      "width_bucket(35, 0, 100, 10)", "4", .row = bucket_float },
    { "width_bucket", { TYPE_NUMERIC, TYPE_NUMERIC, TYPE_NUMERIC, TYPE_INTEGER }, TYPE_INTEGER, NULL,
      "width_bucket(0.3, 0, 1, 10)", "4", .row = bucket_exact, .resolve = resolve_bucket },
    { "sqrt", OF_DOUBLE, "The square root.", "sqrt(2)", "1.4142135623730951", 
      .kernel = plain_float, .variant = FLOAT_SQRT },
    { "power", { TYPE_DOUBLE, TYPE_DOUBLE }, TYPE_DOUBLE, "The first to the power of the second.",
      "power(2, 10)", "1024", .row = power },
    { "pow", { TYPE_DOUBLE, TYPE_DOUBLE }, TYPE_DOUBLE, NULL, "pow(9, 0.5)", "3", .row = power },
    { "^", { TYPE_DOUBLE, TYPE_DOUBLE }, TYPE_DOUBLE, NULL, "2 ^ -1", "0.5", .row = power },
    { "numeric_cmp", { PARAM_EXACT, PARAM_EXACT }, TYPE_INTEGER,
      "-1, 0 or 1 as the first is less than, equal to or greater than the second.",
      "numeric_cmp(1.5, 2)", "-1", .row = numeric_cmp, .flags = FUNCTION_NEVER_FAILS },
    { "random", { 0 }, TYPE_DOUBLE, "A new number for each row, at least 0 and less than 1.",
      "random() < 1", "true",
      .kernel = random_kernel, .flags = FUNCTION_VOLATILE | FUNCTION_NEVER_FAILS },
    { 0 },
};
/* clang-format on */
