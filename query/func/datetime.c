/* The operators of dates, times and intervals, and the clock. Every day has 24 hours, since the
 * only time zone is UTC. */
#include "query/func/datetime.h"

#include "query/func/arithmetic.h"
#include "query/func/date_kernels.h"
#include "query/func/typing.h"
#include "store/vector/calendar.h"

/* Of a function whose variant is to add or to subtract. */
static int sign_of(const struct call *call)
{
    return call->expr->function->variant == OPERATION_ADD ? 1 : -1;
}

int call_interval(const struct call *call, int128 months, int128 days, int128 micros,
                  struct value *out)
{
    return interval_from_parts((struct interval_parts){ months, days, micros }, &out->interval)
               ? 0
               : call_out_of_range(call);
}

int call_dates(const struct call *call, enum type_id type, struct vector source, struct result *out)
{
    enum lane lane = type == TYPE_DATE ? LANE_I32 : LANE_I64;

    TRY(vector_flatten(&source, lane, call->row_count, call->isa, call->arena, call->err));
    *out = (struct result){ source, .whole = true };
    if (type != TYPE_DATE) {
        int32_t *dates = call_create_vector(call, LANE_I32, out);
        if (!dates)
            return -ENOMEM;
        date_kernels_for(call->isa)->dates_of(source.data, mask_words(call->row_count), dates);
        source.min = timestamp_date(source.min);
        source.max = timestamp_date(source.max);
    }
    out->vector.min = MIN(MAX(source.min, DATE_MIN_DAYS), DATE_MAX_DAYS);
    out->vector.max = MIN(MAX(source.max, DATE_MIN_DAYS), DATE_MAX_DAYS);
    return 0;
}

int call_bins(const struct call *call, struct vector source, int64_t origin, int128 length,
              row_function *fallback, struct result *out)
{
    int128 first =
        length > 0 ? source.min - (((int128)source.min - origin) % length + length) % length : 0;
    if (length <= 0 || length >= BIN_MAX_MICROS || first < TIMESTAMP_MIN_MICROS ||
        source.max - first >= BIN_MAX_MICROS)
        return call_each_row(call, fallback, out);

    TRY(vector_flatten(&source, LANE_I64, call->row_count, call->isa, call->arena, call->err));
    int64_t *starts = call_create_vector(call, LANE_I64, out);
    if (!starts)
        return -ENOMEM;
    date_kernels_for(call->isa)->bin(source.data, (int64_t)first, (int64_t)length,
                                     mask_words(call->row_count), starts);
    out->vector.min = (int64_t)first;
    out->vector.max = source.max;
    return 0;
}

static int add_intervals(const struct call *call, const struct value *args, struct value *out)
{
    struct interval a = call->expr->arg_count > 1 ? args[0].interval : (struct interval){ 0 };
    struct interval b = args[call->expr->arg_count - 1].interval;
    int128 sign = sign_of(call);

    return call_interval(call, a.months + sign * b.months, a.days + sign * b.days,
                         a.micros + sign * b.micros, out);
}

static double round_to_millionths(double number)
{
    return rint(number * 1e6) / 1e6;
}

/* Each field is scaled alone, and then its fraction flows down: from months into days, and from
 * days into the time. Rounding on the way keeps 2.9999999 days from losing one. */
struct interval_parts interval_scale(struct interval_parts span, double times, double divisor)
{
    double months = (double)span.months * times / divisor,
           days = (double)span.days * times / divisor;
    double micros = (double)span.micros * times / divisor;
    if (!(fabs(months) + fabs(days) + fabs(micros) < 0x1p100))
        return (struct interval_parts){ .months = INT64_MAX };

    double more_days = round_to_millionths((months - trunc(months)) * DAYS_PER_MONTH);
    double seconds =
        round_to_millionths((days - trunc(days) + more_days - trunc(more_days)) * SECONDS_PER_DAY);
    double carried_days = trunc(seconds / SECONDS_PER_DAY);
    seconds -= carried_days * SECONDS_PER_DAY;
    return (struct interval_parts){ (int128)months,
                                    (int128)days + (int)more_days + (int)carried_days,
                                    (int128)rint(micros + seconds * MICROS_PER_SECOND) };
}

static ALWAYS_INLINE int scale_interval(const struct call *call, const struct value *args,
                                        struct value *out)
{
    bool divide = call->expr->function->variant == OPERATION_DIVIDE;
    struct interval span = args[0].interval;
    double by = args[1].real;

    if (divide && by == 0)
        return call_division_by_zero(call);
    if (!divide && fabs(by) < 0x1p32 && fabs(by * (double)span.micros) < 0x1p53 &&
        (double)(int64_t)by == by) {
        int64_t times = (int64_t)by; /* no fraction arises, and nothing is rounded */
        return call_interval(call, (int128)span.months * times, (int128)span.days * times,
                             (int128)span.micros * times, out);
    }
    struct interval_parts scaled =
        interval_scale((struct interval_parts){ span.months, span.days, span.micros },
                       divide ? 1 : by, divide ? by : 1);
    return call_interval(call, scaled.months, scaled.days, scaled.micros, out);
}

/* The usual call, of one interval and many factors, takes no call for each row. */
static int scale_kernel(const struct call *call, struct result *out)
{
    if (call->args[0].form != FORM_CONSTANT || call->args[1].form != FORM_FLAT)
        return call_each_row(call, scale_interval, out);

    struct interval *spans = call_create_vector(call, LANE_INTERVAL, out);
    struct value args[2] = { vector_value(&call->args[0], 0) }, scaled;
    struct row_list list;
    if (!spans)
        return -ENOMEM;
    call_list_rows(call, &list);
    for (size_t i = 0; i < list.count; i++) {
        args[1].real = ((const double *)call->args[1].data)[list.rows[i]];
        TRY(scale_interval(call, args, &scaled));
        spans[list.rows[i]] = scaled.interval;
    }
    return 0;
}

bool timestamp_add_months(int64_t micros, int64_t months, int128 *out)
{
    struct civil_date date = calendar_date(timestamp_date(micros));
    int64_t month = date.year * 12 + date.month - 1 + months;

    if (month < 0 || month / 12 > 300000) /* the rest of an interval might lead back */
        return false;
    date.year = month / 12;
    date.month = month % 12 + 1;
    date.day = MIN(date.day, calendar_month_length(date.year, date.month));
    *out = (int128)calendar_days(date) * MICROS_PER_DAY + time_of_day(micros);
    return true;
}

/* Months first; then days and time. */
int128 timestamp_add(int64_t micros, struct interval span, int64_t sign)
{
    int128 moved = micros;

    if (span.months && !timestamp_add_months(micros, sign * span.months, &moved))
        return sign * span.months < 0 ? INT64_MIN : INT64_MAX;
    return moved + sign * ((int128)span.days * MICROS_PER_DAY + span.micros);
}

static int shift_timestamp(const struct call *call, const struct value *args, struct value *out)
{
    out->integer = timestamp_add((int64_t)args[0].integer, args[1].interval, sign_of(call));
    if (out->integer < TIMESTAMP_MIN_MICROS || out->integer > TIMESTAMP_MAX_MICROS)
        return call_out_of_range(call);
    return 0;
}

/* An interval without months is a fixed number of microseconds. */
static bool span_varies(const struct expr *call)
{
    return !expr_is_constant(call->args[1]) || call->args[1]->constant.interval.months;
}

/* Sets `*out` to the lengths of the call's intervals, or leaves it if one has months or is huge. */
static int measure_spans(const struct call *call, struct vector *out)
{
    enum { MAX_DAYS = 1 << 22, MAX_MICROS_BITS = 60 };
    const struct interval *spans = call->args[1].data;
    struct result lengths;
    struct row_list list;
    int64_t *micros = call_create_vector(call, LANE_I64, &lengths), min = 0, max = 0;
    if (!micros)
        return -ENOMEM;

    call_list_rows(call, &list);
    for (size_t i = 0; i < list.count; i++) {
        struct interval span = spans[list.rows[i]];
        int64_t high = span.micros >> MAX_MICROS_BITS;
        if (span.months || span.days < -MAX_DAYS || span.days > MAX_DAYS || high < -1 || high > 0)
            return 0;
        int64_t length = micros[list.rows[i]] = span.days * MICROS_PER_DAY + span.micros;
        min = MIN(min, length);
        max = MAX(max, length);
    }
    *out = (struct vector){ LANE_I64, FORM_FLAT, micros, .min = min, .max = max };
    return 0;
}

static int shift_kernel(const struct call *call, struct result *out)
{
    struct vector span = { 0 };

    if (!span_varies(call->expr)) {
        struct value length = { .integer =
                                    interval_length(call->expr->args[1]->constant.interval) };
        TRY(vector_constant(&span, LANE_I128, &length, call->arena, call->err));
    } else if (call->args[1].form == FORM_FLAT) {
        TRY(measure_spans(call, &span));
    }
    if (!span.data)
        return call_each_row(call, shift_timestamp, out);
    TRY(arithmetic_exact(call, call->expr->function->variant, &call->args[0], &span, out));
    out->whole &= span.form == FORM_CONSTANT; /* only the call's rows were measured */
    return 0;
}

static int shift_time(const struct call *call, const struct value *args, struct value *out)
{
    out->integer = time_of_day((int64_t)args[0].integer +
                               sign_of(call) * (args[1].interval.micros % MICROS_PER_DAY));
    return 0;
}

static int subtract_moments(const struct call *call, struct result *out)
{
    struct interval *spans = call_create_vector(call, LANE_INTERVAL, out);
    struct vector moments[2] = { call->args[0], call->args[1] };
    bool has_days = call->expr->args[0]->type.id != TYPE_TIME;
    if (!spans)
        return -ENOMEM;

    for (size_t i = 0; i < COUNT_OF(moments); i++)
        TRY(vector_flatten(&moments[i], LANE_I64, call->row_count, call->isa, call->arena,
                           call->err));
    const uint64_t *later = moments[0].data, *earlier = moments[1].data;
    for (size_t row = 0; row < call->row_count; row++) {
        int64_t micros = (int64_t)(later[row] - earlier[row]);
        int32_t days = has_days ? (int32_t)(micros / MICROS_PER_DAY) : 0;
        spans[row] = (struct interval){ .micros = micros - days * MICROS_PER_DAY, .days = days };
    }
    out->whole = true;
    return 0;
}

static bool date_as_timestamp(struct expr_builder *b, struct expr *call)
{
    return (build_args(call)[0] = expr_coerce(b, call->args[0], TYPE_TIMESTAMP));
}

static const struct expr *commute(struct expr_builder *b, const struct expr *call)
{
    return expr_call(b, call->function->name,
                     (const struct expr *[]){ call->args[1], call->args[0] }, 2);
}

static const struct expr *read_clock(struct expr_builder *b, const struct expr *call)
{
    b->used_volatile = true;
    return expr_cast(b, build_integer(b, TYPE_OF(TYPE_TIMESTAMPTZ), b->now_micros), call->type,
                     CAST_EXPLICIT);
}

#define ADD .variant = OPERATION_ADD
#define SUBTRACT .variant = OPERATION_SUBTRACT
#define TOTAL .flags = FUNCTION_NEVER_FAILS
#define SHIFT_STAMP .kernel = shift_kernel, .by_row = span_varies
#define SHIFTED(type) { type, TYPE_INTERVAL }, type

/* clang-format off */
const struct function datetime_functions[] = {
    { "+", { TYPE_DATE, TYPE_INTEGER }, TYPE_DATE, "That many days later.",
      "date '2024-02-28' + 2", "2024-03-01", .kernel = arithmetic_exact_kernel, ADD },
    { "+", { TYPE_INTEGER, TYPE_DATE }, TYPE_DATE, NULL,
      "1 + date '2024-12-31'", "2025-01-01", .expand = commute },
    { "-", { TYPE_DATE, TYPE_INTEGER }, TYPE_DATE, "That many days earlier.",
      "date '2024-03-01' - 1", "2024-02-29", .kernel = arithmetic_exact_kernel, SUBTRACT },
    { "-", { TYPE_DATE, TYPE_DATE }, TYPE_INTEGER, "The days between them.",
      "date '2025-01-01' - date '2024-01-01'", "366",
      .kernel = arithmetic_exact_kernel, SUBTRACT, TOTAL },
    { "+", { TYPE_DATE, TYPE_TIME }, TYPE_TIMESTAMP, "That time on that day.",
      "date '2024-05-06' + time '07:08'", "2024-05-06 07:08:00",
      .kernel = arithmetic_exact_kernel, .resolve = date_as_timestamp, ADD },
    { "+", { TYPE_TIME, TYPE_DATE }, TYPE_TIMESTAMP, NULL,
      "time '07:08' + date '2024-05-06'", "2024-05-06 07:08:00", .expand = commute },

    { "+", SHIFTED(TYPE_TIMESTAMP),
      "Later by the interval. A day that the new month lacks becomes its last.",
      "date '2024-01-31' + interval '1 month'", "2024-02-29 00:00:00",
      SHIFT_STAMP, ADD },
    { "+", SHIFTED(TYPE_TIMESTAMPTZ), NULL,
      "timestamptz '2024-01-01 12:00+02' + interval '1 day'", "2024-01-02 10:00:00+00",
      SHIFT_STAMP, ADD },
    { "+", { TYPE_INTERVAL, TYPE_TIMESTAMP }, TYPE_TIMESTAMP, NULL,
      "interval '90 minutes' + date '2024-01-01'", "2024-01-01 01:30:00", .expand = commute },
    { "+", { TYPE_INTERVAL, TYPE_TIMESTAMPTZ }, TYPE_TIMESTAMPTZ, NULL,
      "interval '1 year' + timestamptz '2024-02-29'", "2025-02-28 00:00:00+00",
      .expand = commute },
    { "-", SHIFTED(TYPE_TIMESTAMP), "Earlier by the interval.",
      "date '1998-12-01' - interval '90' day", "1998-09-02 00:00:00",
      SHIFT_STAMP, SUBTRACT },
    { "-", SHIFTED(TYPE_TIMESTAMPTZ), NULL,
      "timestamptz '2024-01-01' - interval '1 second'", "2023-12-31 23:59:59+00",
      SHIFT_STAMP, SUBTRACT },
    { "-", { TYPE_TIMESTAMP, TYPE_TIMESTAMP }, TYPE_INTERVAL, "The days and time between them.",
      "timestamp '2024-03-01 06:00' - timestamp '2024-02-01'", "29 days 06:00:00",
      .kernel = subtract_moments, TOTAL },
    { "-", { TYPE_TIMESTAMPTZ, TYPE_TIMESTAMPTZ }, TYPE_INTERVAL, NULL,
      "timestamptz '2024-01-01 00:00+01' - date '2024-01-01'", "-01:00:00",
      .kernel = subtract_moments, TOTAL },

    { "+", SHIFTED(TYPE_TIME), "Later on the clock, which wraps at midnight.",
      "time '23:00' + interval '2 hours'", "01:00:00", .row = shift_time, ADD, TOTAL },
    { "+", { TYPE_INTERVAL, TYPE_TIME }, TYPE_TIME, NULL,
      "interval '1 hour' + time '08:00'", "09:00:00", .expand = commute },
    { "-", SHIFTED(TYPE_TIME), "Earlier on the clock.",
      "time '01:00' - interval '2 hours'", "23:00:00", .row = shift_time, SUBTRACT, TOTAL },
    { "-", { TYPE_TIME, TYPE_TIME }, TYPE_INTERVAL, "The time between them.",
      "time '10:30' - time '08:00'", "02:30:00", .kernel = subtract_moments, TOTAL },

    { "+", SHIFTED(TYPE_INTERVAL), "Months, days and time are each added apart.",
      "interval '1 day' + interval '30 hours'", "1 day 30:00:00", .row = add_intervals, ADD },
    { "-", SHIFTED(TYPE_INTERVAL), "Months, days and time are each subtracted apart.",
      "interval '1 month' - interval '1 day'", "1 mon -1 days", .row = add_intervals, SUBTRACT },
    { "-", { TYPE_INTERVAL }, TYPE_INTERVAL, "The negation.",
      "-interval '2 hours'", "-02:00:00", .row = add_intervals, SUBTRACT },
    { "*", { TYPE_INTERVAL, TYPE_DOUBLE }, TYPE_INTERVAL,
      "Scaled. A fraction of a month counts it as 30 days.",
      "interval '1 month' * 1.5", "1 mon 15 days",
      .kernel = scale_kernel, .variant = OPERATION_MULTIPLY },
    { "*", { TYPE_DOUBLE, TYPE_INTERVAL }, TYPE_INTERVAL, NULL,
      "3 * interval '20 minutes'", "01:00:00", .expand = commute },
    { "/", { TYPE_INTERVAL, TYPE_DOUBLE }, TYPE_INTERVAL, NULL,
      "interval '1 day' / 4", "06:00:00", .kernel = scale_kernel, .variant = OPERATION_DIVIDE },

    { "now", { 0 }, TYPE_TIMESTAMPTZ, "When the statement began.",
      "now() = current_timestamp", "true", .expand = read_clock },
    { "statement_timestamp", { 0 }, TYPE_TIMESTAMPTZ, NULL,
      "statement_timestamp() = now()", "true", .expand = read_clock },
    { "current_date", { 0 }, TYPE_DATE, "The date of that, in UTC; written without parentheses.",
      "current_date = now()::date", "true", .expand = read_clock },
    { 0 },
};
/* clang-format on */
