/* simd.h: the register types of the instruction set being compiled, for kernel sources.
 *
 * Kernels use plain loops and the compiler's vector operators. Those cannot move between a
 * comparison's lanes and a bitmap, so that step is here, with a portable twin.
 */
#pragma once

#include <string.h>

#include "store/base/isa.h"

#ifdef __SSE2__
#include <immintrin.h>
#endif

#if defined(__AVX512F__)
#define SIMD_BYTES 64
#elif defined(__AVX2__)
#define SIMD_BYTES 32
#else
#define SIMD_BYTES 16
#endif

enum { SIMD_LANES32 = SIMD_BYTES / 4, SIMD_LANES64 = SIMD_BYTES / 8 };

/* Each may be loaded from and stored to any address, over any type. */
#define SIMD_TYPE __attribute__((vector_size(SIMD_BYTES), aligned(1), may_alias))
typedef int8_t simd_i8 SIMD_TYPE;
typedef uint16_t simd_u16 SIMD_TYPE;
typedef int32_t simd_i32 SIMD_TYPE;
typedef uint32_t simd_u32 SIMD_TYPE;
typedef int64_t simd_i64 SIMD_TYPE;
typedef uint64_t simd_u64 SIMD_TYPE;
typedef double simd_f64 SIMD_TYPE;

/* Bit i of the result is the sign of lane i. */
#if defined(__AVX512F__)
/* GCC 12 merges a comparison with the widening of its mask. If it then keeps that on the stack, it
 * stores the narrow mask and loads the wide one. The empty statement keeps the two apart. */
#define simd_widen_mask(mask)                                                                      \
    ({                                                                                             \
        __auto_type narrow_mask = (mask);                                                          \
        __asm__("" : "+k"(narrow_mask));                                                           \
        (uint64_t) narrow_mask;                                                                    \
    })
#define simd_bits8(v) ((uint64_t)_mm512_movepi8_mask((__m512i)(v)))
#define simd_bits32(v) simd_widen_mask(_mm512_movepi32_mask((__m512i)(v)))
#define simd_bits64(v) simd_widen_mask(_mm512_movepi64_mask((__m512i)(v)))
#elif defined(__AVX2__)
#define simd_bits8(v) ((uint64_t)(uint32_t)_mm256_movemask_epi8((__m256i)(v)))
#define simd_bits32(v) ((uint64_t)_mm256_movemask_ps((__m256)(v)))
#define simd_bits64(v) ((uint64_t)_mm256_movemask_pd((__m256d)(v)))
#elif defined(__SSE2__)
#define simd_bits8(v) ((uint64_t)_mm_movemask_epi8((__m128i)(v)))
#define simd_bits32(v) ((uint64_t)_mm_movemask_ps((__m128)(v)))
#define simd_bits64(v) ((uint64_t)_mm_movemask_pd((__m128d)(v)))
#else
static inline uint64_t simd_signs(simd_i8 bytes, int lane_bytes)
{
    uint64_t bits = 0;
    for (int i = 0; i < SIMD_BYTES / lane_bytes; i++)
        bits |= (uint64_t)(bytes[(i + 1) * lane_bytes - 1] < 0) << i;
    return bits;
}
#define simd_bits8(v) simd_signs((simd_i8)(v), 1)
#define simd_bits32(v) simd_signs((simd_i8)(v), 4)
#define simd_bits64(v) simd_signs((simd_i8)(v), 8)
#endif

/* Lane i of the result is the 32-bit word of `words` that lane i of `at` names, below 2^31. */
static ALWAYS_INLINE simd_u32 simd_gather32(const void *words, simd_u32 at)
{
#if defined(__AVX512F__)
    return (simd_u32)_mm512_i32gather_epi32((__m512i)at, words, 4);
#elif defined(__AVX2__)
    return (simd_u32)_mm256_i32gather_epi32(words, (__m256i)at, 4);
#else
    uint32_t lanes[SIMD_LANES32];
    for (int i = 0; i < SIMD_LANES32; i++)
        memcpy(&lanes[i], (const char *)words + (size_t)at[i] * 4, 4);
    return *(const simd_u32 *)lanes;
#endif
}

/* Bit i of the result is a[i] > b[i]. GCC would take AVX-512's mask to lanes and back. */
#if defined(__AVX512F__)
#define simd_greater32(a, b) simd_widen_mask(_mm512_cmpgt_epi32_mask((__m512i)(a), (__m512i)(b)))
#else
#define simd_greater32(a, b) simd_bits32((a) > (b))
#endif

/* Replaces each lane of `at` where `tables` is `table` by the word of `words` that it names, modulo
 * SIMD_TABLE_WORDS. This is a shuffle, so a few of them cost less than a gather. */
enum { SIMD_TABLE_WORDS = SIMD_BYTES == 64 ? 32 : SIMD_LANES32 };

static ALWAYS_INLINE simd_u32 simd_look_up32(const void *words, simd_u32 at, simd_u32 tables,
                                             uint32_t table)
{
    const simd_u32 *registers = words;
#if defined(__AVX512F__)
    __mmask16 chosen = _mm512_cmpeq_epi32_mask((__m512i)tables, _mm512_set1_epi32((int)table));
    return (simd_u32)_mm512_mask2_permutex2var_epi32((__m512i)registers[0], (__m512i)at, chosen,
                                                     (__m512i)registers[1]);
#elif defined(__AVX2__)
    __m256i found = _mm256_permutevar8x32_epi32((__m256i)registers[0], (__m256i)at);
    return (simd_u32)_mm256_blendv_epi8((__m256i)at, found, (__m256i)(tables == table));
#else
    for (int i = 0; i < SIMD_LANES32; i++)
        at[i] = tables[i] == table ? registers[0][at[i] % SIMD_TABLE_WORDS] : at[i];
    return at;
#endif
}

static ALWAYS_INLINE simd_u32 simd_min32(simd_u32 a, simd_u32 b)
{
    for (int i = 0; i < SIMD_LANES32; i++)
        a[i] = MIN(a[i], b[i]);
    return a;
}

/* The next four may scribble on this many entries after those that they report. */
enum { SIMD_COMPRESS_SLACK = 16 };

/* Lists base + i for each set bit i, and returns how many. It writes in fours, whether or not that
 * many are left, so that a sparse word costs one predictable branch. */
static ALWAYS_INLINE size_t simd_list_few(uint64_t bits, uint32_t base, uint32_t *out)
{
    size_t count = __builtin_popcountll(bits);

    do {
        for (int i = 0; i < 4; i++, bits &= bits - 1)
            *out++ = base + __builtin_ctzll(bits | UINT64_C(1) << 63);
    } while (bits);
    return count;
}

/* The same for a word that may have many. */
static ALWAYS_INLINE size_t simd_list_word(uint64_t bits, uint32_t base, uint32_t *out)
{
#if defined(__AVX512F__)
    simd_u32 rows = (simd_u32){ 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15 } + base;
    size_t count = 0;
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++, bits >>= 16, rows += 16) {
        *(simd_u32 *)(out + count) =
            (simd_u32)_mm512_mask_compress_epi32((__m512i)rows, bits, (__m512i)rows);
        count += __builtin_popcount((uint16_t)bits);
    }
    return count;
#else
    return simd_list_few(bits, base, out);
#endif
}

/* Copies values[i] for each set bit i, and returns how many. All 64 values are readable. */
static ALWAYS_INLINE size_t simd_compress_word(const uint32_t *values, uint64_t bits, uint32_t *out)
{
    size_t count = __builtin_popcountll(bits);
#if defined(__AVX512F__)
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++, bits >>= 16) {
        __m512i some = (__m512i)((const simd_u32 *)values)[i];
        *(simd_u32 *)out = (simd_u32)_mm512_mask_compress_epi32(some, bits, some);
        out += __builtin_popcount((uint16_t)bits);
    }
#else
    do {
        for (int i = 0; i < 4; i++, bits &= bits - 1)
            *out++ = values[__builtin_ctzll(bits | UINT64_C(1) << 63)];
    } while (bits);
#endif
    return count;
}

/* The same for 16 values. */
static ALWAYS_INLINE size_t simd_compress_16(const simd_u32 *values, uint16_t bits, uint32_t *out)
{
#if defined(__AVX512F__)
    *(simd_u32 *)out =
        (simd_u32)_mm512_mask_compress_epi32((__m512i)*values, bits, (__m512i)*values);
    return __builtin_popcount(bits);
#else
    uint32_t lanes[16];
    size_t count = 0;
    memcpy(lanes, values, sizeof lanes);
#pragma GCC unroll 16
    for (int i = 0; i < 16; i++) {
        out[count] = lanes[i];
        count += bits >> i & 1;
    }
    return count;
#endif
}

/* Moves the low bits of `bits` to the set places of `mask`. */
static ALWAYS_INLINE uint64_t simd_deposit(uint64_t bits, uint64_t mask)
{
#if defined(__AVX512F__) /* some CPUs with only AVX2 take hundreds of cycles for this */
    return _pdep_u64(bits, mask);
#else
    uint64_t placed = 0;
    for (; mask; mask &= mask - 1, bits >>= 1)
        placed |= mask & -mask & -(bits & 1);
    return placed;
#endif
}

/* The reverse: the bits at the set places of `mask`, side by side. */
static ALWAYS_INLINE uint64_t simd_extract(uint64_t bits, uint64_t mask)
{
#if defined(__AVX512F__)
    return _pext_u64(bits, mask);
#else
    uint64_t packed = 0;
    for (bits &= mask; bits; bits &= bits - 1)
        packed |= UINT64_C(1) << __builtin_popcountll(mask & ((bits & -bits) - 1));
    return packed;
#endif
}

/* Lane i of the result is all ones if bit i is set, else zero. */
static ALWAYS_INLINE simd_i32 simd_lanes32(uint64_t bits)
{
    simd_i32 bit = { 0 };
    for (int i = 0; i < SIMD_LANES32; i++)
        bit[i] = 1 << i;
    return (bit & (int32_t)bits) == bit;
}

static ALWAYS_INLINE simd_i64 simd_lanes64(uint64_t bits)
{
    simd_i32 bit = { 0 };
    for (int i = 0; i < SIMD_LANES32; i++)
        bit[i] = 1 << (i / 2);
    return (simd_i64)((bit & (int32_t)bits) == bit);
}

/* The same for register `i` of the 64 values that a mask word covers. In an unrolled loop, one
 * broadcast serves each half of the word. */
static ALWAYS_INLINE simd_i32 simd_word_lanes32(uint64_t word, int i)
{
    simd_u32 bit = (simd_u32){ 0 };
    for (int lane = 0; lane < SIMD_LANES32; lane++)
        bit[lane] = UINT32_C(1) << (i * SIMD_LANES32 + lane) % 32;
    return (bit & (uint32_t)(word >> i * SIMD_LANES32 / 32 * 32)) == bit;
}

static ALWAYS_INLINE simd_i64 simd_word_lanes64(uint64_t word, int i)
{
    simd_u32 bit = (simd_u32){ 0 };
    for (int lane = 0; lane < SIMD_LANES32; lane++)
        bit[lane] = UINT32_C(1) << (i * SIMD_LANES64 + lane / 2) % 32;
    return (simd_i64)((bit & (uint32_t)(word >> i * SIMD_LANES64 / 32 * 32)) == bit);
}

/* Register `i` of those 64 values, with zero in each lane whose bit is clear. */
#if defined(__AVX512F__)
#define simd_keep32(v, word, i) ((simd_u32)_mm512_maskz_mov_epi32((word) >> (i)*16, (__m512i)(v)))
#define simd_keep64(v, word, i) ((simd_u64)_mm512_maskz_mov_epi64((word) >> (i)*8, (__m512i)(v)))
#else
#define simd_keep32(v, word, i) ((simd_u32)(v) & (simd_u32)simd_word_lanes32(word, i))
#define simd_keep64(v, word, i) ((simd_u64)(v) & (simd_u64)simd_word_lanes64(word, i))
#endif
