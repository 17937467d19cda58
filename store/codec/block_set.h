/* block_set.h: some of a chunk's blocks or pages, as the bits of one number. */
#pragma once

#include "store/codec/codec.h"

typedef uint128 block_set;

static_assert(CHUNK_MAX_BLOCKS <= 8 * sizeof(block_set), "each block has a bit");

static inline block_set block_bit(size_t number)
{
    return (block_set)1 << number;
}

/* The numbers below `end`, which is not 0. */
static inline block_set block_set_below(size_t end)
{
    return (block_bit(end - 1) << 1) - 1;
}

/* The set is not empty. */
static inline size_t block_set_first(block_set set)
{
    return (uint64_t)set ? __builtin_ctzll(set) : 64 + __builtin_ctzll(set >> 64);
}

static inline size_t block_set_count(block_set set)
{
    return __builtin_popcountll(set) + __builtin_popcountll(set >> 64);
}

/* Visits the numbers in the set, as it was at the start. */
#define FOR_EACH_BIT(i, set)                                                                       \
    for (block_set rest = (set); rest; rest = 0)                                                   \
        for (size_t i; rest && (i = block_set_first(rest), true); rest &= rest - 1)
