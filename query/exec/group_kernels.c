#include "query/exec/group_kernels.h"

#include "store/base/simd.h"

static ALWAYS_INLINE void append_lane(enum lane lane, const void *values, uint32_t low,
                                      uint32_t span, size_t word_count, uint32_t *restrict codes)
{
    for (size_t i = 0; !span && i < 64 * word_count; i++)
        codes[i] = (uint32_t)lane_load(lane, values, i) - low;
    for (size_t i = 0; span && i < 64 * word_count; i++)
        codes[i] = codes[i] * span + (uint32_t)lane_load(lane, values, i) - low;
}

static void append_digit(enum lane lane, const void *values, uint32_t low, uint32_t span,
                         size_t word_count, uint32_t *codes)
{
    if (lane == LANE_I32)
        append_lane(LANE_I32, values, low, span, word_count, codes);
    else
        append_lane(LANE_I64, values, low, span, word_count, codes);
}

/* From 2^52 on, doubles are whole, and neighbours differ by one in their bits. */
static bool number_reals(const double *reals, const uint64_t *rows, size_t word_count, int64_t *out)
{
    for (size_t w = 0; w < word_count; w++) {
        uint64_t whole = 0;
        for (size_t i = 0; i < 64; i += SIMD_LANES64) {
            simd_f64 real = *(const simd_f64 *)(reals + 64 * w + i), moved = real + 0x1.8p52;
            *(simd_i64 *)(out + 64 * w + i) = (simd_i64)moved;
            whole |= simd_bits64(moved - 0x1.8p52 == real) << i;
        }
        if (rows[w] & ~whole)
            return false;
    }
    return true;
}

static bool are_finite(const double *reals, const uint64_t *rows)
{
    const uint64_t last_exponent = UINT64_C(0x7ff) << 52, step = UINT64_C(1) << 52;
    simd_u64 carries = { 0 };

    for (size_t w = 0; w < MASK_WORDS; w++) {
        if (!rows[w])
            continue;
        const simd_u64 *in = (const simd_u64 *)(reals + 64 * w);
#pragma GCC unroll 32
        for (int i = 0; i < 64 / SIMD_LANES64; i++)
            carries |= simd_keep64((in[i] & last_exponent) + step, rows[w], i);
    }
    return !simd_bits64(carries);
}

static void select_code(const uint32_t *codes, uint32_t code, const uint64_t *live, uint64_t *out)
{
    for (size_t w = 0; w < MASK_WORDS; w++) {
        const simd_u32 *in = (const simd_u32 *)(codes + 64 * w);
        uint64_t bits = 0;
        for (int i = 0; live[w] && i < 64 / SIMD_LANES32; i++)
            bits |= simd_bits32(in[i] == code) << (i * SIMD_LANES32);
        out[w] = bits & live[w];
    }
}

const struct group_kernels WITH_ISA(group_kernels) = { append_digit, number_reals, are_finite,
                                                       select_code };
