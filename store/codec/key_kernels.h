/* key_kernels.h: loops over a block's keys and codes. Arrays have BATCH_ROWS elements unless a
 * count is given, and arithmetic wraps. */
#pragma once

#include "store/codec/packed_kernels.h"
#include "store/vector/real_bits.h"

/* Turns a key into origin + step * key. */
struct scale {
    uint64_t origin, step;
};

struct key_bounds {
    uint64_t min, max;
};

/* What the choice of an encoding rests on. A delta is a code less the one PACKED_LANES before. */
struct code_survey {
    uint32_t max;
    uint32_t run_count;
    int32_t min_delta, max_delta;
};

/* A block's codes as runs. The ends ascend to BATCH_ROWS. */
struct code_runs {
    size_t count;
    const uint32_t *codes;
    const uint16_t *ends;
};

enum { KEYS_SLACK = 16, RUNS_MAX = UINT8_MAX };

/* ALP keys are whole numbers biased by 2^51; a key stands for (key - 2^51) * up * down. */
struct alp_factors {
    double up, down;
};

#define ALP_TOP ((UINT64_C(1) << 52) - 1)
/* Doubles from 2^52 on are a whole unit apart, so their low bits are a key, and conversion either
 * way is one addition. */
#define ALP_EXPONENT_BITS UINT64_C(0x4330000000000000)
#define ALP_BIAS 0x1.8p52

static inline double alp_value(uint64_t key, struct alp_factors factors)
{
    return (real_from_bits(key | ALP_EXPONENT_BITS) - ALP_BIAS) * factors.up * factors.down;
}

/* Added to a signed number, gives a key that orders as it does. */
#define KEY_SIGN (UINT64_C(1) << 63)

struct key_kernels {
    /* keys = integers - origin, from LANE_I32 or LANE_I64 */
    void (*subtract)(const void *integers, enum lane lane, size_t count, uint64_t origin,
                     uint64_t *keys);
    struct key_bounds (*bounds)(const uint64_t *keys);
    struct code_survey (*survey)(const uint32_t *codes);
    uint32_t (*sum)(const uint32_t *codes, size_t count);
    /* codes = (keys - base) >> shift */
    void (*narrow)(const uint64_t *keys, uint64_t base, unsigned shift, uint32_t *codes);
    void (*widen)(const uint32_t *codes, struct scale scale, uint64_t *out);
    void (*join)(const uint32_t *codes, const uint32_t *low_halves, struct scale scale,
                 uint64_t *out);
    void (*scale_codes)(uint32_t *codes, struct scale scale);
    /* `lane` is LANE_I32 or LANE_I64. */
    void (*scale_keys)(const uint64_t *keys, size_t count, struct scale scale, enum lane lane,
                       void *out);
    /* Makes each code the sum of its lane so far, its seed and `offset`. */
    void (*accumulate)(uint32_t *codes, const uint32_t *seeds, uint32_t offset);
    void (*repeat)(struct code_runs runs, uint32_t offset, uint32_t *codes);
    /* keys = base + codes. Reads and writes up to KEYS_SLACK more. */
    void (*add_base)(const uint32_t *codes, size_t count, uint64_t base, uint64_t *keys);
    /* Copies the bits that `mask` has to those from `first_bit`, which start clear, as does a word
     * after them. */
    void (*pick_bits)(const uint64_t *bits, const uint64_t *mask, uint64_t *out, size_t first_bit);
    /* Clears the runs whose bits, from `first_bit` on, are clear; and those outside a range. */
    void (*keep_runs)(struct code_runs runs, const uint64_t *passed, size_t first_bit,
                      uint64_t *mask);
    void (*filter_runs)(struct code_runs runs, const struct key_range *range, uint64_t *mask);
    /* Clears the rows outside the range. Reads keys up to a multiple of 64. */
    void (*filter)(const uint64_t *keys, size_t count, const struct key_range *range,
                   uint64_t *mask);
    /* keys = real_order_key(reals) + KEY_SIGN */
    void (*order_reals)(const double *reals, size_t count, uint64_t *keys);
    void (*alp_decode)(const uint64_t *keys, size_t count, struct alp_factors factors, double *out);
};

DECLARE_KERNELS(key_kernels);
