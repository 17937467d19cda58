/* group_kernels.h: the loops over a batch's group codes. They work in whole words of 64 rows. */
#pragma once

#include "store/base/isa.h"
#include "store/vector/mask.h"
#include "store/vector/type.h"

struct group_kernels {
    /* codes[i] = codes[i] * span + values[i] - low, wrapping, for values in LANE_I32 or LANE_I64.
     * With a span of 0 the codes are only written. */
    void (*append_digit)(enum lane lane, const void *values, uint32_t low, uint32_t span,
                         size_t word_count, uint32_t *codes);
    /* Gives numbers that differ as the doubles do, and says whether those of `rows` were all whole.
     */
    bool (*number_reals)(const double *reals, const uint64_t *rows, size_t word_count,
                         int64_t *out);
    bool (*are_finite)(const double *reals, const uint64_t *rows);
    /* Sets `out` to the rows of `live` that have `code`. */
    void (*select_code)(const uint32_t *codes, uint32_t code, const uint64_t *live, uint64_t *out);
};

DECLARE_KERNELS(group_kernels);
