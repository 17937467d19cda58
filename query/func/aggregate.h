/* aggregate.h: aggregate functions. */
#pragma once

#include "query/func/expr.h"

struct aggregate_call {
    const struct aggregate *function;
    const struct expr *arg;    /* NULL for count(*) */
    const struct expr *filter; /* NULL without FILTER */
    bool distinct;
    struct type type; /* of the result */
};

bool aggregate_exists(const char *name);

/* Finds the function for these arguments and sets all of `out` but `filter` and `distinct`. */
int aggregate_resolve(struct expr_builder *b, const char *name, const struct expr *const *args,
                      size_t arg_count, struct aggregate_call *out) MUST_CHECK;

bool aggregate_call_equal(const struct aggregate_call *a, const struct aggregate_call *b);
