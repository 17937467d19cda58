#include "query/func/accumulator_kernels.h"

#include "store/base/simd.h"

#define BITS 32
#define T int32_t
#define UNSIGNED uint32_t
#define WIDE int64_t
#define VECTOR simd_i32
#define UNSIGNED_VECTOR simd_u32
#define EXPAND simd_word_lanes32
#define KEEP simd_keep32
#define NAME(f) f##_i32
#include "query/func/reduce_integers.inc"

#define BITS 64
#define T int64_t
#define UNSIGNED uint64_t
#define WIDE int128
#define VECTOR simd_i64
#define UNSIGNED_VECTOR simd_u64
#define EXPAND simd_word_lanes64
#define KEEP simd_keep64
#define NAME(f) f##_i64
#include "query/func/reduce_integers.inc" // NOLINT(readability-duplicate-include)

static ALWAYS_INLINE double sum_terms(bool products, const double *x, double x_origin,
                                      const double *y, double y_origin, const uint64_t *mask)
{
    enum { PARTIAL_SUMS = 16, REGISTERS = PARTIAL_SUMS / SIMD_LANES64 };
    simd_f64 sums[REGISTERS] = { 0 };
    double total = 0;

    for (size_t w = 0; w < MASK_WORDS; w++) {
        if (!mask[w])
            continue;
#pragma GCC unroll 32
        for (int i = 0; i < 64 / SIMD_LANES64; i++) {
            simd_f64 term = ((const simd_f64 *)(x + 64 * w))[i] - x_origin;
            if (products)
                term *= ((const simd_f64 *)(y + 64 * w))[i] - y_origin;
            sums[i % REGISTERS] += (simd_f64)((simd_i64)term & simd_word_lanes64(mask[w], i));
        }
    }
    for (int i = 0; i < PARTIAL_SUMS; i++)
        total += sums[i / SIMD_LANES64][i % SIMD_LANES64];
    return total;
}

static int64_t sum_small(const int32_t *values, const uint64_t *mask)
{
    simd_u32 sums = { 0 };
    int64_t total = 0;

    for (size_t w = 0; w < MASK_WORDS; w++) {
        if (!mask[w])
            continue;
        const simd_u32 *in = (const simd_u32 *)(values + 64 * w);
#pragma GCC unroll 16
        for (int i = 0; i < 64 / SIMD_LANES32; i++)
            sums += simd_keep32(in[i], mask[w], i);
    }
    for (int lane = 0; lane < SIMD_LANES32; lane++)
        total += sums[lane];
    return total;
}

static double sum_f64(const double *x, double origin, const uint64_t *mask)
{
    return sum_terms(false, x, origin, x, origin, mask);
}

static double sum_products(const double *x, double x_origin, const double *y, double y_origin,
                           const uint64_t *mask)
{
    return sum_terms(true, x, x_origin, y, y_origin, mask);
}

const struct accumulator_kernels WITH_ISA(accumulator_kernels) = {
    sum_small, sum_i32, sum_i64, sum_f64, sum_products, least_i32, least_i64
};
