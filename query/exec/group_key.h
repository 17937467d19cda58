/* group_key.h: a row's grouping keys as a few words.
 *
 * First come words that are equal exactly when the keys are: integers packed as tightly as their
 * bounds allow, NULL flags, floats, and the lengths of intervals. Then each text has a cell, with a
 * hash if it is long. So hashing a key never follows a pointer, and comparing two seldom does. Last
 * come intervals as they were written.
 */
#pragma once

#include "query/exec/text_cell.h"
#include "query/plan/plan.h"
#include "store/vector/hash.h"

struct key_column {
    struct type type;
    int128 min, max; /* of an integer; no value may lie outside them */
};

struct key_column key_column_of_type(struct type type);
/* With the stored bounds, if the expression hands on a column that a scan under `input` reads. */
struct key_column key_column_of(const struct expr *expr, const struct plan *input);

struct key_shape {
    size_t exact_words, text_count, word_count;
};

struct key_layout {
    struct key_shape shape;
    size_t column_count;
    struct key_field *fields;
};

int key_layout_init(struct key_layout *layout, const struct key_column *columns, size_t count,
                    struct arena *arena, struct error *err) MUST_CHECK;

/* One thread's memory of the words of dictionary entries. Zero it to begin. */
struct key_encoder {
    struct entry_words *columns;
};

void key_encoder_fini(struct key_encoder *encoder, const struct key_layout *layout);

/* Writes the keys of the listed rows side by side. Long text stays borrowed. */
int group_keys_encode(struct key_encoder *encoder, const struct key_layout *layout,
                      const struct batch *keys, const uint32_t *rows, size_t count, uint64_t *words,
                      struct budget *budget, struct error *err) MUST_CHECK;

/* Gives a vector for each column of up to BATCH_ROWS keys. Text stays borrowed, from the keys too.
 */
int group_keys_decode(const struct key_layout *layout, char *const *keys, size_t count,
                      struct arena *arena, struct vector *out, struct error *err) MUST_CHECK;

/* With a constant shape, these have no loops. */
static ALWAYS_INLINE uint64_t key_hash(struct key_shape shape, const uint64_t *key)
{
    uint64_t hash = HASH_SEED;

    for (size_t i = 0; i < shape.exact_words; i++)
        hash = hash_mix(hash, *key++);
    for (size_t i = 0; i < shape.text_count; i++, key += 2)
        hash = hash_mix(hash_mix(hash, key[0] & ((key[1] >> 63) - 1)), key[1]);
    return hash_mix(hash, 0);
}

static ALWAYS_INLINE bool key_equal(struct key_shape shape, const uint64_t *a, const uint64_t *b)
{
    for (size_t i = 0; i < shape.exact_words; i++)
        if (*a++ != *b++)
            return false;
    for (size_t i = 0; i < shape.text_count; i++, a += 2, b += 2)
        if (a[1] != b[1] ||
            (a[0] != b[0] &&
             (!text_cell_is_long(a) || !text_keys_equal(text_cell_read(a), text_cell_read(b)))))
            return false;
    return true;
}

static ALWAYS_INLINE void key_prefetch(struct key_shape shape, const uint64_t *key)
{
    for (size_t i = 0; i < shape.text_count; i++)
        text_prefetch(text_cell_read(key + shape.exact_words + 2 * i));
}

/* Copies a key's long text into `arena`. False when memory is exhausted. */
static ALWAYS_INLINE bool key_own(struct key_shape shape, uint64_t *key, struct arena *arena)
{
    for (size_t i = 0; i < shape.text_count; i++)
        if (!text_cell_own(key + shape.exact_words + 2 * i, arena))
            return false;
    return true;
}
