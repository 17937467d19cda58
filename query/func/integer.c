/* Divisibility and bits. */
#include "query/func/arithmetic_kernels.h"
#include "query/func/function.h"
#include "query/func/typing.h"

static bool resolve_common(struct expr_builder *b, struct expr *call)
{
    if (expr_unify(b, call->function->name, build_args(call), 2))
        return false;
    call->type = call->args[0]->type;
    return true;
}

static int quotient(const struct call *call, const struct value *args, struct value *out)
{
    if (args[1].integer == 0)
        return call_division_by_zero(call);
    out->integer = args[0].integer / args[1].integer;
    return 0;
}

static bool resolve_quotient(struct expr_builder *b, struct expr *call)
{
    bool resolved = resolve_common(b, call);

    call->type = type_numeric(NUMERIC_MAX_DIGITS, 0);
    return resolved;
}

static int gcd(const struct call *call, const struct value *args, struct value *out)
{
    int128 a = args[0].integer, b = args[1].integer;

    (void)call;
    while (b) {
        int128 rest = a % b;
        a = b;
        b = rest;
    }
    out->integer = MAX(a, -a);
    return 0;
}

static int lcm(const struct call *call, const struct value *args, struct value *out)
{
    int128 a = args[0].integer, b = args[1].integer;

    TRY(gcd(call, args, out));
    if (out->integer &&
        __builtin_mul_overflow(MAX(a, -a) / out->integer, MAX(b, -b), &out->integer))
        return call_out_of_range(call);
    return 0;
}

static bool resolve_multiple(struct expr_builder *b, struct expr *call)
{
    if (!resolve_common(b, call))
        return false;
    if (call->type.id == TYPE_NUMERIC)
        call->type = type_numeric(NUMERIC_MAX_DIGITS, call->type.scale);
    return true;
}

static int bitwise(const struct call *call, struct result *out)
{
    const struct arithmetic_kernels *kernels = arithmetic_kernels_for(call->isa);
    struct vector a = call->args[0], b = call->args[call->expr->arg_count - 1];

    TRY(vector_flatten(&a, LANE_I64, call->row_count, call->isa, call->arena, call->err));
    TRY(vector_flatten(&b, LANE_I64, call->row_count, call->isa, call->arena, call->err));
    int64_t *values = call_create_vector(call, LANE_I64, out);
    if (!values)
        return -ENOMEM;
    kernels->bitwise(*call->expr->function->name, call->expr->type.id == TYPE_BIGINT ? 64 : 32,
                     a.data, b.data, mask_words(call->row_count), values);
    return call_fit(call, call_measure(call, &out->vector), &out->vector);
}

#define EXACT_PAIR { PARAM_EXACT, PARAM_EXACT }, RESULT_FIRST
#define NARROW { TYPE_INTEGER, TYPE_INTEGER }, TYPE_INTEGER
#define WIDE { TYPE_BIGINT, TYPE_BIGINT }, TYPE_BIGINT
#define BITWISE .kernel = bitwise, .flags = FUNCTION_NEVER_FAILS

/* clang-format off */
const struct function integer_functions[] = {
    { "div", { PARAM_EXACT, PARAM_EXACT }, TYPE_NUMERIC, "The quotient, without its fraction.",
      "div(7.5, 2)", "3", .row = quotient, .resolve = resolve_quotient },
    { "gcd", EXACT_PAIR, "The greatest common divisor.",
      "gcd(12, -18)", "6", .row = gcd, .resolve = resolve_common },
    { "lcm", EXACT_PAIR, "The least common multiple.",
      "lcm(4, 6)", "12", .row = lcm, .resolve = resolve_multiple },
    { "&", NARROW, "The bits that are in both.", "12 & 10", "8", BITWISE },
    { "&", WIDE, NULL, "4294967297 & 3", "1", BITWISE },
    { "|", NARROW, "The bits that are in either.", "12 | 10", "14", BITWISE },
    { "|", WIDE, NULL, "4294967296 | 1", "4294967297", BITWISE },
    { "#", NARROW, "The bits that are in just one.", "12 # 10", "6", BITWISE },
    { "#", WIDE, NULL, "4294967297 # 1", "4294967296", BITWISE },
    { "~", { TYPE_INTEGER }, TYPE_INTEGER, "Each bit inverted.", "~ 5", "-6", BITWISE },
    { "~", { TYPE_BIGINT }, TYPE_BIGINT, NULL, "~ 4294967296", "-4294967297", BITWISE },
    { "<<", NARROW, "Shifted left; bits that leave are lost.", "1 << 4", "16", BITWISE },
    { "<<", WIDE, NULL, "1::bigint << 32", "4294967296", BITWISE },
    { ">>", NARROW, "Shifted right, keeping the sign.", "-16 >> 2", "-4", BITWISE },
    { ">>", WIDE, NULL, "4294967296 >> 32", "1", BITWISE },
    { 0 },
};
/* clang-format on */
