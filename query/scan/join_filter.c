#include "query/scan/join_filter.h"

#include "store/vector/mask_kernels.h"

/* A Bloom filter is sized for its rows, but for no more than this many times the estimate. */
enum { ESTIMATE_HEADROOM = 8 };

/* 16 bits a key pass under 1% of other keys. Within the first-level cache, more bits are free. */
enum { BLOOM_KEYS_PER_WORD = 2 };
enum { BLOOM_MIN_WORD_BITS = 5, BLOOM_CACHED_WORD_BITS = 13, BLOOM_MAX_WORD_BITS = 28 };

/* An outline is made for up to this many rows; more would leave no gaps in it. */
enum { OUTLINE_BITS = 1 << 16 };

static unsigned word_bits_for(double keys)
{
    unsigned bits = BLOOM_MIN_WORD_BITS;

    while (bits < BLOOM_MAX_WORD_BITS && (double)((size_t)BLOOM_KEYS_PER_WORD << bits) < keys)
        bits++;
    return MAX(bits, MIN(bits + 4, BLOOM_CACHED_WORD_BITS));
}

static int create_bloom(struct join_filter *filter, struct budget *budget, struct error *err)
{
    unsigned bits =
        word_bits_for(MIN((double)filter->built.row_count, ESTIMATE_HEADROOM * filter->build_keys));

    filter->bloom = (struct bloom){ memory_zalloc(budget, sizeof(uint32_t) << bits), bits };
    return filter->bloom.words ? 0 : error_memory(err);
}

/* Adds the keys to the Bloom filter and the sieve, where there are such. With half its bits set the
 * former passes a tenth of all keys, and soon most, so it is then abandoned. */
static int add_hashes(struct join_filter *filter, struct vector *slices, enum isa isa,
                      struct job *job, struct error *err)
{
    const struct build_keys *keys = &filter->built;
    uint32_t rows[BATCH_ROWS + MASK_ROWS_SLACK], room[BATCH_ROWS];
    uint64_t live[MASK_WORDS];
    size_t set_bits = 0;

    for (size_t first = 0; first < keys->row_count && (filter->bloom.words || filter->sieve.banks);
         first += BATCH_ROWS) {
        TRY(job_check(job, err));
        struct key_batch batch = build_keys_slice(keys, first, isa, slices, live);
        const uint32_t *hashes = keys_hash(&batch, NULL, NULL, live, room);
        size_t count = mask_rows(isa, live, 0, rows);
        if (filter->sieve.banks)
            sieve_add(&filter->sieve, hashes, rows, count);
        if (filter->bloom.words)
            set_bits += key_set_kernels_for(isa)->bloom_add(filter->bloom, hashes, rows, count);
        if (set_bits > (size_t)16 << filter->bloom.word_bits) {
            filter->abandoned = true;
            join_filter_release(filter);
        }
    }
    return 0;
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
        TRY(create_bloom(filter, runtime->budget, err));
    else if (same_keys && bitmap)
        filter->bitmap = *bitmap;
    else
        TRY(key_bitmap_build(&filter->bitmap, &filter->built, runtime, arena, err));
    TRY(sieve_init(&filter->sieve, keys->row_count, runtime->isa, arena, err));
    TRY(add_hashes(filter, slices, runtime->isa, job, err));
    if (!filter->ready)
        return 0;

    if (filter->key_count == 1 && filter->kind == FILTER_BITMAP)
        filter->outline = filter->bitmap.bits;
    else if (vectors->lane <= LANE_I64 && keys->row_count <= OUTLINE_BITS)
        TRY(build_outline(filter, arena, err));
    return 0;
}

void join_filter_release(struct join_filter *filter)
{
    memory_free(filter->bloom.words);
    filter->bloom.words = NULL;
    filter->sieve.banks = NULL;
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

/* It tests whole words of rows, whereas the others pack few, and touch only a part of a bitmap. */
bool join_filter_wants_sieve(const struct join_filter *filter, size_t row_count, size_t live_count,
                             int64_t min, int64_t max)
{
    enum { BITMAP_BITS_PER_BANK = 1024, LIVE_SHARE_PER_BANK = 64, FIXED_BANKS = 3 };
    const struct vector *built = filter->built.vectors;
    size_t cost = FIXED_BANKS + filter->sieve.bank_count;

    if (!filter->sieve.banks || live_count * LIVE_SHARE_PER_BANK < row_count * cost)
        return false;
    if (filter->kind == FILTER_BLOOM)
        return true;
    int128 span = filter->key_count > 1 ? filter->bitmap.range
                                        : (int128)MIN(max, built->max) - MAX(min, built->min);
    return span > (int128)cost * BITMAP_BITS_PER_BANK;
}

void join_filter_test(const struct join_filter *filter, const struct vector *keys, size_t row_count,
                      struct entry_cache *caches, const struct runtime *runtime, uint64_t *mask)
{
    struct key_batch batch = { &filter->built, keys, row_count, runtime->isa };
    bool is_bloom = filter->kind == FILTER_BLOOM;
    bool has_bounds = keys->lane <= LANE_I64;
    bool sieves = filter->sieve.banks &&
                  join_filter_wants_sieve(filter, row_count, mask_count(runtime->isa, mask),
                                          has_bounds ? keys->min : INT64_MIN,
                                          has_bounds ? keys->max : INT64_MAX);
    uint32_t room[BATCH_ROWS];
    const uint32_t *hashes =
        is_bloom || sieves ? keys_hash(&batch, caches, runtime->budget, mask, room) : NULL;

    if (sieves)
        sieve_test(&filter->sieve, hashes, row_count, mask);
    if (is_bloom)
        key_set_kernels_for(runtime->isa)->bloom_test(filter->bloom, hashes, mask);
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
