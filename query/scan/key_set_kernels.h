/* key_set_kernels.h: the loops over a batch of join keys. Those with a mask clear the rows that
 * fail, and all but the two that add keys work in whole words of 64 rows. */
#pragma once

#include "store/base/isa.h"
#include "store/vector/mask.h"
#include "store/vector/type.h"

/* The numbers of a batch's keys in a bitmap: values[row] - base, wrapping. */
struct key_codes {
    const uint32_t *values;
    uint32_t base;
    uint32_t least, greatest; /* bounds on those that are below the range */
};

/* A Bloom filter whose blocks are words: a key sets four bits of one. */
struct bloom {
    uint32_t *words;
    unsigned word_bits; /* log2 of their number; from 5 to 30 */
};

/* A key's 32-bit hash, from a word for each of its parts. That of one small integer is itself. */
static ALWAYS_INLINE uint32_t key_hash_append(uint32_t hash, uint64_t word)
{
    uint32_t high = (word + (UINT64_C(1) << 31)) >> 32, spread = hash * 0xcc9e2d51;

    return (spread << 15 | spread >> 17) + (uint32_t)word + high * 0x1b873593;
}

struct key_set_kernels {
    /* words[i] += (values[i] - min) * weight, for values in LANE_I32 or LANE_I64. A row fails
     * unless that difference is below `span`. */
    void (*add_digit)(enum lane lane, const void *values, int64_t min, uint64_t span,
                      uint64_t weight, uint64_t *mask, uint64_t *words);
    void (*append_hash)(enum lane lane, const void *values, size_t word_count, uint32_t *hashes);

    /* Sets the bits of the listed rows, and says whether their codes never descend. */
    bool (*bitmap_add)(uint64_t *bits, struct key_codes codes, const uint32_t *rows, size_t count);
    /* A row fails if its code is not below `range`, or its bit is clear. NULL has all bits set. */
    void (*bitmap_test)(const uint64_t *bits, uint32_t range, struct key_codes codes,
                        uint64_t *mask);
    /* Returns the set bits; `ranks`, if given, gets those before each word. */
    size_t (*bitmap_count)(const uint64_t *bits, size_t word_count, uint32_t *ranks);
    /* For the rows in `mask`, out[row] = its code or, given `ranks`, the set bits before it. The
     * other rows of the batch get 0. */
    void (*bitmap_rank)(const uint64_t *bits, const uint32_t *ranks, struct key_codes codes,
                        const uint64_t *mask, uint32_t *out);

    /* Returns how many bits were not set before. */
    size_t (*bloom_add)(struct bloom bloom, const uint32_t *hashes, const uint32_t *rows,
                        size_t count);
    void (*bloom_test)(struct bloom bloom, const uint32_t *hashes, uint64_t *mask);
};

DECLARE_KERNELS(key_set_kernels);
