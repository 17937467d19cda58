/* hybrid.h: Parquet's mix of repeated and bit-packed runs, for levels, codes and booleans. */
#pragma once

#include "store/base/wire.h"
#include "store/vector/number_text.h"

/* The bits that the numbers up to `max` need. */
static inline unsigned bits_for(uint32_t max)
{
    return max ? 32 - __builtin_clz(max) : 0;
}

/* The `width` <= 64 bits at bit `at` of bytes that are followed by MEMORY_SLACK. */
static ALWAYS_INLINE uint64_t bits_load(const char *bytes, uint64_t at, unsigned width)
{
    uint128 window;

    memcpy(&window, bytes + at / 8, sizeof window);
    return (uint64_t)(window >> at % 8) & (width < 64 ? (UINT64_C(1) << width) - 1 : UINT64_MAX);
}

/* Appends the values with `width` <= 16 bits each, the lowest first, padded to eight values. */
void bits_put(struct buffer *out, const uint16_t *values, size_t count, unsigned width);

void hybrid_put(struct buffer *out, const uint16_t *values, size_t count, unsigned width);

/* Its bytes are followed by MEMORY_SLACK. To begin, set `in` and `width` <= 32 alone. */
struct hybrid {
    struct cursor in;
    unsigned width;
    uint64_t left;      /* in this run */
    const char *packed; /* NULL in a repeated run */
    uint64_t bit;       /* in `packed` */
    uint32_t value;     /* that is repeated */
};

/* Reads bytes that are one bit-packed run with no header. */
struct hybrid hybrid_of_bits(struct cursor in, unsigned width);

/* False if the values run out, or if one is above `max`. */
bool hybrid_get(struct hybrid *hybrid, uint32_t *values, size_t count, uint32_t max) MUST_CHECK;

/* Passes over the next `count` values, if it is plain from their run that all are `value`. */
bool hybrid_skip_repeats(struct hybrid *hybrid, size_t count, uint32_t value);
