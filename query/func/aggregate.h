/* aggregate.h: aggregate functions, as rows of one table. */
#pragma once

#include "query/func/accumulator.h"
#include "query/func/expr.h"

struct aggregate_call;

struct aggregate {
    const char *name;
    uint32_t arg_types; /* a bit for each type_id; 0 if it takes `*` */
    struct type (*result_type)(struct type arg);
    const struct accumulator *accumulator; /* calls that share this and their rows share a state */
    /* Text stays borrowed from the state. */
    int (*finish)(const void *state, const struct aggregate_call *call, struct value *out,
                  struct error *err);
};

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
/* Whether one state serves both calls, as it does for sum(x) and avg(x). */
bool aggregate_shares_state(const struct aggregate_call *a, const struct aggregate_call *b);

void aggregate_print(const struct aggregate_call *call, struct buffer *out);
