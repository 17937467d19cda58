/* date_kernels.h: the calendar on every row of `word_count` groups of 64, junk included. */
#pragma once

#include "store/vector/vector.h"

enum date_part {
    PART_NONE,
    PART_MINUTE,
    PART_HOUR,
    PART_HOUR_START, /* in hours since 1970 */
    PART_DAY,
    PART_MONTH,
    PART_QUARTER,
    PART_WEEKDAY, /* from Sunday as 0 */
    /* These never fall as the date rises. The starts are dates. */
    PART_YEAR,
    PART_DAY_START,
    PART_WEEK_START,
    PART_MONTH_START,
    PART_QUARTER_START,
    PART_YEAR_START,
};

#define BIN_MAX_MICROS (INT64_C(1) << 50) /* 35 years */

struct date_kernels {
    void (*dates_of)(const int64_t *timestamps, size_t word_count, int32_t *out);
    void (*part)(enum date_part part, const int32_t *dates, size_t word_count, int32_t *out);
    /* The minute or the hour of timestamps, given their dates. */
    void (*clock_part)(enum date_part part, const int64_t *timestamps, const int32_t *dates,
                       size_t word_count, int32_t *out);
    /* The starts of their bins, of which one starts at `first`. They lie less than BIN_MAX_MICROS
     * after that, and a bin is shorter too. */
    void (*bin)(const int64_t *timestamps, int64_t first, int64_t length, size_t word_count,
                int64_t *out);
};

DECLARE_KERNELS(date_kernels);
