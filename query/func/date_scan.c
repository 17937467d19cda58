/* to_date and to_timestamp of text. */
#include <ctype.h>

#include "query/func/date_template.h"
#include "query/func/datetime.h"
#include "store/vector/time_text.h"

struct scanner {
    const struct call *call;
    struct text whole;
    const char *at, *end;
    int values[CODE_UNSUPPORTED]; /* by code */
    uint32_t seen;                /* a bit for each code */
    bool west;
};

static bool has(const struct scanner *s, enum date_code code)
{
    return s->seen >> code & 1;
}

static int value_or(const struct scanner *s, enum date_code code, int otherwise)
{
    return has(s, code) ? s->values[code] : otherwise;
}

static int misfit(const struct scanner *s, const struct date_item *item)
{
    return call_fail(s->call, "invalid value for \"%.*s\" in \"%.*s\"", TEXT_SHOWN(item->written),
                     TEXT_SHOWN(s->whole));
}

static int record(struct scanner *s, const struct date_item *item, enum date_code code, int value)
{
    if (value_or(s, code, value) != value)
        return misfit(s, item);
    s->values[code] = value;
    s->seen |= 1U << code;
    return 0;
}

static int skip_spaces(struct scanner *s)
{
    const char *start = s->at;

    while (s->at < s->end && is_space(*s->at))
        s->at++;
    return s->at - start;
}

static bool is_separator(char c)
{
    return c == ' ' || ispunct((uint8_t)c);
}

/* A short year is the one nearest to 2020. */
static int whole_year(int year)
{
    return year + (year < 70     ? 2000
                   : year < 100  ? 1900
                   : year < 520  ? 2000
                   : year < 1000 ? 1000
                                 : 0);
}

/* A number that another follows at once has a fixed width. */
static int scan_number(struct scanner *s, const struct date_item *item, bool fixed)
{
    enum date_code code = item->code == CODE_HOUR12 ? CODE_HOUR : item->code;
    int value = 0, digits = 0;

    if (code == CODE_ZONE_HOUR) {
        s->west = *s->at == '-' || (is_digit(*s->at) && s->at > s->whole.data && s->at[-1] == '-');
        s->at += *s->at == '-' || *s->at == '+';
    }
    int width = code == CODE_ZONE_HOUR ? 2 : item->width;
    for (; s->at < s->end && is_digit(*s->at) && (!fixed || digits < width); digits++) {
        if (digits == 9)
            return misfit(s, item);
        value = 10 * value + (*s->at++ - '0');
    }
    if (digits < (fixed ? width : 1) || (code == CODE_FRACTION && digits > width))
        return misfit(s, item);
    if (code == CODE_FRACTION)
        value *= (int)word_powers_of_ten[6 - digits];
    if ((code == CODE_YEAR || code == CODE_ISO_YEAR) && width < 4 && digits < 4)
        value = whole_year(value);
    if (item->ordinal)
        s->at += MIN(s->end - s->at, 2);
    s->seen |= 1U << item->code & 1U << CODE_HOUR12;
    return record(s, item, code, value);
}

static int scan_word(struct scanner *s, const struct date_item *item)
{
    const char *const *words = date_item_words(item);
    size_t longest = 0;
    int found = 0;

    for (int i = 0; words[i]; i++) {
        size_t size = strnlen(words[i], item->width);
        if (size > longest && size <= (size_t)(s->end - s->at) &&
            !strncasecmp(s->at, words[i], size)) {
            longest = size;
            found = i;
        }
    }
    s->at += longest;
    if (!longest)
        return misfit(s, item);
    if (item->code == CODE_MONTH_NAME || item->code == CODE_ROMAN_MONTH)
        return record(s, item, CODE_MONTH, found + 1);
    return record(s, item, item->code, found);
}

static bool is_scannable(enum date_code code)
{
    return code != CODE_WEEK && code != CODE_WEEK_OF_MONTH && code != CODE_CENTURY &&
           code != CODE_JULIAN && code != CODE_ISO_DAY_OF_YEAR && code != CODE_QUARTER;
}

/* Spaces around a field are skipped, and may stand for the pattern's text. */
static int scan_items(struct scanner *s, const struct date_template *template)
{
    const struct date_item *end = template->items + template->count;
    int spare = skip_spaces(s);

    for (const struct date_item *item = template->items; item < end; item++) {
        if (item->code == CODE_TEXT) {
            bool separates = is_separator(*item->written.data);
            if (s->at < s->end && (separates ? is_separator(*s->at) : spare <= 0))
                s->at += utf8_next((struct text){ s->at, s->end - s->at }, 0);
            else
                spare--;
            continue;
        }
        if (!is_scannable(item->code))
            return call_fail(s->call, "the pattern \"%.*s\" is not supported for reading",
                             TEXT_SHOWN(item->written));
        skip_spaces(s);
        if (s->at == s->end && item->code != CODE_YEAR && item->code != CODE_ISO_YEAR)
            continue;
        bool fixed = !item->trimmed && !item->ordinal && item + 1 < end &&
                     (date_code_is_number(item[1].code) ||
                      (item[1].code == CODE_TEXT && is_digit(*item[1].written.data)));
        if (date_code_is_number(item->code) || item->code == CODE_ZONE_HOUR)
            TRY(scan_number(s, item, fixed));
        else
            TRY(scan_word(s, item));
        spare = skip_spaces(s);
    }
    return 0;
}

static bool assemble_date(const struct scanner *s, int32_t *days)
{
    int year = value_or(s, CODE_YEAR, 0);

    if (has(s, CODE_ISO_YEAR)) {
        int week = value_or(s, CODE_ISO_WEEK, 1), day = value_or(s, CODE_ISO_WEEKDAY, 1);
        if (has(s, CODE_YEAR) || has(s, CODE_MONTH) || has(s, CODE_DAY) || week < 1 || week > 53 ||
            day < 1 || day > 7 ||
            !date_from_civil((struct civil_date){ s->values[CODE_ISO_YEAR], 1, 4 }, days))
            return false;
        *days += 7 * (week - 1) + day - 1 - days_since_monday(*days);
        return true;
    }
    if (has(s, CODE_ISO_WEEK) || has(s, CODE_ISO_WEEKDAY) ||
        !date_from_civil(
            (struct civil_date){ year, value_or(s, CODE_MONTH, 1), value_or(s, CODE_DAY, 1) },
            days))
        return false;
    if (!has(s, CODE_DAY_OF_YEAR) || has(s, CODE_DAY))
        return true;
    if (s->values[CODE_DAY_OF_YEAR] > 366)
        return false;
    *days += s->values[CODE_DAY_OF_YEAR] - day_of_year(*days);
    return calendar_date(*days).year == year;
}

static bool assemble_time(const struct scanner *s, int64_t *micros)
{
    const int *v = s->values;
    int64_t hour = v[CODE_HOUR], offset = (int64_t)v[CODE_ZONE_HOUR] * 60 + v[CODE_ZONE_MINUTE];

    if (has(s, CODE_HOUR12) || has(s, CODE_MERIDIEM)) {
        if (hour < 1 || hour > 12)
            return false;
        hour = hour % 12 + 12 * (int64_t)v[CODE_MERIDIEM];
    }
    int64_t seconds = (hour * 60 + v[CODE_MINUTE]) * 60 + v[CODE_SECOND] + v[CODE_SECOND_OF_DAY];
    if (seconds >= 86400 || v[CODE_MINUTE] > 59 || v[CODE_SECOND] > 59 || v[CODE_ZONE_HOUR] > 15 ||
        v[CODE_ZONE_MINUTE] > 59)
        return false;
    *micros = (seconds + 60 * (s->west ? offset : -offset)) * MICROS_PER_SECOND + v[CODE_FRACTION];
    return true;
}

int date_template_scan(const struct call *call, const struct value *args, struct value *out)
{
    struct text text = args[0].text;
    struct scanner s = { call, text, text.data, text.data + text.size };
    const struct date_template *template;
    int64_t micros;
    int32_t days;

    TRY(call_date_template(call, args[1].text, &template));
    TRY(scan_items(&s, template));
    if (!has(&s, CODE_YEAR) && !has(&s, CODE_ISO_YEAR))
        return call_fail(call, "the pattern \"%.*s\" needs a year", TEXT_SHOWN(args[1].text));
    if (!assemble_date(&s, &days) || !assemble_time(&s, &micros))
        return call_fail(call, "date/time field value out of range: \"%.*s\"", TEXT_SHOWN(text));
    out->integer = call->expr->type.id == TYPE_DATE ? days : days * MICROS_PER_DAY + micros;
    return 0;
}
