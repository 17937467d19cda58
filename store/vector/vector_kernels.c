#include "store/vector/vector_kernels.h"

#include "store/base/simd.h"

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

const struct vector_kernels WITH_ISA(vector_kernels) = { take, take_bits, convert };
