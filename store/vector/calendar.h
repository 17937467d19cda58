/* calendar.h: the proleptic Gregorian calendar. Days count from 1970-01-01. */
#pragma once

#include "store/base/common.h"

struct civil_date {
    int year, month, day; /* month and day count from 1 */
};

int32_t calendar_days(struct civil_date date);
struct civil_date calendar_date(int32_t days);
int calendar_month_length(int year, int month);
