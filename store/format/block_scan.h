/* block_scan.h: 64 bytes of text as bitmaps, for the kernels that find rows. */
#pragma once

#include "store/base/simd.h"

enum { BLOCK_BYTES = 64 };

/* Bit i is for byte i. */
static ALWAYS_INLINE uint64_t block_match(const char *block, char wanted)
{
    uint64_t bits = 0;

    for (int i = 0; i < BLOCK_BYTES; i += SIMD_BYTES)
        bits |= simd_bits8(*(const simd_i8 *)(block + i) == (int8_t)wanted) << i;
    return bits;
}

/* Those of a block's bytes that are among the `left` of the text. */
static ALWAYS_INLINE uint64_t block_valid(size_t left)
{
    return left >= BLOCK_BYTES ? UINT64_MAX : (UINT64_C(1) << left) - 1;
}

/* The bits from each opening quote to just before its closing one. */
static ALWAYS_INLINE uint64_t block_between(uint64_t quotes, bool starts_inside)
{
    for (int shift = 1; shift < 64; shift *= 2)
        quotes ^= quotes << shift;
    return starts_inside ? ~quotes : quotes;
}

static ALWAYS_INLINE size_t count_bits(uint64_t bits)
{
    return __builtin_popcountll(bits);
}

static ALWAYS_INLINE size_t count_through(uint64_t bits, unsigned last)
{
    return count_bits(bits << (63 - last));
}
