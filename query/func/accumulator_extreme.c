/* The accumulators of min and max. `sign` is -1 for min and 1 for max. */
#include "query/func/accumulator.h"
#include "query/func/accumulator_kernels.h"

static ALWAYS_INLINE bool beats(int sign, enum lane lane, const struct value *value,
                                const struct extreme *state)
{
    if (!state->seen)
        return true;
    if (lane_is_integer(lane))
        return sign < 0 ? value->integer < state->integer : value->integer > state->integer;
    if (lane == LANE_TEXT && text_prefix(value->text) != text_prefix(state->text))
        return (text_prefix(value->text) > text_prefix(state->text)) == (sign > 0);

    struct value current = extreme_value(state);
    int order = value_compare(lane, value, &current);
    return sign < 0 ? order < 0 : order > 0;
}

static int keep_text(struct extreme *state, struct text text, const struct accumulation *a)
{
    char *bytes = (char *)state->text.data;

    if (!bytes || text.size > state->capacity) {
        state->capacity = MAX(text.size, 2 * (size_t)state->capacity);
        if (!(bytes = arena_bytes(a->arena, state->capacity)))
            return error_memory(a->err);
    }
    state->text = (struct text){ memcpy(bytes, text.data, text.size), text.size };
    return 0;
}

static ALWAYS_INLINE int offer(int sign, enum lane lane, struct extreme *state,
                               const struct value *value, const struct accumulation *a)
{
    if (!beats(sign, lane, value, state))
        return 0;
    if (lane == LANE_TEXT)
        TRY(keep_text(state, value->text, a));
    else
        state->integer = value->integer; /* the union's bytes, whatever the lane */
    state->seen = true;
    return 0;
}

static ALWAYS_INLINE int offer_row(int sign, enum lane lane, void *state,
                                   const struct vector *values, size_t row,
                                   const struct accumulation *a)
{
    struct value value = { 0 };

    if (lane_is_integer(lane))
        value.integer = lane_load(lane, values->data, row);
    else if (lane == LANE_TEXT)
        value.text = vector_text(values, row);
    else
        value = vector_value(values, row);
    return offer(sign, lane, state, &value, a);
}

static ALWAYS_INLINE int extreme_add(int sign, void *state, const struct vector *values,
                                     const uint64_t *mask, const struct accumulation *a)
{
    const struct accumulator_kernels *kernels = accumulator_kernels_for(a->isa);

    if (values->lane >= LANE_I128) {
        MASK_FOR_EACH (row, mask)
            TRY(offer_row(sign, values->lane, state, values, row, a));
        return 0;
    }
    struct value value = { .integer = sign < 0 ? values->min : values->max };
    if (!beats(sign, values->lane, &value, state))
        return 0;
    value.integer = values->lane == LANE_I32 ? kernels->least_i32(values->data, mask, -(sign > 0))
                                             : kernels->least_i64(values->data, mask, -(sign > 0));
    return offer(sign, LANE_I64, state, &value, a);
}

static ALWAYS_INLINE int scatter_lane(int sign, enum lane lane, char *const *groups, size_t offset,
                                      const struct vector *values, const uint32_t *rows,
                                      size_t count, const struct accumulation *a)
{
    for (size_t i = 0; i < count; i++)
        TRY(offer_row(sign, lane, groups[rows[i]] + offset, values, rows[i], a));
    return 0;
}

static ALWAYS_INLINE int extreme_scatter(int sign, char *const *groups, size_t offset,
                                         const struct vector *values, const uint32_t *rows,
                                         size_t count, const struct accumulation *a)
{
    if (values->lane == LANE_I32)
        return scatter_lane(sign, LANE_I32, groups, offset, values, rows, count, a);
    if (values->lane == LANE_I64)
        return scatter_lane(sign, LANE_I64, groups, offset, values, rows, count, a);
    return scatter_lane(sign, values->lane, groups, offset, values, rows, count, a);
}

static int extreme_merge(int sign, void *state, const void *other, enum lane lane)
{
    struct value value = extreme_value(other);

    if (!value.is_null && beats(sign, lane, &value, state))
        *(struct extreme *)state = *(const struct extreme *)other;
    return 0;
}

#define DEFINE_EXTREME(name, sign)                                                                 \
    static int name##_add(void *state, const struct vector *values, const uint64_t *mask,          \
                          size_t count, const struct accumulation *a)                              \
    {                                                                                              \
        (void)count;                                                                               \
        return extreme_add(sign, state, values, mask, a);                                          \
    }                                                                                              \
    static int name##_scatter(char *const *groups, size_t offset, const struct vector *values,     \
                              const uint32_t *rows, size_t count, const struct accumulation *a)    \
    {                                                                                              \
        return extreme_scatter(sign, groups, offset, values, rows, count, a);                      \
    }                                                                                              \
    static int name##_merge(void *state, const void *other, enum lane lane, struct error *err)     \
    {                                                                                              \
        (void)err;                                                                                 \
        return extreme_merge(sign, state, other, lane);                                            \
    }                                                                                              \
    const struct accumulator name##_accumulator = { sizeof(struct extreme), name##_add,            \
                                                    name##_scatter, name##_merge }

DEFINE_EXTREME(min, -1);
DEFINE_EXTREME(max, 1);
