/* compare.h: comparisons of vectors. */
#pragma once

#include "query/func/function.h"

/* Evaluates an EXPR_COMPARE. */
extern const struct function compare_function;

/* Sets the bits of the call's rows in `truth`, and leaves junk in the others. The vectors have the
 * same kind of lane; text is not NULL in those rows. */
int compare_vectors(const struct call *call, enum comparison comparison, struct vector a,
                    struct vector b, uint64_t *truth) MUST_CHECK;
