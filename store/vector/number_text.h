/* number_text.h: the scanners and printers of numbers that value_parse(), the loader and the
 * writers share.
 *
 * N1. A scanner takes the longest match at `at`, and returns where it ends, or NULL if there is
 *     none. It skips no spaces. It may load SCAN_SLACK bytes past `end`, and ignores them.
 * N2. A printer returns the end of its text, which is not terminated. It needs PRINT_ROOM bytes at
 *     `out`, and may scribble on those that it does not use.
 */
#pragma once

#include <string.h>

#include "store/vector/type.h"

enum { SCAN_SLACK = 16, PRINT_ROOM = 80 };

#define EVERY_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

enum { WORD_DIGITS = 19 /* so many always fit a uint64_t */ };
static const uint64_t word_powers_of_ten[] = {
    1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,
    1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19,
};

static inline bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline bool is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

/* Takes a word with '0' XORed out of each byte; gives the top bit of those that were no digit. */
static inline uint64_t digits_misfits(uint64_t digits)
{
    return (((digits & EVERY_BYTE(0x7f)) + EVERY_BYTE(0x76)) | digits) & EVERY_BYTE(0x80);
}

/* The number that eight bytes of 0 to 9 stand for; the lowest byte is the first digit. */
static inline uint32_t digits_join(uint64_t digits)
{
    uint64_t pairs = (digits * 10 + (digits >> 8)) & UINT64_C(0x00ff00ff00ff00ff);
    uint64_t fours = (pairs * 100 + (pairs >> 16)) & UINT64_C(0x0000ffff0000ffff);
    return (uint32_t)(fours * 10000 + (fours >> 32));
}

/* Turns four 16-bit numbers below 100 into eight bytes of 0 to 9. */
static inline uint64_t digits_split_pairs(uint64_t pairs)
{
    uint64_t tens = (pairs * 103 >> 10) & UINT64_C(0x000f000f000f000f);
    return tens | (pairs - tens * 10) << 8;
}

/* The inverse of digits_join(). */
static inline uint64_t digits_split(uint32_t number)
{
    uint64_t fours = number / 10000 | (uint64_t)(number % 10000) << 32;
    uint64_t hundreds = (fours * 5243 >> 19) & UINT64_C(0x0000007f0000007f);
    return digits_split_pairs(hundreds | (fours - hundreds * 100) << 16);
}

/* Appends a run of digits, which may be empty, to `*number`. It wraps past WORD_DIGITS. */
static ALWAYS_INLINE const char *digits_scan(const char *at, const char *end, uint64_t *number)
{
    for (;;) {
        uint64_t digits = word_load(at) ^ EVERY_BYTE('0');
        uint64_t misfits = digits_misfits(digits);
        size_t count = misfits ? (size_t)__builtin_ctzll(misfits) / 8 : 8;
        count = MIN(count, (size_t)(end - at));
        if (count > 8) /* the static analyser cannot bound a count of bits */
            __builtin_unreachable();
        unsigned half_shift = 32 - 4 * count; /* one shift could not be by 64 */
        *number =
            *number * word_powers_of_ten[count] + digits_join(digits << half_shift << half_shift);
        at += count;
        if (count < 8)
            return at;
    }
}

/* A number as it was written: [+-] digits [. digits] [e [+-] digits], with at least one digit
 * before or after the point. */
struct number {
    const char *digits;            /* just after the sign, borrowed */
    size_t whole_digits, decimals; /* before and after the point, zeros included */
    uint64_t significand;          /* all those digits as one integer, if number_is_short() */
    int32_t exponent;              /* saturates far beyond any type's range */
    bool negative, has_plus, has_point, has_exponent;
};

static inline bool number_is_short(const struct number *number)
{
    return number->whole_digits + number->decimals <= WORD_DIGITS;
}

/* For number_scan(): reads the exponent after the `e` at `at`, or returns `at` if none follows. */
const char *number_scan_exponent(const char *at, const char *end, int32_t *exponent);

static ALWAYS_INLINE const char *number_scan(const char *at, const char *end, struct number *out)
{
    if (at == end)
        return NULL;
    *out = (struct number){ .negative = *at == '-', .has_plus = *at == '+' };
    out->digits = at + (out->negative | out->has_plus);
    at = digits_scan(out->digits, end, &out->significand);
    out->whole_digits = at - out->digits;
    if (at < end && *at == '.') {
        const char *fraction = at + 1;
        at = digits_scan(fraction, end, &out->significand);
        out->decimals = at - fraction;
        out->has_point = true;
    }
    if (out->whole_digits + out->decimals == 0)
        return NULL;
    if (at == end || (*at | 0x20) != 'e')
        return at;
    int32_t exponent = 0;
    const char *after = number_scan_exponent(at, end, &exponent);
    out->exponent = exponent;
    out->has_exponent = after != at;
    return after;
}

/* Digit number `index`, not counting the point. */
static inline int number_digit(const struct number *number, size_t index)
{
    return number->digits[index + (index >= number->whole_digits)] - '0';
}

/* The digits from the first that is not 0 to the last that is not 0; empty for zero. */
struct digit_span {
    size_t first, end;
};
struct digit_span number_significant_span(const struct number *number);

enum number_fit { NUMBER_EXACT, NUMBER_ROUNDED, NUMBER_TOO_LARGE };

/* The number times 10^scale, rounded half away from zero, in up to NUMERIC_MAX_DIGITS digits. */
enum number_fit number_to_scaled(const struct number *number, unsigned scale, int128 *out);

/* Prints eight bytes of 0 to 9 without their leading zeros, but at least the last `kept` > 0. */
static ALWAYS_INLINE char *digits_print(char *out, uint64_t digits, unsigned kept)
{
    unsigned zero_bits = __builtin_ctzll(digits | UINT64_C(1) << (64 - 8 * kept)) & 56;
    word_store(out, (digits | EVERY_BYTE('0')) >> zero_bits);
    return out + 8 - zero_bits / 8;
}

static ALWAYS_INLINE char *unsigned_print(char *out, uint64_t number)
{
    const uint64_t group = 100000000;

    if (number < group)
        return digits_print(out, digits_split(number), 1);
    uint64_t high = number / group;
    if (high < group) {
        out = digits_print(out, digits_split(high), 1);
    } else {
        out = digits_print(out, digits_split(high / group), 1);
        word_store(out, digits_split(high % group) | EVERY_BYTE('0'));
        out += 8;
    }
    word_store(out, digits_split(number % group) | EVERY_BYTE('0'));
    return out + 8;
}

static inline uint64_t integer_magnitude(int64_t integer)
{
    return integer < 0 ? -(uint64_t)integer : (uint64_t)integer;
}

static ALWAYS_INLINE char *integer_print(char *out, int64_t integer)
{
    *out = '-';
    return unsigned_print(out + (integer < 0), integer_magnitude(integer));
}

/* Prints scaled / 10^scale with exactly `scale` decimals. */
char *decimal_print_wide(char *out, int128 scaled, unsigned scale);

static ALWAYS_INLINE char *decimal_print(char *out, int64_t scaled, unsigned scale)
{
    if (scale == 0)
        return integer_print(out, scaled);
    uint64_t magnitude = integer_magnitude(scaled);
    if (magnitude >= 100000000 || scale >= 8)
        return decimal_print_wide(out, scaled, scale);

    uint64_t digits = digits_split(magnitude);
    *out = '-';
    out = digits_print(out + (scaled < 0), digits, scale + 1);
    word_store(out - scale, (digits | EVERY_BYTE('0')) >> (64 - 8 * scale) << 8 | '.');
    return out + 1;
}

/* How many bytes fraction_print() gives. */
static inline size_t fraction_text_size(uint32_t millionths)
{
    return (7 - __builtin_clzll(digits_split(millionths) | 0x100) / 8) - (millionths == 0);
}

/* The point and up to six decimals, without trailing zeros; nothing for 0. */
static ALWAYS_INLINE char *fraction_print(char *out, uint32_t millionths)
{
    word_store(out, digits_split(millionths) >> 8 | word_load(".0000000"));
    return out + fraction_text_size(millionths);
}

/* How many digits unsigned_print() gives. */
static inline unsigned digit_count(uint64_t number)
{
    unsigned at_least = (64 - __builtin_clzll(number | 1)) * 1233 >> 12; /* bits * log10(2) */
    return at_least + ((number | 1) >= word_powers_of_ten[at_least]);
}

/* How many bytes decimal_print_wide() gives. */
size_t decimal_text_size(int128 scaled, unsigned scale);
