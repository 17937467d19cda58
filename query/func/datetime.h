/* datetime.h: the parts of dates, timestamps and intervals, and arithmetic with intervals. */
#pragma once

#include "query/func/call.h"
#include "store/vector/calendar.h"

enum { DAYS_PER_MONTH = 30, SECONDS_PER_DAY = 86400 };

static inline int64_t time_of_day(int64_t micros)
{
    int64_t rest = micros % MICROS_PER_DAY;

    return rest < 0 ? rest + MICROS_PER_DAY : rest;
}

static inline int32_t timestamp_date(int64_t micros)
{
    return micros / MICROS_PER_DAY - (micros % MICROS_PER_DAY < 0);
}

/* Keeps the day unless the new month is too short for it. False if it is far out of range. */
bool timestamp_add_months(int64_t micros, int64_t months, int128 *out);

/* An interval that may be out of range. */
struct interval_parts {
    int128 months, days, micros;
};

/* Says whether it is in range. */
static inline bool interval_from_parts(struct interval_parts parts, struct interval *out)
{
    *out = (struct interval){ (int64_t)parts.micros, (int32_t)parts.days, (int32_t)parts.months };
    return out->micros == parts.micros && out->days == parts.days && out->months == parts.months;
}

struct interval_parts interval_scale(struct interval_parts span, double times, double divisor);

/* `sign` is 1 or -1. The result may lie beyond the first or the last timestamp. */
int128 timestamp_add(int64_t micros, struct interval span, int64_t sign);

static inline int days_since_monday(int32_t days)
{
    return (days - DATE_MIN_DAYS) % 7; /* the calendar starts on a Monday */
}

static inline int day_of_year(int32_t days)
{
    return days - calendar_days((struct civil_date){ calendar_date(days).year, 1, 1 }) + 1;
}

/* An ISO week belongs to the year of its Thursday. */
static inline int32_t thursday_of(int32_t days)
{
    return days - days_since_monday(days) + 3;
}

static inline int iso_week(int32_t days)
{
    return (day_of_year(thursday_of(days)) + 6) / 7;
}

static inline int days_since_sunday(int32_t days)
{
    return (days_since_monday(days) + 1) % 7;
}

static inline int64_t whole_seconds(int64_t micros)
{
    return micros / MICROS_PER_SECOND - (micros % MICROS_PER_SECOND < 0);
}

/* An interval result, unless a part is out of range. */
int call_interval(const struct call *call, int128 months, int128 days, int128 micros,
                  struct value *out) MUST_CHECK;

/* The dates of a vector of dates or timestamps, with their bounds. */
int call_dates(const struct call *call, enum type_id type, struct vector source, struct result *out)
    MUST_CHECK;

/* The starts of the bins of `length` that hold the timestamps of `source`; one starts at `origin`.
 * It leaves to `fallback` a batch that spans decades. */
int call_bins(const struct call *call, struct vector source, int64_t origin, int128 length,
              row_function *fallback, struct result *out) MUST_CHECK;
