#include "store/vector/number_text.h"

const char *number_scan_exponent(const char *at, const char *end, int32_t *exponent)
{
    const int32_t saturated = 1000000000;
    const char *next = at + 1;
    bool negative = next < end && *next == '-';

    next += next < end && (negative || *next == '+');
    if (next == end || !is_digit(*next))
        return at;
    int64_t magnitude = 0;
    for (; next < end && is_digit(*next); next++)
        magnitude = MIN(magnitude * 10 + (*next - '0'), saturated);
    *exponent = negative ? -magnitude : magnitude;
    return next;
}

struct digit_span number_significant_span(const struct number *number)
{
    struct digit_span span = { 0, number->whole_digits + number->decimals };

    while (span.first < span.end && number_digit(number, span.end - 1) == 0)
        span.end--;
    while (span.first < span.end && number_digit(number, span.first) == 0)
        span.first++;
    return span;
}

static enum number_fit scale_digits(const struct number *number, unsigned scale, int128 *out)
{
    struct digit_span span = number_significant_span(number);
    int64_t first = span.first, end = span.end;
    int64_t point = (int64_t)number->whole_digits + number->exponent + scale;

    *out = 0;
    if (first == end)
        return NUMBER_EXACT;
    if (point - first > NUMERIC_MAX_DIGITS)
        return NUMBER_TOO_LARGE;
    for (int64_t i = first; i < point; i++)
        *out = *out * 10 + (i < end ? number_digit(number, i) : 0);
    if (point >= end)
        return NUMBER_EXACT;
    *out += point >= first && number_digit(number, point) >= 5;
    return *out < power_of_ten(NUMERIC_MAX_DIGITS) ? NUMBER_ROUNDED : NUMBER_TOO_LARGE;
}

enum number_fit number_to_scaled(const struct number *number, unsigned scale, int128 *out)
{
    int64_t zeros = (int64_t)scale + number->exponent - (int64_t)number->decimals;
    enum number_fit fit = NUMBER_EXACT;

    if (number_is_short(number) && zeros >= 0 && zeros <= WORD_DIGITS)
        *out = (uint128)number->significand * word_powers_of_ten[zeros];
    else
        fit = scale_digits(number, scale, out);
    if (number->negative)
        *out = -*out;
    return fit;
}

static uint128 wide_magnitude(int128 integer)
{
    return integer < 0 ? -(uint128)integer : (uint128)integer;
}

size_t decimal_text_size(int128 scaled, unsigned scale)
{
    uint128 magnitude = wide_magnitude(scaled);
    unsigned digits = magnitude >> 64
                          ? WORD_DIGITS + digit_count(magnitude / word_powers_of_ten[WORD_DIGITS])
                          : digit_count(magnitude);
    return (scaled < 0) + MAX(digits, scale + 1) + (scale > 0);
}

/* Prints exactly `count` digits. */
static char *padded_print(char *out, uint64_t number, unsigned count)
{
    memset(out, '0', WORD_DIGITS);
    return unsigned_print(out + count - digit_count(number), number);
}

/* Prints at least `count` digits. */
static char *wide_print(char *out, uint128 number, unsigned count)
{
    const uint64_t low_unit = word_powers_of_ten[WORD_DIGITS];

    if (number < low_unit && count <= WORD_DIGITS)
        return padded_print(out, number, MAX(count, digit_count(number)));
    uint64_t high = number / low_unit;
    out = padded_print(out, high, MAX(count, WORD_DIGITS + digit_count(high)) - WORD_DIGITS);
    return padded_print(out, number - (uint128)high * low_unit, WORD_DIGITS);
}

char *decimal_print_wide(char *out, int128 scaled, unsigned scale)
{
    uint128 magnitude = wide_magnitude(scaled);

    *out = '-';
    out += scaled < 0;
    if (scale == 0)
        return wide_print(out, magnitude, 1);
    uint128 unit = scale <= WORD_DIGITS ? word_powers_of_ten[scale] : power_of_ten(scale);
    uint128 whole =
        (magnitude | unit) >> 64 ? magnitude / unit : (uint64_t)magnitude / (uint64_t)unit;
    out = wide_print(out, whole, 1);
    *out = '.';
    return wide_print(out + 1, magnitude - whole * unit, scale);
}
