/* The operators of numbers. Bounds choose between an unchecked kernel and a checked loop (R2). */
#include "query/func/arithmetic.h"

#include "query/func/numeric.h"
#include "query/func/typing.h"
#include "store/base/sqlstate.h"

/* For operands of up to 64 bits, which cannot overflow here. */
static struct bounds result_bounds(enum operation operation, struct bounds a, struct bounds b)
{
    struct bounds bounds = BOUNDS_EMPTY;

    if (operation == OPERATION_ADD)
        return (struct bounds){ a.min + b.min, a.max + b.max };
    if (operation == OPERATION_SUBTRACT)
        return (struct bounds){ a.min - b.max, a.max - b.min };
    bounds_add(&bounds, a.min * b.min);
    bounds_add(&bounds, a.min * b.max);
    bounds_add(&bounds, a.max * b.min);
    bounds_add(&bounds, a.max * b.max);
    return bounds;
}

static bool is_safe(const struct call *call, struct bounds bounds)
{
    return lane_holding(bounds.min, bounds.max) < LANE_I128 && bounds_fit(bounds, call->expr->type);
}

/* False if the result has more than 128 bits. Neither operand is the least int128. */
static ALWAYS_INLINE bool operate(enum operation operation, int128 x, int128 y, int128 *out)
{
    if (operation == OPERATION_ADD)
        return !__builtin_add_overflow(x, y, out);
    if (operation == OPERATION_SUBTRACT)
        return !__builtin_sub_overflow(x, y, out);

    bool narrow = x == (int64_t)x && y == (int64_t)y;
    if (operation == OPERATION_MULTIPLY) {
        *out = (int128)(int64_t)x * (int64_t)y;
        return narrow || !__builtin_mul_overflow(x, y, out);
    }
    if (narrow && y != -1)
        *out = operation == OPERATION_DIVIDE ? (int64_t)x / (int64_t)y : (int64_t)x % (int64_t)y;
    else
        *out = operation == OPERATION_DIVIDE ? x / y : x % y;
    return true;
}

static int checked(const struct call *call, enum operation operation, struct vector a,
                   struct vector b, struct result *out)
{
    enum lane lane = type_lane(call->expr->type);
    void *values = call_create_vector(call, lane, out);
    struct bounds bounds = BOUNDS_EMPTY;
    struct row_list list;

    if (!values)
        return -ENOMEM;
    call_list_rows(call, &list);
    for (size_t i = 0; i < list.count; i++) {
        size_t row = list.rows[i];
        int128 x = lane_load(a.lane, a.data, a.form == FORM_FLAT ? row : 0);
        int128 y = lane_load(b.lane, b.data, b.form == FORM_FLAT ? row : 0), result;

        if (operation >= OPERATION_DIVIDE && y == 0)
            return call_division_by_zero(call);
        if (!operate(operation, x, y, &result))
            return call_out_of_range(call);
        bounds_add(&bounds, result);
        lane_store(lane, values, row, result);
    }
    return call_fit(call, bounds, &out->vector);
}

static int divide_by_constant(const struct call *call, enum operation operation,
                              const struct vector *a, int64_t divisor, struct result *out)
{
    void *values = call_create_vector(call, a->lane, out);
    if (!values)
        return -ENOMEM;

    arithmetic_kernels_for(call->isa)->divide(operation, a, divisor, mask_words(call->row_count),
                                              values);
    out->vector.min =
        operation == OPERATION_DIVIDE ? a->min / divisor : MAX(MIN(a->min, 0), 1 - divisor);
    out->vector.max =
        operation == OPERATION_DIVIDE ? a->max / divisor : MIN(MAX(a->max, 0), divisor - 1);
    out->whole = true;
    return 0;
}

int arithmetic_exact(const struct call *call, enum operation operation, const struct vector *a,
                     const struct vector *b, struct result *out)
{
    if (MAX(a->lane, b->lane) == LANE_I128 || (a->form != FORM_FLAT && b->form != FORM_FLAT))
        return checked(call, operation, *a, *b, out);
    if (operation >= OPERATION_DIVIDE) {
        int128 divisor = b->form == FORM_CONSTANT ? lane_load(b->lane, b->data, 0) : 0;
        if (divisor > 1 && (a->lane == LANE_I64 || divisor <= INT32_MAX))
            return divide_by_constant(call, operation, a, (int64_t)divisor, out);
        return checked(call, operation, *a, *b, out);
    }

    /* Bounds may be loose, and measuring the rows is far cheaper than checking each. */
    struct bounds bounds = result_bounds(operation, vector_bounds(a), vector_bounds(b));
    out->whole = is_safe(call, bounds);
    if (!out->whole) {
        bounds = result_bounds(operation, call_measure(call, a), call_measure(call, b));
        if (!is_safe(call, bounds))
            return checked(call, operation, *a, *b, out);
    }

    enum lane lane = lane_holding(bounds.min, bounds.max);
    void *values = call_create_vector(call, lane, out);
    if (!values)
        return -ENOMEM;
    arithmetic_kernels_for(call->isa)->integers(operation, a, b, mask_words(call->row_count), lane,
                                                values);
    out->vector.min = (int64_t)bounds.min;
    out->vector.max = (int64_t)bounds.max;
    return 0;
}

int arithmetic_exact_kernel(const struct call *call, struct result *out)
{
    return arithmetic_exact(call, call->expr->function->variant, &call->args[0], &call->args[1],
                            out);
}

static bool converts_quickly(struct bounds bounds)
{
    return bounds.min >= -TO_DOUBLE_MAX && bounds.max <= TO_DOUBLE_MAX;
}

int arithmetic_to_float(const struct call *call, const struct vector *a, unsigned scale,
                        struct result *out)
{
    bool single = call->expr->type.id == TYPE_REAL;
    double *values = call_create_vector(call, LANE_F64, out);
    if (!values)
        return -ENOMEM;

    if (!single && a->form == FORM_FLAT && a->lane < LANE_I128 && scale <= 22) {
        out->whole = converts_quickly(vector_bounds(a));
        if (out->whole || converts_quickly(call_measure(call, a))) {
            arithmetic_kernels_for(call->isa)->to_double(a, (double)power_of_ten(scale),
                                                         mask_words(call->row_count), values);
            return 0;
        }
    }
    MASK_FOR_EACH (row, call->rows) {
        int128 scaled = lane_load(a->lane, a->data, a->form == FORM_FLAT ? row : 0);
        values[row] = single ? numeric_to_real(scaled, scale) : numeric_to_double(scaled, scale);
        if (a->form == FORM_CONSTANT) {
            out->vector.form = FORM_CONSTANT;
            values[0] = values[row];
            break;
        }
    }
    return 0;
}

static bool shrinks_quickly(struct bounds bounds)
{
    return bounds.min >= -SHRINK_MAX && bounds.max <= SHRINK_MAX;
}

int arithmetic_drop_digits(const struct call *call, unsigned digits, unsigned zeros,
                           enum rounding_mode mode, row_function *fallback, struct result *out)
{
    struct vector a = call->args[0];
    struct bounds bounds = vector_bounds(&a);

    if (!shrinks_quickly(bounds))
        bounds = call_measure(call, &a);
    if (!shrinks_quickly(bounds) || power_of_ten(digits) > SHRINK_MAX)
        return call_each_row(call, fallback, out);

    int64_t unit = (int64_t)power_of_ten(digits), half = mode == TO_NEAREST ? unit / 2 : 0;
    struct shrinking how = { unit, mode == UPWARD ? unit - 1 : half,
                             mode == DOWNWARD ? unit - 1 : half };
    TRY(vector_flatten(&a, LANE_I64, call->row_count, call->isa, call->arena, call->err));
    int64_t *values = call_create_vector(call, LANE_I64, out);
    if (!values)
        return -ENOMEM;
    arithmetic_kernels_for(call->isa)->shrink(a.data, how, mask_words(call->row_count), values);

    int64_t step = (int64_t)power_of_ten(zeros);
    for (size_t row = 0; zeros && row < call->row_count; row++)
        values[row] = (int64_t)((uint64_t)values[row] * step);

    bounds = (struct bounds){ (int128)((int64_t)bounds.min / unit - 1) * step,
                              (int128)((int64_t)bounds.max / unit + 1) * step };
    if (!bounds_fit(bounds, call->expr->type))
        bounds = call_measure(call, &out->vector);
    return call_fit(call, bounds, &out->vector);
}

int call_float_overflow(const struct call *call)
{
    return error_of_class(call->err, STATE_OUT_OF_RANGE, "value out of range: overflow");
}

int call_float_underflow(const struct call *call)
{
    return error_of_class(call->err, STATE_OUT_OF_RANGE, "value out of range: underflow");
}

/* Infinities and NaN pass through; it is an error only to make one from numbers, or to make zero.
 */
static int check_float(const struct call *call, enum operation operation, double x, double y,
                       double result)
{
    if (operation == OPERATION_DIVIDE && y == 0 && !isnan(x))
        return call_division_by_zero(call);
    if (isinf(x) || isinf(y))
        return 0;
    if (isinf(result))
        return call_float_overflow(call);
    return result == 0 ? call_float_underflow(call) : 0;
}

static int arithmetic_float(const struct call *call, enum operation operation, struct vector a,
                            struct vector b, struct result *out)
{
    uint64_t suspect[MASK_WORDS] = { 0 };

    if (b.form == FORM_CONSTANT)
        TRY(vector_flatten(&a, LANE_F64, call->row_count, call->isa, call->arena, call->err));
    double *values = call_create_vector(call, LANE_F64, out);
    if (!values)
        return -ENOMEM;
    out->whole = !arithmetic_kernels_for(call->isa)->floats(
        operation, call->expr->type.id == TYPE_REAL, &a, &b, mask_words(call->row_count), values,
        suspect);
    if (out->whole)
        return 0;

    mask_and(suspect, call->rows);
    MASK_FOR_EACH (row, suspect)
        TRY(check_float(call, operation, vector_value(&a, row).real, vector_value(&b, row).real,
                        values[row]));
    return 0;
}

static int float_kernel(const struct call *call, struct result *out)
{
    return arithmetic_float(call, call->expr->function->variant, call->args[0], call->args[1], out);
}

/* The integers are brought to one scale and divided as they are. While they have up to 15 digits
 * that rounds once, so that 0.3 / 0.1 is 3. */
static int divide_numerics(const struct call *call, struct result *out)
{
    struct result sides[2] = { 0 };

    for (size_t i = 0; i < 2; i++) {
        int zeros = call->expr->args[!i]->type.scale - call->expr->args[i]->type.scale;
        TRY(arithmetic_to_float(call, &call->args[i], 0, &sides[i]));
        if (zeros <= 0)
            continue;
        double factor = (double)power_of_ten(zeros);
        TRY(arithmetic_float(call, OPERATION_MULTIPLY, sides[i].vector,
                             (struct vector){ LANE_F64, FORM_CONSTANT, &factor }, &sides[i]));
    }
    TRY(arithmetic_float(call, OPERATION_DIVIDE, sides[0].vector, sides[1].vector, out));
    out->whole = false;

    double *values = (double *)out->vector.data;
    for (size_t row = 0; row < round_up(call->row_count, 64); row++)
        values[row] += 0.0; /* a numeric has no negative zero */
    return 0;
}

static int divide_exact(const struct call *call, struct result *out)
{
    return call->expr->type.id == TYPE_DOUBLE ? divide_numerics(call, out)
                                              : arithmetic_exact_kernel(call, out);
}

static bool type_product(struct expr_builder *b, struct expr *call, int whole_digits)
{
    int scale = call->args[0]->type.scale + call->args[1]->type.scale;

    if (scale > NUMERIC_MAX_DIGITS) {
        (void)build_fail(b, "a product of numerics would have more than %d decimals",
                         NUMERIC_MAX_DIGITS);
        error_hint(b->err, "round a factor, or cast it to double precision");
        return false;
    }
    call->type = type_numeric(whole_digits, scale);
    call->can_fail = whole_digits + scale > NUMERIC_MAX_DIGITS;
    return true;
}

static bool resolve_exact(struct expr_builder *b, struct expr *call)
{
    enum operation operation = call->function->variant;
    const struct expr **args = build_args(call);
    int left = type_whole_digits(args[0]->type), right = type_whole_digits(args[1]->type);
    int scale = MAX(args[0]->type.scale, args[1]->type.scale);

    call->type = TYPE_OF(MAX(args[0]->type.id, args[1]->type.id));
    if (operation >= OPERATION_DIVIDE)
        call->can_fail = !expr_is_constant(args[1]) || args[1]->constant.integer <= 0;
    if (call->type.id != TYPE_NUMERIC)
        return true;
    if (operation == OPERATION_MULTIPLY)
        return type_product(b, call, left + right);
    if (operation == OPERATION_DIVIDE) {
        call->type = (struct type){ TYPE_DOUBLE, .is_decimal = true };
        return true;
    }

    for (size_t i = 0; i < 2; i++)
        if (args[i]->type.scale != scale)
            args[i] = expr_cast(b, args[i], type_numeric(i ? right : left, scale), CAST_IMPLICIT);
    call->type = type_numeric(MAX(left, right) + (operation != OPERATION_MODULO), scale);
    if (operation != OPERATION_MODULO)
        call->can_fail = MAX(left, right) + 1 + scale > NUMERIC_MAX_DIGITS;
    return args[0] && args[1];
}

static int negate_exact(const struct call *call, struct result *out)
{
    static const int32_t zero;

    return arithmetic_exact(call, OPERATION_SUBTRACT,
                            &(struct vector){ LANE_I32, FORM_CONSTANT, &zero }, &call->args[0],
                            out);
}

static int negate_float(const struct call *call, struct result *out)
{
    static const double minus_one = -1;

    return arithmetic_float(call, OPERATION_MULTIPLY, call->args[0],
                            (struct vector){ LANE_F64, FORM_CONSTANT, &minus_one }, out);
}

static const struct expr *first_arg(struct expr_builder *b, const struct expr *call)
{
    (void)b;
    return call->args[0];
}

#define EXACT_PAIR { PARAM_EXACT, PARAM_EXACT }, RESULT_FIRST
#define REAL_PAIR { TYPE_REAL, TYPE_REAL }, TYPE_REAL
#define DOUBLE_PAIR { TYPE_DOUBLE, TYPE_DOUBLE }, TYPE_DOUBLE
#define EXACT(operation)                                                                           \
    .kernel = arithmetic_exact_kernel, .resolve = resolve_exact, .variant = (operation)
#define FLOAT(operation) .kernel = float_kernel, .variant = (operation)

/* clang-format off */
const struct function arithmetic_functions[] = {
    { "+", EXACT_PAIR, "The sum.", "1.25 + 2", "3.25", EXACT(OPERATION_ADD) },
    { "+", REAL_PAIR, NULL, "0.1::real + 0.2::real", "0.3", FLOAT(OPERATION_ADD) },
    { "+", DOUBLE_PAIR, NULL, "0.1::float8 + 0.2", "0.30000000000000004", FLOAT(OPERATION_ADD) },
    { "-", EXACT_PAIR, "The difference.", "1 - 0.05", "0.95", EXACT(OPERATION_SUBTRACT) },
    { "-", REAL_PAIR, NULL, "2::real - 0.5::real", "1.5", FLOAT(OPERATION_SUBTRACT) },
    { "-", DOUBLE_PAIR, NULL, "2::float8 - 3", "-1", FLOAT(OPERATION_SUBTRACT) },
    { "*", EXACT_PAIR, "The product.", "1.5 * 1.50", "2.250", EXACT(OPERATION_MULTIPLY) },
    { "*", REAL_PAIR, NULL, "1.5::real * 3::real", "4.5", FLOAT(OPERATION_MULTIPLY) },
    { "*", DOUBLE_PAIR, NULL, "1e20::float8 * 3", "3e+20", FLOAT(OPERATION_MULTIPLY) },
    { "/", EXACT_PAIR, "The quotient: truncated for integers, double precision for a numeric.",
      "-7 / 2", "-3",
      .kernel = divide_exact, .resolve = resolve_exact, .variant = OPERATION_DIVIDE },
    { "/", REAL_PAIR, "The quotient.", "1::real / 3::real", "0.33333334", FLOAT(OPERATION_DIVIDE) },
    { "/", DOUBLE_PAIR, NULL, "7::float8 / 2", "3.5", FLOAT(OPERATION_DIVIDE) },
    { "%", EXACT_PAIR, "The remainder, with the sign of the dividend.",
      "-7 % 2", "-1", EXACT(OPERATION_MODULO) },
    { "mod", EXACT_PAIR, NULL, "mod(7.5, 2)", "1.5", EXACT(OPERATION_MODULO) },
    { "-", { PARAM_EXACT }, RESULT_FIRST, "The negation.",
      "-(1 + 2)", "-3", .kernel = negate_exact },
    { "-", { TYPE_REAL }, TYPE_REAL, NULL,
      "-(1.5::real)", "-1.5", .kernel = negate_float, .flags = FUNCTION_NEVER_FAILS },
    { "-", { TYPE_DOUBLE }, TYPE_DOUBLE, NULL,
      "-(0::float8)", "-0", .kernel = negate_float, .flags = FUNCTION_NEVER_FAILS },
    { "+", { PARAM_EXACT }, RESULT_FIRST, "The number itself.", "+2", "2", .expand = first_arg },
    { "+", { TYPE_REAL }, TYPE_REAL, NULL, "+(2::real)", "2", .expand = first_arg },
    { "+", { TYPE_DOUBLE }, TYPE_DOUBLE, NULL, "+(2::float8)", "2", .expand = first_arg },
    { 0 },
};
/* clang-format on */
