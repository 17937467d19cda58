/* json_kernels.h: finds where the rows of JSON end, 64 bytes at a time.
 *
 * A row ends with the brace that closes an outermost object. Brackets and commas around rows, and
 * all that is wrong with the text, are left to the reader.
 */
#pragma once

#include "store/format/csv_scan_kernels.h"

struct json_kernels {
    /* Extends `split` over `text`, up to `max_rows` rows in all. */
    void (*split)(struct text text, size_t max_rows, struct text_split *split);
    size_t (*count_lines)(struct text text);
};

DECLARE_KERNELS(json_kernels);
