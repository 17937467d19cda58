/* Copies of batches that outlive their source. */
#include "store/vector/mask_kernels.h"
#include "store/vector/vector.h"

/* Moves the bytes of the texts that are not NULL into the arena, side by side. */
static int own_texts(struct text *texts, size_t count, const uint64_t *nulls, struct arena *arena,
                     struct error *err)
{
    enum { SHORT_BYTES = 32 }; /* copied whole, slack and all, to save a call */
    size_t total = 0;

    for (size_t i = 0; i < count; i++) {
        if (nulls && mask_test(nulls, i))
            texts[i] = text_empty;
        total += texts[i].size;
    }
    char *next = arena_bytes(arena, total + SHORT_BYTES);
    if (!next)
        return error_memory(err);

    for (size_t i = 0; i < count; i++) {
        if (texts[i].size <= SHORT_BYTES)
            memmove(next, texts[i].data, SHORT_BYTES);
        else
            memcpy(next, texts[i].data, texts[i].size);
        texts[i].data = next;
        next += texts[i].size;
    }
    return 0;
}

static int own_dictionary(struct vector *vector, struct arena *arena, struct error *err)
{
    const struct dictionary *old = vector->dictionary;
    struct dictionary *dictionary = arena_copy(arena, old, sizeof *old);
    struct text *entries = arena_copy(arena, old->entries, old->count * sizeof *entries);
    if (!dictionary || !entries)
        return error_memory(err);

    dictionary->entries = entries;
    vector->dictionary = dictionary;
    return own_texts(entries, old->count, NULL, arena, err);
}

static int own_constant(struct vector *vector, struct arena *arena, struct error *err)
{
    struct value value = vector_value(vector, 0);

    if (vector->lane == LANE_TEXT && !value.is_null)
        TRY(own_texts(&value.text, 1, NULL, arena, err));
    return vector_constant(vector, vector->lane, &value, arena, err);
}

/* Copies the listed rows, or the first `row_count` if `rows` is NULL. */
static int own_vector(struct vector *vector, const uint32_t *rows, size_t row_count, enum isa isa,
                      struct arena *arena, struct error *err)
{
    if (vector->form == FORM_CONSTANT)
        return own_constant(vector, arena, err);

    bool coded = vector->form == FORM_DICTIONARY;
    if (rows) {
        TRY(vector_take(vector, rows, row_count, isa, arena, err));
    } else {
        size_t size = round_up(row_count, 64) * (coded ? sizeof(int32_t) : lane_size(vector->lane));
        if (!(vector->data = arena_copy(arena, vector->data, size)) ||
            (vector->nulls &&
             !(vector->nulls = arena_copy(arena, vector->nulls, sizeof mask_full))))
            return error_memory(err);
    }
    if (vector->lane != LANE_TEXT)
        return 0;
    if (coded && vector->dictionary->count <= row_count / 2)
        return own_dictionary(vector, arena, err);

    TRY(vector_flatten(vector, LANE_TEXT, row_count, isa, arena, err));
    return own_texts((struct text *)vector->data, row_count, vector->nulls, arena, err);
}

int batch_copy(const struct batch *batch, enum isa isa, struct arena *arena, struct batch *out,
               struct error *err)
{
    uint32_t rows[BATCH_ROWS + MASK_ROWS_SLACK];
    size_t row_count = batch->live ? mask_rows(isa, batch->live, 0, rows) : batch->row_count;
    struct vector *columns =
        arena_copy(arena, batch->columns, batch->column_count * sizeof *columns);
    if (!columns)
        return error_memory(err);

    for (size_t i = 0; i < batch->column_count; i++)
        TRY(own_vector(&columns[i], batch->live ? rows : NULL, row_count, isa, arena, err));
    *out = (struct batch){ row_count, NULL, batch->column_count, columns };
    return 0;
}
