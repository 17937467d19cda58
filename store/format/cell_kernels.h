/* cell_kernels.h: reads the commonest cells several at a time.
 *
 * Each takes whole groups of cells for as long as all in a group are of its form, and returns how
 * many cells that was. It agrees with the scanners of store/vector, which read the rest.
 */
#pragma once

#include "store/base/isa.h"
#include "store/vector/value.h"

/* The most of each that any number has had. A lone 0 before the point does not count. */
struct cell_digits {
    uint32_t whole, decimals;
};

struct cell_kernels {
    /* Up to eight bytes that are just as decimal_print() would write them. */
    size_t (*numbers)(const struct text *cells, size_t count, int64_t *integers, uint8_t *decimals,
                      struct cell_digits *most);
    /* YYYY-MM-DD, but for leap days. */
    size_t (*dates)(const struct text *cells, size_t count, int32_t *days);
};

DECLARE_KERNELS(cell_kernels);
