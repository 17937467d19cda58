#include "query/func/finish.h"

#include "query/func/datetime.h"
#include "store/base/sqlstate.h"

static int out_of_range(const struct aggregate_call *call, const struct accumulation *a)
{
    return error_of_class(a->err, STATE_OUT_OF_RANGE, "overflow: %s() is out of range for %s",
                          call->function->name, type_name(call->type).text);
}

int finish_count(const void *state, const struct aggregate_call *call, struct value *out,
                 const struct accumulation *a)
{
    (void)call, (void)a;
    *out = (struct value){ .integer = *(const uint64_t *)state };
    return 0;
}

int finish_extreme(const void *state, const struct aggregate_call *call, struct value *out,
                   const struct accumulation *a)
{
    (void)call, (void)a;
    *out = extreme_value(state);
    return 0;
}

int finish_integer_sum(const void *state, const struct aggregate_call *call, struct value *out,
                       const struct accumulation *a)
{
    const struct integer_sum *sum = state;
    int128 min, max;

    *out = (struct value){ .integer = sum->sum, .is_null = !sum->count };
    if (sum->sum == (int64_t)sum->sum)
        return 0;
    type_limits(call->type, &min, &max);
    return sum->sum < min || sum->sum > max ? out_of_range(call, a) : 0;
}

/* Converting 128 bits takes a call. */
static double to_double(int128 number)
{
    return number == (int64_t)number ? (double)(int64_t)number : (double)number;
}

int finish_integer_avg(const void *state, const struct aggregate_call *call, struct value *out,
                       const struct accumulation *a)
{
    const struct integer_sum *sum = state;
    double divisor =
        (double)MAX(sum->count, 1) * to_double(power_of_ten(call->args[0]->type.scale));

    (void)a;
    *out = (struct value){ .real = to_double(sum->sum) / divisor, .is_null = !sum->count };
    return 0;
}

int finish_float_sum(const void *state, const struct aggregate_call *call, struct value *out,
                     const struct accumulation *a)
{
    const struct float_sum *sum = state;

    *out = (struct value){ .real = call->type.id == TYPE_REAL ? (float)sum->sum : sum->sum,
                           .is_null = !sum->tally };
    return isfinite(out->real) || sum->tally & SAW_INFINITE ? 0 : out_of_range(call, a);
}

int finish_float_avg(const void *state, const struct aggregate_call *call, struct value *out,
                     const struct accumulation *a)
{
    TRY(finish_float_sum(state, call, out, a));
    out->real /= (double)MAX(((const struct float_sum *)state)->tally & ~SAW_INFINITE, 1);
    return 0;
}

/* What is left of the months goes into days, of 30 to the month, and of the days into time. */
static int divide_intervals(const struct interval_sum *sum, int64_t divisor,
                            const struct aggregate_call *call, struct value *out,
                            const struct accumulation *a)
{
    int64_t spare_days = sum->months % divisor * 30;
    int128 spare_micros = (int128)(sum->days % divisor + spare_days % divisor) * MICROS_PER_DAY;
    int128 whole_day = (int128)divisor * MICROS_PER_DAY;
    int128 months = sum->months / divisor;
    int128 days = sum->days / divisor + spare_days / divisor + spare_micros / whole_day;
    int128 micros = sum->micros + spare_micros % whole_day;

    micros = (micros + (micros < 0 ? -divisor : divisor) / 2) / divisor;
    *out = (struct value){ .is_null = !sum->count };
    return interval_from_parts((struct interval_parts){ months, days, micros }, &out->interval)
               ? 0
               : out_of_range(call, a);
}

int finish_interval_sum(const void *state, const struct aggregate_call *call, struct value *out,
                        const struct accumulation *a)
{
    return divide_intervals(state, 1, call, out, a);
}

int finish_interval_avg(const void *state, const struct aggregate_call *call, struct value *out,
                        const struct accumulation *a)
{
    const struct interval_sum *sum = state;

    return divide_intervals(sum, MAX((int64_t)sum->count, 1), call, out, a);
}

int finish_bits(const void *state, const struct aggregate_call *call, struct value *out,
                const struct accumulation *a)
{
    const struct bits_seen *seen = state;

    (void)a;
    *out = (struct value){ .integer = (int64_t)(call->function->variant == BITS_OR ? seen->ones
                                                                                   : ~seen->zeros),
                           .is_null = !seen->ones && !seen->zeros };
    return 0;
}

int finish_joined(const void *state, const struct aggregate_call *call, struct value *out,
                  const struct accumulation *a)
{
    const struct joined_text *joined = state;
    size_t skip = joined->first_delimiter_size;

    (void)call, (void)a;
    *out = (struct value){ .is_null = !joined->data };
    if (joined->data)
        out->text = (struct text){ joined->data + skip, joined->size - skip };
    return 0;
}

/* An infinite value makes the squares NaN; finite ones must not overflow. */
static int checked_squares(const struct moments *moments, const struct aggregate_call *call,
                           double *out, const struct accumulation *a)
{
    *out = moments->saw_infinite ? NAN : moments->squares;
    return isfinite(*out) || moments->saw_infinite ? 0 : out_of_range(call, a);
}

static struct value quotient_or_null(double dividend, double divisor)
{
    return divisor <= 0 ? (struct value){ .is_null = true }
                        : (struct value){ .real = dividend / divisor };
}

int finish_variance(const void *state, const struct aggregate_call *call, struct value *out,
                    const struct accumulation *a)
{
    const struct moments *moments = state;
    enum statistic kind = call->function->variant;
    double squares;

    TRY(checked_squares(moments, call, &squares, a));
    *out = quotient_or_null(squares, moments->count - (kind == VAR_SAMP || kind == STDDEV_SAMP));
    if (kind == STDDEV_SAMP || kind == STDDEV_POP)
        out->real = sqrt(out->real);
    return 0;
}

int finish_regression(const void *state, const struct aggregate_call *call, struct value *out,
                      const struct accumulation *a)
{
    const struct comoments *m = state;
    enum statistic kind = call->function->variant;
    double xx, yy, xy = m->x.saw_infinite || m->y.saw_infinite ? NAN : m->products;

    TRY(checked_squares(&m->x, call, &xx, a));
    TRY(checked_squares(&m->y, call, &yy, a));
    if (kind == COVAR_SAMP || kind == COVAR_POP) {
        *out = quotient_or_null(xy, m->x.count - (kind == COVAR_SAMP));
        return 0;
    }
    *out = quotient_or_null(xy, xx);
    if (out->is_null || kind == REGR_SLOPE)
        return 0;
    if (kind == REGR_INTERCEPT) {
        out->real = m->y.mean - out->real * m->x.mean;
    } else if (kind == REGR_R2) {
        out->real = yy == 0 ? 1 : out->real * (xy / yy);
    } else {
        *out = quotient_or_null(xy, isnormal(xx * yy) ? sqrt(xx * yy) : sqrt(xx) * sqrt(yy));
        out->is_null |= yy == 0;
    }
    return 0;
}

/* The values at `rank` and after it, in the call's direction. */
static int select_pair(const struct value_list *list, const struct aggregate_call *call,
                       uint64_t rank, struct value pair[2], const struct accumulation *a)
{
    enum lane lane = type_lane(call->args[0]->type);
    if (!call->descending)
        return value_list_select(list, lane, rank, pair, a);

    struct value rising[2];
    bool last = rank == list->count - 1;
    TRY(value_list_select(list, lane, last ? 0 : list->count - 2 - rank, rising, a));
    pair[0] = rising[!last];
    pair[1] = rising[0];
    return 0;
}

/* The median has no second argument. */
static struct value fraction_of(const struct aggregate_call *call)
{
    return call->arg_count > 1 ? call->args[1]->constant : (struct value){ .real = 0.5 };
}

int finish_discrete(const void *state, const struct aggregate_call *call, struct value *out,
                    const struct accumulation *a)
{
    const struct value_list *list = state;
    struct value fraction = fraction_of(call), pair[2];

    *out = (struct value){ .is_null = true };
    if (!list->count || fraction.is_null)
        return 0;
    TRY(select_pair(list, call, (uint64_t)MAX(ceil(fraction.real * (double)list->count), 1) - 1,
                    pair, a));
    *out = pair[0];
    return 0;
}

static int interpolate_intervals(struct interval from, struct interval to, double share,
                                 const struct aggregate_call *call, struct value *out,
                                 const struct accumulation *a)
{
    struct interval_parts step = interval_scale(
        (struct interval_parts){ (int128)to.months - from.months, (int128)to.days - from.days,
                                 (int128)to.micros - from.micros },
        share, 1);

    step = (struct interval_parts){ from.months + step.months, from.days + step.days,
                                    from.micros + step.micros };
    return interval_from_parts(step, &out->interval) ? 0 : out_of_range(call, a);
}

int finish_continuous(const void *state, const struct aggregate_call *call, struct value *out,
                      const struct accumulation *a)
{
    const struct value_list *list = state;
    struct value fraction = fraction_of(call), pair[2];

    *out = (struct value){ .is_null = true };
    if (!list->count || fraction.is_null)
        return 0;
    double place = fraction.real * (double)(list->count - 1), share = place - floor(place);
    TRY(select_pair(list, call, (uint64_t)place, pair, a));
    *out = pair[0];
    if (share == 0)
        return 0;
    if (call->type.id == TYPE_INTERVAL)
        return interpolate_intervals(pair[0].interval, pair[1].interval, share, call, out, a);

    double low = pair[0].real, high = pair[1].real;
    out->real =
        isfinite(high - low) ? low + share * (high - low) : low * (1 - share) + high * share;
    return 0;
}

static ALWAYS_INLINE int finish_each(aggregate_finisher *finish, enum lane lane,
                                     const struct aggregate_call *call, char *const *states,
                                     size_t offset, size_t count, const struct accumulation *a,
                                     struct vector *out)
{
    void *values = vector_create(out, lane, count, a->arena);
    uint64_t *nulls = vector_create_nulls(out, count, a->arena);
    if (!values || !nulls)
        return error_memory(a->err);

    int64_t min = 0, max = 0;
    bool is_wide = false;
    out->nulls = NULL;
    for (size_t i = 0; i < count; i++) {
        struct value value;
        if ((finish == finish_continuous || finish == finish_discrete) &&
            !(i % VALUE_LISTS_AT_ONCE))
            value_lists_prefetch(states + i, offset, MIN(count - i, VALUE_LISTS_AT_ONCE));
        TRY(finish(states[i] + offset, call, &value, a));
        if (value.is_null) {
            mask_set(nulls, i);
            out->nulls = nulls;
        } else if (lane_is_integer(lane)) {
            lane_store(lane, values, i, value.integer);
            is_wide |= lane == LANE_I128 && value.integer != (int64_t)value.integer;
            min = MIN(min, (int64_t)value.integer);
            max = MAX(max, (int64_t)value.integer);
        } else if (lane == LANE_F64) {
            ((double *)values)[i] = value.real;
        } else {
            ((int128 *)values)[i] = value.integer; /* the union's bytes */
        }
    }
    if (!lane_is_integer(lane) || is_wide)
        return 0;

    /* Sums are declared wide, but seldom are. */
    TRY(vector_flatten(out, lane_holding(min, max), count, a->isa, a->arena, a->err));
    out->min = min;
    out->max = max;
    return 0;
}

/* The usual finishers get loops of their own, without a call. */
__attribute__((flatten)) int aggregate_finish(const struct aggregate_call *call,
                                              char *const *states, size_t offset, size_t count,
                                              const struct accumulation *a, struct vector *out)
{
    aggregate_finisher *finish = call->function->finish;
    enum lane lane = type_lane(call->type);

    if (finish == finish_count)
        return finish_each(finish_count, LANE_I64, call, states, offset, count, a, out);
    if (finish == finish_integer_sum)
        return finish_each(finish_integer_sum, lane, call, states, offset, count, a, out);
    if (finish == finish_integer_avg)
        return finish_each(finish_integer_avg, LANE_F64, call, states, offset, count, a, out);
    if (finish == finish_float_sum)
        return finish_each(finish_float_sum, LANE_F64, call, states, offset, count, a, out);
    if (finish == finish_float_avg)
        return finish_each(finish_float_avg, LANE_F64, call, states, offset, count, a, out);
    if (finish == finish_extreme)
        return finish_each(finish_extreme, lane, call, states, offset, count, a, out);
    return finish_each(finish, lane, call, states, offset, count, a, out);
}
