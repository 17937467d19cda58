#include "store/format/parquet/convert.h"

#include <stdio.h>

#include "store/format/csv_scan_kernels.h"
#include "store/format/lines.h"
#include "store/vector/time_text.h"
#include "store/vector/value_text.h"

enum { NANOS_PER_MICRO = 1000, JULIAN_DAY_OF_1970 = 2440588, DECIMAL_MAX_BYTES = 512 };
#define NANOS_PER_DAY ((int128)MICROS_PER_DAY * NANOS_PER_MICRO)

static int refuse_misfit(const struct leaf *leaf, struct error *err)
{
    return error_set(err, -ERANGE, "a value does not fit %s", type_name(leaf->type).text);
}

static bool is_moment(const struct annotation *stored)
{
    return stored->physical == PHYSICAL_INT96 || stored->logical == LOGICAL_DATE ||
           stored->logical == LOGICAL_TIME || stored->logical == LOGICAL_TIMESTAMP;
}

/* Spark makes the Julian day from 64 bits of microseconds that may have wrapped. */
static int128 int96_nanos(const char *bytes)
{
    int64_t nanos = (int64_t)word_load(bytes);
    int64_t days = (int64_t)(int32_t)word_load(bytes + sizeof nanos) - JULIAN_DAY_OF_1970;
    int64_t micros = (int64_t)((uint64_t)days * MICROS_PER_DAY + nanos / NANOS_PER_MICRO);

    return (int128)micros * NANOS_PER_MICRO + nanos % NANOS_PER_MICRO;
}

/* False if the big-endian two's complement does not fit. */
static bool decimal_value(struct text bytes, int128 *out)
{
    int128 value = bytes.size && (int8_t)bytes.data[0] < 0 ? -1 : 0;

    for (size_t i = 0; i < bytes.size; i++)
        if (__builtin_mul_overflow(value, 256, &value))
            return false;
        else
            value += (uint8_t)bytes.data[i];
    *out = value;
    return true;
}

/* Value `i` as a whole number: of nanoseconds if it is an INT96, else of its own unit. */
static ALWAYS_INLINE bool whole_value(const struct annotation *stored, const void *values, size_t i,
                                      int128 *out)
{
    if (stored->physical == PHYSICAL_INT32 && stored->is_unsigned)
        *out = ((const uint32_t *)values)[i];
    else if (stored->physical <= PHYSICAL_INT32)
        *out = ((const int32_t *)values)[i];
    else if (stored->physical == PHYSICAL_INT64 && stored->is_unsigned)
        *out = ((const uint64_t *)values)[i];
    else if (stored->physical == PHYSICAL_INT64)
        *out = ((const int64_t *)values)[i];
    else if (stored->physical == PHYSICAL_INT96)
        *out = int96_nanos(((const struct text *)values)[i].data);
    else
        return decimal_value(((const struct text *)values)[i], out);
    return true;
}

static enum time_unit unit_of(const struct annotation *stored)
{
    return stored->physical == PHYSICAL_INT96 ? UNIT_NANOS : stored->unit;
}

static ALWAYS_INLINE bool all_within(enum lane lane, const void *values, size_t count, int64_t min,
                                     int64_t max)
{
    bool outside = false;

    for (size_t i = 0; i < count; i++)
        outside |= (uint64_t)lane_load(lane, values, i) - min > (uint64_t)max - min;
    return !outside;
}

static bool nanos_to_micros(int128 *value)
{
    int128 micros =
        *value == (int64_t)*value ? (int64_t)*value / NANOS_PER_MICRO : *value / NANOS_PER_MICRO;
    bool is_exact = micros * NANOS_PER_MICRO == *value;

    *value = micros;
    return is_exact;
}

static bool convert_integers(const struct leaf *leaf, const void *in, size_t count, void *out)
{
    struct annotation stored = leaf->stored;
    enum time_unit unit = unit_of(&stored);
    enum lane lane = type_lane(leaf->type);
    int128 min, max;

    type_limits(leaf->type, &min, &max);
    if (!stored.is_unsigned && unit != UNIT_MILLIS && unit != UNIT_NANOS &&
        (lane == LANE_I32 ? stored.physical <= PHYSICAL_INT32
                          : lane == LANE_I64 && stored.physical == PHYSICAL_INT64)) {
        memcpy(out, in, count * lane_size(lane));
        return lane == LANE_I32 ? all_within(LANE_I32, in, count, (int64_t)min, (int64_t)max)
                                : all_within(LANE_I64, in, count, (int64_t)min, (int64_t)max);
    }
    for (size_t i = 0; i < count; i++) {
        int128 value;
        if (!whole_value(&stored, in, i, &value) ||
            (unit == UNIT_NANOS && !nanos_to_micros(&value)))
            return false;
        value *= unit == UNIT_MILLIS ? 1000 : 1;
        if (value < min || value > max)
            return false;
        lane_store(lane, out, i, value);
    }
    return true;
}

static double half_value(uint16_t bits)
{
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    double magnitude = exponent == 31 ? (fraction ? NAN : INFINITY)
                       : exponent     ? ldexp(1024 + fraction, exponent - 25)
                                      : ldexp(fraction, -24);

    return bits >> 15 ? -magnitude : magnitude;
}

static void convert_floats(enum physical_type physical, const void *in, size_t count, double *out)
{
    if (physical == PHYSICAL_DOUBLE)
        memcpy(out, in, count * sizeof *out);
    else if (physical == PHYSICAL_FLOAT)
        for (size_t i = 0; i < count; i++)
            out[i] = ((const float *)in)[i];
    else
        for (size_t i = 0; i < count; i++)
            out[i] = half_value(word_load(((const struct text *)in)[i].data));
}

/* The parts are unsigned; a writer that put negative ones there must not be misread. */
static bool convert_intervals(const struct text *in, size_t count, struct interval *out)
{
    for (size_t i = 0; i < count; i++) {
        struct {
            uint32_t months, days, millis;
        } parts;
        memcpy(&parts, in[i].data, sizeof parts);
        if (parts.months > INT32_MAX || parts.days > INT32_MAX)
            return false;
        out[i] = (struct interval){ parts.millis * INT64_C(1000), (int32_t)parts.days,
                                    (int32_t)parts.months };
    }
    return true;
}

/* Copies them with a space after each, so that one look at the whole checks every one. */
static int convert_texts(const struct leaf *leaf, const struct text *in, size_t count, enum isa isa,
                         struct arena *arena, struct text *out, struct error *err)
{
    size_t size = count, longest = 0;

    for (size_t i = 0; i < count; i++) {
        size += in[i].size;
        longest = MAX(longest, in[i].size);
    }
    if (longest > TEXT_MAX_BYTES)
        return error_set(err, -EINVAL, "a value is longer than %d MB", TEXT_MAX_BYTES >> 20);
    char *copy = arena_bytes(arena, size + COPY_BYTES), *at = copy;
    if (!copy)
        return error_memory(err);
    for (size_t i = 0; i < count; i++) {
        out[i] = (struct text){ at, in[i].size };
        at = copy_cell(at, in[i]);
        *at++ = ' ';
    }
    if (leaf->type.id == TYPE_BYTEA)
        return 0;

    size_t bad = csv_scan_kernels_for(isa)->find_bad_byte((struct text){ copy, size });
    if (bad != SIZE_MAX)
        return error_set(err, -ERANGE, "%s",
                         bad < size && !copy[bad] ? "a NUL byte, which text cannot hold"
                                                  : "text that is not valid UTF-8");
    for (size_t i = 0; leaf->type.length && i < count; i++) {
        struct value value;
        if (out[i].size > leaf->type.length &&
            value_parse(leaf->type, out[i], ROUNDING_REFUSED, arena, &value, err))
            return refuse_misfit(leaf, err);
    }
    return 0;
}

static int parse_intervals(const struct leaf *leaf, const struct text *in, size_t count,
                           struct arena *arena, struct interval *out, struct error *err)
{
    for (size_t i = 0; i < count; i++) {
        struct value value;
        if (value_parse(leaf->type, in[i], ROUNDING_REFUSED, arena, &value, err))
            return refuse_misfit(leaf, err);
        out[i] = value.interval;
    }
    return 0;
}

static char *print_uuid(char *out, const char *bytes)
{
    for (int i = 0; i < 16; i++) {
        if (i >= 4 && i <= 10 && i % 2 == 0)
            *out++ = '-';
        *out++ = "0123456789abcdef"[(uint8_t)bytes[i] / 16];
        *out++ = "0123456789abcdef"[(uint8_t)bytes[i] % 16];
    }
    return out;
}

/* As a timestamp is spelled, but in any year, where 0 is 1 BC, and to the nanosecond. */
static char *print_moment(char *out, const struct annotation *stored, int128 value)
{
    static const int nanos_per_unit[] = {
        [UNIT_MILLIS] = 1000000, [UNIT_MICROS] = 1000, [UNIT_NANOS] = 1
    };
    int128 nanos =
        value * (stored->logical == LOGICAL_DATE ? NANOS_PER_DAY : nanos_per_unit[unit_of(stored)]);
    int64_t days = (int64_t)(nanos / NANOS_PER_DAY) - (nanos % NANOS_PER_DAY < 0);
    uint64_t of_day = (uint64_t)(nanos - days * NANOS_PER_DAY);

    if (stored->logical != LOGICAL_TIME || days) {
        struct civil_date date = calendar_date((int32_t)(days % CALENDAR_CYCLE_DAYS));
        int64_t year = date.year + days / CALENDAR_CYCLE_DAYS * 400;
        out += sprintf(out, "%.4" PRId64 "-%02d-%02d", year, date.month, date.day);
        if (stored->logical == LOGICAL_DATE)
            return out;
        *out++ = ' ';
    }
    uint32_t fraction = of_day % (MICROS_PER_SECOND * NANOS_PER_MICRO);
    out = time_print(out, (of_day - fraction) / NANOS_PER_MICRO);
    if (fraction)
        for (out += sprintf(out, ".%09u", fraction); out[-1] == '0';)
            out--;
    return stored->logical == LOGICAL_TIMESTAMP && stored->is_utc ? stpcpy(out, UTC_SUFFIX) : out;
}

/* Prints a big-endian two's complement of any length, by long division. */
static char *print_long_decimal(char *out, struct text bytes, unsigned scale)
{
    uint8_t magnitude[DECIMAL_MAX_BYTES];
    bool negative = bytes.size && (int8_t)bytes.data[0] < 0, has_more = true;
    unsigned carry = negative;

    for (size_t i = bytes.size; i--; carry /= 256)
        magnitude[i] = carry += (uint8_t)(negative ? ~bytes.data[i] : bytes.data[i]);
    char *end = out;
    for (unsigned digits = 0; has_more || digits <= scale; digits++) {
        unsigned rest = 0;
        has_more = false;
        for (size_t i = 0; i < bytes.size; i++) {
            rest = rest % 10 * 256 + magnitude[i];
            has_more |= (magnitude[i] = rest / 10);
        }
        if (digits && digits == scale)
            *end++ = '.';
        *end++ = (char)('0' + rest % 10);
    }
    if (negative)
        *end++ = '-';
    for (char *low = out, *high = end - 1, swapped; low < high; *high-- = swapped)
        swapped = *low, *low++ = *high;
    return end;
}

/* For values that only text holds exactly. */
static int spell_values(const struct leaf *leaf, const void *in, size_t count, struct arena *arena,
                        struct text *out, struct error *err)
{
    const struct annotation *stored = &leaf->stored;
    const struct text *texts = in;
    char room[3 * DECIMAL_MAX_BYTES + PRINT_ROOM], *end;

    for (size_t i = 0; i < count; i++) {
        int128 value;
        if (stored->logical == LOGICAL_UUID)
            end = print_uuid(room, texts[i].data);
        else if (is_moment(stored) && whole_value(stored, in, i, &value))
            end = print_moment(room, stored, value);
        else if (stored->physical >= PHYSICAL_BYTE_ARRAY && texts[i].size <= DECIMAL_MAX_BYTES)
            end = print_long_decimal(room, texts[i], stored->scale);
        else
            return error_set(err, -EINVAL, "a decimal is too long");
        out[i] = (struct text){ arena_copy(arena, room, end - room), end - room };
        if (!out[i].data)
            return error_memory(err);
    }
    return 0;
}

int leaf_convert(const struct leaf *leaf, const void *stored, size_t count, enum isa isa,
                 struct arena *arena, void *values, struct error *err)
{
    enum logical_type logical = leaf->stored.logical;

    switch (type_lane(leaf->type)) {
    case LANE_F64:
        convert_floats(leaf->stored.physical, stored, count, values);
        return 0;
    case LANE_INTERVAL:
        if (logical == LOGICAL_STRING)
            return parse_intervals(leaf, stored, count, arena, values, err);
        return convert_intervals(stored, count, values) ? 0 : refuse_misfit(leaf, err);
    case LANE_TEXT:
        if (logical == LOGICAL_UUID || logical == LOGICAL_DECIMAL || is_moment(&leaf->stored))
            return spell_values(leaf, stored, count, arena, values, err);
        return convert_texts(leaf, stored, count, isa, arena, values, err);
    default:
        return convert_integers(leaf, stored, count, values) ? 0 : refuse_misfit(leaf, err);
    }
}

const char *leaf_note(const struct leaf *leaf)
{
    bool is_text = leaf->type.id == TYPE_TEXT;

    if (is_text && is_moment(&leaf->stored))
        return "is text, as it has nanoseconds or years outside 1 to 9999";
    if (is_text && leaf->stored.logical == LOGICAL_DECIMAL)
        return "is text, as it has over 38 digits";
    if (leaf->stored.logical == LOGICAL_OTHER)
        return "has a logical type that is not known, so it has the values that are stored";
    if (is_text && leaf->fallback == TYPE_BYTEA)
        return "is not marked as text, but is read so as it is all UTF-8";
    return NULL;
}
