#include "store/vector/mask_kernels.h"

#include "store/base/simd.h"

static size_t count(const uint64_t *mask)
{
    size_t total = 0;

    for (size_t w = 0; w < MASK_WORDS; w++)
        total += __builtin_popcountll(mask[w]);
    return total;
}

static size_t list_rows(const uint64_t *mask, uint32_t base, uint32_t *rows)
{
    size_t total = 0;

    static_assert((int)MASK_ROWS_SLACK >= SIMD_COMPRESS_SLACK, "room to scribble");
    for (size_t w = 0; w < MASK_WORDS; w++)
        total += simd_list_word(mask[w], base + 64 * w, rows + total);
    return total;
}

const struct mask_kernels WITH_ISA(mask_kernels) = { count, list_rows };
