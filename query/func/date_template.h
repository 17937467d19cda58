/* date_template.h: the patterns of to_char, to_date and to_timestamp, cut into items. */
#pragma once

#include "query/func/call.h"

enum { DATE_PATTERN_MAX_BYTES = 1024 };

enum date_code {
    CODE_TEXT, /* one character */
    /* Numbers. */
    CODE_YEAR,
    CODE_ISO_YEAR,
    CODE_MONTH,
    CODE_DAY,
    CODE_DAY_OF_YEAR,
    CODE_ISO_DAY_OF_YEAR,
    CODE_WEEKDAY,
    CODE_ISO_WEEKDAY,
    CODE_WEEK,
    CODE_ISO_WEEK,
    CODE_WEEK_OF_MONTH,
    CODE_QUARTER,
    CODE_CENTURY,
    CODE_JULIAN,
    CODE_HOUR,
    CODE_HOUR12,
    CODE_MINUTE,
    CODE_SECOND,
    CODE_SECOND_OF_DAY,
    CODE_FRACTION,
    CODE_ZONE_MINUTE,
    /* Words. */
    CODE_MONTH_NAME,
    CODE_DAY_NAME,
    CODE_ROMAN_MONTH,
    CODE_MERIDIEM,
    CODE_ERA,
    CODE_ZONE_NAME,
    CODE_ZONE_HOUR,
    CODE_UNSUPPORTED,
};

struct date_item {
    struct text written; /* its letter case is that of a word that it prints */
    enum date_code code;
    uint8_t width;
    bool trimmed; /* by FM */
    char ordinal; /* 'T' or 't' if TH or th follows */
};

struct date_template {
    size_t count;
    struct date_item items[];
};

static inline bool date_code_is_number(enum date_code code)
{
    return code > CODE_TEXT && code < CODE_MONTH_NAME;
}

/* The template for a call whose second argument is `pattern`. A constant one is read once. */
int call_date_template(const struct call *call, struct text pattern,
                       const struct date_template **out) MUST_CHECK;

/* The spellings of a word's values, in order and then NULL. Those of names may be cut to `width`.
 */
const char *const *date_item_words(const struct date_item *item);

row_function date_template_print, date_template_scan;
