/* datetime.h: the two halves of a timestamp, and arithmetic with intervals. */
#pragma once

#include "store/vector/value.h"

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
