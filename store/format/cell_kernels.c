#include "store/format/cell_kernels.h"

#include "store/base/simd.h"
#include "store/vector/time_text.h"

typedef uint8_t simd_u8 SIMD_TYPE;
typedef uint8_t lane_bytes __attribute__((vector_size(SIMD_LANES64), aligned(1), may_alias));

/* digits_join() in each lane. */
static ALWAYS_INLINE simd_u64 join_digits(simd_u64 digits)
{
    simd_u16 pairs = ((simd_u16)digits & 0xff) * 10 + ((simd_u16)digits >> 8);
    simd_u32 fours = ((simd_u32)pairs & 0xffff) * 100 + ((simd_u32)pairs >> 16);
    return (simd_u64)(fours * 10000) % (UINT64_C(1) << 32) + ((simd_u64)fours >> 32);
}

static ALWAYS_INLINE simd_u64 count_bytes(simd_u64 mask)
{
    simd_u64 ones = mask & EVERY_BYTE(1);

    ones += ones >> 32;
    ones += ones >> 16;
    return (ones + (ones >> 8)) & 0xff;
}

/* For lanes below 256. */
static ALWAYS_INLINE simd_u64 greater(simd_u64 a, simd_u64 b)
{
    simd_u8 most;

    for (int i = 0; i < SIMD_BYTES; i++)
        most[i] = MAX(((simd_u8)a)[i], ((simd_u8)b)[i]);
    return (simd_u64)most;
}

/* Written so that it becomes one shuffle. */
static ALWAYS_INLINE simd_u64 sizes_of(const struct text *cells)
{
    simd_u64 first = ((const simd_u64 *)cells)[0], second = ((const simd_u64 *)cells)[1];
    simd_u64 sizes = { 0 };

    for (int i = 0; i < SIMD_LANES64 / 2; i++) {
        sizes[i] = first[2 * i + 1];
        sizes[SIMD_LANES64 / 2 + i] = second[2 * i + 1];
    }
    return sizes;
}

static size_t numbers(const struct text *cells, size_t count, int64_t *integers, uint8_t *shapes,
                      struct cell_digits *most)
{
    simd_u64 most_whole = { 0 }, most_decimals = { 0 };
    size_t i = 0;

    for (; i + SIMD_LANES64 <= count; i += SIMD_LANES64) {
        simd_u64 size = sizes_of(cells + i), word = { 0 };
        __builtin_prefetch(integers + i + count, 1); /* for the next batch */
        if (simd_bits64((size - 1) | (8 - size)))
            break;
        for (int lane = 0; lane < SIMD_LANES64; lane++)
            word[lane] = word_load(cells[i + lane].data);

        /* Digits alone take a third of the work. */
        simd_u64 bare = (word ^ EVERY_BYTE('0')) << (64 - 8 * size);
        simd_u64 from_zero = (simd_u64)((word & 0xff) == '0');
        if (!simd_bits8(((simd_u8)bare > 9) | (simd_i8)((from_zero & (1 - size))))) {
            *(simd_u64 *)(integers + i) = join_digits(bare);
            memset(shapes + i, 0, SIMD_LANES64);
            most_whole = greater(most_whole, size + from_zero);
            continue;
        }

        /* A comparison gives -1 where it holds. */
        simd_u64 negative = (simd_u64)((word & 0xff) == '-');
        word = (word >> (negative & 8)) ^ EVERY_BYTE('0');
        size += negative;
        simd_u64 zero_first = (simd_u64)((word & 0xff) == 0);
        word <<= (64 - 8 * size) & 63;

        /* The digits before the point move up over it. */
        simd_u64 point = (simd_u64)((simd_u8)word == ('.' ^ '0'));
        simd_u64 has_point = (simd_u64)(point != 0), point_bit = point & EVERY_BYTE(1);
        simd_u64 before = (point_bit - 1) & has_point, after = ~(before | point);
        simd_u64 digits = (word & before) << 8 | (word & after);
        simd_u64 decimals = count_bytes(after & has_point), whole = size - decimals + has_point;
        simd_u64 magnitude = join_digits(digits);

        simd_u64 misfit = (simd_u64)((simd_u8)digits > 9) | (point_bit & (point_bit - 1)) |
                          (simd_u64)(whole == 0) | (zero_first & (whole - 1)) |
                          (has_point & (simd_u64)(decimals == 0)) |
                          (negative & (simd_u64)(magnitude == 0));
        if (simd_bits64(misfit != 0))
            break;
        *(simd_u64 *)(integers + i) = (magnitude ^ negative) - negative;
        *(lane_bytes *)(shapes + i) = __builtin_convertvector(decimals, lane_bytes);
        most_whole = greater(most_whole, whole + zero_first);
        most_decimals = greater(most_decimals, decimals);
    }
    for (int lane = 0; lane < SIMD_LANES64; lane++) {
        most->whole = MAX(most->whole, most_whole[lane]);
        most->decimals = MAX(most->decimals, most_decimals[lane]);
    }
    return i;
}

enum { DATE_GROUP = 32 };

/* The words hold YYYY, -MM- and M-DD. Written for the compiler to vectorise. */
static ALWAYS_INLINE bool read_dates(const uint32_t *years, const uint32_t *months,
                                     const uint32_t *ends, int32_t *restrict days)
{
    uint32_t misfits = 0;

    for (int i = 0; i < DATE_GROUP; i++) {
        uint32_t year = years[i] ^ 0x30303030, month = months[i] ^ 0x2d30302d;
        uint32_t rest = (month >> 8 & 0xffff) | ((ends[i] ^ 0x30300000) & 0xffff0000);
        misfits |= (((year + 0x06060606) | year | (rest + 0x06060606) | rest) & 0xf0f0f0f0) |
                   (month & 0xff0000ff);
        year = year * 10 + (year >> 8);
        rest = rest * 10 + (rest >> 8);
        struct civil_date date = { .year = (year & 0xff) * 100 + (year >> 16 & 0xff),
                                   .month = rest & 0xff,
                                   .day = rest >> 16 & 0xff };
        int length = date.month == 2 ? 28 : 30 + ((date.month + (date.month >> 3)) & 1);
        misfits |= (uint32_t)((date.year - 1) | (date.month - 1) | (12 - date.month) |
                              (date.day - 1) | (length - date.day)) >>
                   31;
        days[i] = calendar_days(date);
    }
    return !misfits;
}

static size_t dates(const struct text *cells, size_t count, int32_t *days)
{
    size_t i = 0;

    for (; i + DATE_GROUP <= count; i += DATE_GROUP) {
        uint32_t years[DATE_GROUP], months[DATE_GROUP], ends[DATE_GROUP];
        for (int j = 0; j < DATE_GROUP; j++) {
            struct text cell = cells[i + j];
            if (cell.size != DATE_TEXT_SIZE)
                return i;
            years[j] = word_load(cell.data);
            months[j] = word_load(cell.data + 4);
            ends[j] = word_load(cell.data + 6);
        }
        if (!read_dates(years, months, ends, days + i))
            break;
    }
    return i;
}

const struct cell_kernels WITH_ISA(cell_kernels) = {
    .numbers = numbers,
    .dates = dates,
};
