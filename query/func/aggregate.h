/* aggregate.h: aggregate functions, as rows of one table. */
#pragma once

#include "query/func/accumulator.h"
#include "query/func/expr.h"

struct aggregate_call;

/* Text stays borrowed from the state. */
typedef int aggregate_finisher(const void *state, const struct aggregate_call *call,
                               struct value *out, const struct accumulation *a);

enum {
    AGGREGATE_OF_DOUBLES = 1 << 0, /* its arguments are cast */
    AGGREGATE_IGNORES_REPEATS = 1 << 1,
    AGGREGATE_WITHIN_GROUP = 1 << 2, /* the ordered value becomes its first argument */
};

struct aggregate {
    const char *name;
    uint8_t arg_count;
    uint32_t arg_types; /* for the first, a bit for each type_id */
    struct type (*result_type)(struct type arg);
    const struct accumulator *accumulator; /* calls that share this and their rows share a state */
    aggregate_finisher *finish;
    /* NULL for the same as in the row above. */
    const char *signature, *summary;
    const char *example, *expect; /* where x is 1, 2, 2 and 7 */
    unsigned flags;
    int variant; /* tells apart the rows that share a finisher */
};

/* It ends with a row that has no name. */
extern const struct aggregate aggregates[];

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
    bool descending; /* WITHIN GROUP */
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

const struct accumulator *aggregate_accumulator(const struct aggregate_call *call);

/* How many of its arguments the accumulator reads. */
static inline size_t aggregate_input_count(const struct aggregate_call *call)
{
    return MIN(call->arg_count, call->function->accumulator->arg_count);
}

/* Those arguments, then the order terms. */
static inline const struct expr *aggregate_operand(const struct aggregate_call *call, size_t i)
{
    size_t input_count = aggregate_input_count(call);

    return i < input_count ? call->args[i] : call->order[i - input_count].expr;
}

/* Whether its state is that of the same call without DISTINCT, given each distinct row once. */
static inline bool aggregate_takes_distinct_rows(const struct aggregate_call *call)
{
    return call->distinct && call->function->accumulator->input == INPUT_ROWS;
}

/* The lane that its accumulator's merge() is told. */
static inline enum lane aggregate_lane(const struct aggregate_call *call)
{
    return call->arg_count ? type_lane(call->args[0]->type) : LANE_I32;
}

/* Makes a vector, of any length, of the results of the states at states[i] + offset. */
int aggregate_finish(const struct aggregate_call *call, char *const *states, size_t offset,
                     size_t count, const struct accumulation *a, struct vector *out) MUST_CHECK;

/* Whether it gives 0 for no rows; every other gives NULL. */
bool aggregate_counts(const struct aggregate_call *call);

bool aggregate_call_equal(const struct aggregate_call *a, const struct aggregate_call *b);
/* Whether one state serves both calls, as it does for sum(x) and avg(x). */
bool aggregate_shares_state(const struct aggregate_call *a, const struct aggregate_call *b);

void aggregate_print(const struct aggregate_call *call, struct buffer *out);
