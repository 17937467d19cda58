#include "store/format/cell_respell.h"

#include <ctype.h>

#include "store/vector/time_text.h"

enum { RESPELLED_MAX_BYTES = 64, FIRST_SHORT_YEAR = 69, NAME_MIN_LETTERS = 3 };

struct cursor {
    const char *at, *end;
};

static bool take(struct cursor *in, const char *prefix)
{
    const char *at = in->at;

    for (; *prefix; at++, prefix++)
        if (at == in->end ||
            (*at != *prefix && !(isupper((uint8_t)*at) && (*at | 0x20) == *prefix)))
            return false;
    in->at = at;
    return true;
}

static bool take_one_of(struct cursor *in, const char *bytes)
{
    bool found = in->at < in->end && *in->at && strchr(bytes, *in->at);

    in->at += found;
    return found;
}

static size_t copy_digits(struct cursor *in, char **out)
{
    const char *start = in->at;

    while (in->at < in->end && is_digit(*in->at))
        *(*out)++ = *in->at++;
    return in->at - start;
}

/* Numbers. */

static const char *take_thousands_mark(struct cursor *in, enum decimal_mark decimal)
{
    const char *const marks[] = {
        decimal == DECIMAL_COMMA ? "." : ",", " ", "'", "\u00a0", "\u202f", "\u2019"
    };

    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (take(in, marks[i]))
            return marks[i];
    return NULL;
}

static bool could_be_address(const char *first, size_t first_size, const char *end)
{
    if (end - first != (ptrdiff_t)first_size + 9 ||
        (first_size == 3 && memcmp(first, "255", 3) > 0))
        return false;
    for (const char *group = first + first_size; group < end; group += 3)
        if (memcmp(group, "255", 3) > 0)
            return false;
    return true;
}

/* The groups after the first: of three digits, or as in India of two but for the last. */
static bool copy_groups(struct cursor *in, const char *mark, size_t first_size, char **out)
{
    const char *first = *out - first_size;
    size_t size = copy_digits(in, out), inner_size = size;

    if (!first_size || *first == '0' || first_size > size || (size != 3 && *mark != ','))
        return false;
    while (take(in, mark)) {
        if (size != inner_size || size < 2 || size > 3)
            return false;
        size = copy_digits(in, out);
    }
    return size == 3 &&
           !(*mark == '.' && in->at == in->end && could_be_address(first, first_size, *out));
}

static char *respell_number(struct cursor in, enum decimal_mark decimal, char *out)
{
    bool has_plus = take(&in, "+");

    if (!has_plus && (take(&in, "-") || take(&in, "\u2212")))
        *out++ = '-';
    size_t first_size = copy_digits(&in, &out);
    const char *mark = take_thousands_mark(&in, decimal);
    /* With a plus and spaces, it is a telephone's. */
    if (mark && ((has_plus && *mark == ' ') || !copy_groups(&in, mark, first_size, &out)))
        return NULL;
    if (take(&in, decimal == DECIMAL_COMMA ? "," : ".")) {
        *out++ = '.';
        if (!copy_digits(&in, &out))
            return NULL;
    }
    if (in.at < in.end && (!first_size || mark || (*in.at | 0x20) != 'e'))
        return NULL;
    return mempcpy(out, in.at, in.end - in.at);
}

/* Dates and times. */

static const char *const month_names[] = { "january",  "february", "march",  "april",     "may",
                                           "june",     "july",     "august", "september", "october",
                                           "november", "december", NULL };
static const char *const day_names[] = { "monday", "tuesday",  "wednesday", "thursday",
                                         "friday", "saturday", "sunday",    NULL };

/* Takes one of the names, or its first letters, and returns its number from 1; else 0. */
static int take_name(struct cursor *in, const char *const *names)
{
    size_t size = 0;

    while (in->at + size < in->end && isalpha((uint8_t)in->at[size]))
        size++;
    for (int i = 0; size >= NAME_MIN_LETTERS && names[i]; i++) {
        if (strncasecmp(in->at, names[i], size) == 0) {
            in->at += size;
            return i + 1;
        }
    }
    return 0;
}

struct date_field {
    int value;
    size_t digits; /* 0 for the name of a month */
};

static bool take_field(struct cursor *in, struct date_field *out)
{
    *out = (struct date_field){ 0 };
    for (; in->at < in->end && is_digit(*in->at) && out->digits <= 4; out->digits++)
        out->value = out->value * 10 + (*in->at++ - '0');
    if (!out->digits)
        out->value = take_name(in, month_names);
    return out->digits || out->value;
}

/* What lies between two fields. */
static struct text take_gap(struct cursor *in)
{
    const char *start = in->at;

    (void)(take(in, "st") || take(in, "nd") || take(in, "rd") || take(in, "th"));
    take_one_of(in, "/.-,");
    take(in, " ");
    return (struct text){ start, in->at - start };
}

/* Puts the year first and the day last. */
static bool order_fields(struct date_field fields[3], const struct text gaps[2],
                         enum date_order order)
{
    struct date_field first = fields[0], second = fields[1], third = fields[2];

    if (first.digits && second.digits) {
        if (gaps[0].size != 1 || !strchr("/.-", *gaps[0].data) || !text_equal(gaps[0], gaps[1]))
            return false;
        /* 1.2.10 and 4-5-16 are more likely versions or codes. */
        if (*gaps[0].data != '/' && first.digits < 4 && third.digits < 4 &&
            first.digits + second.digits < 4)
            return false;
    }
    if (first.digits == 4 || (first.digits && third.digits < 4 && order == DATE_ORDER_YMD))
        return true;
    bool month_is_first = !first.digits || (second.digits && order == DATE_ORDER_MDY);
    fields[0] = third;
    fields[1] = month_is_first ? first : second;
    fields[2] = month_is_first ? second : first;
    return order != DATE_ORDER_YMD || !first.digits || !second.digits;
}

static char *respell_date(struct cursor *in, enum date_order order, struct cell_respelling *out)
{
    struct date_field fields[3];
    struct text gaps[2];
    int32_t days;

    if (take_name(in, day_names))
        take_gap(in);
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        if (!take_field(in, &fields[i]))
            return NULL;
        if (i < COUNT_OF(gaps))
            gaps[i] = take_gap(in);
    }
    if (!order_fields(fields, gaps, order) || (fields[0].digits != 2 && fields[0].digits != 4) ||
        fields[1].digits > 2 || !fields[2].digits || fields[2].digits > 2)
        return NULL;
    struct civil_date date = { fields[0].value, fields[1].value, fields[2].value };
    if ((out->has_short_year = fields[0].digits == 2))
        date.year += date.year < FIRST_SHORT_YEAR ? 2000 : 1900;
    return date_from_civil(date, &days) ? date_print(out->bytes, days) : NULL;
}

/* Only the hour may change; the scanner of times judges the rest. */
static char *respell_time(struct cursor in, char *out)
{
    struct date_field hour;

    if (!take_field(&in, &hour) || !hour.digits || hour.digits > 2 || !take(&in, ":"))
        return NULL;
    char *start = out;
    out = stpcpy(out, "00:");
    while (take_one_of(&in, "0123456789:."))
        *out++ = in.at[-1];

    struct cursor rest = in;
    (void)(take(&rest, " ") || take(&rest, "\u202f"));
    bool is_afternoon = take(&rest, "pm") || take(&rest, "p.m.");
    if (is_afternoon || take(&rest, "am") || take(&rest, "a.m.")) {
        if (hour.value < 1 || hour.value > 12)
            return NULL;
        hour.value = hour.value % 12 + 12 * is_afternoon;
        in = rest;
    }
    start[0] = (char)('0' + hour.value / 10);
    start[1] = (char)('0' + hour.value % 10);
    return mempcpy(out, in.at, in.end - in.at);
}

static char *respell_moment(struct cursor in, enum date_order order, struct cell_respelling *out)
{
    struct cursor rest = in;
    char *end = respell_date(&rest, order, out);

    if (!end)
        return respell_time(in, out->bytes);
    if (rest.at == rest.end)
        return end;
    *end++ = ' ';
    return take(&rest, ", ") || take_one_of(&rest, " T") ? respell_time(rest, end) : NULL;
}

bool cell_respell(struct text cell, struct cell_style style, struct cell_respelling *out)
{
    struct cursor in = { cell.data, cell.data + cell.size };

    out->has_short_year = false;
    if (!cell.size || cell.size > RESPELLED_MAX_BYTES)
        return false;
    char *end = respell_number(in, style.decimal, out->bytes);
    if (!end && !(end = respell_moment(in, style.date_order, out)))
        return false;
    out->size = end - out->bytes;
    return out->size > 0;
}

/* Backslashes. */

static const char escape_letters[] = "tnr\\", escaped_bytes[] = "\t\n\r\\";

/* As in C:\temp, where every backslash could start an escape. */
static bool starts_as_path(struct text cell)
{
    return cell.size > 4 && isupper((uint8_t)cell.data[0]) && cell.data[1] == ':' &&
           cell.data[2] == '\\' && cell.data[3] != '\\' && islower((uint8_t)cell.data[4]);
}

enum cell_backslashes cell_find_backslashes(struct text cell)
{
    const char *end = cell.data + cell.size, *at = memchr(cell.data, '\\', cell.size);

    if (!at || text_equal(cell, (struct text){ "\\N", 2 }))
        return CELL_NO_BACKSLASH;
    for (; at; at = memchr(at + 2, '\\', end - at - 2))
        if (at + 1 == end || !strchr(escape_letters, at[1]))
            return CELL_STRAY_BACKSLASH;
    return starts_as_path(cell) ? CELL_STRAY_BACKSLASH : CELL_ESCAPES;
}

char *cell_unescape(char *out, struct text cell)
{
    for (size_t i = 0; i < cell.size; i++) {
        const char *letter = cell.data[i] == '\\' && i + 1 < cell.size && cell.data[i + 1]
                                 ? strchr(escape_letters, cell.data[i + 1])
                                 : NULL;
        *out++ = (char)(letter ? escaped_bytes[letter - escape_letters] : cell.data[i]);
        i += letter != NULL;
    }
    return out;
}
