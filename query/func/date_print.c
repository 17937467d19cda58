/* to_char of timestamps and intervals. */
#include <ctype.h>

#include "query/func/date_template.h"
#include "query/func/datetime.h"
#include "store/vector/number_text.h"

enum { ITEM_MAX_BYTES = 24, JULIAN_DAY_1970 = 2440588 };

/* An interval's fields may be negative, and its `days` are not a date. */
struct fields {
    struct civil_date date;
    int32_t days;
    int64_t micros;
};

static int64_t number_of(const struct date_item *item, const struct fields *f)
{
    int64_t seconds = f->micros / MICROS_PER_SECOND;

    switch (item->code) {
    case CODE_YEAR:
    case CODE_ISO_YEAR: {
        int year =
            item->code == CODE_YEAR ? f->date.year : calendar_date(thursday_of(f->days)).year;
        return item->width < 4 ? year % (int)word_powers_of_ten[item->width] : year;
    }
    case CODE_MONTH:
        return f->date.month;
    case CODE_DAY:
        return f->date.day;
    case CODE_DAY_OF_YEAR:
        return day_of_year(f->days);
    case CODE_ISO_DAY_OF_YEAR:
        return 7 * (iso_week(f->days) - 1) + days_since_monday(f->days) + 1;
    case CODE_WEEKDAY:
        return days_since_sunday(f->days) + 1;
    case CODE_ISO_WEEKDAY:
        return days_since_monday(f->days) + 1;
    case CODE_WEEK:
        return (day_of_year(f->days) + 6) / 7;
    case CODE_ISO_WEEK:
        return iso_week(f->days);
    case CODE_WEEK_OF_MONTH:
        return (f->date.day + 6) / 7;
    case CODE_QUARTER:
        return (f->date.month + 2) / 3;
    case CODE_CENTURY:
        return (f->date.year + 99) / 100;
    case CODE_JULIAN:
        return f->days + JULIAN_DAY_1970;
    case CODE_HOUR:
        return seconds / 3600;
    case CODE_HOUR12:
        return seconds / 3600 % 12 ? seconds / 3600 % 12 : 12;
    case CODE_MINUTE:
        return seconds / 60 % 60;
    case CODE_SECOND:
        return seconds % 60;
    case CODE_SECOND_OF_DAY:
        return seconds;
    case CODE_FRACTION:
        return f->micros % MICROS_PER_SECOND / (int64_t)word_powers_of_ten[6 - item->width];
    default:
        return 0;
    }
}

static char *print_number(char *out, const struct date_item *item, int64_t number)
{
    static const char *const suffixes[][4] = { { "th", "st", "nd", "rd" },
                                               { "TH", "ST", "ND", "RD" } };
    uint64_t magnitude = integer_magnitude(number);
    unsigned width = item->trimmed && item->code != CODE_FRACTION ? 1 : item->width;

    if (number < 0) {
        *out++ = '-';
        width -= item->code == CODE_DAY || item->code == CODE_FRACTION;
    }
    if (magnitude < word_powers_of_ten[width])
        out = digits_print(out, digits_split(magnitude), width);
    else
        out = unsigned_print(out, magnitude);
    if (!item->ordinal)
        return out;
    bool plain = magnitude % 10 > 3 || magnitude / 10 % 10 == 1;
    return stpcpy(out, suffixes[item->ordinal == 'T'][plain ? 0 : magnitude % 10]);
}

static char *print_word(char *out, const struct date_item *item, const struct fields *f)
{
    size_t index = 0;

    if (item->code == CODE_MONTH_NAME || item->code == CODE_ROMAN_MONTH)
        index = f->date.month - 1;
    else if (item->code == CODE_DAY_NAME)
        index = days_since_sunday(f->days);
    else if (item->code == CODE_MERIDIEM)
        index = f->micros % MICROS_PER_DAY >= MICROS_PER_DAY / 2;

    const char *word = date_item_words(item)[index];
    bool lower = islower(item->written.data[0]), upper = !islower(item->written.data[1]);
    for (size_t i = 0; i < item->width && (*word || !item->trimmed); i++) {
        char c = *word ? *word++ : ' ';
        *out++ = (char)(lower ? tolower(c) : upper ? toupper(c) : c);
    }
    return out;
}

static bool suits_interval(enum date_code code)
{
    return code == CODE_YEAR || code == CODE_MONTH || code == CODE_DAY || code == CODE_MERIDIEM ||
           (code >= CODE_HOUR && code <= CODE_FRACTION);
}

int date_template_print(const struct call *call, const struct value *args, struct value *out)
{
    enum type_id type = call->expr->args[0]->type.id;
    const struct date_template *template;
    char text[DATE_PATTERN_MAX_BYTES * ITEM_MAX_BYTES + MEMORY_SLACK], *end = text, *data;
    struct fields f = { 0 };

    TRY(call_date_template(call, args[1].text, &template));
    if (type == TYPE_INTERVAL) {
        struct interval span = args[0].interval;
        f.date = (struct civil_date){ span.months / 12, span.months % 12, span.days };
        f.micros = span.micros;
    } else {
        f.days = timestamp_date((int64_t)args[0].integer);
        f.date = calendar_date(f.days);
        f.micros = time_of_day((int64_t)args[0].integer);
    }

    for (const struct date_item *item = template->items; item < template->items + template->count;
         item++) {
        if (item->code == CODE_TEXT && item->written.size == 1)
            *end++ = *item->written.data;
        else if (item->code == CODE_TEXT)
            end = mempcpy(end, item->written.data, item->written.size);
        else if (type == TYPE_INTERVAL && !suits_interval(item->code))
            return call_fail(call,
                             "the pattern \"%.*s\" is not supported for an interval or a time",
                             TEXT_SHOWN(item->written));
        else if (date_code_is_number(item->code))
            end = print_number(end, item, number_of(item, &f));
        else if (item->code != CODE_ZONE_NAME || type == TYPE_TIMESTAMPTZ)
            end = print_word(end, item, &f);
    }
    out->is_null = !args[1].text.size;
    TRY(call_create_text(call, end - text, &data, out));
    memcpy(data, text, end - text);
    return 0;
}
