/* compare_kernels.h: the loops between values and masks.
 *
 * They skip the groups of 64 rows in which `rows` has none, and give junk for other rows that it
 * does not have.
 */
#pragma once

#include "store/vector/vector.h"

enum { LOOKUP_BITS = 3 };

struct compare_kernels {
    /* a < b, or else a = b. Both are I32, both I64 or both F64, and at least one is flat. */
    void (*compare)(bool less, const struct vector *a, const struct vector *b, const uint64_t *rows,
                    uint64_t *out);
    /* Copies `rows` of a flat or constant vector into an array of its lane. */
    void (*blend)(const struct vector *from, const uint64_t *rows, void *out);
    /* A 0 or a 1 for each bit. */
    void (*spread)(const uint64_t *mask, size_t word_count, int32_t *out);
    /* Mask b has bit b of table[code] for each row's code. */
    void (*look_up)(const int32_t *codes, const uint8_t *table, const uint64_t *rows,
                    uint64_t out[LOOKUP_BITS][MASK_WORDS]);
};

DECLARE_KERNELS(compare_kernels);
