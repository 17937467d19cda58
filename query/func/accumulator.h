/* accumulator.h: the running states of aggregate functions.
 *
 * A state starts as zeros, is aligned to 8 bytes, and keeps what grows in the arena that it is
 * given. Accumulators see only live rows in which no argument is NULL, at least one such row, and
 * no constant vector.
 */
#pragma once

#include "store/vector/vector.h"

struct accumulation {
    enum isa isa;
    struct arena *arena;
    struct error *err;
};

enum accumulator_input {
    INPUT_ROWS,    /* in any order */
    INPUT_ORDERED, /* each state's rows in the call's order */
    INPUT_TALLIES, /* each distinct value once, with its count as a second argument */
};

struct accumulator {
    size_t state_bytes;
    size_t arg_count; /* it reads at most so many of a call's arguments, as values[0] onwards */
    /* Adds each listed row to its own state, which is at groups[row] + offset. */
    int (*scatter)(char *const *groups, size_t offset, const struct vector *values,
                   const uint32_t *rows, size_t count, const struct accumulation *a);
    /* Adds the rows of `other`, which come later. May borrow its text. */
    int (*merge)(void *state, const void *other, enum lane lane, const struct accumulation *a);
    /* Optional: adds the `count` rows of `mask` to one state, faster than scatter() would. */
    int (*add)(void *state, const struct vector *values, const uint64_t *mask, size_t count,
               const struct accumulation *a);
    bool collects; /* the state holds every value, and merge() uses up `other` */
    enum accumulator_input input;
};

/* A state that keeps text starts with its address. */
static inline void state_prefetch_text(const char *state)
{
    prefetch_line(*(const char *const *)state);
}

/* The state is a uint64_t. */
extern const struct accumulator count_accumulator;

/* Its state is a struct integer_sum. */
extern const struct accumulator integer_sum_accumulator;

/* Or NaN. Without it, a sum that is not finite has overflowed. */
#define SAW_INFINITE (UINT64_C(1) << 63)

struct float_sum {
    double sum;
    uint64_t tally; /* the count, and perhaps SAW_INFINITE */
};

static inline void float_sum_merge(struct float_sum *to, const struct float_sum *from)
{
    to->sum += from->sum;
    to->tally = (to->tally + (from->tally & ~SAW_INFINITE)) | (from->tally & SAW_INFINITE);
}

extern const struct accumulator float_sum_accumulator;

struct interval_sum {
    packed_int128 micros;
    int64_t days, months;
    uint64_t count;
};
extern const struct accumulator interval_sum_accumulator;

/* The bits that have been set, and clear, in some value. */
struct bits_seen {
    uint64_t ones, zeros;
};
extern const struct accumulator bits_accumulator;

/* One value that has been picked. */
struct extreme {
    union {
        packed_int128 integer;
        double real;
        struct text text;
        struct interval interval;
    };
    uint32_t capacity; /* of the bytes at text.data, if they are its own */
    bool seen;
};
extern const struct accumulator min_accumulator, max_accumulator, first_accumulator;

static inline struct value extreme_value(const struct extreme *extreme)
{
    return (struct value){ .integer = extreme->integer, .is_null = !extreme->seen };
}

/* Of the most frequent values, the least or the greatest. */
struct mode {
    struct extreme value;
    uint64_t count;
};
extern const struct accumulator least_mode_accumulator, greatest_mode_accumulator;

/* Of doubles. `squares` sums the squared distances from the mean, so that nothing cancels. */
struct moments {
    double count, mean, squares;
    bool saw_infinite;
};
extern const struct accumulator moments_accumulator;

/* Of the arguments y and x, in that order. */
struct comoments {
    struct moments y, x;
    double products;
};
extern const struct accumulator comoments_accumulator;

/* Each value follows its delimiter; the first delimiter is kept for merging. */
struct joined_text {
    char *data; /* NULL while there is no value */
    uint32_t size, capacity, first_delimiter_size;
};
extern const struct accumulator join_accumulator;

struct value_list {
    struct value_chunk *first, *last;
    uint64_t count;
};
/* The first is for values of up to 8 bytes. */
extern const struct accumulator narrow_list_accumulator, wide_list_accumulator;

/* Follows the first links of some lists in step, so that their cache misses overlap. */
enum { VALUE_LISTS_AT_ONCE = 32 };
void value_lists_prefetch(char *const *states, size_t offset, size_t count);

/* Sets out[0] to the value that `rank` others precede, and out[1] to the next, or at the end to the
 * same. `lane` is that of the values' type. */
int value_list_select(const struct value_list *list, enum lane lane, uint64_t rank,
                      struct value out[2], const struct accumulation *a) MUST_CHECK;
