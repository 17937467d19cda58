/* accumulator.h: the running states of aggregate functions.
 *
 * A state starts as zeros, is aligned to 8 bytes, and keeps any text in the arena that it is given.
 * Accumulators see only rows that are live and not NULL, at least one, and no constant vector.
 */
#pragma once

#include "store/vector/vector.h"

typedef int128 packed_int128 __attribute__((aligned(8)));

struct accumulation {
    enum isa isa;
    struct arena *arena;
    struct error *err;
};

struct accumulator {
    size_t state_bytes;
    /* Adds the `count` rows of `mask` to one state. */
    int (*add)(void *state, const struct vector *values, const uint64_t *mask, size_t count,
               const struct accumulation *a);
    /* Adds each listed row to its own state, which is at groups[row] + offset. */
    int (*scatter)(char *const *groups, size_t offset, const struct vector *values,
                   const uint32_t *rows, size_t count, const struct accumulation *a);
    /* May borrow text from `other`. */
    int (*merge)(void *state, const void *other, enum lane lane, struct error *err);
};

/* The state is a uint64_t. */
extern const struct accumulator count_accumulator;

struct integer_sum {
    packed_int128 sum;
    uint64_t count;
};
extern const struct accumulator integer_sum_accumulator;

struct float_sum {
    double sum;
    uint64_t count;
    bool saw_infinite; /* or NaN; otherwise a sum that is not finite has overflowed */
};
extern const struct accumulator float_sum_accumulator;

struct interval_sum {
    packed_int128 micros;
    int64_t days, months;
    uint64_t count;
};
extern const struct accumulator interval_sum_accumulator;

struct extreme {
    union {
        packed_int128 integer;
        double real;
        struct text text;
        struct interval interval;
    };
    uint32_t capacity; /* of the bytes at text.data */
    bool seen;
};
extern const struct accumulator min_accumulator, max_accumulator;

static inline struct value extreme_value(const struct extreme *extreme)
{
    return (struct value){ .integer = extreme->integer, .is_null = !extreme->seen };
}
