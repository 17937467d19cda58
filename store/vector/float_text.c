/* Both directions multiply by a 128-bit power of ten. Printing is Giulietti's Schubfach method;
 * reading is Eisel and Lemire's, which hands the numbers that it cannot decide to strtod(). */
#include "store/vector/float_text.h"

#include <float.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <strings.h>

enum { POWER_MAX = 326 };

/* The leading 128 bits of 10^-POWER_MAX to 10^POWER_MAX, rounded up. Those of 5^n are the same. */
static uint128 powers[2 * POWER_MAX + 1];
static atomic_bool powers_ready;

/* Has room for 5^POWER_MAX, below 2^757, and for 128 bits more. The lowest limb comes first. */
enum { LIMBS = 16 };

static uint128 leading_bits(const uint64_t *limbs)
{
    int top = LIMBS - 1;
    while (limbs[top] == 0)
        top--;
    int zeros = __builtin_clzll(limbs[top]);
    uint128 high = (uint128)limbs[top] << 64 | limbs[top - 1];
    return high << zeros | (uint128)limbs[top - 2] << zeros >> 64;
}

static void compute_powers(void)
{
    const int last_exact = 55; /* 5^55 < 2^128 < 5^56 */
    uint64_t up[LIMBS] = { [2] = 1 }, down[LIMBS] = { [LIMBS - 1] = UINT64_C(1) << 63 };

    for (int n = 0; n <= POWER_MAX; n++) {
        powers[POWER_MAX - n] = leading_bits(down) + 1;
        powers[POWER_MAX + n] = leading_bits(up) + (n > last_exact);
        uint128 carry = 0, remainder = 0;
        for (int low = 0, high = LIMBS - 1; low < LIMBS; low++, high--) {
            carry = (carry >> 64) + (uint128)up[low] * 5;
            up[low] = carry;
            remainder = remainder << 64 | down[high];
            down[high] = remainder / 5;
            remainder -= (uint128)down[high] * 5;
        }
    }
    atomic_store_explicit(&powers_ready, true, memory_order_release);
}

static inline uint128 power_bits(int exponent)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    if (!atomic_load_explicit(&powers_ready, memory_order_acquire))
        pthread_once(&once, compute_powers);
    return powers[POWER_MAX + exponent];
}

/* floor(log2(10^exponent)) */
static inline int power_log2(int exponent)
{
    return exponent * 1741647 >> 19;
}

/* The upper 128 bits of the product. */
static inline uint128 multiply_high(uint128 a, uint64_t b)
{
    return (a >> 64) * b + ((uint128)(uint64_t)a * b >> 64);
}

const char *float_scan_special(const char *at, const char *end, double *out)
{
    static const struct {
        const char *name;
        double value;
    } specials[] = { { "infinity", INFINITY }, { "inf", INFINITY }, { "nan", NAN } };

    bool negative = at < end && *at == '-';
    at += at < end && (negative || *at == '+');
    for (size_t i = 0; i < COUNT_OF(specials); i++) {
        size_t size = strlen(specials[i].name);
        if ((size_t)(end - at) >= size && strncasecmp(at, specials[i].name, size) == 0) {
            *out = negative && isinf(specials[i].value) ? -INFINITY : specials[i].value;
            return at + size;
        }
    }
    return NULL;
}

/* The float of `precision` bits that is nearest to the number, if one product settles it. */
static bool read_by_product(const struct number *number, int precision, double *out)
{
    int64_t exponent = (int64_t)number->exponent - (int64_t)number->decimals;
    if (!number_is_short(number) || number->significand == 0 || llabs(exponent) > POWER_MAX)
        return false;

    int zeros = __builtin_clzll(number->significand);
    uint128 product = multiply_high(power_bits(exponent), number->significand << zeros);
    int dropped = 127 + (int)(product >> 127) - precision;
    uint128 half = (uint128)1 << (dropped - 1);
    /* The product is off by less than one, which matters only at a tie. */
    if ((product & (2 * half - 1)) - (half - 1) <= 2)
        return false;
    int64_t rounded = (int64_t)((product >> (dropped - 1)) + 1) / 2;
    *out = ldexp((double)rounded, dropped + power_log2(exponent) - 63 - zeros);
    return true;
}

static double read_by_libc(const struct number *number, struct digit_span span, bool single)
{
    /* No tie between doubles has this many digits, so of later ones it only matters that some are
     * not 0. Without a point, the text means the same in every locale. */
    enum { DECISIVE_DIGITS = 800 };
    char text[DECISIVE_DIGITS + 1 + PRINT_ROOM];
    size_t count = MIN(span.end - span.first, DECISIVE_DIGITS);

    for (size_t i = 0; i < count; i++)
        text[i] = '0' + number_digit(number, i + 1 < count ? span.first + i : span.end - 1);
    text[count] = 'e';
    int64_t exponent = number->exponent + (int64_t)(number->whole_digits - span.first - count);
    *integer_print(text + count + 1, exponent) = '\0';
    return single ? strtof(text, NULL) : strtod(text, NULL);
}

static bool read_float(const struct number *number, bool single, double *out)
{
    double magnitude = 0;

    if (!read_by_product(number, single ? FLT_MANT_DIG : DBL_MANT_DIG, &magnitude) ||
        magnitude <= (single ? FLT_MIN : DBL_MIN) || magnitude > (single ? FLT_MAX : DBL_MAX)) {
        struct digit_span span = number_significant_span(number);
        if (span.first < span.end) {
            magnitude = read_by_libc(number, span, single);
            if (magnitude == 0 || isinf(magnitude))
                return false;
        }
    }
    *out = number->negative ? -magnitude : magnitude;
    return true;
}

bool number_to_double_wide(const struct number *number, double *out)
{
    return read_float(number, false, out);
}

bool number_to_real(const struct number *number, double *out)
{
    return read_float(number, true, out);
}

/* digits * 10^exponent */
struct decimal {
    uint64_t digits;
    int exponent;
};

/* The product's integer part, made odd if it has a fraction. It then compares with any even
 * number as the exact product does. */
static inline uint64_t multiply_to_odd(uint128 power, uint64_t factor)
{
    uint128 product = multiply_high(power, factor);
    return (uint64_t)(product >> 64) | ((uint64_t)product > 1);
}

/* The shortest decimal strictly between the midpoints to the neighbours of significand *
 * 2^exponent, and of those the nearest. `lopsided` says that the lower neighbour is half as far. */
static ALWAYS_INLINE struct decimal shortest(uint64_t significand, int exponent, bool lopsided)
{
    /* With 10^unit as the unit the interval is 1 to 10 wide, so it holds a whole number and at
     * most one multiple of ten. The constants are log10(2) and log10(4/3), times 2^22. */
    int unit = (exponent * 1262611 - (lopsided ? 524031 : 0)) >> 22;
    uint128 power = power_bits(-unit);
    int shift = exponent + power_log2(-unit) + 1;

    /* These three are in quarter units. */
    uint64_t low = multiply_to_odd(power, (4 * significand - 2 + lopsided) << shift);
    uint64_t exact = multiply_to_odd(power, 4 * significand << shift);
    uint64_t high = multiply_to_odd(power, (4 * significand + 2) << shift);

    uint64_t tens = (high - 1) / 40;
    bool has_ten = tens * 40 > low;
    uint64_t nearest = (exact + 1 + (exact >> 2 & 1)) / 4; /* a tie goes to even */
    nearest += nearest * 4 <= low;
    return (struct decimal){ has_ten ? tens : nearest, unit + has_ten };
}

static ALWAYS_INLINE void strip_zeros(struct decimal *decimal, uint64_t power, int zeros)
{
    uint64_t quotient = decimal->digits / power;
    bool divides = quotient * power == decimal->digits;
    decimal->digits = divides ? quotient : decimal->digits;
    decimal->exponent += divides ? zeros : 0;
}

/* The value is finite; its sign is ignored. The digits end in 0 only if they are 0. */
static ALWAYS_INLINE struct decimal to_decimal(double value, bool single)
{
    if (value == 0)
        return (struct decimal){ 0, 0 };

    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    if (single) {
        float narrow = (float)value;
        bits = 0;
        memcpy(&bits, &narrow, sizeof narrow);
    }
    int fraction_bits = (single ? FLT_MANT_DIG : DBL_MANT_DIG) - 1;
    int bias = (single ? FLT_MAX_EXP : DBL_MAX_EXP) - 1;
    uint64_t fraction = bits & ((UINT64_C(1) << fraction_bits) - 1);
    int biased = (int)(bits >> fraction_bits) & (2 * bias + 1);

    struct decimal decimal =
        shortest(fraction | (uint64_t)(biased > 0) << fraction_bits,
                 MAX(biased, 1) - bias - fraction_bits, fraction == 0 && biased > 1);
    if (decimal.digits % 10 == 0) {
        strip_zeros(&decimal, 100000000, 8);
        strip_zeros(&decimal, 10000, 4);
        strip_zeros(&decimal, 100, 2);
        strip_zeros(&decimal, 10, 1);
    }
    return decimal;
}

/* Whether a value whose first digit stands for 10^magnitude is written without an exponent. */
static bool is_positional(int magnitude, bool single)
{
    return magnitude >= -4 && magnitude < (single ? FLT_DIG : DBL_DIG);
}

static const char *special_name(double value)
{
    return isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity";
}

/* Prints the digits with a point after the first `whole`, of which there are at most 15. */
static ALWAYS_INLINE char *print_with_point(char *out, uint64_t digits, int whole)
{
    char *end = unsigned_print(out, digits);
    memmove(out + whole + 1, out + whole, 16);
    out[whole] = '.';
    return end + 1;
}

static ALWAYS_INLINE char *float_print(char *out, double value, bool single)
{
    if (!isfinite(value))
        return stpcpy(out, special_name(value));
    *out = '-';
    out += signbit(value) != 0;

    struct decimal decimal = to_decimal(value, single);
    int count = digit_count(decimal.digits), magnitude = decimal.exponent + count - 1;
    if (!is_positional(magnitude, single)) {
        out = print_with_point(out, decimal.digits, 1) - (count == 1);
        *out++ = 'e';
        *out++ = magnitude < 0 ? '-' : '+';
        return digits_print(out, digits_split(abs(magnitude)), 2);
    }
    if (decimal.exponent >= 0)
        return unsigned_print(out, decimal.digits * word_powers_of_ten[decimal.exponent]);
    if (magnitude >= 0)
        return print_with_point(out, decimal.digits, magnitude + 1);
    word_store(out, word_load("0.000000"));
    return unsigned_print(out + 1 - magnitude, decimal.digits);
}

static ALWAYS_INLINE size_t float_text_size(double value, bool single)
{
    if (!isfinite(value))
        return strlen(special_name(value));

    struct decimal decimal = to_decimal(value, single);
    int count = digit_count(decimal.digits), magnitude = decimal.exponent + count - 1;
    size_t sign = signbit(value) != 0;
    if (!is_positional(magnitude, single))
        return sign + count + (count > 1) + strlen("e+00") + (abs(magnitude) >= 100);
    return sign + MAX(magnitude, 0) + 1 + (decimal.exponent < 0 ? 1 - decimal.exponent : 0);
}

enum { MILLION = 1000000 };

/* Whether the magnitude is the double nearest to a whole number of millionths, as most measured
 * values are. No two numbers of up to 15 digits share a double, so those are its shortest digits.
 */
static ALWAYS_INLINE bool to_millionths(double value, uint64_t *millionths)
{
    double magnitude = fabs(value);

    if (!(magnitude < 1e9))
        return false;
    int64_t scaled = ((int64_t)(magnitude * 2 * MILLION) + 1) / 2;
    bool takes_exponent = scaled > 0 && scaled < 100;
    *millionths = scaled;
    return (double)scaled / MILLION == magnitude && !takes_exponent;
}

char *double_print(char *out, double value)
{
    uint64_t millionths;

    if (!to_millionths(value, &millionths))
        return float_print(out, value, false);
    *out = '-';
    out = unsigned_print(out + (signbit(value) != 0), millionths / MILLION);
    return fraction_print(out, millionths % MILLION);
}

char *real_print(char *out, double value)
{
    return float_print(out, value, true);
}

size_t double_text_size(double value)
{
    uint64_t millionths;

    if (!to_millionths(value, &millionths))
        return float_text_size(value, false);
    return (signbit(value) != 0) + digit_count(millionths / MILLION) +
           fraction_text_size(millionths % MILLION);
}

size_t real_text_size(double value)
{
    return float_text_size(value, true);
}
