/* cell_respell.h: cells as people and other programs write them, put as colfs would. */
#pragma once

#include "store/format/read_options.h"

/* One way to read numbers and dates. Neither member is a guess. */
struct cell_style {
    enum decimal_mark decimal;
    enum date_order date_order;
};

struct cell_respelling {
    char bytes[128]; /* with room for what scanners read past the end */
    size_t size;
    bool has_short_year;
};

/* Rewrites a number with thousands separators or a decimal comma, or a date or time in another
 * spelling than ISO 8601. False if the cell has no such form; the result may still be no value. */
bool cell_respell(struct text cell, struct cell_style style, struct cell_respelling *out);

static inline struct text cell_respelled(const struct cell_respelling *respelling)
{
    return (struct text){ respelling->bytes, respelling->size };
}

/* Whether a cell's backslashes could all have come from escaping a tab, a line end or a backslash.
 * `\N` counts as none, and one stray backslash outweighs any others. */
enum cell_backslashes { CELL_NO_BACKSLASH, CELL_ESCAPES, CELL_STRAY_BACKSLASH };
enum cell_backslashes cell_find_backslashes(struct text cell);

/* Undoes those escapes, and returns the end. `out` may be the cell itself. */
char *cell_unescape(char *out, struct text cell);
