/* read_options.h: what a user may say about a text file, so that it need not be guessed.
 *
 *     delimiter    one ASCII character, or `tab`
 *     header, quotes, escapes    yes or no
 *     skip         a number of lines
 *     null         words that stand for NULL, one a line; adds to those given before
 *     date-order   dmy, mdy or ymd
 *     decimal      point or comma
 *     encoding     a name that iconv knows
 *     type         COLUMN=TYPE; the engine reads this one, as it knows SQL's names
 */
#pragma once

#include "store/vector/schema.h"
#include "store/vector/value.h"

enum read_choice { READ_GUESS, READ_YES, READ_NO };
enum date_order { DATE_ORDER_GUESS, DATE_ORDER_DMY, DATE_ORDER_MDY, DATE_ORDER_YMD };
enum decimal_mark { DECIMAL_GUESS, DECIMAL_POINT, DECIMAL_COMMA };

/* By those numbers, and ended by NULL. */
extern const char *const read_choice_names[], *const date_order_names[], *const decimal_names[];

/* Zeroed, it leaves everything to be guessed. */
struct read_options {
    char separator;
    enum read_choice header, quotes, escapes;
    bool skips;
    uint64_t skipped_lines;
    size_t null_count;
    struct text *nulls;
    enum date_order date_order;
    enum decimal_mark decimal;
    const char *encoding;
    size_t type_count;
    struct column *types;

    /* What a table has remembered. The decimal mark holds for a file with that separator. */
    char usual_separator;
    enum decimal_mark usual_decimal;
};

/* Copies `value` into `arena`. An unknown key or a bad value is EINVAL. */
int read_options_set(struct read_options *options, const char *key, const char *value,
                     struct arena *arena, struct error *err) MUST_CHECK;

static inline bool read_options_is_null(const struct read_options *options, struct text cell)
{
    for (size_t i = 0; i < options->null_count; i++)
        if (text_equal(cell, options->nulls[i]))
            return true;
    return false;
}
