/* float_text.h: floats to and from decimal digits, exactly. N1 and N2 of number_text.h apply. */
#pragma once

#include "store/vector/number_text.h"

/* Reads NaN, Infinity or inf in any letter case, with an optional sign. */
const char *float_scan_special(const char *at, const char *end, double *out);

/* The nearest value. False if that is infinite, or is zero when the number is not. */
bool number_to_double_wide(const struct number *number, double *out);
bool number_to_real(const struct number *number, double *out);

static ALWAYS_INLINE bool number_to_double(const struct number *number, double *out)
{
    if (!number_is_short(number) || number->significand >> 53 || number->exponent) {
        struct number copy = *number; /* lets the caller's stay in registers */
        return number_to_double_wide(&copy, out);
    }
    /* Both operands are exact, so the division is the only rounding. */
    double magnitude =
        (double)(int64_t)number->significand / (double)word_powers_of_ten[number->decimals];
    *out = number->negative ? -magnitude : magnitude;
    return true;
}

/* The fewest digits that are nearer to this value than to any other, laid out as by PostgreSQL. */
char *double_print(char *out, double value);
char *real_print(char *out, double value);

/* How many bytes those give. */
size_t double_text_size(double value);
size_t real_text_size(double value);
