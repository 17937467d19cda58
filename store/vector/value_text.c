#include "store/vector/value_text.h"

#include <strings.h>

#include "store/base/sqlstate.h"
#include "store/vector/float_text.h"
#include "store/vector/interval_text.h"
#include "store/vector/time_text.h"

/* The longest spelling of anything but text and bytea. Every double's exact digits fit. */
enum { SPELLING_MAX_BYTES = 2000 };

enum verdict { VALID, MALFORMED, OUT_OF_RANGE, INEXACT };

static bool is_continuation(char byte)
{
    return (byte & 0xc0) == 0x80;
}

static int refuse(struct type type, struct text text, const char *problem, const char *state,
                  struct error *err)
{
    enum { QUOTED_MAX_BYTES = 48 };
    size_t size = strnlen(text.data, MIN(text.size, QUOTED_MAX_BYTES));

    for (int i = 0; i < 3 && size > 0 && size < text.size && is_continuation(text.data[size]); i++)
        size--;
    return error_of_class(err, state, "\"%.*s%s\" %s %s", (int)size, text.data,
                          size < text.size ? "..." : "", problem, type_name(type).text);
}

static enum verdict judge_fit(enum number_fit fit)
{
    return fit == NUMBER_EXACT ? VALID : fit == NUMBER_ROUNDED ? INEXACT : OUT_OF_RANGE;
}

static enum verdict read_boolean(struct text text, struct value *out)
{
    static const struct {
        const char *word;
        size_t shortest;
        bool value;
    } words[] = { { "true", 1, true }, { "false", 1, false }, { "yes", 1, true },
                  { "no", 1, false },  { "on", 2, true },     { "off", 2, false },
                  { "1", 1, true },    { "0", 1, false } };

    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (text.size >= words[i].shortest && text.size <= strlen(words[i].word) &&
            strncasecmp(text.data, words[i].word, text.size) == 0) {
            out->integer = words[i].value;
            return VALID;
        }
    }
    return MALFORMED;
}

static enum verdict read_number(struct type type, struct text text, struct value *out)
{
    const char *end = text.data + text.size;
    bool is_float = type.id == TYPE_REAL || type.id == TYPE_DOUBLE;
    struct number number;

    if (number_scan(text.data, end, &number) != end)
        return is_float && float_scan_special(text.data, end, &out->real) == end ? VALID
                                                                                 : MALFORMED;
    if (type.id == TYPE_REAL)
        return number_to_real(&number, &out->real) ? VALID : OUT_OF_RANGE;
    if (type.id == TYPE_DOUBLE)
        return number_to_double(&number, &out->real) ? VALID : OUT_OF_RANGE;
    if (type.id != TYPE_NUMERIC && (number.has_point || number.has_exponent))
        return MALFORMED;
    return judge_fit(number_to_scaled(&number, type.scale, &out->integer));
}

/* Takes `least` to `most` digits, or gives 0, which no part of a date is. */
static int take_date_part(const char **at, const char *end, int least, int most)
{
    int part = 0, count = 0;

    for (; count < most && *at < end && is_digit(**at); count++)
        part = part * 10 + (*(*at)++ - '0');
    return count >= least ? part : 0;
}

/* The spellings that start with the year, and so have one reading: 2013-1-2, 2013/01/02,
 * 2013.01.02 and 20130102. */
static const char *scan_any_date(const char *at, const char *end, int32_t *days)
{
    struct civil_date date = { .year = take_date_part(&at, end, 4, 4) };
    bool separated = at < end && (*at == '-' || *at == '/' || *at == '.');
    char separator = separated ? *at++ : 0;

    date.month = take_date_part(&at, end, separated ? 1 : 2, 2);
    if (separated && (at == end || *at++ != separator))
        return NULL;
    date.day = take_date_part(&at, end, separated ? 1 : 2, 2);
    return date_from_civil(date, days) ? at : NULL;
}

static enum verdict read_moment(enum type_id id, struct text text, struct value *out)
{
    const char *end = text.data + text.size;
    struct moment moment;
    int32_t days = 0;

    const char *at = scan_any_date(text.data, end, &days);
    bool has_date = at != NULL;
    if (has_date)
        at = timestamp_scan_time(at, end, days, &moment);
    else if (id == TYPE_TIME)
        at = time_scan(text.data, end, &moment);
    if (has_date && !moment.separator && at < end && *at == ' ') /* as JDBC sends a date */
        at = offset_scan(at, end, &moment.offset_seconds);
    if (!at || at != end || (id == TYPE_TIME && has_date && !moment.separator))
        return MALFORMED;

    int64_t time_of_day = moment.micros - days * MICROS_PER_DAY;
    bool exact = !moment.rounded && (id == TYPE_TIMESTAMPTZ || moment.offset_seconds == 0);
    if (id == TYPE_DATE) {
        out->integer = days;
        exact &= time_of_day == 0;
    } else if (id == TYPE_TIME) {
        out->integer = time_of_day;
        exact &= !has_date;
    } else {
        out->integer = id == TYPE_TIMESTAMPTZ ? moment_utc(&moment) : moment.micros;
    }
    return exact ? VALID : INEXACT;
}

static enum verdict read_trimmed(struct type type, struct text text, struct value *out)
{
    enum number_fit fit;

    switch (type.id) {
    case TYPE_BOOLEAN:
        return read_boolean(text, out);
    case TYPE_DATE:
    case TYPE_TIME:
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ:
        return read_moment(type.id, text, out);
    case TYPE_INTERVAL:
        return interval_read(text, &out->interval, &fit) ? judge_fit(fit) : MALFORMED;
    default:
        return read_number(type, text, out);
    }
}

static struct text trim(struct text text)
{
    while (text.size > 0 && is_space(text.data[text.size - 1]))
        text.size--;
    for (; text.size > 0 && is_space(*text.data); text.size--)
        text.data++;
    return text;
}

static bool within_limits(struct type type, const struct value *value)
{
    int128 min, max;

    if (!lane_is_integer(type_lane(type)))
        return true;
    type_limits(type, &min, &max);
    return value->integer >= min && value->integer <= max;
}

static int refuse_malformed(struct type type, struct text text, struct error *err)
{
    static const char *const examples[TYPE_INTERVAL + 1] = {
        [TYPE_BOOLEAN] = "true or false",
        [TYPE_BYTEA] = "\\x00ff",
        [TYPE_DATE] = "2013-12-31",
        [TYPE_TIME] = "23:59:00",
        [TYPE_TIMESTAMP] = "2013-12-31 23:59:00",
        [TYPE_TIMESTAMPTZ] = "2013-12-31 23:59:00+01:00",
        [TYPE_INTERVAL] = "1 year 2 days 03:00:00",
    };

    int rc = refuse(type, text, "is not a valid",
                    type.id >= TYPE_DATE ? STATE_INVALID_DATETIME : STATE_INVALID_TEXT, err);
    if (examples[type.id])
        error_hint(err, "write it like %s", examples[type.id]);
    return rc;
}

static int parse_spelling(struct type type, struct text text, enum rounding rounding,
                          struct value *out, struct error *err)
{
    /* The scanners load past the end, and not every caller's text has slack. */
    char padded[SPELLING_MAX_BYTES + SCAN_SLACK];
    struct text trimmed = trim(text);

    if (trimmed.size > SPELLING_MAX_BYTES)
        return refuse(type, text, "is too long for", STATE_TOO_LONG, err);
    memset(mempcpy(padded, trimmed.data, trimmed.size), 0, SCAN_SLACK);

    enum verdict verdict = read_trimmed(type, (struct text){ padded, trimmed.size }, out);
    if (verdict == MALFORMED)
        return refuse_malformed(type, text, err);
    if (verdict == OUT_OF_RANGE || !within_limits(type, out))
        return refuse(type, text, "is out of range for",
                      type.id >= TYPE_DATE ? STATE_DATETIME_OVERFLOW : STATE_OUT_OF_RANGE, err);
    if (verdict == INEXACT && rounding == ROUNDING_REFUSED)
        return refuse(type, text, "cannot be kept exactly as", STATE_OUT_OF_RANGE, err);
    return 0;
}

static int parse_text(struct type type, struct text text, struct value *out, struct error *err)
{
    if (type.length && text.size > type.length) {
        size_t characters = 0;
        for (size_t i = 0; i < text.size; i++)
            characters += !is_continuation(text.data[i]);
        if (characters > type.length)
            return refuse(type, text, "is too long for", STATE_TOO_LONG, err);
    }
    out->text = text;
    return 0;
}

static int hex_value(char c)
{
    if (is_digit(c))
        return c - '0';
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'f' ? (c | 0x20) - 'a' + 10 : -1;
}

/* The decoders return the end of their bytes, or NULL. */
static char *decode_hex(char *out, const char *at, const char *end)
{
    while (at < end) {
        if (is_space(*at)) {
            at++;
            continue;
        }
        int high = hex_value(at[0]), low = end - at >= 2 ? hex_value(at[1]) : -1;
        if (high < 0 || low < 0)
            return NULL;
        *out++ = high << 4 | low;
        at += 2;
    }
    return out;
}

static bool is_octal(char c)
{
    return c >= '0' && c <= '7';
}

static char *decode_escapes(char *out, const char *at, const char *end)
{
    while (at < end) {
        if (*at != '\\') {
            *out++ = *at++;
        } else if (end - at >= 2 && at[1] == '\\') {
            *out++ = '\\';
            at += 2;
        } else if (end - at >= 4 && is_octal(at[1]) && at[1] <= '3' && is_octal(at[2]) &&
                   is_octal(at[3])) {
            *out++ = (at[1] - '0') << 6 | (at[2] - '0') << 3 | (at[3] - '0');
            at += 4;
        } else {
            return NULL;
        }
    }
    return out;
}

static int parse_bytea(struct type type, struct text text, struct arena *arena, struct value *out,
                       struct error *err)
{
    const char *end = text.data + text.size;
    bool is_hex = text.size >= 2 && memcmp(text.data, "\\x", 2) == 0;

    char *bytes = arena_bytes(arena, is_hex ? text.size / 2 : text.size);
    if (!bytes)
        return error_memory(err);
    char *after =
        is_hex ? decode_hex(bytes, text.data + 2, end) : decode_escapes(bytes, text.data, end);
    if (!after)
        return refuse_malformed(type, text, err);
    out->text = (struct text){ bytes, after - bytes };
    return 0;
}

int value_parse(struct type type, struct text text, enum rounding rounding, struct arena *arena,
                struct value *out, struct error *err)
{
    *out = (struct value){ 0 };
    if (type_lane(type) != LANE_TEXT)
        return parse_spelling(type, text, rounding, out, err);
    TRY(type.id == TYPE_TEXT ? parse_text(type, text, out, err)
                             : parse_bytea(type, text, arena, out, err));
    return out->text.size > TEXT_MAX_BYTES
               ? refuse(type, text, "is too long for", STATE_TOO_LONG, err)
               : 0;
}

static void bytea_print(char *out, struct text bytes)
{
    static const char hex_digits[] = "0123456789abcdef";

    *out++ = '\\';
    *out++ = 'x';
    for (size_t i = 0; i < bytes.size; i++) {
        *out++ = hex_digits[(uint8_t)bytes.data[i] >> 4];
        *out++ = hex_digits[bytes.data[i] & 15];
    }
}

char *value_print(char *out, struct type type, const struct value *value)
{
    switch (type.id) {
    case TYPE_BOOLEAN:
        return boolean_print(out, value->integer);
    case TYPE_REAL:
        return real_print(out, value->real);
    case TYPE_DOUBLE:
        return double_print(out, value->real);
    case TYPE_DATE:
        return date_print(out, value->integer);
    case TYPE_TIME:
        return time_print(out, value->integer);
    case TYPE_TIMESTAMP:
        return timestamp_print(out, value->integer);
    case TYPE_TIMESTAMPTZ:
        return timestamptz_print(out, value->integer);
    case TYPE_INTERVAL:
        return interval_print(out, value->interval);
    default:
        assert(type_lane(type) != LANE_TEXT);
        if (value->integer == (int64_t)value->integer)
            return decimal_print(out, value->integer, type.scale);
        return decimal_print_wide(out, value->integer, type.scale);
    }
}

int value_format(struct type type, const struct value *value, struct arena *arena, struct text *out,
                 struct error *err)
{
    char spelling[PRINT_ROOM];

    if (type.id == TYPE_TEXT) {
        *out = value->text;
        return 0;
    }
    size_t size = type.id == TYPE_BYTEA ? bytea_text_size(value->text.size)
                                        : (size_t)(value_print(spelling, type, value) - spelling);
    char *data = arena_bytes(arena, size);
    if (!data)
        return error_memory(err);
    if (type.id == TYPE_BYTEA)
        bytea_print(data, value->text);
    else
        memcpy(data, spelling, size);
    *out = (struct text){ data, size };
    return 0;
}
