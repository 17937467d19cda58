/* time_text.h: dates, times and timestamps in ISO 8601. N1 and N2 of number_text.h apply. */
#pragma once

#include "store/vector/calendar.h"
#include "store/vector/number_text.h"

enum { DATE_TEXT_SIZE = 10, CLOCK_TEXT_SIZE = 8, TIMESTAMP_TEXT_SIZE = 19 };
#define UTC_SUFFIX "+00"

/* False if there is no such day from year 1 to 9999. */
static inline bool date_from_civil(struct civil_date date, int32_t *days)
{
    if (date.year < 1 || date.year > 9999 || date.month < 1 || date.month > 12 || date.day < 1 ||
        (date.day > 28 && date.day > calendar_month_length(date.year, date.month)))
        return false;
    *days = calendar_days(date);
    return true;
}

/* Reads exactly what date_print() gives: YYYY-MM-DD, of a day that exists. */
static ALWAYS_INLINE const char *date_scan(const char *at, const char *end, int32_t *days)
{
    if (end - at < DATE_TEXT_SIZE)
        return NULL;
    const uint64_t dashes = UINT64_C(0xff0000ff00000000);
    uint64_t digits = word_load(at) ^ word_load("0000-00-");
    if ((digits_misfits(digits) | (digits & dashes)) || !is_digit(at[8]) || !is_digit(at[9]))
        return NULL;
    uint64_t pairs = digits * 10 + (digits >> 8);
    struct civil_date date = { .year = (uint8_t)pairs * 100 + (uint8_t)(pairs >> 16),
                               .month = (uint8_t)(pairs >> 40),
                               .day = (at[8] - '0') * 10 + (at[9] - '0') };
    return date_from_civil(date, days) ? at + DATE_TEXT_SIZE : NULL;
}

/* A time or a timestamp as it was written. */
struct moment {
    int64_t micros;         /* since midnight or since 1970, before the offset is taken away */
    int32_t offset_seconds; /* east of UTC */
    size_t decimals;        /* of the second, zeros included */
    char separator;         /* between the date and the time; 0 if either is absent */
    bool has_seconds, has_offset;
    bool rounded; /* it was finer than a microsecond, or was a leap second */
};

/* H[H]:MM[:SS[.digits]] up to 24:00:00, then perhaps an offset: Z, UTC, GMT, +H[H][:MM[:SS]] or
 * +HHMM, with or without a space before it. */
const char *time_scan(const char *at, const char *end, struct moment *out);

/* A date as for date_scan(), then perhaps a space or T and a time as for time_scan(). */
const char *timestamp_scan(const char *at, const char *end, struct moment *out);

/* The part of timestamp_scan() after the date, for dates that were spelled otherwise. */
const char *timestamp_scan_time(const char *at, const char *end, int32_t days, struct moment *out);

/* An offset from UTC in seconds, perhaps after a space. Leaves `out` alone for Z, UTC and GMT. */
const char *offset_scan(const char *at, const char *end, int32_t *out);

/* Adds the decimals after `point` to `out`; returns `point` if there are none. */
const char *fraction_scan(const char *point, const char *end, struct moment *out);

static inline int64_t moment_utc(const struct moment *moment)
{
    return moment->micros - moment->offset_seconds * MICROS_PER_SECOND;
}

/* A scanned timestamp can be just outside, by its offset, by rounding or as 24:00. */
static inline bool timestamp_in_range(int64_t micros)
{
    return micros >= TIMESTAMP_MIN_MICROS && micros <= TIMESTAMP_MAX_MICROS;
}

static ALWAYS_INLINE char *date_print(char *out, int32_t days)
{
    struct civil_date date = calendar_date(days);
    uint32_t year = date.year;
    uint64_t digits = digits_split_pairs(year / 100 | year % 100 << 16 |
                                         (uint64_t)date.month << 32 | (uint64_t)date.day << 48);
    word_store(out, (uint32_t)digits | (digits >> 32 & 0xffff) << 40 | word_load("0000-00-"));
    word_store(out + 8, digits >> 48 | EVERY_BYTE('0'));
    return out + DATE_TEXT_SIZE;
}

/* HH:MM:SS, and the decimals that are needed. It is less than 100 hours. */
static ALWAYS_INLINE char *time_print(char *out, uint64_t micros)
{
    uint32_t seconds = micros / MICROS_PER_SECOND, fraction = micros % MICROS_PER_SECOND;
    uint64_t digits = digits_split_pairs(seconds / 3600 | seconds / 60 % 60 << 16 |
                                         (uint64_t)(seconds % 60) << 32);
    word_store(out, (digits & 0xffff) | (digits & 0xffff0000) << 8 | digits >> 32 << 48 |
                        word_load("00:00:00"));
    return fraction ? fraction_print(out + CLOCK_TEXT_SIZE, fraction) : out + CLOCK_TEXT_SIZE;
}

/* Counted from the year 1, a timestamp divides into days and seconds without a sign. */
static inline uint64_t timestamp_unsigned(int64_t micros)
{
    return (uint64_t)micros - (uint64_t)TIMESTAMP_MIN_MICROS;
}

static ALWAYS_INLINE char *timestamp_print(char *out, int64_t micros)
{
    uint64_t since_first = timestamp_unsigned(micros);
    out = date_print(out, (int32_t)(since_first / MICROS_PER_DAY) + DATE_MIN_DAYS);
    *out = ' ';
    return time_print(out + 1, since_first % MICROS_PER_DAY);
}

static ALWAYS_INLINE char *timestamptz_print(char *out, int64_t micros)
{
    return stpcpy(timestamp_print(out, micros), UTC_SUFFIX);
}
