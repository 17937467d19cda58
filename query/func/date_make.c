/* Dates, times and intervals from their parts, in other zones, in bins and as ages. */
#include "query/func/datetime.h"
#include "query/func/function.h"
#include "query/func/typing.h"
#include "query/func/zone.h"
#include "store/vector/time_text.h"

static int make_date(const struct call *call, const struct value *args, struct value *out)
{
    struct civil_date date = { (int)args[0].integer, (int)args[1].integer, (int)args[2].integer };
    int32_t days;

    if (!date_from_civil(date, &days))
        return call_fail(call, "date field value out of range: %d-%02d-%02d", date.year, date.month,
                         date.day);
    out->integer = days;
    return 0;
}

static int make_time(const struct call *call, const struct value *args, struct value *out)
{
    int hour = (int)args[0].integer, minute = (int)args[1].integer;
    double second = args[2].real;
    bool valid = hour >= 0 && minute >= 0 && minute < 60 && second >= 0 && second <= 60;

    if (valid)
        out->integer =
            ((int128)hour * 60 + minute) * 60 * MICROS_PER_SECOND + (int64_t)rint(second * 1e6);
    if (!valid || out->integer > MICROS_PER_DAY)
        return call_fail(call, "time field value out of range: %d:%02d:%02g", hour, minute, second);
    return 0;
}

static int make_timestamp(const struct call *call, const struct value *args, struct value *out)
{
    struct value date;

    TRY(make_date(call, args, &date));
    TRY(make_time(call, args + 3, out));
    out->integer += date.integer * MICROS_PER_DAY;
    return 0;
}

static int change_zone(const struct call *call, const struct value *args, struct value *out)
{
    int64_t seconds = whole_seconds((int64_t)args[1].integer);
    const struct zone *zone;

    TRY(call_zone(call, args[0].text, &zone));
    int64_t shift = call->expr->type.id == TYPE_TIMESTAMP ? zone_offset(zone, seconds)
                                                          : -zone_local_offset(zone, seconds);
    out->integer = args[1].integer + shift * MICROS_PER_SECOND;
    return 0;
}

static int change_offset(const struct call *call, const struct value *args, struct value *out)
{
    int128 shift = args[0].interval.micros / MICROS_PER_SECOND * MICROS_PER_SECOND;

    if (args[0].interval.months || args[0].interval.days)
        return call_fail(call, "an interval time zone must not include months or days");
    out->integer = args[1].integer + (call->expr->type.id == TYPE_TIMESTAMP ? shift : -shift);
    return 0;
}

/* Unlike in AT TIME ZONE, a bare offset is east of Greenwich here. */
static int make_timestamptz(const struct call *call, const struct value *args, struct value *out)
{
    struct value local[2] = { 0 };

    TRY(make_timestamp(call, args, out));
    if (call->expr->arg_count < 7)
        return 0;

    struct text zone = local[0].text = args[6].text;
    local[1] = *out;
    TRY(change_zone(call, local, out));
    if (is_digit(*zone.data))
        return call_fail(call, "a numeric time zone must start with \"-\" or \"+\"");
    if (*zone.data == '+' || *zone.data == '-')
        out->integer = 2 * local[1].integer - out->integer;
    return 0;
}

static int from_epoch(const struct call *call, const struct value *args, struct value *out)
{
    /* PostgreSQL rounds the microseconds since 2000. */
    const int64_t origin = 946684800;
    double micros = rint((args[0].real - (double)origin) * 1e6);

    if (!(fabs(micros) < 0x1p62))
        return call_out_of_range(call);
    out->integer = (int64_t)micros + origin * MICROS_PER_SECOND;
    return 0;
}

static int make_interval(const struct call *call, const struct value *args, struct value *out)
{
    enum { YEARS, MONTHS, WEEKS, DAYS, HOURS, MINUTES, SECONDS };
    double micros = call->expr->arg_count > SECONDS ? rint(args[SECONDS].real * 1e6) : 0;
    int128 parts[SECONDS] = { 0 };

    for (size_t i = 0; i < MIN(call->expr->arg_count, SECONDS); i++)
        parts[i] = args[i].integer;
    if (!(fabs(micros) < 0x1p64))
        return call_out_of_range(call);
    return call_interval(
        call, 12 * parts[YEARS] + parts[MONTHS], 7 * parts[WEEKS] + parts[DAYS],
        (60 * parts[HOURS] + parts[MINUTES]) * 60 * MICROS_PER_SECOND + (int128)micros, out);
}

enum { INTO_DAYS = 1, INTO_MONTHS = 2 };

/* Moves whole units up, and leaves both with the sign of their sum. */
static void carry(int128 *large, int128 *small, int64_t unit)
{
    int128 sum = *large * unit + *small;

    *large = sum / unit;
    *small = sum % unit;
}

static int justify(const struct call *call, const struct value *args, struct value *out)
{
    int128 months = args[0].interval.months, days = args[0].interval.days,
           micros = args[0].interval.micros;
    int variant = call->expr->function->variant;

    if (variant == (INTO_DAYS | INTO_MONTHS)) {
        days += DAYS_PER_MONTH * months;
        months = 0;
    }
    if (variant & INTO_DAYS)
        carry(&days, &micros, MICROS_PER_DAY);
    if (variant & INTO_MONTHS)
        carry(&months, &days, DAYS_PER_MONTH);
    return call_interval(call, months, days, micros, out);
}

/* Field by field; a borrowed month is as long as that of the earlier date. */
static int age(const struct call *call, const struct value *args, struct value *out)
{
    bool negative = args[0].integer < args[1].integer;
    int64_t late = (int64_t)args[negative].integer, early = (int64_t)args[!negative].integer;
    struct civil_date to = calendar_date(timestamp_date(late)),
                      from = calendar_date(timestamp_date(early));
    int64_t micros = time_of_day(late) - time_of_day(early);
    int days = to.day - from.day - (micros < 0);
    int months = 12 * (to.year - from.year) + to.month - from.month - (days < 0);
    int128 sign = negative ? -1 : 1;

    if (days < 0)
        days += calendar_month_length(from.year, from.month);
    return call_interval(call, sign * months, sign * days, sign * time_of_day(micros), out);
}

static const struct expr *age_today(struct expr_builder *b, const struct expr *call)
{
    return expr_call(
        b, "age", (const struct expr *[]){ expr_call(b, "current_date", NULL, 0), call->args[0] },
        2);
}

static int date_bin(const struct call *call, const struct value *args, struct value *out)
{
    int128 stride = interval_length(args[0].interval);

    if (args[0].interval.months)
        return call_fail(call,
                         "timestamps cannot be binned into intervals containing months or years");
    if (stride <= 0 || stride > INT64_MAX)
        return call_fail(call, "stride must be greater than zero, and within range");

    int64_t rest = (int64_t)(args[1].integer - args[2].integer) % (int64_t)stride;
    out->integer = args[1].integer - (rest < 0 ? rest + stride : rest);
    return 0;
}

static int date_bin_kernel(const struct call *call, struct result *out)
{
    if (call->args[0].form != FORM_CONSTANT || call->args[2].form != FORM_CONSTANT)
        return call_each_row(call, date_bin, out);

    struct interval stride = vector_value(&call->args[0], 0).interval;
    return call_bins(call, call->args[1], (int64_t)vector_value(&call->args[2], 0).integer,
                     stride.months ? 0 : interval_length(stride), date_bin, out);
}

#define INT TYPE_INTEGER
#define STAMP TYPE_TIMESTAMP
#define ZONED TYPE_TIMESTAMPTZ
#define JUSTIFY(how) .row = justify, .variant = (how)

static const char *const interval_parts[] = { "years", "months", "weeks", "days",
                                              "hours", "mins",   "secs" };

/* clang-format off */
const struct function date_make_functions[] = {
    { "make_date", { INT, INT, INT }, TYPE_DATE, "From the year, month and day.",
      "make_date(2024, 2, 29)", "2024-02-29", .row = make_date },
    { "make_time", { INT, INT, TYPE_DOUBLE }, TYPE_TIME, "From the hour, minute and second.",
      "make_time(7, 8, 9.5)", "07:08:09.5", .row = make_time },
    { "make_timestamp", { INT, INT, INT, INT, INT, TYPE_DOUBLE }, STAMP, "From all six.",
      "make_timestamp(2024, 5, 6, 7, 8, 9)", "2024-05-06 07:08:09", .row = make_timestamp },
    { "make_timestamptz", { INT, INT, INT, INT, INT, TYPE_DOUBLE, TYPE_TEXT }, ZONED,
      "The same, in UTC or in that zone.", "make_timestamptz(2024, 5, 6, 7, 8, 9, 'Asia/Tokyo')",
      "2024-05-05 22:08:09+00", .row = make_timestamptz, .optional = 1 },
    { "make_interval", { INT, INT, INT, INT, INT, INT, TYPE_DOUBLE }, TYPE_INTERVAL,
      "From `years`, `months`, `weeks`, `days`, `hours`, `mins` and `secs`, which may be named.",
      "make_interval(days => 3, mins => 5)", "3 days 00:05:00",
      .row = make_interval, .optional = 7, .param_names = interval_parts },
    { "to_timestamp", { TYPE_DOUBLE }, ZONED, "From the seconds since 1970.",
      "to_timestamp(1700000000)", "2023-11-14 22:13:20+00", .row = from_epoch },
    { "timezone", { TYPE_TEXT, ZONED }, STAMP, "AT TIME ZONE: what clocks show there at that moment.",
      "timestamptz '2024-07-01 12:00Z' at time zone 'Europe/Paris'", "2024-07-01 14:00:00",
      .row = change_zone },
    { "timezone", { TYPE_INTERVAL, ZONED }, STAMP, NULL,
      "timestamptz '2024-07-01 12:00Z' at time zone interval '-8 hours'", "2024-07-01 04:00:00",
      .row = change_offset },
    { "timezone", { TYPE_TEXT, STAMP }, ZONED, "AT TIME ZONE: the moment when clocks there show that.",
      "timestamp '2024-01-01 12:00' at time zone 'America/New_York'", "2024-01-01 17:00:00+00",
      .row = change_zone },
    { "timezone", { TYPE_INTERVAL, STAMP }, ZONED, NULL,
      "timestamp '2024-01-01 12:00' at time zone interval '05:30'", "2024-01-01 06:30:00+00",
      .row = change_offset },
    { "date_bin", { TYPE_INTERVAL, ZONED, ZONED }, ZONED,
      "The start of the bin that holds the second; one bin starts at the third.",
      "date_bin('7 days', date '2024-05-09', date '2024-01-01')", "2024-05-06 00:00:00+00",
      .kernel = date_bin_kernel },
    { "date_bin", { TYPE_INTERVAL, STAMP, STAMP }, STAMP, NULL,
      "date_bin('15 minutes', timestamp '2024-05-06 07:44', '2000-01-01')", "2024-05-06 07:30:00",
      .kernel = date_bin_kernel },
    { "age", { STAMP, STAMP }, TYPE_INTERVAL, "From the second to the first, in years, months and days.",
      "age(date '2024-05-06', date '1990-08-20')", "33 years 8 mons 17 days", .row = age },
    { "age", { ZONED, ZONED }, TYPE_INTERVAL, NULL, "age(now(), now())", "00:00:00", .row = age },
    { "age", { ZONED }, TYPE_INTERVAL, "From then to the start of today.",
      "age(current_date - 1)", "1 day", .expand = age_today },
    { "justify_hours", { TYPE_INTERVAL }, TYPE_INTERVAL, "With each 24 hours as a day.",
      "justify_hours('27 hours')", "1 day 03:00:00", JUSTIFY(INTO_DAYS) },
    { "justify_days", { TYPE_INTERVAL }, TYPE_INTERVAL, "With each 30 days as a month.",
      "justify_days('35 days')", "1 mon 5 days", JUSTIFY(INTO_MONTHS) },
    { "justify_interval", { TYPE_INTERVAL }, TYPE_INTERVAL, "With both, and one sign throughout.",
      "justify_interval('1 month -1 hour')", "29 days 23:00:00", JUSTIFY(INTO_DAYS | INTO_MONTHS) },
    { 0 },
};
/* clang-format on */
