/* hash.h: hashes of values, for tables in memory. They are never stored. */
#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "store/vector/value.h"

#define HASH_SEED UINT64_C(0x5851f42d4c957f2d)

static ALWAYS_INLINE uint64_t hash_mix(uint64_t hash, uint64_t word)
{
    uint128 product = (uint128)(hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);

    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* A word to mix in for a value that is not NULL. Equal values give the same one, and an integer's
 * does not depend on its lane. */
static ALWAYS_INLINE uint64_t hash_word(enum lane lane, const struct value *value)
{
    if (lane == LANE_TEXT)
        return XXH3_64bits(value->text.data, value->text.size);
    if (lane == LANE_F64)
        return real_order_key(value->real);

    int128 number = lane == LANE_INTERVAL ? interval_length(value->interval) : value->integer;
    return number == (int64_t)number ? (uint64_t)number : hash_mix(number >> 64, 0) ^ number;
}
