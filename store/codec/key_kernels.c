#include "store/codec/key_kernels.h"

#include "store/base/simd.h"

static void subtract(const void *restrict integers, enum lane lane, size_t count, uint64_t origin,
                     uint64_t *restrict keys)
{
    if (lane == LANE_I32) {
        for (size_t i = 0; i < count; i++)
            keys[i] = (int64_t)((const int32_t *)integers)[i] - origin;
    } else {
        for (size_t i = 0; i < count; i++)
            keys[i] = ((const int64_t *)integers)[i] - origin;
    }
}

static struct key_bounds bounds(const uint64_t *keys)
{
    /* Independent chains, as a 64-bit minimum takes two dependent instructions before AVX-512. */
    enum { CHAINS = 16 };
    int64_t mins[CHAINS], maxes[CHAINS];
    for (size_t c = 0; c < CHAINS; c++)
        mins[c] = maxes[c] = (int64_t)(keys[c] ^ KEY_SIGN);
    for (size_t i = CHAINS; i < BATCH_ROWS; i += CHAINS) {
#pragma GCC unroll 1
        for (size_t c = 0; c < CHAINS; c++) {
            int64_t key = (int64_t)(keys[i + c] ^ KEY_SIGN);
            mins[c] = MIN(mins[c], key);
            maxes[c] = MAX(maxes[c], key);
        }
    }
    int64_t min = INT64_MAX, max = INT64_MIN;
    for (size_t c = 0; c < CHAINS; c++) {
        min = MIN(min, mins[c]);
        max = MAX(max, maxes[c]);
    }
    return (struct key_bounds){ min ^ KEY_SIGN, max ^ KEY_SIGN };
}

static struct code_survey survey(const uint32_t *codes)
{
    uint32_t max = 0, run_count = 1;
    int32_t min_delta = INT32_MAX, max_delta = INT32_MIN;

    for (size_t i = 0; i < BATCH_ROWS; i++)
        max = MAX(max, codes[i]);
    for (size_t i = 1; i < BATCH_ROWS; i++)
        run_count += codes[i] != codes[i - 1];
    for (size_t i = PACKED_LANES; i < BATCH_ROWS; i++) {
        int32_t delta = (int32_t)(codes[i] - codes[i - PACKED_LANES]);
        min_delta = MIN(min_delta, delta);
        max_delta = MAX(max_delta, delta);
    }
    return (struct code_survey){ max, run_count, min_delta, max_delta };
}

static uint32_t sum(const uint32_t *codes, size_t count)
{
    uint32_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += codes[i];
    return total;
}

static void narrow(const uint64_t *restrict keys, uint64_t base, unsigned shift,
                   uint32_t *restrict codes)
{
    for (size_t i = 0; i < BATCH_ROWS; i++)
        codes[i] = (keys[i] - base) >> shift;
}

static void widen(const uint32_t *restrict codes, struct scale scale, uint64_t *restrict out)
{
    if (scale.step == 1) {
        for (size_t i = 0; i < BATCH_ROWS; i++)
            out[i] = scale.origin + codes[i];
    } else {
        for (size_t i = 0; i < BATCH_ROWS; i++)
            out[i] = scale.origin + scale.step * codes[i];
    }
}

static void join(const uint32_t *restrict codes, const uint32_t *restrict low_halves,
                 struct scale scale, uint64_t *restrict out)
{
    for (size_t i = 0; i < BATCH_ROWS; i++)
        out[i] = scale.origin + scale.step * ((uint64_t)codes[i] << 32 | low_halves[i]);
}

static void scale_codes(uint32_t *codes, struct scale scale)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < BATCH_ROWS; i++)
        codes[i] = (uint32_t)scale.origin + (uint32_t)scale.step * codes[i];
}

static void scale_keys(const uint64_t *restrict keys, size_t count, struct scale scale,
                       enum lane lane, void *restrict out)
{
    if (lane == LANE_I32) {
        for (size_t i = 0; i < count; i++)
            ((uint32_t *)out)[i] =
                (uint32_t)scale.origin + (uint32_t)scale.step * (uint32_t)keys[i];
    } else {
        for (size_t i = 0; i < count; i++)
            ((uint64_t *)out)[i] = scale.origin + scale.step * keys[i];
    }
}

static void accumulate(uint32_t *codes, const uint32_t *seeds, uint32_t offset)
{
    for (size_t lane = 0; lane < PACKED_LANES; lane += SIMD_LANES32) {
        simd_u32 sums = *(const simd_u32 *)(seeds + lane) + offset;
#pragma GCC unroll 4
        for (size_t i = lane; i < BATCH_ROWS; i += PACKED_LANES) {
            sums += *(simd_u32 *)(codes + i);
            *(simd_u32 *)(codes + i) = sums;
        }
    }
}

static void repeat(struct code_runs runs, uint32_t offset, uint32_t *codes)
{
    /* A run may write past its end, for the next run to overwrite. */
    for (size_t run = 0, row = 0; row < BATCH_ROWS; row = runs.ends[run++]) {
        uint32_t code = runs.codes[run] + offset;
        size_t end = runs.ends[run];
        for (; row < end && row + PACKED_LANES <= BATCH_ROWS; row += PACKED_LANES)
            for (size_t lane = 0; lane < PACKED_LANES; lane += SIMD_LANES32)
                *(simd_u32 *)(codes + row + lane) = (simd_u32){ 0 } + code;
        for (; row < end; row++)
            codes[row] = code;
    }
}

static void add_base(const uint32_t *restrict codes, size_t count, uint64_t base,
                     uint64_t *restrict keys)
{
    for (size_t first = 0; first < count; first += KEYS_SLACK)
        for (size_t i = 0; i < KEYS_SLACK; i++)
            keys[first + i] = base + codes[first + i];
}

static void pick_bits(const uint64_t *bits, const uint64_t *mask, uint64_t *out, size_t first_bit)
{
    uint64_t word = out[first_bit / 64];

    /* The word in hand stays in a register, so that no step waits for the last one's store. */
    for (size_t w = 0, at = first_bit; w < MASK_WORDS; w++) {
        uint128 picked = (uint128)simd_extract(bits[w], mask[w]) << at % 64;
        size_t next = at + __builtin_popcountll(mask[w]);
        out[at / 64] = word |= (uint64_t)picked;
        word = next / 64 == at / 64 ? word : (uint64_t)(picked >> 64);
        out[next / 64] = word;
        at = next;
    }
}

/* Clears the rows of `mask` that have an even number of marks up to and with their own. */
static ALWAYS_INLINE void keep_odd(const uint64_t *marks, uint64_t *restrict mask)
{
    enum { VECTORS = MASK_WORDS / SIMD_LANES64 };
    simd_u64 parities[VECTORS], lanes;
    uint64_t carries = 0; /* a bit for each word: the parity of all before it */

#pragma GCC unroll 8
    for (int v = 0; v < VECTORS; v++) {
        parities[v] = ((const simd_u64 *)marks)[v];
#pragma GCC unroll 6
        for (unsigned shift = 1; shift < 64; shift *= 2)
            parities[v] ^= parities[v] << shift;
        carries |= simd_bits64(parities[v]) << (v * SIMD_LANES64 + 1);
    }
#pragma GCC unroll 4
    for (unsigned shift = 1; shift < MASK_WORDS; shift *= 2)
        carries ^= carries << shift;
    for (int lane = 0; lane < SIMD_LANES64; lane++)
        lanes[lane] = UINT64_C(1) << lane;
#pragma GCC unroll 8
    for (int v = 0; v < VECTORS; v++)
        ((simd_u64 *)mask)[v] &=
            parities[v] ^ (simd_u64)((lanes & carries >> v * SIMD_LANES64) != 0);
}

/* Marks each row at which the verdict changes. A row's verdict is then the parity of the marks up
 * to it. */
static void keep_runs(struct code_runs runs, const uint64_t *passed, size_t first_bit,
                      uint64_t *restrict mask)
{
    uint64_t changes[MASK_WORDS] = { 0 }, before = 0;

    for (size_t first = 0; first < runs.count; first += 64) {
        size_t at = first_bit + first, count = MIN(runs.count - first, 64);
        uint64_t bits =
            (uint64_t)(((uint128)passed[at / 64 + 1] << 64 | passed[at / 64]) >> at % 64);
        uint64_t turns = (bits ^ (bits << 1 | before)) & UINT64_MAX >> (64 - count);
        if (first == 0) {
            changes[0] = turns & 1;
            turns &= ~UINT64_C(1);
        }
        for (; turns; turns &= turns - 1)
            mask_set(changes, runs.ends[first + __builtin_ctzll(turns) - 1]);
        before = bits >> 63;
    }
    keep_odd(changes, mask);
}

static void filter_runs(struct code_runs runs, const struct key_range *range, uint64_t *mask)
{
    uint64_t passed[RUNS_MAX / 64 + 2] = { 0 };
    uint32_t low = range->low, width = range->high - range->low;

    for (size_t i = 0; i < runs.count; i += SIMD_LANES32)
        passed[i / 64] |= simd_bits32(*(const simd_u32 *)(runs.codes + i) - low <= width) << i % 64;
    for (size_t w = 0; range->negated && w < COUNT_OF(passed); w++)
        passed[w] = ~passed[w];
    keep_runs(runs, passed, 0, mask);
}

static void filter(const uint64_t *keys, size_t count, const struct key_range *range,
                   uint64_t *mask)
{
    uint64_t bias = KEY_SIGN - range->low;
    int64_t limit = (int64_t)((range->high - range->low) ^ KEY_SIGN);
    uint64_t flip = range->negated ? 0 : UINT64_MAX;

    for (size_t w = 0; w < mask_words(count); w++, keys += 64) {
        uint64_t outside = 0;
        for (size_t i = 0; i < 64; i += SIMD_LANES64)
            outside |= simd_bits64((simd_i64)(*(const simd_u64 *)(keys + i) + bias) > limit) << i;
        mask[w] &= outside ^ flip;
    }
}

static void order_reals(const double *restrict reals, size_t count, uint64_t *restrict keys)
{
    for (size_t i = 0; i < count; i++)
        keys[i] = real_order_key(reals[i]) + KEY_SIGN;
}

static void alp_decode(const uint64_t *restrict keys, size_t count, struct alp_factors factors,
                       double *restrict out)
{
    for (size_t i = 0; i < count; i++)
        out[i] = alp_value(keys[i], factors);
}

const struct key_kernels WITH_ISA(key_kernels) = {
    .subtract = subtract,
    .bounds = bounds,
    .survey = survey,
    .sum = sum,
    .narrow = narrow,
    .widen = widen,
    .join = join,
    .scale_codes = scale_codes,
    .scale_keys = scale_keys,
    .accumulate = accumulate,
    .repeat = repeat,
    .add_base = add_base,
    .pick_bits = pick_bits,
    .keep_runs = keep_runs,
    .filter_runs = filter_runs,
    .filter = filter,
    .order_reals = order_reals,
    .alp_decode = alp_decode,
};
