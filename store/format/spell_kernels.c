#include "store/format/spell_kernels.h"

#include "store/vector/time_text.h"

/* Two 16-bit numbers below 100 as four digits; digits_split_pairs() in lanes half as wide. */
static ALWAYS_INLINE uint32_t print_pairs(uint32_t pairs)
{
    uint32_t tens = (pairs * 103 >> 10) & 0x000f000f;

    return tens | (pairs - tens * 10) << 8 | (uint32_t)EVERY_BYTE('0');
}

static ALWAYS_INLINE uint32_t print_four(uint32_t number)
{
    uint32_t hundreds = number * 5243 >> 19;

    return print_pairs(hundreds | (number - hundreds * 100) << 16);
}

static ALWAYS_INLINE bool narrow(enum lane lane, const void *values, size_t count, int32_t *out)
{
    const uint64_t limit = word_powers_of_ten[SLOT_DIGITS] - 1;
    uint32_t too_long = 0;

    for (size_t i = 0; i < count; i++) {
        int64_t value =
            lane == LANE_I32 ? ((const int32_t *)values)[i] : ((const int64_t *)values)[i];
        too_long |= lane == LANE_I32 ? (uint32_t)value + (uint32_t)limit > (uint32_t)(2 * limit)
                                     : (uint64_t)value + limit > 2 * limit;
        out[i] = (int32_t)value;
    }
    return !too_long;
}

static bool decimals(enum lane lane, const void *values, size_t count, unsigned scale,
                     uint64_t *restrict slots, struct text *restrict cells)
{
    int32_t numbers[TILE_ROWS], signs = 0;
    uint32_t halves[2 * TILE_ROWS], sizes[TILE_ROWS];

    if (!(lane == LANE_I32 ? narrow(LANE_I32, values, count, numbers)
                           : narrow(LANE_I64, values, count, numbers)))
        return false;
    for (size_t i = 0; i < count; i++) {
        int32_t magnitude = numbers[i] < 0 ? -numbers[i] : numbers[i], digits = 1;
#pragma GCC unroll 7
        for (int power = 1; power < SLOT_DIGITS; power++)
            digits += magnitude >= (int32_t)word_powers_of_ten[power];
        sizes[i] = MAX(digits, (int32_t)scale + 1) + (scale > 0) + (numbers[i] < 0);
        halves[2 * i] = print_four((uint32_t)magnitude / 10000);
        halves[2 * i + 1] = print_four((uint32_t)magnitude % 10000);
        signs |= numbers[i];
    }

    /* Text ends with its slot. A point pushes the whole digits one byte to the left. */
    uint64_t whole = scale ? UINT64_MAX >> 8 * scale : 0;
    uint64_t point = scale ? (uint64_t)'.' << 8 * (SLOT_DIGITS - 1 - scale) : 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t digits = word_load((const char *)&halves[2 * i]);
        slots[2 * i] = digits << 56;
        slots[2 * i + 1] = (digits & whole) >> 8 | point | (digits & ~whole);
    }
    for (size_t i = 0; i < count; i++)
        cells[i] = (struct text){ (const char *)slots + SLOT_BYTES * (i + 1) - sizes[i], sizes[i] };
    /* In the byte before it, a text with no sign does not see one. */
    for (size_t i = 0; signs < 0 && i < count; i++)
        ((char *)slots)[SLOT_BYTES * (i + 1) - sizes[i] - (numbers[i] >= 0)] = '-';
    return true;
}

static void dates(const int32_t *restrict days, size_t count, uint64_t *restrict slots,
                  struct text *restrict cells)
{
    uint32_t years[TILE_ROWS], rests[TILE_ROWS];

    for (size_t i = 0; i < count; i++) {
        struct civil_date date = calendar_date(MIN(MAX(days[i], DATE_MIN_DAYS), DATE_MAX_DAYS));
        years[i] = print_four(date.year);
        rests[i] = print_pairs(date.month | date.day << 16);
    }
    for (size_t i = 0; i < count; i++) {
        slots[2 * i] = years[i] | (uint64_t)(rests[i] & 0xffff) << 40 | word_load("\0\0\0\0-\0\0-");
        slots[2 * i + 1] = rests[i] >> 16;
    }
    for (size_t i = 0; i < count; i++)
        cells[i] = (struct text){ (const char *)slots + SLOT_BYTES * i, DATE_TEXT_SIZE };
}

const struct spell_kernels WITH_ISA(spell_kernels) = { decimals, dates };
