/* mask.h: a bit for each row. Row i is bit i % 64 of word i / 64. */
#pragma once

#include <string.h>

#include "store/base/common.h"

/* The rows in a batch and the values in a stored block. */
enum { BATCH_ROWS = 1024, MASK_WORDS = BATCH_ROWS / 64 };

/* BATCH_ROWS ones. */
extern const uint64_t mask_full[MASK_WORDS];

static inline size_t mask_words(size_t row_count)
{
    return divide_up(row_count, 64);
}

static inline bool mask_test(const uint64_t *mask, size_t row)
{
    return mask[row / 64] >> (row % 64) & 1;
}

static inline void mask_set(uint64_t *mask, size_t row)
{
    mask[row / 64] |= UINT64_C(1) << (row % 64);
}

static inline void mask_clear(uint64_t *mask, size_t row)
{
    mask[row / 64] &= ~(UINT64_C(1) << (row % 64));
}

/* The rest works on the masks of a batch: always MASK_WORDS long, and zero past its last row. */

/* Sets the first `row_count` bits and clears the others. */
static inline void mask_fill(uint64_t *mask, size_t row_count)
{
    memcpy(mask, mask_full, sizeof mask_full);
    for (size_t w = row_count / 64; w < MASK_WORDS; w++)
        mask[w] = 0;
    if (row_count % 64)
        mask[row_count / 64] = (UINT64_C(1) << (row_count % 64)) - 1;
}

static inline void mask_copy(uint64_t *to, const uint64_t *from)
{
    memcpy(to, from, MASK_WORDS * sizeof *to);
}

static inline void mask_and(uint64_t *restrict mask, const uint64_t *restrict other)
{
#pragma GCC unroll 8
    for (size_t w = 0; w < MASK_WORDS; w++)
        mask[w] &= other[w];
}

static inline void mask_or(uint64_t *restrict mask, const uint64_t *restrict other)
{
#pragma GCC unroll 8
    for (size_t w = 0; w < MASK_WORDS; w++)
        mask[w] |= other[w];
}

static inline void mask_and_not(uint64_t *restrict mask, const uint64_t *restrict other)
{
#pragma GCC unroll 8
    for (size_t w = 0; w < MASK_WORDS; w++)
        mask[w] &= ~other[w];
}

static inline bool mask_any(const uint64_t *mask)
{
    uint64_t any = 0;
#pragma GCC unroll 16
    for (size_t w = 0; w < MASK_WORDS; w++)
        any |= mask[w];
    return any != 0;
}

/* The first set bit from `row` on in a mask of any number of words, or `end`. */
static inline size_t mask_next_below(const uint64_t *mask, size_t row, size_t end)
{
    for (; row < end; row = (row | 63) + 1) {
        uint64_t rest = mask[row / 64] >> (row % 64);
        if (rest)
            return row + __builtin_ctzll(rest);
    }
    return end;
}

/* The first set row from `row` on, or BATCH_ROWS. */
static inline size_t mask_next(const uint64_t *mask, size_t row)
{
    return mask_next_below(mask, row, BATCH_ROWS);
}

/* Visits the set rows in order. Hot loops go over mask_rows() instead. */
#define MASK_FOR_EACH(row, mask)                                                                   \
    for (size_t row = mask_next(mask, 0); row < BATCH_ROWS; row = mask_next(mask, row + 1))
