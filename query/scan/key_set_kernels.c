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

/* Whether so few rows are set that testing them one by one beats testing all. */
static bool is_sparse(const uint64_t *mask)
{
    size_t rows = 0, words = 0;

    for (size_t w = 0; w < MASK_WORDS; w++) {
        rows += __builtin_popcountll(mask[w]);
        words += mask[w] != 0;
    }
    return rows < 10 * words;
}

static uint64_t bitmap_test_rows(const uint64_t *bits, uint32_t range, const uint32_t *values,
                                 uint32_t base, uint64_t rows)
{
    uint64_t passed = 0;

    for (; rows; rows &= rows - 1) {
        int row = __builtin_ctzll(rows);
        passed |= (uint64_t)mask_test(bits, MIN(values[row] - base, range)) << row;
    }
    return passed;
}

static ALWAYS_INLINE uint64_t bitmap_test_word(const uint64_t *bits, uint32_t range,
                                               const uint32_t *values, uint32_t base)
{
    uint64_t passed = 0;

#pragma GCC unroll 16
    for (int i = 0; i < 64 / SIMD_LANES32; i++) {
        simd_u32 codes = ((const simd_u32 *)values)[i] - base, found = (simd_u32)(codes < range);
        if (bits)
            found &= simd_gather32(bits, (codes & found) >> 5) << (~codes & 31);
        passed |= simd_bits32(found) << (i * SIMD_LANES32);
    }
    return passed;
}

static void bitmap_test(const uint64_t *bits, uint32_t range, struct key_codes codes,
                        uint64_t *mask)
{
    bool sparse = is_sparse(mask);

    for (size_t w = 0; w < MASK_WORDS; w++) {
        if (!mask[w])
            continue;
        const uint32_t *values = codes.values + 64 * w;
        if (!bits)
            mask[w] &= bitmap_test_word(NULL, range, values, codes.base);
        else if (sparse)
            mask[w] = bitmap_test_rows(bits, range, values, codes.base, mask[w]);
        else
            mask[w] &= bitmap_test_word(bits, range, values, codes.base);
    }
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
                        const uint32_t *rows, size_t count, uint32_t *restrict out)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t code = codes.values[rows[i]] - codes.base;
        if (bits)
            code = ranks[code / 64] +
                   __builtin_popcountll(bits[code / 64] & ((UINT64_C(1) << code % 64) - 1));
        out[i] = code;
    }
}

/* These serve both a hash and a register of them. The top bits of a spread hash choose the word. */
#define BLOOM_SPREAD(hash) ((hash)*0x9e3779b1)
#define BLOOM_PATTERN(spread, one)                                                                 \
    ({                                                                                             \
        __typeof__(one) mixed = ((spread) ^ (spread) >> 15) * 0x85ebca6b;                          \
        (one) << (mixed >> 27) | (one) << (mixed >> 22 & 31) | (one) << (mixed >> 17 & 31) |       \
            (one) << (mixed >> 12 & 31);                                                           \
    })

static size_t bloom_add(struct bloom bloom, const uint32_t *hashes, const uint32_t *rows,
                        size_t count)
{
    size_t added = 0;

    for (size_t i = 0; i < count; i++) {
        uint32_t spread = BLOOM_SPREAD(hashes[rows[i]]), pattern = BLOOM_PATTERN(spread, 1U);
        uint32_t *word = &bloom.words[spread >> (32 - bloom.word_bits)];
        added += __builtin_popcount(pattern & ~*word);
        *word |= pattern;
    }
    return added;
}

static void bloom_test(struct bloom bloom, const uint32_t *hashes, uint64_t *mask)
{
    const simd_u32 ones = (simd_u32){ 0 } + 1;

    for (size_t w = 0; w < MASK_WORDS; w++) {
        uint64_t passed = 0;
        if (!mask[w])
            continue;
#pragma GCC unroll 16
        for (int i = 0; i < 64 / SIMD_LANES32; i++) {
            simd_u32 spread = BLOOM_SPREAD(((const simd_u32 *)(hashes + 64 * w))[i]);
            simd_u32 words = simd_gather32(bloom.words, spread >> (32 - bloom.word_bits));
            passed |= simd_bits32((BLOOM_PATTERN(spread, ones) & ~words) == 0)
                      << (i * SIMD_LANES32);
        }
        mask[w] &= passed;
    }
}

const struct key_set_kernels WITH_ISA(key_set_kernels) = {
    add_digit,    append_hash, bitmap_add, bitmap_test,
    bitmap_count, bitmap_rank, bloom_add,  bloom_test,
};
