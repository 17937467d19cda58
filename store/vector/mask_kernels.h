/* mask_kernels.h: the operations on a batch's mask that gain from newer instructions. */
#pragma once

#include "store/base/isa.h"
#include "store/vector/mask.h"

struct mask_kernels {
    size_t (*count)(const uint64_t *mask);
    size_t (*rows)(const uint64_t *mask, uint32_t base, uint32_t *rows);
};

DECLARE_KERNELS(mask_kernels);

/* mask_rows() may scribble on this many entries after those it reports. */
enum { MASK_ROWS_SLACK = 16 };

static inline size_t mask_count(enum isa isa, const uint64_t *mask)
{
    return mask_kernels_for(isa)->count(mask);
}

/* Lists base + row for each set row, in order, and returns how many. */
static inline size_t mask_rows(enum isa isa, const uint64_t *mask, uint32_t base, uint32_t *rows)
{
    return mask_kernels_for(isa)->rows(mask, base, rows);
}
