/* The accumulators that count, add and gather bits. */
#include "query/func/accumulator.h"
#include "query/func/accumulator_kernels.h"
#include "store/base/sqlstate.h"

static int count_add(void *state, const struct vector *values, const uint64_t *mask, size_t count,
                     const struct accumulation *a)
{
    (void)values, (void)mask, (void)a;
    *(uint64_t *)state += count;
    return 0;
}

static int count_scatter(char *const *groups, size_t offset, const struct vector *values,
                         const uint32_t *rows, size_t count, const struct accumulation *a)
{
    (void)values, (void)a;
    for (size_t i = 0; i < count; i++)
        ++*(uint64_t *)(groups[rows[i]] + offset);
    return 0;
}

static int count_merge(void *state, const void *other, enum lane lane, const struct accumulation *a)
{
    (void)lane, (void)a;
    *(uint64_t *)state += *(const uint64_t *)other;
    return 0;
}

const struct accumulator count_accumulator = { sizeof(uint64_t), 1, count_scatter, count_merge,
                                               count_add };

static ALWAYS_INLINE int add_integers(struct integer_sum *state, int128 sum, uint64_t count,
                                      struct error *err)
{
    if (__builtin_add_overflow(state->sum, sum, &sum))
        return error_of_class(err, STATE_OUT_OF_RANGE,
                              "numeric overflow: a sum needs more than 38 digits");
    state->sum = sum;
    state->count += count;
    return 0;
}

static int integer_add(void *state, const struct vector *values, const uint64_t *mask, size_t count,
                       const struct accumulation *a)
{
    const struct accumulator_kernels *kernels = accumulator_kernels_for(a->isa);

    if (values->lane == LANE_I32 && values->min >= 0 && values->max <= SMALL_SUM_MAX)
        return add_integers(state, kernels->sum_small(values->data, mask), count, a->err);
    if (values->lane == LANE_I32)
        return add_integers(state, kernels->sum_i32(values->data, mask), count, a->err);
    if (values->lane == LANE_I64)
        return add_integers(state, kernels->sum_i64(values->data, mask), count, a->err);
    MASK_FOR_EACH (row, mask)
        TRY(add_integers(state, lane_load(LANE_I128, values->data, row), 1, a->err));
    return 0;
}

static ALWAYS_INLINE int scatter_lane(enum lane lane, char *const *groups, size_t offset,
                                      const void *data, const uint32_t *rows, size_t count,
                                      struct error *err)
{
    for (size_t i = 0; i < count; i++) {
        struct integer_sum *to = (struct integer_sum *)(groups[rows[i]] + offset);
        int128 value = lane_load(lane, data, rows[i]);
        if (lane == LANE_I128) {
            TRY(add_integers(to, value, 1, err));
        } else {
            /* Narrow values wrap only a sum that is far out of range, and that stays so. */
            to->sum = (int128)((uint128)to->sum + value);
            to->count++;
        }
    }
    return 0;
}

static int integer_scatter(char *const *groups, size_t offset, const struct vector *values,
                           const uint32_t *rows, size_t count, const struct accumulation *a)
{
    if (values->lane == LANE_I32)
        return scatter_lane(LANE_I32, groups, offset, values->data, rows, count, a->err);
    if (values->lane == LANE_I64)
        return scatter_lane(LANE_I64, groups, offset, values->data, rows, count, a->err);
    return scatter_lane(LANE_I128, groups, offset, values->data, rows, count, a->err);
}

static int integer_merge(void *state, const void *other, enum lane lane,
                         const struct accumulation *a)
{
    const struct integer_sum *from = other;

    (void)lane;
    return add_integers(state, from->sum, from->count, a->err);
}

const struct accumulator integer_sum_accumulator = { sizeof(struct integer_sum), 1, integer_scatter,
                                                     integer_merge, integer_add };

static int float_add(void *state, const struct vector *values, const uint64_t *mask, size_t count,
                     const struct accumulation *a)
{
    const double *data = values->data;
    struct float_sum *to = state;
    double sum = accumulator_kernels_for(a->isa)->sum_f64(data, 0, mask);

    to->sum += sum;
    to->tally += count;
    if (!isfinite(sum))
        MASK_FOR_EACH (row, mask)
            to->tally |= isfinite(data[row]) ? 0 : SAW_INFINITE;
    return 0;
}

static int float_scatter(char *const *groups, size_t offset, const struct vector *values,
                         const uint32_t *rows, size_t count, const struct accumulation *a)
{
    const double *data = values->data;

    (void)a;
    for (size_t i = 0; i < count; i++) {
        struct float_sum *to = (struct float_sum *)(groups[rows[i]] + offset);
        to->sum += data[rows[i]];
        to->tally++;
        if (!isfinite(data[rows[i]]))
            to->tally |= SAW_INFINITE;
    }
    return 0;
}

static int float_merge(void *state, const void *other, enum lane lane, const struct accumulation *a)
{
    (void)lane, (void)a;
    float_sum_merge(state, other);
    return 0;
}

const struct accumulator float_sum_accumulator = { sizeof(struct float_sum), 1, float_scatter,
                                                   float_merge, float_add };

static int interval_scatter(char *const *groups, size_t offset, const struct vector *values,
                            const uint32_t *rows, size_t count, const struct accumulation *a)
{
    (void)a;
    for (size_t i = 0; i < count; i++) {
        struct interval interval = ((const struct interval *)values->data)[rows[i]];
        struct interval_sum *to = (struct interval_sum *)(groups[rows[i]] + offset);
        to->micros += interval.micros;
        to->days += interval.days;
        to->months += interval.months;
        to->count++;
    }
    return 0;
}

static int interval_merge(void *state, const void *other, enum lane lane,
                          const struct accumulation *a)
{
    const struct interval_sum *from = other;
    struct interval_sum *to = state;

    (void)lane, (void)a;
    to->micros += from->micros;
    to->days += from->days;
    to->months += from->months;
    to->count += from->count;
    return 0;
}

const struct accumulator interval_sum_accumulator = { sizeof(struct interval_sum), 1,
                                                      interval_scatter, interval_merge };

static int bits_scatter(char *const *groups, size_t offset, const struct vector *values,
                        const uint32_t *rows, size_t count, const struct accumulation *a)
{
    (void)a;
    for (size_t i = 0; i < count; i++) {
        struct bits_seen *to = (struct bits_seen *)(groups[rows[i]] + offset);
        uint64_t bits = (uint64_t)lane_load(values->lane, values->data, rows[i]);
        to->ones |= bits;
        to->zeros |= ~bits;
    }
    return 0;
}

static int bits_merge(void *state, const void *other, enum lane lane, const struct accumulation *a)
{
    const struct bits_seen *from = other;
    struct bits_seen *to = state;

    (void)lane, (void)a;
    to->ones |= from->ones;
    to->zeros |= from->zeros;
    return 0;
}

const struct accumulator bits_accumulator = { sizeof(struct bits_seen), 1, bits_scatter,
                                              bits_merge };
