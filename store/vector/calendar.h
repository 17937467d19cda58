/* calendar.h: the proleptic Gregorian calendar. Days count from 1970-01-01.
 *
 * The conversions are exact for a million years either side of year 0. Inside them a year starts
 * in March, so that the leap day comes last, and whole 400-year cycles are added, so that every
 * division is unsigned.
 */
#pragma once

#include "store/base/common.h"

struct civil_date {
    int year, month, day; /* month and day count from 1 */
};

enum {
    CALENDAR_CYCLE_DAYS = 146097,
    CALENDAR_BIAS_YEARS = 2600 * 400,
    CALENDAR_BIAS_DAYS = 2600 * CALENDAR_CYCLE_DAYS + 719468 /* from 0000-03-01 to 1970 */
};

static inline int32_t calendar_days(struct civil_date date)
{
    uint32_t early = date.month < 3;
    uint32_t year = (uint32_t)date.year + CALENDAR_BIAS_YEARS - early;
    uint32_t month = date.month + 12 * early - 3;
    uint32_t before_year = year * 365 + year / 4 - year / 100 + year / 400;
    return (int32_t)(before_year + (153 * month + 2) / 5 + date.day - 1 - CALENDAR_BIAS_DAYS);
}

static inline struct civil_date calendar_date(int32_t days)
{
    /* In quarter days, all centuries are equally long, and so are the years within one. */
    uint32_t quarters = 4 * ((uint32_t)days + CALENDAR_BIAS_DAYS) + 3;
    uint32_t in_century = quarters % CALENDAR_CYCLE_DAYS | 3;
    uint32_t year = quarters / CALENDAR_CYCLE_DAYS * 100 + in_century / 1461;
    uint32_t in_year = in_century % 1461 / 4;
    uint32_t month = (5 * in_year + 2) / 153;
    uint32_t early = month >= 10;
    return (struct civil_date){ .year = (int)(year + early - CALENDAR_BIAS_YEARS),
                                .month = (int)(month + 3 - 12 * early),
                                .day = (int)(in_year - (153 * month + 2) / 5 + 1) };
}

int calendar_month_length(int year, int month);
