#include "store/codec/packed_kernels.h"

#include "store/base/simd.h"

enum {
    LINE_VECTORS = LINE_BYTES / SIMD_BYTES,
    /* A step takes one number from each lane. After a round of them, lanes are at a word's start.
     */
    ROUND_STEPS = 32,
    ROUNDS = BATCH_ROWS / PACKED_LANES / ROUND_STEPS,
    WORD_STEPS = 64 / PACKED_LANES, /* the steps that make one word of a mask */
    GATHER_AHEAD = 64,              /* rows between a prefetch and its use */
};

/* clang-format off */
#define EACH_WIDTH(X)                                                                              \
    X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15) X(16) X(17)   \
    X(18) X(19) X(20) X(21) X(22) X(23) X(24) X(25) X(26) X(27) X(28) X(29) X(30) X(31) X(32)
/* clang-format on */

/* A loop so marked is copied for each width, which makes every shift a constant. Instrumented, the
 * copies take a minute to compile, so there they share one. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define PER_WIDTH __attribute__((noinline, noclone))
#else
#define PER_WIDTH ALWAYS_INLINE
#endif

static void pack(const uint32_t *numbers, unsigned width, void *packed)
{
    const simd_u32 *in = (const simd_u32 *)numbers;
    simd_u32 *out = packed;
    simd_u32 line[LINE_VECTORS] = { 0 };
    unsigned used = 0;

    for (unsigned step = 0; step < ROUNDS * ROUND_STEPS; step++, in += LINE_VECTORS) {
        for (unsigned v = 0; v < LINE_VECTORS; v++)
            line[v] |= in[v] << used;
        used += width;
        if (used < 32)
            continue;
        used -= 32;
        for (unsigned v = 0; v < LINE_VECTORS; v++) {
            *out++ = line[v];
            line[v] = in[v] >> 1 >> (width - used - 1);
        }
    }
}

static ALWAYS_INLINE uint64_t add_lanes(simd_u32 numbers)
{
    simd_u64 pairs = ((simd_u64)numbers & UINT32_MAX) + ((simd_u64)numbers >> 32);
    uint64_t total = 0;

    for (int lane = 0; lane < SIMD_LANES64; lane++)
        total += pairs[lane];
    return total;
}

static ALWAYS_INLINE simd_u32 step_numbers(const simd_u32 *round, unsigned width, unsigned step)
{
    const simd_u32 *word = round + step * width / 32 * LINE_VECTORS;
    unsigned start = step * width % 32;
    simd_u32 bits = word[0] >> start;
    if (start + width > 32)
        bits |= word[LINE_VECTORS] << (32 - start);
    if (start + width != 32)
        bits &= UINT32_MAX >> (32 - width);
    return bits;
}

/* The numbers in the top bits of their lanes, with junk below, which costs no masking. */
static ALWAYS_INLINE simd_u32 step_tops(const simd_u32 *round, unsigned width, unsigned step)
{
    const simd_u32 *word = round + step * width / 32 * LINE_VECTORS;
    unsigned end = step * width % 32 + width;
    if (end <= 32)
        return word[0] << (32 - end);
    return word[LINE_VECTORS] << (64 - end) | word[0] >> (end - 32);
}

/* Asking for a line of a later block with each line that is used keeps memory busy however many
 * columns take turns; asking at once stalls. */
static ALWAYS_INLINE void prefetch_step(const char *ahead, unsigned width, unsigned round,
                                        unsigned step)
{
    if (step * width % 32 < width)
        prefetch_line(ahead + (size_t)(round * width + step * width / 32) * LINE_BYTES);
    __asm__ volatile("" ::: "memory"); /* or the compiler moves them all to the front */
}

static PER_WIDTH void unpack_width(const simd_u32 *restrict in, const void *ahead, unsigned width,
                                   uint32_t offset, simd_u32 *restrict out)
{
#pragma GCC unroll 1
    for (unsigned round = 0; round < ROUNDS; round++, in += width * LINE_VECTORS) {
#pragma GCC unroll 32
        for (unsigned step = 0; step < ROUND_STEPS; step++) {
            prefetch_step(ahead, width, round, step);
#pragma GCC unroll 4
            for (unsigned v = 0; v < LINE_VECTORS; v++)
                *out++ = step_numbers(in + v, width, step) + offset;
        }
    }
}

static PER_WIDTH void filter_width(const simd_u32 *restrict in, const void *ahead, unsigned width,
                                   const struct key_range *range, uint64_t *restrict mask)
{
    /* A number is outside if number - low > high - low, unsigned. Flipping the sign bit of both
     * sides makes that the signed comparison that every instruction set has. */
    uint32_t sign = UINT32_C(1) << 31;
    uint32_t bias = sign - (uint32_t)(range->low << (32 - width));
    int32_t limit = (int32_t)((((range->high - range->low + 1) << (32 - width)) - 1) ^ sign);
    simd_i32 limits = (simd_i32){ 0 } + limit;
    uint64_t flip = range->negated ? 0 : UINT64_MAX;

#pragma GCC unroll 1
    for (unsigned round = 0; round < ROUNDS; round++, in += width * LINE_VECTORS) {
        uint64_t outside = 0;
#pragma GCC unroll 32
        for (unsigned step = 0; step < ROUND_STEPS; step++) {
            prefetch_step(ahead, width, round, step);
#pragma GCC unroll 4
            for (unsigned v = 0; v < LINE_VECTORS; v++) {
                simd_i32 biased = (simd_i32)(step_tops(in + v, width, step) + bias);
                unsigned row = step % WORD_STEPS * PACKED_LANES + v * SIMD_LANES32;
                outside |= simd_greater32(biased, limits) << row;
            }
            if (step % WORD_STEPS == WORD_STEPS - 1) {
                *mask++ &= outside ^ flip;
                outside = 0;
            }
        }
    }
}

static PER_WIDTH uint64_t sum_width(const simd_u32 *in, const void *ahead, unsigned width,
                                    const uint64_t *mask)
{
    /* A lane gets 64 numbers. Where their sum can wrap, that of their upper halves says how often.
     */
    bool may_wrap = width > 32 - 6;
    simd_u32 sums[LINE_VECTORS] = { 0 }, uppers[LINE_VECTORS] = { 0 };
    uint64_t total = 0;

#pragma GCC unroll 1
    for (unsigned round = 0; round < ROUNDS;
         round++, in += width * LINE_VECTORS, mask += ROUND_STEPS / WORD_STEPS) {
#pragma GCC unroll 32
        for (unsigned step = 0; step < ROUND_STEPS; step++) {
            prefetch_step(ahead, width, round, step);
#pragma GCC unroll 4
            for (unsigned v = 0; v < LINE_VECTORS; v++) {
                simd_u32 kept =
                    simd_keep32(step_numbers(in + v, width, step), mask[step / WORD_STEPS],
                                step % WORD_STEPS * LINE_VECTORS + v);
                sums[v] += kept;
                if (may_wrap)
                    uppers[v] += kept >> 16;
            }
        }
    }
    for (unsigned v = 0; v < LINE_VECTORS; v++)
        total += add_lanes(sums[v] - (uppers[v] << 16)) + (add_lanes(uppers[v]) << 16);
    return total;
}

#define DEFINE_WIDTH(width)                                                                        \
    static void unpack_##width(const void *packed, const void *ahead, uint32_t offset,             \
                               uint32_t *numbers)                                                  \
    {                                                                                              \
        unpack_width(packed, ahead, width, offset, (simd_u32 *)numbers);                           \
    }                                                                                              \
    static void filter_##width(const void *packed, const void *ahead,                              \
                               const struct key_range *range, uint64_t *mask)                      \
    {                                                                                              \
        filter_width(packed, ahead, width, range, mask);                                           \
    }                                                                                              \
    static uint64_t sum_##width(const void *packed, const void *ahead, const uint64_t *mask)       \
    {                                                                                              \
        return sum_width(packed, ahead, width, mask);                                              \
    }
EACH_WIDTH(DEFINE_WIDTH)

static void unpack_0(const void *packed, const void *ahead, uint32_t offset, uint32_t *numbers)
{
    (void)packed, (void)ahead;
    for (size_t i = 0; i < BATCH_ROWS; i++)
        numbers[i] = offset;
}

#define WIDTH_ROW(width) { unpack_##width, filter_##width, sum_##width },
static const struct {
    void (*unpack)(const void *packed, const void *ahead, uint32_t offset, uint32_t *numbers);
    void (*filter)(const void *packed, const void *ahead, const struct key_range *range,
                   uint64_t *mask);
    uint64_t (*sum)(const void *packed, const void *ahead, const uint64_t *mask);
} by_width[PACKED_MAX_WIDTH + 1] = { { unpack_0 }, EACH_WIDTH(WIDTH_ROW) };

static void unpack(const struct packed *packed, uint32_t offset, uint32_t *numbers)
{
    by_width[packed->width].unpack(packed->words, packed->ahead, offset, numbers);
}

static uint64_t sum(const struct packed *packed, const uint64_t *mask)
{
    return by_width[packed->width].sum(packed->words, packed->ahead, mask);
}

static bool has_more_rows_than(const uint64_t *mask, size_t limit)
{
    size_t count = 0;
    for (size_t w = 0; w < MASK_WORDS && count <= limit; w++)
        count += __builtin_popcountll(mask[w]);
    return count > limit;
}

static void filter(const struct packed *packed, const struct key_range *range, uint64_t *mask)
{
    /* The block has 2 * width lines. Picking from a third of them costs as much as streaming all.
     */
    if (has_more_rows_than(mask, packed->width / 2)) {
        by_width[packed->width].filter(packed->words, packed->ahead, range, mask);
        return;
    }
    for (size_t w = 0; w < MASK_WORDS; w++) {
        for (uint64_t rest = mask[w]; rest; rest &= rest - 1) {
            unsigned bit = __builtin_ctzll(rest);
            uint64_t number = place_read(place_of(packed->words, packed->width, w * 64 + bit));
            bool inside = number - range->low <= range->high - range->low;
            mask[w] ^= (uint64_t)(inside == range->negated) << bit;
        }
    }
}

/* No branch here depends on the data, so the misses of many rows overlap. */
static unsigned gather(const struct page *const *pages, struct row_list list,
                       uint64_t *restrict keys)
{
    struct place places[GATHER_AHEAD];
    unsigned flags = 0;

    for (size_t i = 0; i < list.count; i += 1 + list.count / 64)
        prefetch_line(page_header(pages[list.rows[i] / BATCH_ROWS], list.rows[i]));

    for (size_t i = 0; i < list.count; i++) {
        struct place *place = &places[i % GATHER_AHEAD];
        if (i >= GATHER_AHEAD)
            keys[i - GATHER_AHEAD] += place_read(*place);

        size_t row = list.rows[i];
        const struct page *page = pages[row / BATCH_ROWS];
        const struct block_header *header = page_header(page, row);
        bool is_packed = (header->flags & BLOCK_ENCODING) == ENCODING_PACKED;
        *place =
            place_of(page_codes(page, header), header->parameter * is_packed, row % BATCH_ROWS);
        prefetch_line(place->first);
        prefetch_line(place->last);
        keys[i] = header->base;
        flags |= header->flags;
    }
    for (size_t i = list.count - MIN(list.count, GATHER_AHEAD); i < list.count; i++)
        keys[i] += place_read(places[i % GATHER_AHEAD]);
    return flags;
}

static size_t pick(const void *packed, unsigned width, const uint64_t *mask, uint64_t steps,
                   uint32_t *numbers)
{
    uint32_t ones = (uint32_t)((UINT64_C(1) << width) - 1);
    size_t count = 0;

    for (; steps; steps &= steps - 1) {
        size_t step = __builtin_ctzll(steps);
        struct place place = place_of(packed, width, step * PACKED_LANES);
        const simd_u32 *first = (const simd_u32 *)place.first, *last = (const simd_u32 *)place.last;
        simd_u32 line[LINE_VECTORS];
        for (unsigned v = 0; v < LINE_VECTORS; v++)
            line[v] = (first[v] >> place.start | last[v] << 1 << (31 - place.start)) & ones;
        count += simd_compress_16(line, mask[step / WORD_STEPS] >> step % WORD_STEPS * PACKED_LANES,
                                  numbers + count);
    }
    return count;
}

const struct packed_kernels WITH_ISA(packed_kernels) = { pack, unpack, filter, sum, gather, pick };
