#include "store/vector/interval_text.h"

#include <strings.h>

#include "store/vector/time_text.h"

#define MICROS_PER_HOUR (3600 * MICROS_PER_SECOND)

enum field { FIELD_MONTHS, FIELD_DAYS, FIELD_MICROS, FIELD_COUNT };

enum unit {
    MILLENNIUM,
    CENTURY,
    DECADE,
    YEAR,
    MONTH,
    WEEK,
    DAY,
    HOUR,
    MINUTE,
    SECOND,
    MILLISECOND,
    MICROSECOND,
    UNIT_COUNT
};

static const struct {
    enum field field;
    int64_t size;
    const char *names[8];
} units[UNIT_COUNT] = {
    { FIELD_MONTHS, 12000, { "millennium", "millennia", "millenniums", "mil", "mils" } },
    { FIELD_MONTHS, 1200, { "century", "centuries", "cent", "c" } },
    { FIELD_MONTHS, 120, { "decade", "decades", "dec", "decs" } },
    { FIELD_MONTHS, 12, { "year", "years", "yr", "yrs", "y" } },
    { FIELD_MONTHS, 1, { "month", "months", "mon", "mons" } },
    { FIELD_DAYS, 7, { "week", "weeks", "w" } },
    { FIELD_DAYS, 1, { "day", "days", "d" } },
    { FIELD_MICROS, MICROS_PER_HOUR, { "hour", "hours", "hr", "hrs", "h" } },
    { FIELD_MICROS, 60 * MICROS_PER_SECOND, { "minute", "minutes", "min", "mins", "m" } },
    { FIELD_MICROS, MICROS_PER_SECOND, { "second", "seconds", "sec", "secs", "s" } },
    { FIELD_MICROS,
      1000,
      { "millisecond", "milliseconds", "msecond", "mseconds", "msec", "msecs", "ms" } },
    { FIELD_MICROS,
      1,
      { "microsecond", "microseconds", "usecond", "useconds", "usec", "usecs", "us" } },
};

struct reader {
    const char *at, *end;
    int128 fields[FIELD_COUNT];
    unsigned units_seen;
    enum number_fit fit;
};

/* Quantities are fixed-point numbers. */
enum { QUANTITY_SCALE = 18 };
#define QUANTITY_ONE ((int128)1000000000000000000)

static void note_fit(struct reader *reader, enum number_fit fit)
{
    reader->fit = MAX(reader->fit, fit);
}

/* Each unit may be given once. */
static bool claim(struct reader *reader, enum unit first, enum unit last)
{
    unsigned bits = (2U << last) - (1U << first);
    bool unseen = !(reader->units_seen & bits);
    reader->units_seen |= bits;
    return unseen;
}

/* A fraction of a year is rounded to months. Other fractions spill into the smaller fields. */
static void add_fraction(struct reader *reader, int128 fraction, enum unit unit)
{
    enum field field = units[unit].field;

    for (fraction *= units[unit].size;; field++) {
        reader->fields[field] += fraction / QUANTITY_ONE;
        if (unit <= YEAR || field == FIELD_MICROS)
            break;
        fraction = fraction % QUANTITY_ONE * (field == FIELD_MONTHS ? 30 : MICROS_PER_DAY);
    }
    int128 rest = fraction % QUANTITY_ONE;
    bool tie_goes_out = unit <= YEAR && fraction / QUANTITY_ONE % 2;
    if (2 * MAX(rest, -rest) + tie_goes_out > QUANTITY_ONE)
        reader->fields[field] += rest < 0 ? -1 : 1;
    note_fit(reader, rest ? NUMBER_ROUNDED : NUMBER_EXACT);
}

static bool add_quantity(struct reader *reader, const struct number *number, enum unit unit)
{
    int128 quantity;

    note_fit(reader, number_to_scaled(number, QUANTITY_SCALE, &quantity));
    reader->fields[units[unit].field] += quantity / QUANTITY_ONE * units[unit].size;
    add_fraction(reader, quantity % QUANTITY_ONE, unit);
    return claim(reader, unit, unit == SECOND && quantity % QUANTITY_ONE ? MICROSECOND : unit);
}

static bool take_char(struct reader *reader, char c)
{
    bool found = reader->at < reader->end && *reader->at == c;
    reader->at += found;
    return found;
}

static bool take_number(struct reader *reader, struct number *number)
{
    const char *after = number_scan(reader->at, reader->end, number);
    if (after)
        reader->at = after;
    return after != NULL;
}

/* Takes a number without a sign whose whole part is below `limit`. */
static bool take_part(struct reader *reader, int limit, struct number *number)
{
    uint64_t whole = 0;
    digits_scan(reader->at, reader->end, &whole);
    return take_number(reader, number) && number->whole_digits >= 1 && number->whole_digits <= 2 &&
           !number->negative && !number->has_plus && !number->has_exponent &&
           whole < (uint64_t)limit;
}

static bool is_letter(char c)
{
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
}

static void skip_spaces(struct reader *reader)
{
    while (reader->at < reader->end && (is_space(*reader->at) || *reader->at == ','))
        reader->at++;
}

static bool take_word(struct reader *reader, const char *word)
{
    size_t size = strlen(word), left = reader->end - reader->at;
    bool found = left >= size && strncasecmp(reader->at, word, size) == 0 &&
                 (left == size || !is_letter(reader->at[size]));
    reader->at += found ? size : 0;
    return found;
}

static enum unit take_unit(struct reader *reader)
{
    for (enum unit unit = 0; unit < UNIT_COUNT; unit++)
        for (const char *const *name = units[unit].names; *name; name++)
            if (take_word(reader, *name))
                return unit;
    return UNIT_COUNT;
}

/* Adds the number just taken as a clock's seconds, which round as those of a time do. */
static void add_clock_seconds(struct reader *reader, const struct number *seconds, bool negative)
{
    struct moment fraction = { 0 };
    uint64_t whole = 0;

    const char *point = digits_scan(seconds->digits, reader->at, &whole);
    if (seconds->has_point)
        fraction_scan(point, reader->at, &fraction);
    int64_t micros = (int64_t)whole * MICROS_PER_SECOND + fraction.micros;
    reader->fields[FIELD_MICROS] += negative ? -micros : micros;
    note_fit(reader, fraction.rounded ? NUMBER_ROUNDED : NUMBER_EXACT);
}

/* After the first colon of H:M, H:M:S[.F] or M:S.F. The sign is that of the whole. */
static bool read_clock(struct reader *reader, const struct number *first)
{
    struct number next;

    if (first->has_point || !take_part(reader, 60, &next))
        return false;
    if (next.has_point) {
        add_clock_seconds(reader, &next, first->negative);
        return add_quantity(reader, first, MINUTE) && claim(reader, HOUR, HOUR);
    }
    next.negative = first->negative;
    if (!add_quantity(reader, first, HOUR) || !add_quantity(reader, &next, MINUTE))
        return false;
    if (take_char(reader, ':')) {
        if (!take_part(reader, 61, &next))
            return false;
        add_clock_seconds(reader, &next, first->negative);
    }
    return true;
}

/* After the dash of Y-M. */
static bool read_year_month(struct reader *reader, const struct number *years)
{
    struct number months;

    if (years->has_point || !take_part(reader, 12, &months) || months.has_point)
        return false;
    months.negative = years->negative;
    return add_quantity(reader, years, YEAR) && add_quantity(reader, &months, MONTH);
}

static bool clock_follows(struct reader ahead)
{
    struct number hours;
    return take_number(&ahead, &hours) && take_char(&ahead, ':');
}

/* Its sign may stand apart, as in "1 month - 1 day". */
static bool take_signed_number(struct reader *reader, struct number *number)
{
    bool negative = take_char(reader, '-'), has_plus = !negative && take_char(reader, '+');

    skip_spaces(reader);
    if (!take_number(reader, number) || number->negative || number->has_plus)
        return false;
    number->negative = negative;
    number->has_plus = has_plus;
    return true;
}

static bool read_quantity(struct reader *reader)
{
    struct number number;

    if (!take_signed_number(reader, &number) || number.has_exponent)
        return false;
    if (take_char(reader, ':'))
        return read_clock(reader, &number) && claim(reader, SECOND, MICROSECOND);
    if (take_char(reader, '-'))
        return read_year_month(reader, &number);
    skip_spaces(reader);
    if (reader->at == reader->end)
        return add_quantity(reader, &number, SECOND);
    enum unit unit = clock_follows(*reader) ? DAY : take_unit(reader);
    return unit != UNIT_COUNT && add_quantity(reader, &number, unit);
}

static bool read_quantities(struct reader *reader)
{
    take_char(reader, '@');
    for (skip_spaces(reader); reader->at < reader->end; skip_spaces(reader)) {
        if (take_word(reader, "ago")) {
            for (int i = 0; i < FIELD_COUNT; i++)
                reader->fields[i] = -reader->fields[i];
            return reader->at == reader->end;
        }
        if (!read_quantity(reader))
            return false;
    }
    return true;
}

/* After the P. */
static bool read_duration(struct reader *reader)
{
    static const char letters[UNIT_COUNT] = {
        [YEAR] = 'Y', [MONTH] = 'M',  [WEEK] = 'W',   [DAY] = 'D',
        [HOUR] = 'H', [MINUTE] = 'M', [SECOND] = 'S',
    };
    enum unit first = YEAR, last = DAY;

    while (reader->at < reader->end) {
        if (first == YEAR && take_char(reader, 'T')) {
            first = HOUR;
            last = SECOND;
        }
        struct number number;
        if (!take_number(reader, &number))
            return false;
        enum unit unit = first;
        while (unit <= last && !take_char(reader, letters[unit]))
            unit++;
        if (unit > last || !add_quantity(reader, &number, unit))
            return false;
    }
    return true;
}

bool interval_read(struct text text, struct interval *out, enum number_fit *fit)
{
    struct reader reader = { .at = text.data, .end = text.data + text.size };

    bool valid = take_char(&reader, 'P') ? read_duration(&reader) : read_quantities(&reader);
    *out = (struct interval){ .months = (int32_t)reader.fields[FIELD_MONTHS],
                              .days = (int32_t)reader.fields[FIELD_DAYS],
                              .micros = (int64_t)reader.fields[FIELD_MICROS] };
    bool fits = out->months == reader.fields[FIELD_MONTHS] &&
                out->days == reader.fields[FIELD_DAYS] &&
                out->micros == reader.fields[FIELD_MICROS];
    *fit = fits ? reader.fit : NUMBER_TOO_LARGE;
    return valid && reader.units_seen;
}

/* Starts a part. `previous` is the one before, or 0; after a negative one the sign is explicit. */
static char *print_sign(char *out, int64_t part, int64_t previous)
{
    if (previous)
        *out++ = ' ';
    if (part < 0 || previous < 0)
        *out++ = part < 0 ? '-' : '+';
    return out;
}

char *interval_print(char *out, struct interval interval)
{
    static const char *const names[] = { " years", " mons", " days" };
    const int32_t parts[] = { interval.months / 12, interval.months % 12, interval.days };
    int32_t previous = 0;

    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (parts[i] == 0)
            continue;
        out = unsigned_print(print_sign(out, parts[i], previous), integer_magnitude(parts[i]));
        out = stpcpy(out, names[i]) - (parts[i] == 1);
        previous = parts[i];
    }
    if (previous && interval.micros == 0)
        return out;

    const uint64_t hundred_hours = 100 * MICROS_PER_HOUR;
    uint64_t micros = integer_magnitude(interval.micros);
    out = print_sign(out, interval.micros, previous);
    if (micros >= hundred_hours)
        out = unsigned_print(out, micros / hundred_hours);
    return time_print(out, micros % hundred_hours);
}
