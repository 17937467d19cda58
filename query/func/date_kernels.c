#include "query/func/date_kernels.h"

#include "store/vector/real_bits.h"
#include "store/vector/time_text.h"

/* Less its factor 2^13, a day divides a number of 46 bits. Such a quotient is exact in doubles, and
 * the half keeps it clear of the whole numbers, where rounding could tell. */
static void dates_of(const int64_t *restrict timestamps, size_t word_count, int32_t *restrict out)
{
    enum { SHIFT = 13 };
    const uint64_t two_to_52 = UINT64_C(0x433) << 52, valid = (UINT64_C(1) << 46) - 1;
    const int64_t divisor = MICROS_PER_DAY >> SHIFT;

    for (size_t i = 0; i < 64 * word_count; i++) {
        uint64_t bits = (timestamp_unsigned(timestamps[i]) >> SHIFT & valid) | two_to_52;
        double number;

        memcpy(&number, &bits, sizeof number);
        out[i] = (int32_t)((number - 0x1p52 + 0.5) * (1 / (double)divisor)) + DATE_MIN_DAYS;
    }
}

static ALWAYS_INLINE uint32_t part_of(enum date_part part, uint32_t days)
{
    struct civil_date date = calendar_date((int32_t)days);

    switch (part) {
    case PART_DAY:
        return date.day;
    case PART_MONTH:
        return date.month;
    case PART_QUARTER:
        return (date.month + 2U) / 3;
    case PART_WEEKDAY:
        return (days - DATE_MIN_DAYS + 1) % 7;
    case PART_YEAR:
        return date.year;
    case PART_WEEK_START:
        return days - (days - DATE_MIN_DAYS) % 7;
    case PART_MONTH_START:
        return days - date.day + 1;
    case PART_QUARTER_START:
        return calendar_days((struct civil_date){ date.year, (date.month - 1U) / 3 * 3 + 1, 1 });
    case PART_YEAR_START:
        return calendar_days((struct civil_date){ date.year, 1, 1 });
    default:
        return days;
    }
}

static ALWAYS_INLINE void each_part(enum date_part which, const int32_t *restrict dates,
                                    size_t count, int32_t *restrict out)
{
    for (size_t i = 0; i < count; i++)
        out[i] = (int32_t)part_of(which, dates[i]);
}

static void part(enum date_part which, const int32_t *dates, size_t word_count, int32_t *out)
{
#define PART(constant)                                                                             \
    case constant:                                                                                 \
        each_part(constant, dates, 64 * word_count, out);                                          \
        break
    switch (which) {
        PART(PART_DAY);
        PART(PART_MONTH);
        PART(PART_QUARTER);
        PART(PART_WEEKDAY);
        PART(PART_YEAR);
        PART(PART_WEEK_START);
        PART(PART_MONTH_START);
        PART(PART_QUARTER_START);
        PART(PART_YEAR_START);
    default:
        memcpy(out, dates, 64 * word_count * sizeof *out);
    }
}

/* Less its factor 2^8, a day's microseconds fit 32 bits. */
static void clock_part(enum date_part which, const int64_t *restrict timestamps,
                       const int32_t *restrict dates, size_t word_count, int32_t *restrict out)
{
    enum { SHIFT = 8, MINUTE = 60 * MICROS_PER_SECOND >> SHIFT };
    uint32_t per_day = which == PART_HOUR_START ? 24 : 0;

    for (size_t i = 0; i < 64 * word_count; i++) {
        uint32_t minutes = ((uint32_t)(timestamps[i] >> SHIFT) -
                            (uint32_t)dates[i] * (uint32_t)(MICROS_PER_DAY >> SHIFT)) /
                           MINUTE;
        out[i] = (int32_t)(which == PART_MINUTE ? minutes % 60 : minutes / 60 + per_day * dates[i]);
    }
}

/* As in dates_of(), a half keeps the quotient clear of where rounding could tell. */
static void bin(const int64_t *restrict timestamps, int64_t first, int64_t length,
                size_t word_count, int64_t *restrict out)
{
    const double whole = 0x1.8p52, inverse = 1 / (double)length;
    const uint64_t whole_bits = real_bits(whole);

    for (size_t i = 0; i < 64 * word_count; i++) {
        uint64_t since = ((uint64_t)timestamps[i] - (uint64_t)first) % BIN_MAX_MICROS;
        double bins =
            ((real_from_bits(whole_bits + since) - whole + 0.5) * inverse - 0.5) + whole - whole;
        out[i] = (int64_t)(real_bits(bins * (double)length + whole) - whole_bits + (uint64_t)first);
    }
}

const struct date_kernels WITH_ISA(date_kernels) = { dates_of, part, clock_part, bin };
