#include "query/func/date_kernels.h"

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

static void part(enum date_part wanted, const int32_t *restrict dates, size_t word_count,
                 int32_t *restrict out)
{
#pragma GCC unroll 16
    for (enum date_part each = PART_DAY; each <= PART_YEAR_START; each++)
        if (each == wanted)
            for (size_t i = 0; i < 64 * word_count; i++)
                out[i] = (int32_t)part_of(each, dates[i]);
}

const struct date_kernels WITH_ISA(date_kernels) = { dates_of, part };
