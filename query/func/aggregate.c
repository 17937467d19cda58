#include "query/func/aggregate.h"

#include "query/func/finish.h"
#include "query/func/typing.h"
#include "store/base/sqlstate.h"

#define TYPE_BIT(id) (UINT32_C(1) << (id))
#define WIDE_NUMERICS                                                                              \
    TYPE_BIT(0) /* of more than 18 digits; TYPE_NUMERIC's bit is for the others                    \
                 */
#define SMALL_INTEGERS (TYPE_BIT(TYPE_SMALLINT) | TYPE_BIT(TYPE_INTEGER))
#define INTEGERS (SMALL_INTEGERS | TYPE_BIT(TYPE_BIGINT))
#define EXACT (INTEGERS | TYPE_BIT(TYPE_NUMERIC) | WIDE_NUMERICS)
#define FLOATS (TYPE_BIT(TYPE_REAL) | TYPE_BIT(TYPE_DOUBLE))
#define NUMBERS (EXACT | FLOATS)
#define BOOLEANS TYPE_BIT(TYPE_BOOLEAN)
#define STRINGS (TYPE_BIT(TYPE_TEXT) | TYPE_BIT(TYPE_BYTEA))
#define INTERVALS TYPE_BIT(TYPE_INTERVAL)
#define WIDE_TYPES (WIDE_NUMERICS | STRINGS | INTERVALS)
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

static struct type mean_type(struct type arg)
{
    return (struct type){ TYPE_DOUBLE, .is_decimal = arg.is_decimal || type_is_exact(arg.id) };
}

static struct type widest_numeric_type(struct type arg)
{
    return TYPE_NUMERIC_OF(NUMERIC_MAX_DIGITS, arg.scale);
}

static struct type unlimited_type(struct type arg)
{
    return TYPE_OF(arg.id);
}

#define VARIANCE(name, kind, ...)                                                                  \
    {                                                                                              \
        name, 1, NUMBERS, double_type, &moments_accumulator, finish_variance, name "(x)",          \
            __VA_ARGS__, AGGREGATE_OF_DOUBLES, kind                                                \
    }
#define REGRESSION(name, kind, ...)                                                                \
    {                                                                                              \
        name, 2, NUMBERS, double_type, &comoments_accumulator, finish_regression, name "(y, x)",   \
            __VA_ARGS__, AGGREGATE_OF_DOUBLES, kind                                                \
    }

/* The first row that suits the arguments is taken. */
const struct aggregate aggregates[] = {
    { "count", 0, ANY_TYPE, bigint_type, &count_accumulator, finish_count, "count(*)",
      "The number of rows.", "count(*)", "4" },
    { "count", 1, ANY_TYPE, bigint_type, &count_accumulator, finish_count, "count(x)",
      "The number of values that are not NULL.", "count(DISTINCT x)", "3" },
    { "sum", 1, SMALL_INTEGERS, bigint_type, &integer_sum_accumulator, finish_integer_sum, "sum(x)",
      "The sum of numbers or intervals: a bigint for smaller integers, and a numeric for bigints.",
      "sum(x)", "12" },
    { "sum", 1, EXACT, widest_numeric_type, &integer_sum_accumulator, finish_integer_sum },
    { "sum", 1, FLOATS, same_type, &float_sum_accumulator, finish_float_sum },
    { "sum", 1, INTERVALS, same_type, &interval_sum_accumulator, finish_interval_sum },
    { "avg", 1, EXACT, mean_type, &integer_sum_accumulator, finish_integer_avg, "avg(x)",
      "The mean of numbers, as a double, or of intervals.", "avg(x)", "3" },
    { "avg", 1, FLOATS, mean_type, &float_sum_accumulator, finish_float_avg },
    { "avg", 1, INTERVALS, same_type, &interval_sum_accumulator, finish_interval_avg },
    { "min", 1, ANY_TYPE, same_type, &min_accumulator, finish_extreme, "min(x)", "The least value.",
      "min(x)", "1", AGGREGATE_IGNORES_REPEATS },
    { "max", 1, ANY_TYPE, same_type, &max_accumulator, finish_extreme, "max(x)",
      "The greatest value.", "max(x)", "7", AGGREGATE_IGNORES_REPEATS },
    { "any_value", 1, ANY_TYPE, same_type, &first_accumulator, finish_extreme, "any_value(x)",
      "One of the values that are not NULL.", "any_value(x) FILTER (WHERE x > 2)", "7",
      AGGREGATE_IGNORES_REPEATS },
    { "bool_and", 1, BOOLEANS, same_type, &min_accumulator, finish_extreme, "bool_and(x)",
      "Whether all are true.", "bool_and(x > 1)", "false", AGGREGATE_IGNORES_REPEATS },
    { "every", 1, BOOLEANS, same_type, &min_accumulator, finish_extreme, "every(x)",
      "The same as bool_and.", "every(x > 0)", "true", AGGREGATE_IGNORES_REPEATS },
    { "bool_or", 1, BOOLEANS, same_type, &max_accumulator, finish_extreme, "bool_or(x)",
      "Whether any is true.", "bool_or(x > 1)", "true", AGGREGATE_IGNORES_REPEATS },
    { "bit_and", 1, INTEGERS, same_type, &bits_accumulator, finish_bits, "bit_and(x)",
      "The bits that all the integers have.", "bit_and(x)", "0", AGGREGATE_IGNORES_REPEATS,
      BITS_AND },
    { "bit_or", 1, INTEGERS, same_type, &bits_accumulator, finish_bits, "bit_or(x)",
      "The bits that any has.", "bit_or(x)", "7", AGGREGATE_IGNORES_REPEATS, BITS_OR },
    { "string_agg", 2, STRINGS, unlimited_type, &join_accumulator, finish_joined,
      "string_agg(x, delimiter)", "The texts joined: by ORDER BY, or else as the rows come.",
      "string_agg(x::text, '-' ORDER BY x DESC)", "7-2-2-1" },

    VARIANCE("var_samp", VAR_SAMP, "The variance of a sample.", "3 * var_samp(x)", "22"),
    VARIANCE("variance", VAR_SAMP, "The same as var_samp.", "3 * variance(x)", "22"),
    VARIANCE("var_pop", VAR_POP, "The variance of a population.", "var_pop(x)", "5.5"),
    VARIANCE("stddev_samp", STDDEV_SAMP, "The standard deviation of a sample.",
             "round(stddev_samp(x), 3)", "2.708"),
    VARIANCE("stddev", STDDEV_SAMP, "The same as stddev_samp.", "round(stddev(x), 3)", "2.708"),
    VARIANCE("stddev_pop", STDDEV_POP, "The standard deviation of a population.",
             "round(stddev_pop(x), 3)", "2.345"),
    REGRESSION("covar_samp", COVAR_SAMP, "The covariance of a sample.", "covar_samp(3 * x, x)",
               "22"),
    REGRESSION("covar_pop", COVAR_POP, "The covariance of a population.", "covar_pop(2 * x, x)",
               "11"),
    REGRESSION("corr", CORR, "Pearson's correlation.", "corr(-x, x)", "-1"),
    REGRESSION("regr_slope", REGR_SLOPE, "The slope of the least-squares line.",
               "regr_slope(2 * x + 1, x)", "2"),
    REGRESSION("regr_intercept", REGR_INTERCEPT, "Where that line meets x = 0.",
               "regr_intercept(2 * x + 1, x)", "1"),
    REGRESSION("regr_r2", REGR_R2, "The share of y's variance that the line explains.",
               "regr_r2(2 * x + 1, x)", "1"),

    { "median", 1, NUMBERS, double_type, &narrow_list_accumulator, finish_continuous, "median(x)",
      "The middle value. Of two, the mean for numbers and intervals, else the first.", "median(x)",
      "2", AGGREGATE_OF_DOUBLES },
    { "median", 1, INTERVALS, same_type, &wide_list_accumulator, finish_continuous },
    { "median", 1, WIDE_TYPES, same_type, &wide_list_accumulator, finish_discrete },
    { "median", 1, ANY_TYPE, same_type, &narrow_list_accumulator, finish_discrete },
    { "percentile_cont", 2, NUMBERS, double_type, &narrow_list_accumulator, finish_continuous,
      "percentile_cont(fraction) WITHIN GROUP (ORDER BY x)",
      "The number or interval at a constant fraction of the order, interpolated.",
      "percentile_cont(0.75) WITHIN GROUP (ORDER BY x)", "3.25",
      AGGREGATE_WITHIN_GROUP | AGGREGATE_OF_DOUBLES },
    { "percentile_cont", 2, INTERVALS, same_type, &wide_list_accumulator, finish_continuous,
      .flags = AGGREGATE_WITHIN_GROUP },
    { "percentile_disc", 2, WIDE_TYPES, same_type, &wide_list_accumulator, finish_discrete,
      "percentile_disc(fraction) WITHIN GROUP (ORDER BY x)",
      "The first value at or past that fraction.",
      "percentile_disc(0.75) WITHIN GROUP (ORDER BY x)", "2", AGGREGATE_WITHIN_GROUP },
    { "percentile_disc", 2, ANY_TYPE, same_type, &narrow_list_accumulator, finish_discrete,
      .flags = AGGREGATE_WITHIN_GROUP },
    { "mode", 1, ANY_TYPE, same_type, &least_mode_accumulator, finish_extreme,
      "mode() WITHIN GROUP (ORDER BY x)", "The most frequent value; of several, the first.",
      "mode() WITHIN GROUP (ORDER BY x)", "2", AGGREGATE_WITHIN_GROUP },
    { 0 },
};

/* The first row of that name, or NULL. */
static const struct aggregate *find_aggregate(const char *name)
{
    for (const struct aggregate *function = aggregates; function->name; function++)
        if (strcasecmp(function->name, name) == 0)
            return function;
    return NULL;
}

bool aggregate_exists(const char *name)
{
    return find_aggregate(name);
}

bool aggregate_is_ordered_set(const char *name)
{
    const struct aggregate *function = find_aggregate(name);

    return function && function->flags & AGGREGATE_WITHIN_GROUP;
}

static uint32_t type_bit(struct type type)
{
    return type_lane(type) == LANE_I128 ? WIDE_NUMERICS : TYPE_BIT(type.id);
}

static int choose_function(struct expr_builder *b, const char *name, size_t arg_count,
                           const struct expr *first, struct aggregate_call *call)
{
    const struct aggregate *counted = NULL, *last = NULL;
    struct type type = first ? first->type : TYPE_OF(TYPE_BIGINT);

    for (const struct aggregate *row = aggregates; row->name; row++) {
        if (strcasecmp(row->name, name) != 0)
            continue;
        last = row->signature ? row : last;
        if (row->arg_count != arg_count)
            continue;
        counted = call->function = row;
        if (row->arg_types & type_bit(type))
            return 0;
    }
    if (!counted)
        return build_refuse(b, "wrong number of arguments for %s", last ? last->signature : name);

    (void)build_fail(b, "function %s(%s%s) does not exist", name, type_name(type).text,
                     arg_count > 1 ? ", ..." : "");
    if (type.id == TYPE_TEXT)
        error_hint(b->err, "cast the argument; a table's schema.yaml says why a column is text");
    return error_classify(b->err, STATE_UNDEFINED_FUNCTION);
}

static int resolve_fraction(struct expr_builder *b, const struct expr **fraction)
{
    if (!(*fraction = expr_coerce(b, *fraction, TYPE_DOUBLE)))
        return error_code(b->err->code);
    if (!expr_is_constant(*fraction))
        return build_refuse(b, "a percentile's fraction must be a constant");

    struct value value = (*fraction)->constant;
    if (!value.is_null && !(value.real >= 0 && value.real <= 1))
        return build_refuse(b, "percentile value %g is not between 0 and 1", value.real);
    return 0;
}

/* A NULL delimiter is an empty one. */
static int resolve_delimiter(struct expr_builder *b, enum type_id id, const struct expr **delimiter)
{
    const struct expr *empty = expr_constant(b, TYPE_OF(id), (struct value){ .text = text_empty });

    *delimiter =
        expr_coalesce(b, (const struct expr *[]){ expr_coerce(b, *delimiter, id), empty }, 2);
    return *delimiter ? 0 : error_code(b->err->code);
}

int aggregate_resolve(struct expr_builder *b, const char *name, const struct expr *const *args,
                      size_t arg_count, struct aggregate_call *out)
{
    size_t ordered = aggregate_is_ordered_set(name);

    if (ordered && out->order_count != 1)
        return build_refuse(b, "%s needs WITHIN GROUP with one ORDER BY expression", name);
    TRY(choose_function(b, name, ordered + arg_count,
                        ordered     ? out->order->expr
                        : arg_count ? args[0]
                                    : NULL,
                        out));

    const struct aggregate *function = out->function;
    out->arg_count = function->arg_count;
    out->descending = ordered && out->order->descending;
    for (size_t i = 0; i < out->arg_count; i++)
        out->args[i] = i < ordered ? out->order->expr : args[i - ordered];
    out->type = function->result_type(out->arg_count ? out->args[0]->type : TYPE_OF(TYPE_BIGINT));
    if (function->flags & AGGREGATE_IGNORES_REPEATS)
        out->distinct = false;
    if (function->accumulator->input != INPUT_ORDERED)
        out->order_count = 0;

    for (size_t i = 0; function->flags & AGGREGATE_OF_DOUBLES && i < out->arg_count; i++)
        if (!(out->args[i] = expr_coerce(b, out->args[i], TYPE_DOUBLE)))
            return error_code(b->err->code);
    if (function->accumulator == &join_accumulator)
        return resolve_delimiter(b, out->type.id, &out->args[1]);
    return ordered && arg_count ? resolve_fraction(b, &out->args[1]) : 0;
}

const struct accumulator *aggregate_accumulator(const struct aggregate_call *call)
{
    const struct accumulator *accumulator = call->function->accumulator;

    return accumulator == &least_mode_accumulator && call->descending ? &greatest_mode_accumulator
                                                                      : accumulator;
}

static bool same_or_absent(const struct expr *a, const struct expr *b)
{
    return a && b ? !a->is_volatile && expr_equal(a, b) : a == b;
}

bool aggregate_shares_state(const struct aggregate_call *a, const struct aggregate_call *b)
{
    bool same = aggregate_accumulator(a) == aggregate_accumulator(b) &&
                a->distinct == b->distinct && a->order_count == b->order_count &&
                aggregate_input_count(a) == aggregate_input_count(b) &&
                same_or_absent(a->filter, b->filter);

    for (size_t i = 0; same && i < aggregate_input_count(a); i++)
        same = same_or_absent(a->args[i], b->args[i]);
    for (size_t i = 0; same && i < a->order_count; i++)
        same = a->order[i].descending == b->order[i].descending &&
               a->order[i].nulls_first == b->order[i].nulls_first &&
               same_or_absent(a->order[i].expr, b->order[i].expr);
    return same;
}

bool aggregate_counts(const struct aggregate_call *call)
{
    return call->function->accumulator == &count_accumulator;
}

bool aggregate_call_equal(const struct aggregate_call *a, const struct aggregate_call *b)
{
    return a->function == b->function && a->descending == b->descending &&
           aggregate_shares_state(a, b) &&
           (a->arg_count < 2 || same_or_absent(a->args[1], b->args[1]));
}

void aggregate_print(const struct aggregate_call *call, struct buffer *out)
{
    size_t first = (call->function->flags & AGGREGATE_WITHIN_GROUP) != 0;

    buffer_printf(out, "%s(%s%s", call->function->name, call->distinct ? "DISTINCT " : "",
                  call->arg_count ? "" : "*");
    for (size_t i = first; i < call->arg_count; i++) {
        buffer_puts(out, i > first ? ", " : "");
        expr_print(call->args[i], out);
    }
    for (size_t i = 0; i < call->order_count; i++) {
        buffer_puts(out, i ? ", " : " ORDER BY ");
        expr_print(call->order[i].expr, out);
        buffer_puts(out, call->order[i].descending ? " DESC" : "");
    }
    if (first) {
        buffer_puts(out, ") WITHIN GROUP (ORDER BY ");
        expr_print(call->args[0], out);
        buffer_puts(out, call->descending ? " DESC" : "");
    }
    buffer_puts(out, ")");
    if (call->filter) {
        buffer_puts(out, " FILTER (WHERE ");
        expr_print(call->filter, out);
        buffer_puts(out, ")");
    }
}
