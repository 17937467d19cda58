/* accumulator_kernels.h: reductions over the rows of a batch's mask. */
#pragma once

#include "store/base/isa.h"
#include "store/vector/mask.h"

/* No 32-bit lane of the narrowest register wraps on a batch of values from 0 to this. */
enum { SMALL_SUM_MAX = UINT32_MAX / (BATCH_ROWS / 4) };

struct accumulator_kernels {
    int64_t (*sum_small)(const int32_t *values, const uint64_t *mask);
    int64_t (*sum_i32)(const int32_t *values, const uint64_t *mask);
    int128 (*sum_i64)(const int64_t *values, const uint64_t *mask);
    /* The sums of x - origin and of (x - x_origin) * (y - y_origin). They add in the same order
     * under every instruction set. */
    double (*sum_f64)(const double *x, double origin, const uint64_t *mask);
    double (*sum_products)(const double *x, double x_origin, const double *y, double y_origin,
                           const uint64_t *mask);
    /* The least of value ^ flip, flipped back: a `flip` of -1 gives the greatest. */
    int32_t (*least_i32)(const int32_t *values, const uint64_t *mask, int32_t flip);
    int64_t (*least_i64)(const int64_t *values, const uint64_t *mask, int64_t flip);
};

DECLARE_KERNELS(accumulator_kernels);
