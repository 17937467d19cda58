/* datetime.h: the two halves of a timestamp, and its steps by months. */
#pragma once

#include "store/vector/type.h"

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
