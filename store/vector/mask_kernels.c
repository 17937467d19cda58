#include "store/vector/mask_kernels.h"

#include "store/base/simd.h"

static size_t count(const uint64_t *mask)
{
    size_t total = 0;

    for (size_t w = 0; w < MASK_WORDS; w++)
        total += __builtin_popcountll(mask[w]);
    return total;
}

static_assert((int)MASK_ROWS_SLACK >= SIMD_COMPRESS_SLACK, "room to scribble");

static size_t list_rows(const uint64_t *mask, uint32_t base, uint32_t *rows)
{
    size_t total = count(mask), listed = 0;
    bool few = total <= MASK_WORDS;

    for (size_t w = 0; few && w < MASK_WORDS; w++)
        listed += simd_list_few(mask[w], base + 64 * w, rows + listed);
    for (size_t w = 0; listed < total; w++)
        listed += simd_list_word(mask[w], base + 64 * w, rows + listed);
    return total;
}

const struct mask_kernels WITH_ISA(mask_kernels) = { count, list_rows };
