/* arithmetic_kernels.h: arithmetic on every row of `word_count` groups of 64, junk included.
 *
 * Integer operands are I32 or I64, flat or constant, and at least one of a pair is flat.
 */
#pragma once

#include "store/vector/vector.h"

enum operation {
    OPERATION_ADD,
    OPERATION_SUBTRACT,
    OPERATION_MULTIPLY,
    OPERATION_DIVIDE,
    OPERATION_MODULO
};

/* The greatest magnitude that to_double() converts. */
#define TO_DOUBLE_MAX ((INT64_C(1) << 51) - 1)

/* The greatest magnitude, and the greatest divisor, that shrink() takes. */
#define SHRINK_MAX (INT64_C(1) << 48)

/* A division of magnitudes that keeps the sign. What is added first decides how it rounds. */
struct shrinking {
    int64_t divisor, added_if_positive, added_if_negative;
};

enum float_map {
    FLOAT_ABS,
    FLOAT_ROUND,
    FLOAT_FLOOR,
    FLOAT_CEIL,
    FLOAT_TRUNC,
    FLOAT_SIGN,
    FLOAT_SQRT,
    /* For a double that stands for a numeric; see decimal_slack(). Halves go away from zero. */
    DECIMAL_ROUND,
    DECIMAL_FLOOR,
    DECIMAL_CEIL,
    DECIMAL_TRUNC,
};

/* How far a few operations may have left a double from the numeric that it stands for: 29 / 100.0 *
 * 100 is just under 29. It is capped, since large numbers can truly be that near to a whole one. */
static ALWAYS_INLINE double decimal_slack(double magnitude)
{
    return MIN(magnitude * 0x1p-50, 0x1p-30);
}

struct arithmetic_kernels {
    /* Adds, subtracts or multiplies into I32 or I64, wrapping around. */
    void (*integers)(enum operation operation, const struct vector *a, const struct vector *b,
                     size_t word_count, enum lane lane, void *out);
    /* The quotient or the remainder, in the lane of a flat operand, which holds the divisor; that
     * is over 1. */
    void (*divide)(enum operation operation, const struct vector *a, int64_t divisor,
                   size_t word_count, void *out);
    /* Adds, subtracts, multiplies or divides F64, rounding to a float if `single`. Marks the rows
     * that might be errors, and says whether there is any. */
    bool (*floats)(enum operation operation, bool single, const struct vector *a,
                   const struct vector *b, size_t word_count, double *out, uint64_t *suspect);
    /* A flat operand, divided by `divisor`. */
    void (*to_double)(const struct vector *a, double divisor, size_t word_count, double *out);
    /* The bounds of `rows` in a flat operand. */
    void (*measure)(const struct vector *a, const uint64_t *rows, int64_t *min, int64_t *max);
    void (*shrink)(const int64_t *a, struct shrinking how, size_t word_count, int64_t *out);
    /* The absolute values of a flat operand, in its lane. */
    void (*magnitudes)(const struct vector *a, size_t word_count, void *out);
    /* The operator that starts with `sign`, on integers of `width` bits. A shift counts modulo the
     * width, and drops the bits that leave it. */
    void (*bitwise)(char sign, unsigned width, const int64_t *a, const int64_t *b,
                    size_t word_count, int64_t *out);
    /* Rounds to multiples of 1 / `factor`, but for the rows that it marks: those too near a tie, or
     * too large. */
    void (*round_floats)(const double *a, double factor, size_t word_count, double *out,
                         uint64_t *doubtful);
    /* Says whether any operand was negative. */
    bool (*map_floats)(enum float_map map, const double *a, size_t word_count, double *out);
};

DECLARE_KERNELS(arithmetic_kernels);
