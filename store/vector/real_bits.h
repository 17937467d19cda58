/* real_bits.h: a double as the 64 bits that hold it, and back. */
#pragma once

#include <stdint.h>
#include <string.h>

static inline uint64_t real_bits(double real)
{
    uint64_t bits;
    memcpy(&bits, &real, sizeof bits);
    return bits;
}

static inline double real_from_bits(uint64_t bits)
{
    double real;
    memcpy(&real, &bits, sizeof real);
    return real;
}
