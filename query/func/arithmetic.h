/* arithmetic.h: the arithmetic that casts, dates and other functions build on. */
#pragma once

#include "query/func/arithmetic_kernels.h"
#include "query/func/function.h"

/* On the integers that two vectors hold, with a result that must fit the call's type. */
int arithmetic_exact(const struct call *call, enum operation operation, const struct vector *a,
                     const struct vector *b, struct result *out) MUST_CHECK;

/* The same as a kernel, for a function whose variant is the operation. */
int arithmetic_exact_kernel(const struct call *call, struct result *out) MUST_CHECK;

/* The doubles, or for a call of type real the floats, nearest to a / 10^scale. */
int arithmetic_to_float(const struct call *call, const struct vector *a, unsigned scale,
                        struct result *out) MUST_CHECK;

enum rounding_mode { TO_NEAREST, TOWARD_ZERO, DOWNWARD, UPWARD };

/* Divides the first argument by 10^digits and puts back up to as many `zeros`, or has `fallback` do
 * that if the numbers are wide. */
int arithmetic_drop_digits(const struct call *call, unsigned digits, unsigned zeros,
                           enum rounding_mode mode, row_function *fallback, struct result *out)
    MUST_CHECK;

int call_float_overflow(const struct call *call) MUST_CHECK;
int call_float_underflow(const struct call *call) MUST_CHECK;
