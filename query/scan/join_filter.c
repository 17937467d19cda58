#include "query/scan/join_filter.h"

#include "store/vector/mask_kernels.h"

/* A Bloom filter is sized for its rows, but for no more than this many times the estimate. */
enum { ESTIMATE_HEADROOM = 8 };

/* 16 bits a key pass under 1% of other keys. Within the first-level cache, more bits are free. */
enum { BLOOM_KEYS_PER_WORD = 2 };
enum { BLOOM_MIN_WORD_BITS = 5, BLOOM_CACHED_WORD_BITS = 13, BLOOM_MAX_WORD_BITS = 28 };

/* A sieve passes about 6% of other keys at the first figure, and 11% at the second. */
enum { SIEVE_KEYS_PER_WORD = 4, SIEVE_MAX_KEYS_PER_WORD = 6 };

/* An outline is made for up to this many rows; more would leave no gaps in it. */
enum { OUTLINE_BITS = 1 << 16 };

static unsigned word_bits_for(double keys, unsigned keys_per_word)
{
    unsigned bits = BLOOM_MIN_WORD_BITS;

    while (bits < BLOOM_MAX_WORD_BITS && (double)((size_t)keys_per_word << bits) < keys)
        bits++;
    return bits;
}

/* Adds the keys, and returns false as soon as they have set more than `most_bits`. It gives
 * up if the job is cancelled. */
static bool fill_bloom(struct bloom bloom, const struct build_keys *keys, size_t most_bits,
                       struct vector *slices, enum isa isa, struct job *job)
{
    uint32_t rows[BATCH_ROWS + MASK_ROWS_SLACK], room[BATCH_ROWS];
    uint64_t live[MASK_WORDS];
    size_t set_bits = 0;

    for (size_t first = 0; first < keys->row_count && set_bits <= most_bits; first += BATCH_ROWS) {
        if (job->cancelled)
            return false;
        struct key_batch batch = build_keys_slice(keys, first, isa, slices, live);
        const uint32_t *hashes = keys_hash(&batch, NULL, NULL, live, room);
        size_t count = mask_rows(isa, live, 0, rows);
        set_bits += key_set_kernels_for(isa)->bloom_add(bloom, hashes, rows, count);
    }
    return set_bits <= most_bits;
}

static int build_bloom(struct join_filter *filter, struct vector *slices,
                       const struct runtime *runtime, struct job *job, struct error *err)
{
    double keys = MIN((double)filter->built.row_count, ESTIMATE_HEADROOM * filter->build_keys);
    unsigned bits = word_bits_for(keys, BLOOM_KEYS_PER_WORD);

    bits = MAX(bits, MIN(bits + 4, BLOOM_CACHED_WORD_BITS));
    filter->bloom =
        (struct bloom){ memory_zalloc(runtime->budget, sizeof(uint32_t) << bits), bits };
    if (!filter->bloom.words)
        return error_memory(err);
    /* With half its bits set it passes a tenth of all keys, and soon most. */
    if (!fill_bloom(filter->bloom, &filter->built, (size_t)16 << bits, slices, runtime->isa, job)) {
        filter->abandoned = true;
        join_filter_release(filter);
    }
    return job_check(job, err);
}

static int build_outline(struct join_filter *filter, struct arena *arena, struct error *err)
{
    const struct vector *key = filter->built.vectors;
    uint64_t *outline = ARENA_NEW(arena, uint64_t, mask_words(OUTLINE_BITS));
    unsigned shift = 0;
    if (!outline)
        return error_memory(err);

    while (((uint64_t)key->max - (uint64_t)key->min) >> shift >= OUTLINE_BITS)
        shift++;
    for (size_t row = 0; row < filter->built.row_count; row++)
        if (!vector_is_null(key, row))
            mask_set(outline, (uint64_t)(lane_load(key->lane, key->data, row) - key->min) >> shift);
    filter->outline = outline;
    filter->outline_shift = shift;
    return 0;
}

static int build_sieve(struct join_filter *filter, struct vector *slices, enum isa isa,
                       struct job *job, struct arena *arena, struct error *err)
{
    size_t keys = filter->built.row_count, most_words = key_set_kernels_for(isa)->register_words();
    unsigned bits = word_bits_for((double)keys, SIEVE_KEYS_PER_WORD);

    bits -= (size_t)1 << bits > most_words;
    if (bits < BLOOM_MIN_WORD_BITS || (size_t)1 << bits > most_words ||
        keys > (size_t)SIEVE_MAX_KEYS_PER_WORD << bits)
        return 0;
    filter->sieve = (struct bloom){ ARENA_NEW(arena, uint32_t, (size_t)1 << bits), bits, true };
    if (!filter->sieve.words)
        return error_memory(err);
    fill_bloom(filter->sieve, &filter->built, SIZE_MAX, slices, isa, job);
    return job_check(job, err);
}

int join_filter_build(struct join_filter *filter, const struct build_keys *keys,
                      const struct key_bitmap *bitmap, const struct runtime *runtime,
                      struct job *job, struct arena *arena, struct error *err)
{
    struct vector *vectors = ARENA_NEW(arena, struct vector, filter->key_count);
    struct vector *slices = ARENA_NEW(arena, struct vector, filter->key_count);
    bool same_keys = filter->key_count == keys->count;
    if (!vectors || !slices)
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
        TRY(build_bloom(filter, slices, runtime, job, err));
    else if (same_keys && bitmap)
        filter->bitmap = *bitmap;
    else
        TRY(key_bitmap_build(&filter->bitmap, &filter->built, runtime, arena, err));
    if (!filter->ready)
        return 0;

    if (filter->key_count == 1 && filter->kind == FILTER_BITMAP)
        filter->outline = filter->bitmap.bits;
    else if (vectors->lane <= LANE_I64 && keys->row_count <= OUTLINE_BITS)
        TRY(build_outline(filter, arena, err));
    return build_sieve(filter, slices, runtime->isa, job, arena, err);
}

void join_filter_release(struct join_filter *filter)
{
    memory_free(filter->bloom.words);
    filter->bloom.words = NULL;
    filter->sieve.words = NULL;
    filter->outline = NULL;
    filter->outline_shift = 0;
    filter->ready = filter->decides = false;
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
    if (min > max || key > 0 || !filter->outline)
        return min <= max;
    return any_bit(filter->outline, ((uint64_t)min - (uint64_t)built->min) >> filter->outline_shift,
                   ((uint64_t)max - (uint64_t)built->min) >> filter->outline_shift);
}

/* Whether a sieve is smaller, by enough to pay for its hashing, than the part of the bitmap that a
 * batch can touch. */
static bool sieve_pays(const struct join_filter *filter, const struct vector *keys)
{
    enum { HASHING_WORDS = 128 };
    const struct vector *built = filter->built.vectors;
    int128 span = filter->key_count > 1 || keys->lane > LANE_I64
                      ? filter->bitmap.range
                      : (int128)MIN(keys->max, built->max) - MAX(keys->min, built->min);

    return span / 32 > (1 << filter->sieve.word_bits) + HASHING_WORDS;
}

void join_filter_test(const struct join_filter *filter, const struct vector *keys, size_t row_count,
                      struct entry_cache *caches, const struct runtime *runtime, uint64_t *mask)
{
    const struct key_set_kernels *kernels = key_set_kernels_for(runtime->isa);
    struct key_batch batch = { &filter->built, keys, row_count, runtime->isa };
    bool is_bloom = filter->kind == FILTER_BLOOM;
    bool sieves = filter->sieve.words && (is_bloom || sieve_pays(filter, keys));
    uint32_t room[BATCH_ROWS];
    const uint32_t *hashes =
        is_bloom || sieves ? keys_hash(&batch, caches, runtime->budget, mask, room) : NULL;

    if (sieves)
        kernels->bloom_test(filter->sieve, hashes, mask);
    if (is_bloom)
        kernels->bloom_test(filter->bloom, hashes, mask);
    else
        key_bitmap_test(&filter->bitmap, &batch, mask, room);
}

/* Word `at` of a bitmap that has clear words before and after it. */
static uint64_t bitmap_word(const struct key_bitmap *bitmap, int128 at)
{
    return at >= 0 && at <= bitmap->range / 64 ? bitmap->bits[(size_t)at] : 0;
}

void join_filter_test_sequence(const struct join_filter *filter, int64_t first_key, uint64_t *mask)
{
    int128 first_bit = (int128)first_key - filter->built.vectors->min, at = first_bit >> 6;

    for (size_t w = 0; w < MASK_WORDS; w++, at++) {
        uint128 pair =
            (uint128)bitmap_word(&filter->bitmap, at + 1) << 64 | bitmap_word(&filter->bitmap, at);
        mask[w] &= (uint64_t)(pair >> (first_bit & 63));
    }
}
