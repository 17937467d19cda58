#include "store/vector/vector_kernels.h"

#include "store/base/simd.h"
#include "store/vector/mask.h"

static ALWAYS_INLINE void take_sized(size_t size, const char *in, const uint32_t *rows,
                                     size_t count, char *restrict out)
{
    for (size_t i = 0; i < count; i++)
        memcpy(out + i * size, in + rows[i] * size, size);
}

static void take(size_t size, const void *in, const uint32_t *rows, size_t count, void *out)
{
    if (size == 4)
        take_sized(4, in, rows, count, out);
    else if (size == 8)
        take_sized(8, in, rows, count, out);
    else
        take_sized(16, in, rows, count, out);
}

static bool take_bits(const uint64_t *in, const uint32_t *rows, size_t count, uint64_t *out)
{
    uint64_t any = 0;

    for (size_t first = 0; first < count; first += 64) {
        size_t i = first, end = MIN(first + 64, count);
        uint64_t word = 0;
        for (; i + SIMD_LANES32 <= end; i += SIMD_LANES32) {
            simd_u32 at = *(const simd_u32 *)(rows + i);
            word |= simd_bits32(simd_gather32(in, at >> 5) << (~at & 31)) << (i % 64);
        }
        for (; i < end; i++)
            word |= (in[rows[i] / 64] >> (rows[i] % 64) & 1) << (i % 64);
        any |= out[first / 64] = word;
    }
    return any != 0;
}

static size_t compress(size_t size, const void *in, const uint64_t *mask, size_t row_count,
                       void *out)
{
    uint32_t rows[BATCH_ROWS + SIMD_COMPRESS_SLACK];
    size_t count = 0;

    for (size_t w = 0; size == 4 && w < mask_words(row_count); w++)
        count +=
            simd_compress_word((const uint32_t *)in + 64 * w, mask[w], (uint32_t *)out + count);
    if (size == 4)
        return count;
    for (size_t w = 0; w < mask_words(row_count); w++)
        count += simd_list_word(mask[w], 64 * w, rows + count);
    take_sized(8, in, rows, count, out);
    return count;
}

static void compress_bits(const uint64_t *in, const uint64_t *mask, uint64_t *out, size_t first_bit)
{
    uint64_t word = out[first_bit / 64];

    /* The word in hand stays in a register, so that no step waits for the last one's store. */
    for (size_t w = 0, at = first_bit; w < MASK_WORDS; w++) {
        uint128 bits = (uint128)simd_extract(in[w], mask[w]) << at % 64;
        size_t next = at + __builtin_popcountll(mask[w]);
        out[at / 64] = word |= (uint64_t)bits;
        word = next / 64 == at / 64 ? word : (uint64_t)(bits >> 64);
        out[next / 64] = word;
        at = next;
    }
}

static ALWAYS_INLINE void convert_lanes(enum lane from, const void *in, enum lane to,
                                        void *restrict out, size_t count)
{
    for (size_t i = 0; i < count; i++)
        lane_store(to, out, i, lane_load(from, in, i));
}

static void convert(enum lane from, const void *in, enum lane to, void *out, size_t count)
{
    if (from == LANE_I32 && to == LANE_I64)
        convert_lanes(LANE_I32, in, LANE_I64, out, count);
    else if (from == LANE_I64 && to == LANE_I32)
        convert_lanes(LANE_I64, in, LANE_I32, out, count);
    else
        convert_lanes(from, in, to, out, count);
}

const struct vector_kernels WITH_ISA(vector_kernels) = { take, take_bits, compress, compress_bits,
                                                         convert };
