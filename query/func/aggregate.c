#include "query/func/aggregate.h"

#define TYPE_BIT(id) (UINT32_C(1) << (id))
#define SMALL_INTEGERS (TYPE_BIT(TYPE_SMALLINT) | TYPE_BIT(TYPE_INTEGER))
#define LARGE_INTEGERS (TYPE_BIT(TYPE_BIGINT) | TYPE_BIT(TYPE_NUMERIC))
#define FLOATS (TYPE_BIT(TYPE_REAL) | TYPE_BIT(TYPE_DOUBLE))
#define INTERVALS TYPE_BIT(TYPE_INTERVAL)
#define ANY_TYPE UINT32_MAX

static struct type same_type(struct type arg)
{
    return arg;
}

static struct type bigint_type(struct type arg)
{
    (void)arg;
    return TYPE_OF(TYPE_BIGINT);
}

static struct type double_type(struct type arg)
{
    (void)arg;
    return TYPE_OF(TYPE_DOUBLE);
}

static struct type widest_numeric_type(struct type arg)
{
    return TYPE_NUMERIC_OF(NUMERIC_MAX_DIGITS, arg.scale);
}

static int out_of_range(const struct aggregate_call *call, struct error *err)
{
    return error_set(err, -EINVAL, "overflow: %s() is out of range for %s", call->function->name,
                     type_name(call->type).text);
}

static int finish_count(const void *state, const struct aggregate_call *call, struct value *out,
                        struct error *err)
{
    (void)call, (void)err;
    *out = (struct value){ .integer = *(const uint64_t *)state };
    return 0;
}

static int finish_extreme(const void *state, const struct aggregate_call *call, struct value *out,
                          struct error *err)
{
    (void)call, (void)err;
    *out = extreme_value(state);
    return 0;
}

static int finish_integer_sum(const void *state, const struct aggregate_call *call,
                              struct value *out, struct error *err)
{
    const struct integer_sum *sum = state;
    int128 min, max;

    *out = (struct value){ .integer = sum->sum, .is_null = !sum->count };
    if (sum->sum == (int64_t)sum->sum)
        return 0;
    type_limits(call->type, &min, &max);
    return sum->sum < min || sum->sum > max ? out_of_range(call, err) : 0;
}

static int finish_integer_avg(const void *state, const struct aggregate_call *call,
                              struct value *out, struct error *err)
{
    const struct integer_sum *sum = state;
    double divisor = (double)MAX(sum->count, 1) * (double)power_of_ten(call->args[0]->type.scale);

    (void)err;
    *out = (struct value){ .real = (double)sum->sum / divisor, .is_null = !sum->count };
    return 0;
}

static int finish_float_sum(const void *state, const struct aggregate_call *call, struct value *out,
                            struct error *err)
{
    const struct float_sum *sum = state;

    *out = (struct value){ .real = call->type.id == TYPE_REAL ? (float)sum->sum : sum->sum,
                           .is_null = !sum->count };
    return isfinite(out->real) || sum->saw_infinite ? 0 : out_of_range(call, err);
}

static int finish_float_avg(const void *state, const struct aggregate_call *call, struct value *out,
                            struct error *err)
{
    TRY(finish_float_sum(state, call, out, err));
    out->real /= (double)MAX(((const struct float_sum *)state)->count, 1);
    return 0;
}

/* What is left of the months goes into days, of 30 to the month, and of the days into time. */
static int divide_intervals(const struct interval_sum *sum, int64_t divisor,
                            const struct aggregate_call *call, struct value *out, struct error *err)
{
    int64_t spare_days = sum->months % divisor * 30;
    int128 spare_micros = (int128)(sum->days % divisor + spare_days % divisor) * MICROS_PER_DAY;
    int128 whole_day = (int128)divisor * MICROS_PER_DAY;
    int128 months = sum->months / divisor;
    int128 days = sum->days / divisor + spare_days / divisor + spare_micros / whole_day;
    int128 micros = sum->micros + spare_micros % whole_day;

    micros = (micros + (micros < 0 ? -divisor : divisor) / 2) / divisor;
    *out = (struct value){ .interval = { (int64_t)micros, (int32_t)days, (int32_t)months },
                           .is_null = !sum->count };
    if (out->interval.micros != micros || out->interval.days != days ||
        out->interval.months != months)
        return out_of_range(call, err);
    return 0;
}

static int finish_interval_sum(const void *state, const struct aggregate_call *call,
                               struct value *out, struct error *err)
{
    return divide_intervals(state, 1, call, out, err);
}

static int finish_interval_avg(const void *state, const struct aggregate_call *call,
                               struct value *out, struct error *err)
{
    const struct interval_sum *sum = state;

    return divide_intervals(sum, MAX((int64_t)sum->count, 1), call, out, err);
}

static const struct aggregate aggregates[] = {
    { "count", 0, bigint_type, &count_accumulator, finish_count },
    { "count", ANY_TYPE, bigint_type, &count_accumulator, finish_count },
    { "sum", SMALL_INTEGERS, bigint_type, &integer_sum_accumulator, finish_integer_sum },
    { "sum", LARGE_INTEGERS, widest_numeric_type, &integer_sum_accumulator, finish_integer_sum },
    { "sum", FLOATS, same_type, &float_sum_accumulator, finish_float_sum },
    { "sum", INTERVALS, same_type, &interval_sum_accumulator, finish_interval_sum },
    { "avg", SMALL_INTEGERS | LARGE_INTEGERS, double_type, &integer_sum_accumulator,
      finish_integer_avg },
    { "avg", FLOATS, double_type, &float_sum_accumulator, finish_float_avg },
    { "avg", INTERVALS, same_type, &interval_sum_accumulator, finish_interval_avg },
    { "min", ANY_TYPE, same_type, &min_accumulator, finish_extreme },
    { "max", ANY_TYPE, same_type, &max_accumulator, finish_extreme },
};

bool aggregate_exists(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(aggregates); i++)
        if (strcasecmp(aggregates[i].name, name) == 0)
            return true;
    return false;
}

bool aggregate_is_ordered_set(const char *name)
{
    return strcasecmp(name, "percentile_cont") == 0 || strcasecmp(name, "percentile_disc") == 0 ||
           strcasecmp(name, "mode") == 0;
}

int aggregate_resolve(struct expr_builder *b, const char *name, const struct expr *const *args,
                      size_t arg_count, struct aggregate_call *out)
{
    const struct expr *arg = arg_count ? args[0] : NULL;
    struct type type = arg ? arg->type : TYPE_OF(TYPE_BIGINT);

    for (size_t i = 0; arg_count <= 1 && i < COUNT_OF(aggregates); i++) {
        const struct aggregate *function = &aggregates[i];
        if (strcasecmp(function->name, name) != 0 ||
            (arg ? !(function->arg_types & TYPE_BIT(type.id)) : function->arg_types != 0))
            continue;
        out->function = function;
        out->args[0] = arg;
        out->arg_count = arg_count;
        out->type = function->result_type(type);
        return 0;
    }
    if (arg_count == 1)
        error_format(b->err, -EINVAL, "function %s(%s) does not exist", name, type_name(type).text);
    else
        error_format(b->err, -EINVAL, "function %s takes one argument", name);
    if (arg_count == 1 && type.id == TYPE_TEXT)
        error_hint(b->err, "cast the argument; a table's schema.yaml says why a column is text");
    b->err->position = b->position;
    return -EINVAL;
}

static bool same_or_absent(const struct expr *a, const struct expr *b)
{
    return a && b ? !a->is_volatile && expr_equal(a, b) : a == b;
}

bool aggregate_shares_state(const struct aggregate_call *a, const struct aggregate_call *b)
{
    return a->function->accumulator == b->function->accumulator && a->distinct == b->distinct &&
           same_or_absent(a->args[0], b->args[0]) && same_or_absent(a->filter, b->filter);
}

bool aggregate_counts(const struct aggregate_call *call)
{
    return call->function->accumulator == &count_accumulator;
}

bool aggregate_call_equal(const struct aggregate_call *a, const struct aggregate_call *b)
{
    return a->function == b->function && aggregate_shares_state(a, b);
}

void aggregate_print(const struct aggregate_call *call, struct buffer *out)
{
    buffer_printf(out, "%s(%s", call->function->name, call->distinct ? "DISTINCT " : "");
    if (call->args[0])
        expr_print(call->args[0], out);
    buffer_puts(out, call->args[0] ? ")" : "*)");
    if (call->filter) {
        buffer_puts(out, " FILTER (WHERE ");
        expr_print(call->filter, out);
        buffer_puts(out, ")");
    }
}
