/* The accumulators that pick one value. `sign` is -1 for the least, 1 for the greatest and 0 for
 * the first. */
#include "query/func/accumulator.h"
#include "query/func/accumulator_kernels.h"

/* Most texts differ within a few words, which are compared without a call. */
static ALWAYS_INLINE bool precedes(struct text a, struct text b)
{
    for (size_t at = 0; at < 3 * sizeof(uint64_t) && at <= MIN(a.size, b.size); at += 8) {
        uint64_t x = text_prefix((struct text){ a.data + at, a.size - at });
        uint64_t y = text_prefix((struct text){ b.data + at, b.size - at });
        if (x != y)
            return x < y;
    }
    return text_compare(a, b) < 0;
}

static ALWAYS_INLINE bool beats(int sign, enum lane lane, const struct value *value,
                                const struct extreme *state)
{
    if (!state->seen || !sign)
        return !state->seen;
    if (lane_is_integer(lane))
        return sign < 0 ? value->integer < state->integer : value->integer > state->integer;
    if (lane == LANE_F64 && (value->real < state->real || value->real > state->real))
        return (value->real > state->real) == (sign > 0);
    if (lane == LANE_TEXT)
        return sign < 0 ? precedes(value->text, state->text) : precedes(state->text, value->text);

    struct value current = extreme_value(state);
    int order = value_compare(lane, value, &current);
    return sign < 0 ? order < 0 : order > 0;
}

static int keep_text(struct extreme *state, struct text text, const struct accumulation *a)
{
    char *bytes = (char *)state->text.data;

    if (text.size >= state->capacity) {
        state->capacity = MAX(text.size + 1, 2 * (size_t)state->capacity);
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
    else if (lane == LANE_F64)
        value.real = ((const double *)values->data)[row];
    else
        value = vector_value(values, row);
    return offer(sign, lane, state, &value, a);
}

static ALWAYS_INLINE int offer_reals(int sign, void *state, const struct vector *values,
                                     const uint64_t *mask, const struct accumulation *a)
{
    const double *reals = values->data;
    size_t best_row = mask_next(mask, 0);
    double best = reals[best_row];

    MASK_FOR_EACH (row, mask) {
        if (sign < 0 ? !(reals[row] >= best) && !isnan(reals[row])
                     : !(reals[row] <= best) && !isnan(best))
            best = reals[best_row = row];
    }
    return offer_row(sign, LANE_F64, state, values, best_row, a);
}

static ALWAYS_INLINE int extreme_add(int sign, void *state, const struct vector *values,
                                     const uint64_t *mask, const struct accumulation *a)
{
    const struct accumulator_kernels *kernels = accumulator_kernels_for(a->isa);

    if (!sign)
        return offer_row(sign, values->lane, state, values, mask_next(mask, 0), a);
    if (values->lane == LANE_F64)
        return offer_reals(sign, state, values, mask, a);
    if (values->lane == LANE_TEXT) {
        MASK_FOR_EACH (row, mask)
            TRY(offer_row(sign, LANE_TEXT, state, values, row, a));
        return 0;
    }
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
    enum { AHEAD_ROWS = 16 };

    for (size_t i = 0; i < count; i++) {
        if (sign && lane == LANE_TEXT && i + AHEAD_ROWS < count)
            state_prefetch_text(groups[rows[i + AHEAD_ROWS]] + offset);
        TRY(offer_row(sign, lane, groups[rows[i]] + offset, values, rows[i], a));
    }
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
    if (values->lane == LANE_F64)
        return scatter_lane(sign, LANE_F64, groups, offset, values, rows, count, a);
    if (values->lane == LANE_TEXT)
        return scatter_lane(sign, LANE_TEXT, groups, offset, values, rows, count, a);
    return scatter_lane(sign, values->lane, groups, offset, values, rows, count, a);
}

static int extreme_merge(int sign, void *state, const void *other, enum lane lane)
{
    struct value value = extreme_value(other);

    if (!value.is_null && beats(sign, lane, &value, state))
        *(struct extreme *)state = (struct extreme){ .integer = value.integer, .seen = true };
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
    static int name##_merge(void *state, const void *other, enum lane lane,                        \
                            const struct accumulation *a)                                          \
    {                                                                                              \
        (void)a;                                                                                   \
        return extreme_merge(sign, state, other, lane);                                            \
    }                                                                                              \
    const struct accumulator name##_accumulator = { sizeof(struct extreme), 1, name##_scatter,     \
                                                    name##_merge, name##_add }

DEFINE_EXTREME(min, -1);
DEFINE_EXTREME(max, 1);
DEFINE_EXTREME(first, 0);

/* Says whether a value that occurs `count` times is to be offered. */
static bool contends(struct mode *mode, uint64_t count)
{
    if (count > mode->count) {
        mode->count = count;
        mode->value.seen = false;
    }
    return count == mode->count;
}

static int mode_scatter(int sign, char *const *groups, size_t offset, const struct vector *values,
                        const uint32_t *rows, size_t count, const struct accumulation *a)
{
    for (size_t i = 0; i < count; i++) {
        struct mode *mode = (struct mode *)(groups[rows[i]] + offset);
        if (contends(mode, (uint64_t)lane_load(values[1].lane, values[1].data, rows[i])))
            TRY(offer_row(sign, values->lane, &mode->value, values, rows[i], a));
    }
    return 0;
}

#define DEFINE_MODE(name, sign)                                                                    \
    static int name##_scatter(char *const *groups, size_t offset, const struct vector *values,     \
                              const uint32_t *rows, size_t count, const struct accumulation *a)    \
    {                                                                                              \
        return mode_scatter(sign, groups, offset, values, rows, count, a);                         \
    }                                                                                              \
    static int name##_merge(void *state, const void *other, enum lane lane,                        \
                            const struct accumulation *a)                                          \
    {                                                                                              \
        (void)a;                                                                                   \
        return contends(state, ((const struct mode *)other)->count)                                \
                   ? extreme_merge(sign, state, other, lane)                                       \
                   : 0;                                                                            \
    }                                                                                              \
    const struct accumulator name##_accumulator = { sizeof(struct mode), 1, name##_scatter,        \
                                                    name##_merge, .input = INPUT_TALLIES }

DEFINE_MODE(least_mode, -1);
DEFINE_MODE(greatest_mode, 1);
