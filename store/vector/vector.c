#include "store/vector/vector.h"

#include "store/vector/vector_kernels.h"

#define FOUR_FULL_WORDS UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX

const uint64_t mask_full[MASK_WORDS] = { FOUR_FULL_WORDS, FOUR_FULL_WORDS, FOUR_FULL_WORDS,
                                         FOUR_FULL_WORDS };

uint64_t dictionary_new_id(void)
{
    static atomic_uint_fast64_t last_id;

    return ++last_id;
}

struct value vector_value(const struct vector *vector, size_t row)
{
    struct value value = { .is_null = vector_is_null(vector, row) };
    size_t at = vector->form == FORM_CONSTANT ? 0 : row;

    if (value.is_null)
        return value;
    if (vector->lane == LANE_TEXT)
        value.text = vector_text(vector, row);
    else if (vector->lane == LANE_F64)
        value.real = ((const double *)vector->data)[at];
    else if (vector->lane == LANE_INTERVAL)
        value.interval = ((const struct interval *)vector->data)[at];
    else
        value.integer = lane_load(vector->lane, vector->data, at);
    return value;
}

void *vector_create(struct vector *out, enum lane lane, size_t row_count, struct arena *arena)
{
    void *values = arena_alloc(arena, round_up(row_count, 64) * lane_size(lane));

    *out = (struct vector){ .lane = lane,
                            .data = values,
                            .min = lane == LANE_I32 ? INT32_MIN : INT64_MIN,
                            .max = lane == LANE_I32 ? INT32_MAX : INT64_MAX };
    return values;
}

uint64_t *vector_create_nulls(struct vector *vector, size_t row_count, struct arena *arena)
{
    uint64_t *nulls = ARENA_NEW(arena, uint64_t, MAX(mask_words(row_count), MASK_WORDS));

    vector->nulls = nulls;
    return nulls;
}

void vector_store(enum lane lane, void *values, size_t row, const struct value *value)
{
    if (lane == LANE_TEXT)
        ((struct text *)values)[row] = value->text;
    else if (lane == LANE_F64)
        ((double *)values)[row] = value->real;
    else if (lane == LANE_INTERVAL)
        ((struct interval *)values)[row] = value->interval;
    else
        lane_store(lane, values, row, value->integer);
}

int vector_constant(struct vector *out, enum lane lane, const struct value *value,
                    struct arena *arena, struct error *err)
{
    struct value stored = *value;
    void *data = arena_alloc(arena, sizeof stored);
    if (!data)
        return error_memory(err);

    *out = (struct vector){ .lane = lane, .form = FORM_CONSTANT, .data = data };
    if (value->is_null) {
        stored = lane == LANE_TEXT ? (struct value){ .text = text_empty } : (struct value){ 0 };
        out->nulls = mask_full;
    }
    if (lane_is_integer(lane)) {
        out->lane = lane_holding(stored.integer, stored.integer);
        out->min = out->max = (int64_t)stored.integer;
    }
    vector_store(out->lane, data, 0, &stored);
    return 0;
}

int vector_flatten(struct vector *vector, enum lane lane, size_t row_count, enum isa isa,
                   struct arena *arena, struct error *err)
{
    static const uint32_t first_row[BATCH_ROWS];
    const struct vector_kernels *kernels = vector_kernels_for(isa);
    struct vector flat;

    if (vector->form == FORM_FLAT && vector->lane == lane)
        return 0;
    void *values = vector_create(&flat, lane, row_count, arena);
    if (!values)
        return error_memory(err);

    if (vector->form == FORM_DICTIONARY) {
        kernels->take(sizeof(struct text), vector->dictionary->entries, vector->data, row_count,
                      values);
    } else if (vector->form == FORM_CONSTANT) {
        struct value value = vector_value(vector, 0), slot = { 0 };
        vector_store(lane, &slot, 0, &value);
        kernels->take(lane_size(lane), &slot, first_row, row_count, values);
    } else {
        kernels->convert(vector->lane, vector->data, lane, values, row_count);
    }
    if (vector->lane < LANE_I128) {
        flat.min = MAX(flat.min, vector->min);
        flat.max = MIN(flat.max, vector->max);
    }
    flat.nulls = vector->nulls;
    *vector = flat;
    return 0;
}

int vector_take(struct vector *vector, const uint32_t *rows, size_t row_count, enum isa isa,
                struct arena *arena, struct error *err)
{
    if (vector->form == FORM_CONSTANT)
        return 0;

    const struct vector_kernels *kernels = vector_kernels_for(isa);
    size_t size = vector_stride(vector);
    size_t padded = round_up(row_count, 64);
    char *values = arena_alloc(arena, padded * size);
    if (!values)
        return error_memory(err);

    kernels->take(size, vector->data, rows, row_count, values);
    if (vector->form == FORM_DICTIONARY)
        memset(values + row_count * size, 0, (padded - row_count) * size); /* V4 */
    vector->data = values;

    const uint64_t *old_nulls = vector->nulls;
    if (!old_nulls)
        return 0;
    uint64_t *nulls = vector_create_nulls(vector, row_count, arena);
    if (!nulls)
        return error_memory(err);
    if (!kernels->take_bits(old_nulls, rows, row_count, nulls))
        vector->nulls = NULL;
    return 0;
}

static ALWAYS_INLINE void measure_bounds(enum lane lane, struct vector *vector, size_t count)
{
    int64_t min = INT64_MAX, max = INT64_MIN;

    for (size_t i = 0; i < count; i++) {
        min = MIN(min, (int64_t)lane_load(lane, vector->data, i));
        max = MAX(max, (int64_t)lane_load(lane, vector->data, i));
    }
    vector->min = min;
    vector->max = max;
}

void vector_measure(struct vector *vector, size_t row_count)
{
    if (vector->lane == LANE_I32)
        measure_bounds(LANE_I32, vector, row_count);
    else if (vector->lane == LANE_I64)
        measure_bounds(LANE_I64, vector, row_count);
}
