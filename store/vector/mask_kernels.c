#include "store/vector/mask_kernels.h"

#include "store/base/simd.h"

static size_t count(const uint64_t *mask)
{
    size_t total = 0;

    for (size_t w = 0; w < MASK_WORDS; w++)
        total += __builtin_popcountll(mask[w]);
    return total;
}

static_assert((int)MASK_ROWS_SLACK >= SIMD_COMPRESS_SLACK, "room to scribble");

/* Lists the last row of each half of a word, with no branch. Only AVX-512 can, and others list
 * none. */
static ALWAYS_INLINE size_t list_lone_rows(const uint64_t *mask, uint32_t base, uint32_t *rows)
{
    size_t listed = 0;
#ifdef __AVX512F__
    simd_u32 lasts =
        (simd_u32){ 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15 } * 32 + 31 + base;
#pragma GCC unroll 2
    for (size_t w = 0; w < MASK_WORDS; w += SIMD_LANES64, lasts += 64 * SIMD_LANES64) {
        __m512i halves = _mm512_loadu_si512(mask + w);
        __m512i found = (__m512i)(lasts - (simd_u32)_mm512_lzcnt_epi32(halves));
        __mmask16 any = _mm512_test_epi32_mask(halves, halves);
        _mm512_storeu_si512(rows + listed, _mm512_mask_compress_epi32(found, any, found));
        listed += __builtin_popcountll(simd_widen_mask(any));
    }
#else
    (void)mask, (void)base, (void)rows;
#endif
    return listed;
}

static size_t list_rows(const uint64_t *mask, uint32_t base, uint32_t *rows)
{
    size_t total = count(mask), listed = 0;
    bool few = total <= MASK_WORDS;

    if (few && list_lone_rows(mask, base, rows) == total)
        return total;
    for (size_t w = 0; few && w < MASK_WORDS; w++)
        listed += simd_list_few(mask[w], base + 64 * w, rows + listed);
    for (size_t w = 0; listed < total; w++)
        listed += simd_list_word(mask[w], base + 64 * w, rows + listed);
    return total;
}

const struct mask_kernels WITH_ISA(mask_kernels) = { count, list_rows };
