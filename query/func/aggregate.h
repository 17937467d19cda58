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

enum { CALL_MAX_ARGS = 3 };

struct order_term {
    const struct expr *expr;
    bool descending, nulls_first;
};

struct aggregate_call {
    const struct aggregate *function;
    size_t arg_count; /* 0 for count(*) */
    const struct expr *args[CALL_MAX_ARGS];
    const struct expr *filter; /* NULL without FILTER */
    bool distinct;
    size_t order_count;
    struct order_term *order;
    struct type type; /* of the result */
};

bool aggregate_exists(const char *name);

/* Whether it is written with WITHIN GROUP, as percentile_cont is. */
bool aggregate_is_ordered_set(const char *name);

/* Finds the function for these arguments, and sets it, them and the type in `out`. The caller has
 * set the rest, with the terms of WITHIN GROUP as the order; this may drop an order or a DISTINCT
 * that changes nothing. */
int aggregate_resolve(struct expr_builder *b, const char *name, const struct expr *const *args,
                      size_t arg_count, struct aggregate_call *out) MUST_CHECK;

/* Whether it gives 0 for no rows; every other gives NULL. */
bool aggregate_counts(const struct aggregate_call *call);

bool aggregate_call_equal(const struct aggregate_call *a, const struct aggregate_call *b);
/* Whether one state serves both calls, as it does for sum(x) and avg(x). */
bool aggregate_shares_state(const struct aggregate_call *a, const struct aggregate_call *b);

void aggregate_print(const struct aggregate_call *call, struct buffer *out);
