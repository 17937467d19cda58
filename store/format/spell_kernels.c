#include "store/format/spell_kernels.h"

#include <float.h>

#include "store/base/simd.h"
#include "store/vector/time_text.h"

/* Replaces numbers below 10,000 with their four digits, and goes on to the end of a register. */
static ALWAYS_INLINE void print_fours(uint32_t *fours, size_t count)
{
    for (size_t i = 0; i < count; i += SIMD_LANES32) {
        simd_u16 *lanes = (simd_u16 *)(fours + i), hundreds = *lanes / 100;
        simd_u16 pairs = hundreds | (simd_u16)((simd_u32)(*lanes - hundreds * 100) << 16);
        *lanes = (pairs << 8) - pairs / 10 * (10 * 256 - 1) + (uint16_t)EVERY_BYTE('0');
    }
}

/* Numbers below 10^8, each in two halves for print_fours() and then as a word of digits. */
union eights {
    uint32_t halves[2 * TILE_ROWS];
    uint64_t words[TILE_ROWS];
};

static ALWAYS_INLINE void split_eight(uint32_t number, size_t i, union eights *out)
{
    out->halves[2 * i] = number / 10000;
    out->halves[2 * i + 1] = number % 10000;
}

/* As two words, since the compiler does not vectorise stores of a pointer beside a size. */
static ALWAYS_INLINE void set_cell(struct text *cell, uintptr_t data, uint64_t size)
{
    typedef uint64_t __attribute__((may_alias)) word;

    ((word *)cell)[0] = data;
    ((word *)cell)[1] = size;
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
    uint32_t sizes[TILE_ROWS];
    union eights eights;

    if (!(lane == LANE_I32 ? narrow(LANE_I32, values, count, numbers)
                           : narrow(LANE_I64, values, count, numbers)))
        return false;
    for (size_t i = 0; i < count; i++) {
        int32_t magnitude = numbers[i] < 0 ? -numbers[i] : numbers[i], digits = 1;
#pragma GCC unroll 7
        for (int power = 1; power < SLOT_DIGITS; power++)
            digits += magnitude >= (int32_t)word_powers_of_ten[power];
        sizes[i] = MAX(digits, (int32_t)scale + 1) + (scale > 0) + (numbers[i] < 0);
        split_eight(magnitude, i, &eights);
        signs |= numbers[i];
    }
    print_fours(eights.halves, 2 * count);

    /* Text ends with its slot. A point pushes the whole digits one byte to the left. */
    uint64_t whole = scale ? UINT64_MAX >> 8 * scale : 0;
    uint64_t point = scale ? (uint64_t)'.' << 8 * (SLOT_DIGITS - 1 - scale) : 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t digits = eights.words[i];
        slots[2 * i] = digits << 56;
        slots[2 * i + 1] = (digits & whole) >> 8 | point | (digits & ~whole);
    }
    for (size_t i = 0; i < count; i++)
        set_cell(&cells[i], (uintptr_t)slots + SLOT_BYTES * (i + 1) - sizes[i], sizes[i]);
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
        years[i] = date.year;
        rests[i] = date.month * 100 + date.day;
    }
    print_fours(years, count);
    print_fours(rests, count);
    for (size_t i = 0; i < count; i++) {
        slots[2 * i] = years[i] | (uint64_t)(rests[i] & 0xffff) << 40 | word_load("\0\0\0\0-\0\0-");
        slots[2 * i + 1] = rests[i] >> 16;
    }
    for (size_t i = 0; i < count; i++)
        set_cell(&cells[i], (uintptr_t)slots + SLOT_BYTES * i, DATE_TEXT_SIZE);
}

/* A double that is written with no exponent, as (high * 10^8 + low) / 10^scale. The sum has 16 or
 * 17 digits unless it is 0, and is the shortest decimal with zeros after it. */
struct fixed_tile {
    int32_t high[TILE_ROWS], low[TILE_ROWS], scale[TILE_ROWS], negative[TILE_ROWS];
    int32_t whole[TILE_ROWS], sizes[TILE_ROWS]; /* digits before the point; bytes of text */
};

enum { HALF_POWER = 100000000 };

/* As many 32-bit lanes as a register has doubles. */
typedef int32_t half_i32 __attribute__((vector_size(SIMD_BYTES / 2), aligned(1), may_alias));
#define LOAD_HALF(in) __builtin_convertvector(*(const half_i32 *)(in), simd_u64)
#define STORE_HALF(out, lanes) (*(half_i32 *)(out) = __builtin_convertvector(lanes, half_i32))

static ALWAYS_INLINE simd_f64 magnitudes_of(simd_f64 values)
{
    return (simd_f64)((simd_i64)values & INT64_MAX);
}

static ALWAYS_INLINE simd_f64 choose(simd_i64 mask, simd_f64 yes, simd_f64 no)
{
    return (simd_f64)(((simd_i64)yes & mask) | ((simd_i64)no & ~mask));
}

/* a * b + c, rounded once. */
static ALWAYS_INLINE simd_f64 fuse(simd_f64 a, simd_f64 b, simd_f64 c)
{
    for (int i = 0; i < SIMD_LANES64; i++)
        c[i] = fma(a[i], b[i], c[i]);
    return c;
}

/* The whole number nearest to a small product; a tie goes to even. */
static ALWAYS_INLINE simd_f64 round_product(simd_f64 values, double factor)
{
    const simd_f64 zero = { 0 };

    return fuse(values, zero + factor, zero + 0x1.8p52) - 0x1.8p52;
}

/* For exponents below 24. Up to 22 they are exact. */
static ALWAYS_INLINE simd_f64 powers_of_ten(simd_i64 exponents)
{
    static const double powers[] = { 1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                     1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                     1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22, 1e23 };
    const simd_f64 *registers = (const simd_f64 *)powers;
    simd_f64 found = registers[0];

#ifdef __AVX512F__
    found = _mm512_permutex2var_pd(found, (__m512i)exponents, registers[1]);
    return _mm512_mask_permutexvar_pd(found, simd_bits64(exponents << 59), (__m512i)exponents,
                                      registers[2]);
#else
    for (int i = 0; i < SIMD_LANES64; i++)
        found[i] = powers[exponents[i]];
    return found;
#endif
}

/* A register of magnitudes, each multiplied by a power of ten. */
struct scaled {
    simd_f64 product, error; /* their sum is exact */
    simd_f64 half_gap;       /* to the neighbouring doubles */
};

/* As in float_text.c, a value is scaled until the gap to its neighbours is 1 to 10 wide. Here the
 * power is at most 10^20, which a double holds. Returns the lanes that have an exponent or are not
 * finite, which it takes for 0. */
static ALWAYS_INLINE uint64_t scale_up(simd_f64 values, size_t at, struct fixed_tile *tile,
                                       struct scaled *out)
{
    const int fraction_bits = DBL_MANT_DIG - 1, bias = DBL_MAX_EXP - 1;
    const simd_f64 zero = { 0 };
    simd_f64 given = magnitudes_of(values);
    simd_i64 fits = (given >= 1e-4) & (given < 1e15);
    simd_f64 magnitude = choose(fits, given, zero);
    simd_u64 biased = (simd_u64)choose(fits, given, zero + 1) >> fraction_bits;
    /* The factor is log10(2), times 2^12. */
    simd_i64 scale = (simd_i64)((simd_u32)(bias + fraction_bits - biased) * 1233 >> 12) + 1;
    simd_f64 power = powers_of_ten(scale);

    out->half_gap = (simd_f64)((biased - DBL_MANT_DIG) << fraction_bits) * power;
    out->product = magnitude * power;
    out->error = fuse(magnitude, power, -out->product);
    STORE_HALF(tile->scale + at, scale);
    STORE_HALF(tile->negative + at, (simd_u64)values >> 63);
    return simd_bits64(magnitude != given);
}

/* Takes the multiple of ten that is within half the gap, or else the nearest whole number. The
 * narrower gap below a power of two does not matter, as those have few digits. */
static ALWAYS_INLINE void find_digits(struct scaled scaled, size_t at, struct fixed_tile *tile)
{
    const simd_f64 zero = { 0 };
    simd_f64 high = round_product(scaled.product, 1.0 / HALF_POWER);
    simd_f64 low = fuse(high, zero - HALF_POWER, scaled.product);
    simd_f64 tens = round_product(low + scaled.error, 0.1);
    simd_f64 distance = magnitudes_of(fuse(tens, zero - 10, low) + scaled.error);

    STORE_HALF(tile->high + at, high);
    STORE_HALF(tile->low + at,
               choose(distance < scaled.half_gap, tens * 10, low + round_product(scaled.error, 1)));
}

/* Divides the multiples of 10^zeros by it, and gives `zeros` in their lanes. */
static ALWAYS_INLINE simd_i32 drop_zeros(simd_u32 *numbers, int zeros)
{
    uint32_t inverse = 1; /* of 5^zeros, modulo 2^32 */
    for (int i = 0; i < zeros; i++)
        inverse *= 0xcccccccd;

    simd_u32 product = *numbers * inverse, quotient = product >> zeros | product << (32 - zeros);
    simd_i32 divides = quotient <= UINT32_MAX / (uint32_t)word_powers_of_ten[zeros];
    *numbers = simd_min32(*numbers, quotient | ~(simd_u32)divides);
    return divides & zeros;
}

#define LANES(array) (*(simd_i32 *)((array) + at))

/* A comparison gives -1 where it holds. */
static ALWAYS_INLINE void measure_digits(size_t at, struct fixed_tile *tile)
{
    simd_i32 borrows = LANES(tile->low) < 0;
    simd_i32 high = LANES(tile->high) += borrows, low = LANES(tile->low) += borrows & HALF_POWER;
    simd_u32 last = (simd_u32)(low | (high & (low == 0)));
    simd_i32 decimals = LANES(tile->scale) - ((low == 0) & 8);

    decimals -= drop_zeros(&last, 4);
    decimals -= drop_zeros(&last, 2);
    decimals -= drop_zeros(&last, 1);
    decimals -= drop_zeros(&last, 1);
    simd_i32 more_whole = 15 - (high >= HALF_POWER) - LANES(tile->scale);
    LANES(tile->whole) = 1 + (more_whole & (more_whole > 0));
    LANES(tile->sizes) =
        LANES(tile->negative) + LANES(tile->whole) + ((decimals + 1) & (decimals > 0));
}

/* Returns the values that it has left out. */
static uint64_t fix_doubles(const double *values, size_t count, struct fixed_tile *restrict tile)
{
    struct scaled scaled[TILE_ROWS / SIMD_LANES64];
    uint64_t others = 0;

    assert(count > 0);
    /* The doubles may fill only half of the last register of integers. */
    size_t at = (count - 1) / SIMD_LANES32 * SIMD_LANES32;
    LANES(tile->high) = LANES(tile->low) = LANES(tile->scale) = LANES(tile->negative) =
        (simd_i32){ 0 };

    /* Each step is a long chain, and more of those overlap in short loops. */
    for (size_t i = 0; i < count; i += SIMD_LANES64)
        others |= scale_up(*(const simd_f64 *)(values + i), i, tile, &scaled[i / SIMD_LANES64])
                  << i;
    for (size_t i = 0; i < count; i += SIMD_LANES64)
        find_digits(scaled[i / SIMD_LANES64], i, tile);
    for (size_t i = 0; i < count; i += SIMD_LANES32)
        measure_digits(i, tile);
    return others & tile_rows(count);
}

/* Without the instruction, fma() costs more than the scalar printer. */
#ifdef FP_FAST_FMA
enum { HAS_FMA = true };
#else
enum { HAS_FMA = false };
#endif

static uint64_t double_sizes(const double *values, size_t count, uint64_t wanted, size_t *size)
{
    struct fixed_tile tile;
    simd_u32 sums = { 0 };
    uint32_t sum = 0;

    if (!HAS_FMA)
        return wanted;
    uint64_t others = fix_doubles(values, count, &tile) & wanted;
    for (int i = 0; i < (int)divide_up(count, SIMD_LANES32); i++)
        sums += simd_keep32(((const simd_u32 *)tile.sizes)[i], wanted ^ others, i);
    for (int lane = 0; lane < SIMD_LANES32; lane++)
        sum += sums[lane];
    *size += sum;
    return others;
}

/* Word `index` of a slot, with a point at the byte that each of `points` names. What is before the
 * point moves a byte to the left. */
static ALWAYS_INLINE simd_u64 place_point(simd_u64 word, simd_u64 next, int index, simd_i8 points)
{
    const simd_u64 zero = { 0 };
    simd_i8 places = (simd_i8)(zero + 0x0706050403020100 + EVERY_BYTE(8) * index);
    simd_i8 before = places < points, at = places == points;
    simd_i8 digits = ((simd_i8)(word >> 8 | next << 56) & before) | ((simd_i8)word & ~before);

    return (simd_u64)((digits & ~at) | ('.' & at));
}

static uint64_t doubles(const double *values, size_t count, uint64_t *restrict slots,
                        struct text *restrict cells)
{
    struct fixed_tile tile;
    union eights middles, ends;
    uint64_t firsts[TILE_ROWS], starts[TILE_ROWS];

    if (!HAS_FMA)
        return tile_rows(count);
    uint64_t others = fix_doubles(values, count, &tile);
    for (size_t i = 0; i < count; i++) {
        split_eight(tile.high[i] % (uint32_t)HALF_POWER, i, &middles);
        split_eight(tile.low[i], i, &ends);
        tile.high[i] /= (uint32_t)HALF_POWER;
    }
    print_fours(middles.halves, 2 * count);
    print_fours(ends.halves, 2 * count);
    for (size_t i = 0; i < count; i += SIMD_LANES64) {
        simd_u64 first = EVERY_BYTE('0') | LOAD_HALF(tile.high + i) << 56;
        simd_u64 *middle = (simd_u64 *)(middles.words + i), *end = (simd_u64 *)(ends.words + i);
        simd_u64 point = DOUBLE_SLOT_BYTES - 1 - LOAD_HALF(tile.scale + i);
        simd_i8 points = (simd_i8)((simd_u32)(point | point << 32) * 0x01010101);
        simd_u64 negative = LOAD_HALF(tile.negative + i);
        simd_u64 start = point - LOAD_HALF(tile.whole + i) - negative;
        /* The byte before the first digit is a zero, which a sign replaces. */
        simd_u64 sign = (-negative & ('0' ^ '-')) << 8 * start;
        *(simd_u64 *)(starts + i) = start;
        *(simd_u64 *)(firsts + i) = place_point(first, *middle, 0, points) ^ sign;
        *middle = place_point(*middle, *end, 1, points);
        *end = place_point(*end, *end, 2, points);
    }
    for (size_t i = 0; i < count; i++) {
        slots[3 * i] = firsts[i];
        slots[3 * i + 1] = middles.words[i];
        slots[3 * i + 2] = ends.words[i];
    }
    for (size_t i = 0; i < count; i++)
        set_cell(&cells[i], (uintptr_t)slots + DOUBLE_SLOT_BYTES * i + starts[i], tile.sizes[i]);
    return others;
}

const struct spell_kernels WITH_ISA(spell_kernels) = { decimals, dates, doubles, double_sizes };
