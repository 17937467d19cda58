/* text_reader.h: what loading needs of a text format.
 *
 * CSV and JSON differ in how they find rows and cells. From cells on they share all of
 * text_piece.h.
 */
#pragma once

#include "store/format/text_piece.h"

struct text_reader {
    /* As csv_head_read(). */
    int (*read_head)(struct text text, const struct read_plan *plan, enum isa isa,
                     struct arena *arena, struct text_head *out, struct error *err);
    /* Extends `split` over `text`, up to `max_rows` rows in all. */
    void (*split)(const struct text_head *head, struct text text, size_t max_rows, enum isa isa,
                  struct text_split *split);
    text_row_reader *read_rows;
    /* If set, whether a span has only lines that are skipped. Quick if it has not. */
    bool (*is_skipped)(const struct text_head *head, const struct text_span *span, enum isa isa,
                       struct arena *scratch);
    /* If set, checks that a file may end with `rest`, which has been read without fault. */
    int (*check_end)(const struct text_head *head, struct text rest, uint64_t line,
                     struct error *err);
    bool adds_columns; /* so pieces are added to the findings in the order of the file */
};

extern const struct text_reader csv_text_reader, json_text_reader;
