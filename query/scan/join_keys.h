/* join_keys.h: a join's keys as numbers, for its index and its filters.
 *
 * Integer keys are the digits of one exact word, given their bounds on the build side. Where those
 * words are few, a bitmap has a bit for each. Keys of any type have a hash.
 */
#pragma once

#include "query/scan/key_set_kernels.h"
#include "store/base/runtime.h"
#include "store/vector/entry_cache.h"

/* A build side's keys: vectors of any length, whose integers have exact bounds. */
struct build_keys {
    size_t count, row_count;
    const struct vector *vectors;
    const bool *nulls_match; /* for each; NULL if they do for none */
};

/* One batch of keys from either side. */
struct key_batch {
    const struct build_keys *build;
    const struct vector *vectors;
    size_t row_count;
    enum isa isa;
};

/* Builds are divided among threads in stripes of this many rows. */
enum { KEY_STRIPE_ROWS = 32 * BATCH_ROWS };

/* Aims at the build rows from `first_row`, and sets `live` to all of them. `room` takes the
 * vectors. */
struct key_batch build_keys_slice(const struct build_keys *keys, size_t first_row, enum isa isa,
                                  struct vector *room, uint64_t *live);

/* How many words the keys can pack into; 0 if they are not integers, or the words too many. */
uint64_t build_keys_range(const struct build_keys *keys);

/* Sets words[row], and clears from `live` the rows that the build side's bounds rule out. */
void keys_pack(const struct key_batch *batch, uint64_t *live, uint64_t *words);

/* Returns a hash for each row, maybe in `room`, and clears from `live` the rows that a NULL keeps
 * from matching. `caches` is NULL, or has one for each key. */
const uint32_t *keys_hash(const struct key_batch *batch, struct entry_cache *caches,
                          struct budget *budget, uint64_t *live, uint32_t *room);

/* The set of a build side's packed keys. */
struct key_bitmap {
    uint64_t *bits; /* one more than `range`, which is clear */
    uint32_t range;
    size_t key_count, row_count; /* the distinct keys, and the rows that have one */
    bool sorted;                 /* the rows that have a key are in its order */
};

/* Whether the keys are dense enough for a bitmap to beat hashing. */
bool key_bitmap_suits(const struct build_keys *keys);
int key_bitmap_build(struct key_bitmap *bitmap, const struct build_keys *keys,
                     const struct runtime *runtime, struct arena *arena, struct error *err)
    MUST_CHECK;

static inline bool key_bitmap_is_full(const struct key_bitmap *bitmap)
{
    return bitmap->key_count == bitmap->range;
}

/* Clears from `live` the rows whose keys it lacks; returns the codes, maybe in `room`. */
struct key_codes key_bitmap_test(const struct key_bitmap *bitmap, const struct key_batch *batch,
                                 uint64_t *live, uint32_t *room);
