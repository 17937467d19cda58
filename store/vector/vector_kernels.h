/* vector_kernels.h: the loops that move values between arrays. */
#pragma once

#include "store/base/isa.h"
#include "store/vector/type.h"

struct vector_kernels {
    /* out[i] = in[rows[i]], for values of `size` bytes: 4, 8 or 16. */
    void (*take)(size_t size, const void *in, const uint32_t *rows, size_t count, void *out);
    /* The same for bits; `out` starts clear. Says whether any is set. */
    bool (*take_bits)(const uint64_t *in, const uint32_t *rows, size_t count, uint64_t *out);
    /* Widens or narrows between two different integer lanes. */
    void (*convert)(enum lane from, const void *in, enum lane to, void *out, size_t count);
};

DECLARE_KERNELS(vector_kernels);
