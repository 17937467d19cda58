/* Logarithms, trigonometry and the other functions that the C library computes. */
#include "query/func/arithmetic.h"
#include "query/func/typing.h"

#define RADIANS_PER_DEGREE (M_PI / 180)

static double cotangent(double x)
{
    return 1 / tan(x);
}

static double degrees(double x)
{
    return x / RADIANS_PER_DEGREE;
}

static double radians(double x)
{
    return x * RADIANS_PER_DEGREE;
}

enum curve {
    EXP,
    LN,
    LOG10,
    CBRT,
    SIN,
    COS,
    TAN,
    COT,
    ASIN,
    ACOS,
    ATAN,
    SINH,
    COSH,
    TANH,
    ASINH,
    ACOSH,
    ATANH,
    DEGREES,
    RADIANS
};

static const struct {
    double (*function)(double);
    bool scales; /* a finite argument that is not 0 must give such a result */
} curves[] = {
    [EXP] = { exp, true },
    [LN] = { log },
    [LOG10] = { log10 },
    [CBRT] = { cbrt },
    [SIN] = { sin },
    [COS] = { cos },
    [TAN] = { tan },
    [COT] = { cotangent },
    [ASIN] = { asin },
    [ACOS] = { acos },
    [ATAN] = { atan },
    [SINH] = { sinh },
    [COSH] = { cosh },
    [TANH] = { tanh },
    [ASINH] = { asinh },
    [ACOSH] = { acosh },
    [ATANH] = { atanh },
    [DEGREES] = { degrees, true },
    [RADIANS] = { radians, true },
};

static int check_logarithm(const struct call *call, double x)
{
    if (x <= 0)
        return call_fail(call, "cannot take logarithm of %s",
                         x == 0 ? "zero" : "a negative number");
    return 0;
}

static int curve(const struct call *call, const struct value *args, struct value *out)
{
    enum curve which = call->expr->function->variant;
    double x = args[0].real;

    if (which == LN || which == LOG10)
        TRY(check_logarithm(call, x));
    out->real = curves[which].function(x);
    if (isnan(out->real) && !isnan(x))
        return call_fail(call, "input is out of range for %s", call->expr->function->name);
    if (!curves[which].scales || !isfinite(x) || x == 0)
        return 0;
    if (isinf(out->real))
        return call_float_overflow(call);
    return out->real == 0 ? call_float_underflow(call) : 0;
}

/* The wider type keeps log(10, 1000) from falling short of 3. */
static int logarithm(const struct call *call, const struct value *args, struct value *out)
{
    TRY(check_logarithm(call, args[0].real));
    TRY(check_logarithm(call, args[1].real));
    if (args[0].real == 1)
        return call_division_by_zero(call);
    out->real = (double)(logl(args[1].real) / logl(args[0].real)) + 0.0;
    return 0;
}

static int angle(const struct call *call, const struct value *args, struct value *out)
{
    (void)call;
    out->real = atan2(args[0].real, args[1].real);
    return 0;
}

static const struct expr *pi(struct expr_builder *b, const struct expr *call)
{
    return expr_constant(b, call->type, (struct value){ .real = M_PI });
}

#define UNARY { TYPE_DOUBLE }, TYPE_DOUBLE
#define BINARY { TYPE_DOUBLE, TYPE_DOUBLE }, TYPE_DOUBLE
#define CURVE(which) .row = curve, .variant = (which)

/* clang-format off */
const struct function float_functions[] = {
    { "exp", UNARY, "e to that power.", "exp(1)", "2.718281828459045", CURVE(EXP) },
    { "ln", UNARY, "The natural logarithm.", "ln(2)", "0.6931471805599453", CURVE(LN) },
    { "log", UNARY, "The logarithm to base 10.", "log(1000)", "3", CURVE(LOG10) },
    { "log10", UNARY, NULL, "log10(0.01)", "-2", CURVE(LOG10) },
    { "log", BINARY, "The logarithm of the second, to the base of the first.",
      "log(2, 64)", "6", .row = logarithm },
    { "cbrt", UNARY, "The cube root.", "cbrt(-8)", "-2", CURVE(CBRT) },
    { "pi", { 0 }, TYPE_DOUBLE, "Half a turn, in radians.", "pi()", "3.141592653589793", .expand = pi },
    { "degrees", UNARY, "Radians as degrees.", "degrees(pi())", "180", CURVE(DEGREES) },
    { "radians", UNARY, "Degrees as radians.", "radians(180) = pi()", "true", CURVE(RADIANS) },
    { "sin", UNARY, "The trigonometric functions, of radians.", "sin(pi() / 2)", "1", CURVE(SIN) },
    { "cos", UNARY, NULL, "cos(pi())", "-1", CURVE(COS) },
    { "tan", UNARY, NULL, "tan(0)", "0", CURVE(TAN) },
    { "cot", UNARY, NULL, "cot(0)", "Infinity", CURVE(COT) },
    { "asin", UNARY, "Their inverses.", "degrees(asin(1))", "90", CURVE(ASIN) },
    { "acos", UNARY, NULL, "acos(1)", "0", CURVE(ACOS) },
    { "atan", UNARY, NULL, "degrees(atan(1))", "45", CURVE(ATAN) },
    { "atan2", BINARY, "The angle of the point with that y and x.",
      "degrees(atan2(1, -1))", "135", .row = angle, .flags = FUNCTION_NEVER_FAILS },
    { "sinh", UNARY, "The hyperbolic functions.", "sinh(0)", "0", CURVE(SINH) },
    { "cosh", UNARY, NULL, "cosh(0)", "1", CURVE(COSH) },
    { "tanh", UNARY, NULL, "tanh(100)", "1", CURVE(TANH) },
    { "asinh", UNARY, "Their inverses.", "asinh(0)", "0", CURVE(ASINH) },
    { "acosh", UNARY, NULL, "acosh(1)", "0", CURVE(ACOSH) },
    { "atanh", UNARY, NULL, "atanh(1)", "Infinity", CURVE(ATANH) },
    { 0 },
};
/* clang-format on */
