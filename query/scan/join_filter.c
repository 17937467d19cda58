#include "query/scan/join_filter.h"

#include "store/vector/mask_kernels.h"

/* A Bloom filter is sized for its rows, but for no more than this many times the estimate. */
enum { ESTIMATE_HEADROOM = 8 };

/* 16 bits a key pass under 1% of other keys. Within the first-level cache, more bits are free. */
enum { BLOOM_KEYS_PER_WORD = 2, BLOOM_CACHED_WORD_BITS = 13, BLOOM_MAX_WORD_BITS = 28 };

static unsigned bloom_word_bits(const struct join_filter *filter)
{
    double keys = MIN((double)filter->built.row_count, ESTIMATE_HEADROOM * filter->build_keys);
    unsigned bits = 4;

    while (bits < BLOOM_MAX_WORD_BITS && (double)(BLOOM_KEYS_PER_WORD << bits) < keys)
        bits++;
    return MAX(bits, MIN(bits + 4, BLOOM_CACHED_WORD_BITS));
}

static int build_bloom(struct join_filter *filter, const struct runtime *runtime,
                       struct arena *arena, struct error *err)
{
    unsigned word_bits = bloom_word_bits(filter);
    size_t size_bytes = sizeof(uint32_t) << word_bits, set_bits = 0;
    struct vector *vectors = ARENA_NEW(arena, struct vector, filter->key_count);
    uint32_t rows[BATCH_ROWS + MASK_ROWS_SLACK], room[BATCH_ROWS];
    uint64_t live[MASK_WORDS];

    filter->bloom = (struct bloom){ memory_zalloc(runtime->budget, size_bytes), word_bits };
    if (!vectors || !filter->bloom.words)
        return error_memory(err);

    for (size_t first = 0; first < filter->built.row_count; first += BATCH_ROWS) {
        struct key_batch batch =
            build_keys_slice(&filter->built, first, runtime->isa, vectors, live);
        const uint32_t *hashes = keys_hash(&batch, NULL, NULL, live, room);
        size_t count = mask_rows(runtime->isa, live, 0, rows);
        set_bits +=
            key_set_kernels_for(runtime->isa)->bloom_add(filter->bloom, hashes, rows, count);
        if (set_bits > 8 * size_bytes / 2) {
            filter->abandoned = true;
            join_filter_release(filter);
            break;
        }
    }
    return 0;
}

int join_filter_build(struct join_filter *filter, const struct build_keys *keys,
                      const struct key_bitmap *bitmap, const struct runtime *runtime,
                      struct arena *arena, struct error *err)
{
    struct vector *vectors = ARENA_NEW(arena, struct vector, filter->key_count);
    bool same_keys = filter->key_count == keys->count;
    if (!vectors)
        return error_memory(err);

    for (size_t k = 0; k < filter->key_count; k++) {
        vectors[k] = keys->vectors[filter->keys[k]];
        same_keys &= filter->keys[k] == k;
    }
    filter->built = (struct build_keys){ filter->key_count, keys->row_count, vectors };
    filter->kind =
        !filter->bloom_only && key_bitmap_suits(&filter->built) ? FILTER_BITMAP : FILTER_BLOOM;
    filter->ready = true;
    if (filter->kind == FILTER_BLOOM)
        return build_bloom(filter, runtime, arena, err);
    if (!same_keys || !bitmap)
        return key_bitmap_build(&filter->bitmap, &filter->built, runtime, arena, err);
    filter->bitmap = *bitmap;
    return 0;
}

void join_filter_release(struct join_filter *filter)
{
    memory_free(filter->bloom.words);
    filter->bloom.words = NULL;
    filter->ready = false;
}

/* Whether any bit from `first` to `last` is set. */
static bool any_bit(const uint64_t *bits, size_t first, size_t last)
{
    uint64_t word = bits[first / 64] & UINT64_MAX << first % 64;

    for (size_t w = first / 64; w < last / 64; word = bits[++w])
        if (word)
            return true;
    return (word & UINT64_MAX >> (63 - last % 64)) != 0;
}

bool join_filter_may_match(const struct join_filter *filter, size_t key, int64_t min, int64_t max)
{
    const struct vector *built = &filter->built.vectors[key];

    if (built->lane > LANE_I64)
        return min <= max;
    min = MAX(min, built->min);
    max = MIN(max, built->max);
    if (min > max || filter->kind != FILTER_BITMAP || filter->key_count > 1)
        return min <= max;
    return any_bit(filter->bitmap.bits, min - built->min, max - built->min);
}

void join_filter_test(const struct join_filter *filter, const struct vector *keys, size_t row_count,
                      struct entry_cache *caches, const struct runtime *runtime, uint64_t *mask)
{
    struct key_batch batch = { &filter->built, keys, row_count, runtime->isa };
    uint32_t room[BATCH_ROWS];

    if (filter->kind == FILTER_BITMAP) {
        key_bitmap_test(&filter->bitmap, &batch, mask, room);
        return;
    }
    const uint32_t *hashes = keys_hash(&batch, caches, runtime->budget, mask, room);
    key_set_kernels_for(runtime->isa)->bloom_test(filter->bloom, hashes, mask);
}
