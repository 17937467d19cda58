#include "store/vector/mask_kernels.h"

static size_t count(const uint64_t *mask)
{
    size_t total = 0;

    for (size_t w = 0; w < MASK_WORDS; w++)
        total += __builtin_popcountll(mask[w]);
    return total;
}

/* Writes rows in fours whether or not that many are left, so that a sparse or random mask costs
 * one predictable branch a word instead of one unpredictable branch a row. */
static size_t list_rows(const uint64_t *mask, uint32_t base, uint32_t *rows)
{
    size_t total = 0;

    for (size_t w = 0; w < MASK_WORDS; w++, base += 64) {
        uint64_t bits = mask[w];
        uint32_t *next = rows + total;
        total += __builtin_popcountll(bits);
        do {
            for (int i = 0; i < 4; i++, bits &= bits - 1)
                *next++ = base + __builtin_ctzll(bits | UINT64_C(1) << 63);
        } while (bits);
    }
    return total;
}

const struct mask_kernels WITH_ISA(mask_kernels) = { count, list_rows };
