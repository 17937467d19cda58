#include "query/scan/key_set_kernels.h"

#include "store/base/simd.h"

static ALWAYS_INLINE void add_lane(enum lane lane, const void *values, int64_t min, uint64_t span,
                                   uint64_t weight, uint64_t *mask, uint64_t *restrict words)
{
    for (size_t w = 0; w < MASK_WORDS; w++) {
        uint64_t digits[64], inside = 0;
        if (!mask[w])
            continue;
        for (size_t i = 0; i < 64; i++) {
            digits[i] = (uint64_t)lane_load(lane, values, 64 * w + i) - (uint64_t)min;
            words[64 * w + i] += digits[i] * weight;
        }
        for (int i = 0; i < 64 / SIMD_LANES64; i++)
            inside |= simd_bits64(((const simd_u64 *)digits)[i] < span) << (i * SIMD_LANES64);
        mask[w] &= inside;
    }
}

static void add_digit(enum lane lane, const void *values, int64_t min, uint64_t span,
                      uint64_t weight, uint64_t *mask, uint64_t *words)
{
    if (lane == LANE_I32)
        add_lane(LANE_I32, values, min, span, weight, mask, words);
    else
        add_lane(LANE_I64, values, min, span, weight, mask, words);
}

static void append_hash(enum lane lane, const void *values, size_t word_count,
                        uint32_t *restrict hashes)
{
    /* The hash is a sum, and a small integer's part in it is the integer. */
    for (size_t i = 0; lane == LANE_I32 && i < 64 * word_count; i++)
        hashes[i] = key_hash_append(hashes[i], 0) + ((const uint32_t *)values)[i];
    for (size_t i = 0; lane == LANE_I64 && i < 64 * word_count; i++)
        hashes[i] = key_hash_append(hashes[i], ((const uint64_t *)values)[i]);
}

static bool bitmap_add(uint64_t *restrict bits, struct key_codes codes, const uint32_t *rows,
                       size_t count)
{
    uint32_t last = 0;
    bool descends = false;

    for (size_t i = 0; i < count; i++) {
        uint32_t code = codes.values[rows[i]] - codes.base;
        mask_set(bits, code);
        descends |= code < last;
        last = code;
    }
    return !descends;
}

enum { WORD_REGISTERS = 64 / SIMD_LANES32 };

/* Packing beats gathering for a word of 64 rows with up to this many set, and testing one by one
 * beats both for a batch with so few. */
enum { SPARSE_ROWS = SIMD_BYTES == 64 ? 36 : 16, FEW_ROWS = 40 };

/* A gather costs as much as a dozen or more shuffles on AMD's cores, and as a few on Intel's. */
static size_t register_words(void)
{
    if (SIMD_BYTES == 16)
        return 0;
    return (size_t)SIMD_TABLE_WORDS * SIMD_LANES32 * (__builtin_cpu_is("amd") ? 3 : 1) / 4;
}

/* The tables of `words` that hold all that is asked for; none if it is to be gathered. */
struct tables {
    const void *words;
    uint32_t first, end;
};

static struct tables tables_over(const void *words, uint32_t first_word, uint32_t last_word)
{
    if (last_word - first_word >= register_words())
        return (struct tables){ words };
    return (struct tables){ words, first_word / SIMD_TABLE_WORDS,
                            last_word / SIMD_TABLE_WORDS + 1 };
}

/* Turns the word numbers of 64 rows into the words. */
static ALWAYS_INLINE void look_up(struct tables tables, simd_u32 *at)
{
    simd_u32 numbers[WORD_REGISTERS];

    if (!tables.end) {
#pragma GCC unroll 16
        for (int i = 0; i < WORD_REGISTERS; i++)
            at[i] = simd_gather32(tables.words, at[i]);
        return;
    }
#pragma GCC unroll 16
    for (int i = 0; i < WORD_REGISTERS; i++)
        numbers[i] = at[i] / SIMD_TABLE_WORDS;
    for (uint32_t table = tables.first; table < tables.end; table++) {
        const uint32_t *words = (const uint32_t *)tables.words + (size_t)table * SIMD_TABLE_WORDS;
#pragma GCC unroll 16
        for (int i = 0; i < WORD_REGISTERS; i++)
            at[i] = simd_look_up32(words, at[i], numbers[i], table);
    }
}

/* A bitmap or a Bloom filter. */
struct key_set {
    bool is_bloom;
    struct tables tables;
    uint32_t base, range; /* of a bitmap */
    unsigned shift;       /* that leaves a Bloom filter's word */
};

/* The top bits of one product of a hash choose its word, and those of another its bits. */
#define BLOOM_WORD_FACTOR 0x9e3779b1
#define BLOOM_BITS_FACTOR 0x85ebca6b
enum { BLOOM_BITS = 4 };

/* Where the five bits start that choose a key's bit `k`. */
static ALWAYS_INLINE int bit_place(int k)
{
    return 27 - 5 * k;
}

static ALWAYS_INLINE uint32_t bloom_pattern(uint32_t hash)
{
    uint32_t pattern = 0;

#pragma GCC unroll 4
    for (int k = 0; k < BLOOM_BITS; k++)
        pattern |= UINT32_C(1) << 31 >> (hash * BLOOM_BITS_FACTOR >> bit_place(k) & 31);
    return pattern;
}

static ALWAYS_INLINE bool test_key(struct key_set set, uint32_t value)
{
    const uint32_t *words = set.tables.words;

    if (set.is_bloom)
        return !(bloom_pattern(value) & ~words[value * BLOOM_WORD_FACTOR >> set.shift]);
    return mask_test(set.tables.words, MIN(value - set.base, set.range));
}

static ALWAYS_INLINE uint64_t test_word(struct key_set set, const uint32_t *values)
{
    const simd_u32 zeros = { 0 };
    simd_u32 keys[WORD_REGISTERS], words[WORD_REGISTERS];
    uint64_t passed = 0;

#pragma GCC unroll 16
    for (int i = 0; i < WORD_REGISTERS; i++) {
        simd_u32 value = ((const simd_u32 *)values)[i];
        if (set.is_bloom) {
            keys[i] = value * BLOOM_BITS_FACTOR;
            words[i] = value * BLOOM_WORD_FACTOR >> set.shift;
        } else {
            keys[i] = simd_min32(value - set.base, zeros + set.range);
            words[i] = keys[i] >> 5;
        }
    }
    look_up(set.tables, words);
#pragma GCC unroll 16
    for (int i = 0; i < WORD_REGISTERS; i++) {
        simd_u32 found = ~zeros; /* in the sign bits */
        for (int k = 0; set.is_bloom && k < BLOOM_BITS; k++)
            found &= words[i] << (keys[i] >> bit_place(k) & 31);
        if (!set.is_bloom)
            found = words[i] << (~keys[i] & 31) & (keys[i] - set.range);
        passed |= simd_bits32(found) << (i * SIMD_LANES32);
    }
    return passed;
}

static ALWAYS_INLINE void test_singly(struct key_set set, const uint32_t *values, uint64_t *mask,
                                      unsigned words)
{
    uint32_t rows[2 * FEW_ROWS];
    size_t count = 0;

    for (; words; words &= words - 1)
        count += simd_list_few(mask[__builtin_ctz(words)], 64 * __builtin_ctz(words), rows + count);
    for (size_t i = 0; i < count; i++)
        mask[rows[i] / 64] ^= (uint64_t)!test_key(set, values[rows[i]]) << rows[i] % 64;
}

static ALWAYS_INLINE void test_packed(struct key_set set, const uint32_t *values, uint64_t *mask)
{
    uint32_t packed[BATCH_ROWS];
    uint64_t passed[MASK_WORDS + 1] = { 0 };
    size_t count = 0;

    for (size_t w = 0; w < MASK_WORDS; w++)
        if (mask[w])
            count += simd_compress_word(values + 64 * w, mask[w], packed + count);
    memset(packed + count, 0, 64 * sizeof *packed);
    for (size_t w = 0; w < mask_words(count); w++)
        passed[w] = test_word(set, packed + 64 * w);
    for (size_t w = 0, at = 0; w < MASK_WORDS; w++) {
        uint128 pair = (uint128)passed[at / 64 + 1] << 64 | passed[at / 64];
        uint64_t bits = (uint64_t)(pair >> at % 64);
        at += __builtin_popcountll(mask[w]);
        mask[w] = simd_deposit(bits, mask[w]);
    }
}

static ALWAYS_INLINE void test_set(struct key_set set, const uint32_t *values, uint64_t *mask)
{
    size_t rows = 0, table_count = set.tables.end - set.tables.first;
    size_t sparse_rows = table_count ? MIN(table_count - 1, SPARSE_ROWS) : SPARSE_ROWS;
    unsigned words = 0;

#pragma GCC unroll 16
    for (size_t w = 0; w < MASK_WORDS; w++) {
        rows += __builtin_popcountll(mask[w]);
        words |= (unsigned)(mask[w] != 0) << w;
    }
    if (rows <= FEW_ROWS)
        test_singly(set, values, mask, words);
    else if (rows < sparse_rows * __builtin_popcount(words))
        test_packed(set, values, mask);
    else
        for (size_t w = 0; w < MASK_WORDS; w++)
            if (mask[w])
                mask[w] &= test_word(set, values + 64 * w);
}

static void range_test(uint32_t range, struct key_codes codes, uint64_t *mask)
{
    for (size_t w = 0; w < MASK_WORDS; w++) {
        const simd_u32 *values = (const simd_u32 *)codes.values + w * WORD_REGISTERS;
        uint64_t passed = 0;
        for (int i = 0; mask[w] && i < WORD_REGISTERS; i++)
            passed |= simd_bits32(values[i] - codes.base < range) << (i * SIMD_LANES32);
        mask[w] &= passed;
    }
}

static void bitmap_test(const uint64_t *bits, uint32_t range, struct key_codes codes,
                        uint64_t *mask)
{
    if (bits)
        test_set((struct key_set){ false, tables_over(bits, codes.least / 32, codes.greatest / 32),
                                   codes.base, range },
                 codes.values, mask);
    else
        range_test(range, codes, mask);
}

static size_t bitmap_count(const uint64_t *bits, size_t word_count, uint32_t *ranks)
{
    size_t total = 0;

    for (size_t w = 0; w < word_count; w++) {
        if (ranks)
            ranks[w] = total;
        total += __builtin_popcountll(bits[w]);
    }
    return total;
}

static void bitmap_rank(const uint64_t *bits, const uint32_t *ranks, struct key_codes codes,
                        const uint64_t *mask, uint32_t *restrict out)
{
    uint32_t rows[BATCH_ROWS + SIMD_COMPRESS_SLACK];
    size_t count = 0;

    for (size_t w = 0; w < MASK_WORDS; w++) {
        const simd_u32 *values = (const simd_u32 *)codes.values + w * WORD_REGISTERS;
        simd_u32 *word = (simd_u32 *)out + w * WORD_REGISTERS;
        if (!mask[w]) {
            memset(word, 0, 64 * sizeof *out);
            continue;
        }
#pragma GCC unroll 16
        for (int i = 0; i < WORD_REGISTERS; i++)
            word[i] = simd_keep32(values[i] - codes.base, mask[w], i);
        if (ranks)
            count += simd_list_word(mask[w], 64 * w, rows + count);
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t code = out[rows[i]];
        out[rows[i]] = ranks[code / 64] +
                       __builtin_popcountll(bits[code / 64] & ((UINT64_C(1) << code % 64) - 1));
    }
}

static size_t bloom_add(struct bloom bloom, const uint32_t *hashes, const uint32_t *rows,
                        size_t count)
{
    size_t added = 0;

    for (size_t i = 0; i < count; i++) {
        uint32_t hash = hashes[rows[i]], pattern = bloom_pattern(hash);
        uint32_t *word = &bloom.words[hash * BLOOM_WORD_FACTOR >> (32 - bloom.word_bits)];
        added += __builtin_popcount(pattern & ~*word);
        *word |= pattern;
    }
    return added;
}

static void bloom_test(struct bloom bloom, const uint32_t *hashes, uint64_t *mask)
{
    struct tables tables = tables_over(bloom.words, 0, (UINT32_C(1) << bloom.word_bits) - 1);

    test_set((struct key_set){ true, tables, .shift = 32 - bloom.word_bits }, hashes, mask);
}

const struct key_set_kernels WITH_ISA(key_set_kernels) = {
    add_digit,    append_hash, bitmap_add, bitmap_test,
    bitmap_count, bitmap_rank, bloom_add,  bloom_test,
};
