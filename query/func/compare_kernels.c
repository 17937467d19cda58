#include "query/func/compare_kernels.h"

#include "store/base/simd.h"

/* The register of values from `row` on; a constant stays in its register across a loop. */
#define OPERAND(simd_type, type, vector, constant, row)                                            \
    ((constant) ? (simd_type)(*(const type *)(vector).data - (simd_type){ 0 })                     \
                : (simd_type) * (const simd_type *)((const type *)(vector).data + (row)))

static ALWAYS_INLINE uint64_t compare_register(enum lane lane, bool less, struct vector a,
                                               bool a_constant, struct vector b, bool b_constant,
                                               size_t row)
{
    if (lane == LANE_I32) {
        simd_i32 x = OPERAND(simd_i32, int32_t, a, a_constant, row);
        simd_i32 y = OPERAND(simd_i32, int32_t, b, b_constant, row);
        return simd_bits32(less ? x < y : x == y);
    }
    if (lane == LANE_I64) {
        simd_i64 x = OPERAND(simd_i64, int64_t, a, a_constant, row);
        simd_i64 y = OPERAND(simd_i64, int64_t, b, b_constant, row);
        return simd_bits64(less ? x < y : x == y);
    }
    simd_f64 x = OPERAND(simd_f64, double, a, a_constant, row);
    simd_f64 y = OPERAND(simd_f64, double, b, b_constant, row);
    /* NaN equals itself and follows every number. */
    uint64_t x_nan = simd_bits64(x != x), y_nan = simd_bits64(y != y);
    return less ? simd_bits64(x < y) | (y_nan & ~x_nan) : simd_bits64(x == y) | (x_nan & y_nan);
}

static ALWAYS_INLINE void compare_loop(enum lane lane, bool less, struct vector a, bool a_constant,
                                       struct vector b, bool b_constant, const uint64_t *rows,
                                       uint64_t *restrict out)
{
    size_t step = SIMD_BYTES / lane_size(lane);

    for (size_t w = 0; w < MASK_WORDS; w++) {
        uint64_t bits = 0;
        if (rows[w]) {
#pragma GCC unroll 8
            for (size_t i = 0; i < 64; i += step)
                bits |= compare_register(lane, less, a, a_constant, b, b_constant, 64 * w + i) << i;
        }
        out[w] = bits;
    }
}

static ALWAYS_INLINE void compare_lane(enum lane lane, bool less, const struct vector *a,
                                       const struct vector *b, const uint64_t *rows, uint64_t *out)
{
    if (!less && a->form == FORM_CONSTANT) {
        const struct vector *flat = b;
        b = a;
        a = flat;
    }
    if (less && a->form == FORM_CONSTANT)
        compare_loop(lane, true, *a, true, *b, false, rows, out);
    else if (less && b->form == FORM_CONSTANT)
        compare_loop(lane, true, *a, false, *b, true, rows, out);
    else if (less)
        compare_loop(lane, true, *a, false, *b, false, rows, out);
    else if (b->form == FORM_CONSTANT)
        compare_loop(lane, false, *a, false, *b, true, rows, out);
    else
        compare_loop(lane, false, *a, false, *b, false, rows, out);
}

static void compare(bool less, const struct vector *a, const struct vector *b, const uint64_t *rows,
                    uint64_t *out)
{
    if (a->lane == LANE_I32)
        compare_lane(LANE_I32, less, a, b, rows, out);
    else if (a->lane == LANE_I64)
        compare_lane(LANE_I64, less, a, b, rows, out);
    else
        compare_lane(LANE_F64, less, a, b, rows, out);
}

static ALWAYS_INLINE void blend_loop(size_t size, const char *from, bool constant,
                                     const uint64_t *rows, char *restrict out)
{
    simd_i32 repeated = { 0 };

    for (size_t at = 0; constant && at < SIMD_BYTES; at += size)
        memcpy((char *)&repeated + at, from, size);
    for (size_t w = 0; w < MASK_WORDS; w++) {
        for (size_t i = 0; rows[w] && i < 64; i += SIMD_BYTES / size) {
            size_t at = (64 * w + i) * size;
            simd_i32 *to = (simd_i32 *)(out + at);
            simd_i32 take =
                size == 4 ? simd_lanes32(rows[w] >> i) : (simd_i32)simd_lanes64(rows[w] >> i);
            *to = (*to & ~take) | ((constant ? repeated : *(const simd_i32 *)(from + at)) & take);
        }
    }
}

static void blend(const struct vector *from, const uint64_t *rows, void *out)
{
    bool constant = from->form == FORM_CONSTANT;
    size_t size = lane_size(from->lane);

    if (size == 4) {
        blend_loop(4, from->data, constant, rows, out);
    } else if (size == 8) {
        blend_loop(8, from->data, constant, rows, out);
    } else {
        MASK_FOR_EACH (row, rows)
            memcpy((char *)out + 16 * row, (const char *)from->data + (constant ? 0 : 16 * row),
                   16);
    }
}

static void spread(const uint64_t *mask, size_t word_count, int32_t *out)
{
    for (size_t row = 0; row < 64 * word_count; row += SIMD_LANES32)
        *(simd_i32 *)(out + row) = simd_lanes32(mask[row / 64] >> row % 64) & 1;
}

static void look_up(const int32_t *codes, const uint8_t *table, const uint64_t *rows,
                    uint64_t out[LOOKUP_BITS][MASK_WORDS])
{
    uint8_t found[BATCH_ROWS];

    /* Two passes, so that the bytes have left the store buffer before they are loaded together. */
    for (size_t w = 0; w < MASK_WORDS; w++) {
        if (!rows[w])
            continue;
#pragma GCC unroll 8
        for (size_t row = 64 * w; row < 64 * w + 64; row++)
            found[row] = table[codes[row]];
    }
    for (size_t w = 0; w < MASK_WORDS; w++) {
        for (int bit = 0; bit < LOOKUP_BITS; bit++) {
            uint64_t bits = 0;
            for (size_t i = 0; rows[w] && i < 64; i += SIMD_BYTES)
                bits |= simd_bits8(*(const simd_u64 *)(found + 64 * w + i) << (7 - bit)) << i;
            out[bit][w] = bits;
        }
    }
}

const struct compare_kernels WITH_ISA(compare_kernels) = { compare, blend, spread, look_up };
