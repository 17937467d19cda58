/* axis.h: the range of a chart's axis, and its ticks at round numbers or round times. */
#pragma once

#include "store/format/chart/chart.h"

enum { AXIS_MAX_TICKS = 12 };

struct tick {
    double at;
    char label[32];
    char day[16]; /* under a time of day, where the day changes; else empty */
};

struct axis {
    double low, high; /* finite, and never equal */
    size_t tick_count;
    struct tick ticks[AXIS_MAX_TICKS];
};

/* Covers the extent, and goes on to a tick at each end. */
struct axis axis_of_numbers(struct chart_extent extent);

/* Covers the extent of a date or time column. */
struct axis axis_of_times(struct chart_extent extent, enum type_id type);

/* 0 at the low end and 1 at the high one. Halves are subtracted, which cannot overflow. */
static inline double axis_share(const struct axis *axis, double number)
{
    return (number / 2 - axis->low / 2) / (axis->high / 2 - axis->low / 2);
}
