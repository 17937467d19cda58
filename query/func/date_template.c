#include "query/func/date_template.h"

#include <ctype.h>

#include "query/func/build.h"

/* Each comes before those that it starts with. */
static const struct keyword {
    const char *name;
    enum date_code code;
    uint8_t width;
} keywords[] = {
    { "YYYY", CODE_YEAR, 4 },
    { "Y,YYY", CODE_UNSUPPORTED },
    { "YYY", CODE_YEAR, 3 },
    { "YY", CODE_YEAR, 2 },
    { "Y", CODE_YEAR, 1 },
    { "IYYY", CODE_ISO_YEAR, 4 },
    { "IYY", CODE_ISO_YEAR, 3 },
    { "IY", CODE_ISO_YEAR, 2 },
    { "IDDD", CODE_ISO_DAY_OF_YEAR, 3 },
    { "ID", CODE_ISO_WEEKDAY, 1 },
    { "IW", CODE_ISO_WEEK, 2 },
    { "I", CODE_ISO_YEAR, 1 },
    { "MM", CODE_MONTH, 2 },
    { "MONTH", CODE_MONTH_NAME, 9 },
    { "MON", CODE_MONTH_NAME, 3 },
    { "RM", CODE_ROMAN_MONTH, 4 },
    { "DDD", CODE_DAY_OF_YEAR, 3 },
    { "DD", CODE_DAY, 2 },
    { "DAY", CODE_DAY_NAME, 9 },
    { "DY", CODE_DAY_NAME, 3 },
    { "D", CODE_WEEKDAY, 1 },
    { "WW", CODE_WEEK, 2 },
    { "W", CODE_WEEK_OF_MONTH, 1 },
    { "Q", CODE_QUARTER, 1 },
    { "CC", CODE_CENTURY, 2 },
    { "J", CODE_JULIAN, 1 },
    { "HH24", CODE_HOUR, 2 },
    { "HH12", CODE_HOUR12, 2 },
    { "HH", CODE_HOUR12, 2 },
    { "MI", CODE_MINUTE, 2 },
    { "SSSSS", CODE_SECOND_OF_DAY, 1 },
    { "SSSS", CODE_SECOND_OF_DAY, 1 },
    { "SS", CODE_SECOND, 2 },
    { "MS", CODE_FRACTION, 3 },
    { "US", CODE_FRACTION, 6 },
    { "FF1", CODE_FRACTION, 1 },
    { "FF2", CODE_FRACTION, 2 },
    { "FF3", CODE_FRACTION, 3 },
    { "FF4", CODE_FRACTION, 4 },
    { "FF5", CODE_FRACTION, 5 },
    { "FF6", CODE_FRACTION, 6 },
    { "AM", CODE_MERIDIEM, 2 },
    { "PM", CODE_MERIDIEM, 2 },
    { "A.M.", CODE_MERIDIEM, 4 },
    { "P.M.", CODE_MERIDIEM, 4 },
    { "AD", CODE_ERA, 2 },
    { "BC", CODE_ERA, 2 },
    { "A.D.", CODE_ERA, 4 },
    { "B.C.", CODE_ERA, 4 },
    { "TZH", CODE_ZONE_HOUR, 3 },
    { "TZM", CODE_ZONE_MINUTE, 2 },
    { "TZ", CODE_ZONE_NAME, 3 },
    { "OF", CODE_ZONE_HOUR, 3 },
    { "FX", CODE_UNSUPPORTED },
};

const char *const *date_item_words(const struct date_item *item)
{
    static const char *const months[] = { "January",  "February", "March",  "April",     "May",
                                          "June",     "July",     "August", "September", "October",
                                          "November", "December", NULL };
    static const char *const days[] = { "Sunday",   "Monday", "Tuesday",  "Wednesday",
                                        "Thursday", "Friday", "Saturday", NULL };
    static const char *const roman[] = { "I",    "II", "III", "IV", "V",   "VI", "VII",
                                         "VIII", "IX", "X",   "XI", "XII", NULL };
    static const char *const halves[][3] = { { "AM", "PM" }, { "A.M.", "P.M." } };
    static const char *const eras[][2] = { { "AD" }, { "A.D." } };
    static const char *const zones[] = { "UTC", NULL }, *const offsets[] = { "+00", NULL };

    switch (item->code) {
    case CODE_MONTH_NAME:
        return months;
    case CODE_DAY_NAME:
        return days;
    case CODE_ROMAN_MONTH:
        return roman;
    case CODE_MERIDIEM:
        return halves[item->width > 2];
    case CODE_ERA:
        return eras[item->width > 2];
    default:
        return item->code == CODE_ZONE_NAME ? zones : offsets;
    }
}

/* Takes a keyword that is in upper or lower case or, if `capitalised`, has just a capital. */
static bool take(struct text *rest, const char *name, bool capitalised)
{
    size_t size = strlen(name);

    if (size > rest->size || strncasecmp(rest->data, name, size) != 0)
        return false;
    bool lower = islower(rest->data[0]) || (capitalised && islower(rest->data[1]));
    for (size_t i = 1; i < size; i++)
        if (rest->data[i] != (lower ? tolower(name[i]) : name[i]))
            return false;
    *rest = text_slice(*rest, size, rest->size);
    return true;
}

static bool take_keyword(struct text *rest, struct date_item *item)
{
    bool trimmed = take(rest, "FM", false) || take(rest, "TM", false);
    const char *start = rest->data;

    for (const struct keyword *k = keywords; k < keywords + COUNT_OF(keywords); k++) {
        if (!take(rest, k->name, k->code == CODE_MONTH_NAME || k->code == CODE_DAY_NAME))
            continue;
        *item = (struct date_item){ { start, rest->data - start }, k->code, k->width, trimmed };
        if (take(rest, "TH", false))
            item->ordinal = rest->data[-2];
        return true;
    }
    return false;
}

static int read_template(const struct call *call, struct text rest, struct date_template *template)
{
    bool quoted = false;

    for (template->count = 0; rest.size;) {
        struct date_item *item = &template->items[template->count];

        if (!quoted && take_keyword(&rest, item)) {
            if (item->code == CODE_UNSUPPORTED)
                return call_fail(call, "the pattern \"%.*s\" is not supported",
                                 TEXT_SHOWN(item->written));
            template->count++;
        } else if (take(&rest, "\"", false)) {
            quoted = !quoted;
        } else if (rest.size) {
            bool escapes = rest.size > 1 && *rest.data == '\\' && (quoted || rest.data[1] == '"');
            *item = (struct date_item){ utf8_character(rest, escapes) };
            rest = text_slice(rest, escapes + item->written.size, rest.size);
            template->count++;
        }
    }
    return 0;
}

int call_date_template(const struct call *call, struct text pattern,
                       const struct date_template **out)
{
    bool constant = expr_is_constant(call->expr->args[1]);

    if ((*out = call->memory->state))
        return 0;
    if (pattern.size > DATE_PATTERN_MAX_BYTES)
        return call_fail(call, "the pattern is longer than %d bytes", DATE_PATTERN_MAX_BYTES);

    struct date_template *template =
        arena_alloc(constant ? call->memory->arena : call->arena,
                    sizeof *template + pattern.size * sizeof *template->items);
    if (!template)
        return error_memory(call->err);
    TRY(read_template(call, constant ? call->expr->args[1]->constant.text : pattern, template));
    call->memory->state = constant ? template : NULL;
    *out = template;
    return 0;
}
