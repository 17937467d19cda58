/* reduce_integers.inc: the sum and the least of masked integers of BITS bits. */

#define LANES (SIMD_BYTES * 8 / BITS)
#define HALF (BITS / 2)

/* One running sum wraps; another adds only the upper halves, and cannot. The lower halves' total is
 * small, so it is exactly the difference of the two. Values are biased to make them unsigned, since
 * only AVX-512 shifts signed 64-bit lanes. */
static WIDE NAME(sum)(const T *values, const uint64_t *mask)
{
    const UNSIGNED bias = (UNSIGNED)1 << (BITS - 1);
    UNSIGNED_VECTOR wrapped = { 0 }, upper = { 0 };
    size_t count = 0;

    for (size_t w = 0; w < MASK_WORDS; w++) {
        if (!mask[w])
            continue;
        const UNSIGNED_VECTOR *in = (const UNSIGNED_VECTOR *)(values + 64 * w);
        count += 64;
        if (mask[w] == UINT64_MAX) {
            for (int i = 0; i < 64 / LANES; i++) {
                wrapped += in[i];
                upper += (in[i] ^ bias) >> HALF;
            }
            continue;
        }
        for (int i = 0; i < 64 / LANES; i++) {
            UNSIGNED_VECTOR kept = KEEP(in[i], mask[w], i);
            wrapped += kept;
            upper += (kept ^ bias) >> HALF;
        }
    }

    UNSIGNED wrapped_total = 0, upper_total = 0;
    for (int lane = 0; lane < LANES; lane++) {
        wrapped_total += wrapped[lane];
        upper_total += upper[lane];
    }
    /* `count` is even, so the biases vanish from a sum that wraps. */
    UNSIGNED lower_total = wrapped_total - (upper_total << HALF);
    return ((WIDE)upper_total << HALF) + lower_total - (WIDE)count * bias;
}

static T NAME(least)(const T *values, const uint64_t *mask, T flip)
{
    T result = (T)((UNSIGNED)-1 >> 1);
    VECTOR least = (VECTOR){ 0 } + result;

    for (size_t w = 0; w < MASK_WORDS; w++) {
        for (int i = 0; mask[w] && i < 64 / LANES; i++) {
            VECTOR next = ((const VECTOR *)(values + 64 * w))[i] ^ flip;
            VECTOR better = (next < least) & EXPAND(mask[w], i);
            least = (next & better) | (least & ~better);
        }
    }
    for (int lane = 0; lane < LANES; lane++)
        result = MIN(result, least[lane]);
    return result ^ flip;
}

#undef BITS
#undef EXPAND
#undef HALF
#undef KEEP
#undef LANES
#undef NAME
#undef T
#undef UNSIGNED
#undef UNSIGNED_VECTOR
#undef VECTOR
#undef WIDE
