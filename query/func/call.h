/* call.h: one function applied to one batch.
 *
 * C1. A kernel must be right for the call's rows, and may fail only for them. There is at least
 *     one. Unless the function sees NULLs, no argument is NULL in them, and the caller adds the
 *     arguments' NULLs to the result.
 * C2. Other rows hold junk, so a loop over all rows must neither trap nor overflow a signed type.
 * C3. Work on dictionaries is shared by the program; a kernel reads them with vector_text().
 */
#pragma once

#include "query/func/expr.h"
#include "query/func/utf8.h"
#include "store/vector/mask_kernels.h"

/* What one place in one thread's program keeps from batch to batch, such as a compiled pattern. */
struct call_memory {
    struct arena *arena; /* lasts as long as the program */
    void *state;
    void (*release)(void *state); /* if set, is called when the program ends */
    struct call_memory *next;
};

struct call {
    const struct expr *expr;
    const struct vector *args;
    const uint64_t *rows;
    size_t row_count; /* of the batch */
    enum isa isa;
    struct arena *arena; /* for the result; lasts until the next batch */
    struct error *err;
    struct call_memory *memory;
};

/* The call's lasting state, which starts as zeros; or NULL, with the error set. */
static inline void *call_state(const struct call *call, size_t size)
{
    struct call_memory *memory = call->memory;

    if (!memory->state && !(memory->state = arena_zalloc(memory->arena, size)))
        error_memory(call->err);
    return memory->state;
}

/* What an expression gave for the rows that it was asked for. */
struct result {
    struct vector vector;  /* `data` is NULL for a condition that has only `truth` */
    const uint64_t *truth; /* of a condition, or NULL: the rows that are true, unless NULL */
    bool whole;            /* it is right for every row that its arguments are right for */
};

/* Computes one row. `out` starts as zero, not NULL. An integer outside the call's type is reported
 * by the caller. Text may borrow from the arguments. */
typedef int row_function(const struct call *call, const struct value *args, struct value *out);

/* The kernel of a function that works a row at a time. */
int call_each_row(const struct call *call, row_function *function, struct result *out) MUST_CHECK;

struct row_list {
    size_t count;
    uint32_t rows[BATCH_ROWS + MASK_ROWS_SLACK];
};

static inline void call_list_rows(const struct call *call, struct row_list *list)
{
    list->count = mask_rows(call->isa, call->rows, 0, list->rows);
}

/* These return NULL, with the error set, when memory is exhausted. */
void *call_create_vector(const struct call *call, enum lane lane, struct result *out) MUST_CHECK;
/* Makes `out` a condition, and returns its `truth`, all clear. */
uint64_t *call_create_truth(const struct call *call, struct result *out) MUST_CHECK;

int call_check_text_size(const struct call *call, size_t size) MUST_CHECK;
/* Room for a text result, unless it would be too long. */
int call_create_text(const struct call *call, size_t size, char **data, struct value *out)
    MUST_CHECK;

struct bounds {
    int128 min, max;
};

#define BOUNDS_EMPTY ((struct bounds){ INT128_MAX, INT128_MIN })

static inline void bounds_add(struct bounds *bounds, int128 value)
{
    bounds->min = MIN(bounds->min, value);
    bounds->max = MAX(bounds->max, value);
}

bool bounds_fit(struct bounds bounds, struct type type);

/* What is known of an integer vector without reading it. */
struct bounds vector_bounds(const struct vector *vector);

/* The least and greatest value in the call's rows. */
struct bounds call_measure(const struct call *call, const struct vector *vector);

/* Gives a flat integer result its exact `bounds` and the narrowest lane, or fails if they are
 * outside the call's type. */
int call_fit(const struct call *call, struct bounds bounds, struct vector *vector) MUST_CHECK;

/* For a `%.*s` in a message: the start of a text that may be long. */
#define TEXT_SHOWN(text) (int)utf8_offset(text, 80), (text).data

#define call_fail(call, ...) error_set((call)->err, -EINVAL, __VA_ARGS__)
int call_out_of_range(const struct call *call) MUST_CHECK;
int call_division_by_zero(const struct call *call) MUST_CHECK;
