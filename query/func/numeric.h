/* numeric.h: single numbers that are scaled by a power of ten. */
#pragma once

#include "store/vector/type.h"

/* The nearest double, or float, to scaled / 10^scale. */
double numeric_to_double(int128 scaled, unsigned scale);
float numeric_to_real(int128 scaled, unsigned scale);

/* value / 10^digits, rounded half away from zero. Any number of digits may be dropped. */
int128 numeric_drop_digits(int128 value, unsigned digits);

/* value * 10^digits, or a number of that sign that is too large for any numeric. */
int128 numeric_add_zeros(int128 value, unsigned digits);

/* The same number at another scale, by one of those two. */
static inline int128 numeric_rescale(int128 value, unsigned from, unsigned to)
{
    if (from == to)
        return value;
    return from < to ? numeric_add_zeros(value, to - from) : numeric_drop_digits(value, from - to);
}
