/* vector.h: a run of one column's values, and a batch of them side by side.
 *
 * V1. A vector is a borrowed view that is never changed once it is handed on; copy the struct.
 * V2. It holds up to BATCH_ROWS rows. Only in a relation or on its way into the store is it longer.
 * V3. `data` is readable up to the next multiple of 64 rows, and `nulls` for at least MASK_WORDS.
 * V4. A row that is NULL, not live or past the end holds junk: a number that may lie outside the
 *     bounds, or text that must not be followed. Only dictionary codes are valid in every row.
 */
#pragma once

#include "store/base/arena.h"
#include "store/base/error.h"
#include "store/base/isa.h"
#include "store/vector/mask.h"
#include "store/vector/value.h"

/* Like mempcpy(), but short text is copied without a call. It reads the text's slack, and scribbles
 * on as much after the copy. */
static ALWAYS_INLINE char *text_put(char *out, struct text text)
{
    typedef char piece __attribute__((vector_size(MEMORY_SLACK / 4), aligned(1), may_alias));
    const piece *from = (const piece *)text.data;
    piece *to = (piece *)out;

    if (text.size > MEMORY_SLACK)
        return mempcpy(out, text.data, text.size);
    piece a = from[0], b = from[1], c = from[2], d = from[3];
    to[0] = a, to[1] = b, to[2] = c, to[3] = d;
    return out + text.size;
}

/* The same for text that is seldom longer than 16 bytes. */
static ALWAYS_INLINE char *text_put_small(char *out, struct text text)
{
    if (text.size > MEMORY_SLACK / 4)
        return text_put(out, text);
    memmove(out, text.data, MEMORY_SLACK / 4);
    return out + text.size;
}

/* Text values that rows refer to by code. */
struct dictionary {
    uint64_t id; /* while the process lives, the same id means the same entries */
    uint32_t count;
    const struct text *entries; /* at least one, and none NULL; not always distinct */
};

uint64_t dictionary_new_id(void);

enum form {
    FORM_FLAT,      /* `data` has a value for each row */
    FORM_CONSTANT,  /* `data` has one value for all; `nulls` is NULL or mask_full */
    FORM_DICTIONARY /* `data` has an int32_t code for each row; LANE_TEXT only */
};

struct vector {
    enum lane lane;
    enum form form;
    const void *data;
    const uint64_t *nulls; /* a set bit is a NULL row; NULL if there are none */
    const struct dictionary *dictionary;
    int64_t min, max; /* in LANE_I32 and LANE_I64, bounds on the values; need not be tight */
};

struct batch {
    size_t row_count;
    const uint64_t *live; /* the rows that count; NULL if all do */
    size_t column_count;
    const struct vector *columns;
};

static inline bool vector_is_null(const struct vector *vector, size_t row)
{
    return vector->nulls && mask_test(vector->nulls, row);
}

/* The size of each element of `data`. */
static inline size_t vector_stride(const struct vector *vector)
{
    return vector->form == FORM_DICTIONARY ? sizeof(int32_t) : lane_size(vector->lane);
}

/* The rows of a long vector from `first_row`, a multiple of BATCH_ROWS. */
static inline struct vector vector_from(const struct vector *vector, size_t first_row)
{
    struct vector rest = *vector;

    rest.data = (const char *)vector->data + first_row * vector_stride(vector);
    rest.nulls = vector->nulls ? vector->nulls + first_row / 64 : NULL;
    return rest;
}

static inline struct text vector_text(const struct vector *vector, size_t row)
{
    if (vector->form == FORM_DICTIONARY)
        return vector->dictionary->entries[((const int32_t *)vector->data)[row]];
    return ((const struct text *)vector->data)[vector->form == FORM_FLAT ? row : 0];
}

/* One row of any form and lane; text stays borrowed. Too slow for inner loops. */
struct value vector_value(const struct vector *vector, size_t row);

/* Makes `out` a flat vector with no NULLs and the widest bounds of its lane. Returns its
 * uninitialised values for the caller to fill, or NULL when memory is exhausted. */
void *vector_create(struct vector *out, enum lane lane, size_t row_count, struct arena *arena)
    MUST_CHECK;

/* Gives `vector` a mask of no NULLs and returns it for the caller to fill, or NULL. */
uint64_t *vector_create_nulls(struct vector *vector, size_t row_count, struct arena *arena)
    MUST_CHECK;

/* Stores a value that is not NULL in the array that vector_create() returned. */
void vector_store(enum lane lane, void *values, size_t row, const struct value *value);

/* A constant, in the narrowest lane of `lane`'s kind that holds it. Text stays borrowed. */
int vector_constant(struct vector *out, enum lane lane, const struct value *value,
                    struct arena *arena, struct error *err) MUST_CHECK;

/* Makes `vector` flat, in `lane`: its own, or any integer lane that holds its values. Does no work
 * if it is so already. Text stays borrowed. */
int vector_flatten(struct vector *vector, enum lane lane, size_t row_count, enum isa isa,
                   struct arena *arena, struct error *err) MUST_CHECK;

/* Narrows `vector` to the listed rows, keeping its form. Text stays borrowed. */
int vector_take(struct vector *vector, const uint32_t *rows, size_t row_count, enum isa isa,
                struct arena *arena, struct error *err) MUST_CHECK;

/* Sets a flat vector's bounds from all its rows, so that later work can take its narrow paths. */
void vector_measure(struct vector *vector, size_t row_count);

/* The batch's live rows as a mask. */
static inline void batch_live(const struct batch *batch, uint64_t *mask)
{
    if (batch->live)
        mask_copy(mask, batch->live);
    else
        mask_fill(mask, batch->row_count);
}

/* Copies the live rows, with their text, so that `out` has no mask and lives as long as `arena`. */
int batch_copy(const struct batch *batch, enum isa isa, struct arena *arena, struct batch *out,
               struct error *err) MUST_CHECK;
