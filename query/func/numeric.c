#include "query/func/numeric.h"

#include <math.h>

/* Gives q and `exponent` so that magnitude / 10^scale rounds to a float as q * 2^exponent does: q
 * has at least 64 bits, and its last is set if the division was not exact. */
static uint128 binary_quotient(uint128 magnitude, unsigned scale, int *exponent)
{
    uint128 divisor = (uint128)power_of_ten(scale) >> scale; /* 5^scale, under 2^89 */
    uint64_t high = magnitude >> 64;
    int shift = (high ? __builtin_clzll(high) : 64 + __builtin_clzll(magnitude | 1)) - 1;
    uint128 quotient = (magnitude << shift) / divisor, rest = (magnitude << shift) % divisor;

    if (quotient >> 64 == 0) {
        quotient = quotient << 32 | (rest << 32) / divisor;
        rest = (rest << 32) % divisor;
        shift += 32;
    }
    *exponent = -shift - (int)scale;
    return quotient | (rest != 0);
}

double numeric_to_double(int128 scaled, unsigned scale)
{
    uint128 magnitude = MAX(scaled, -scaled);
    int exponent;

    if (magnitude >> 53 == 0 && scale <= 18) /* both are exact, so there is one rounding */
        return (double)(int64_t)scaled / (double)(int64_t)power_of_ten(scale);
    double unscaled = (double)binary_quotient(magnitude, scale, &exponent);
    return ldexp(scaled < 0 ? -unscaled : unscaled, exponent);
}

float numeric_to_real(int128 scaled, unsigned scale)
{
    int exponent;
    float unscaled = (float)binary_quotient(MAX(scaled, -scaled), scale, &exponent);

    return ldexpf(scaled < 0 ? -unscaled : unscaled, exponent);
}

int128 numeric_drop_digits(int128 value, unsigned digits)
{
    if (digits > NUMERIC_MAX_DIGITS)
        return 0;

    uint128 unit = power_of_ten(digits), raised = (uint128)MAX(value, -value) + unit / 2;
    int128 rounded = (raised | unit) >> 64 ? raised / unit : (uint64_t)raised / (uint64_t)unit;
    return value < 0 ? -rounded : rounded;
}

int128 numeric_add_zeros(int128 value, unsigned digits)
{
    int128 product;

    if (digits <= NUMERIC_MAX_DIGITS &&
        !__builtin_mul_overflow(value, power_of_ten(digits), &product))
        return product;
    return ((value > 0) - (value < 0)) * INT128_MAX;
}
