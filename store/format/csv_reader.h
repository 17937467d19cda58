/* csv_reader.h: the rows of data in a span of CSV, without the lines that are skipped. */
#pragma once

#include "store/format/cell_evidence.h"
#include "store/format/csv_lexer.h"

/* What the start of a file decided about all its rows. */
struct csv_dialect {
    struct csv_syntax syntax;
    bool may_escape;       /* with backslashes */
    size_t field_count;    /* of every row */
    size_t read_count;     /* fields after so many are left by trailing separators */
    struct text header;    /* as it was written; empty if there is none */
    bool skips_repeats;    /* of the header */
    bool keeps_empty_rows; /* as rows of NULLs, if they have `field_count` fields */
};

/* Whole rows of a file; the last may lack its line end. */
struct text_span {
    struct text text;
    uint64_t first_line;
    size_t max_rows; /* at least as many as it has */
    bool is_first;   /* it follows the head */
};

/* What reading has skipped or changed. Zero it to begin. */
struct text_tally {
    struct cell_sighting blank_lines, empty_rows, repeats, kept_repeats;
    struct cell_sighting trimmed, bare_quotes, tab_quotes,
        stray_backslashes;          /* these have no full count */
    uint64_t last_line, total_line; /* of the last row, and of the last seen to be a total */
};

void text_tally_merge(struct text_tally *tally, const struct text_tally *other);

struct csv_reader {
    const struct csv_dialect *dialect;
    struct arena *arena;
    struct text_tally tally;
    size_t at;     /* of the next row, or after a failure of the bad one */
    uint64_t line; /* likewise */
    size_t row_count;
    const uint32_t *ends[TEXT_BATCH_ROWS];
    uint64_t lines[TEXT_BATCH_ROWS];
    struct csv_lexer lexer;
};

/* Borrows all it is given. */
int csv_reader_init(struct csv_reader *reader, const struct csv_dialect *dialect,
                    const struct text_span *span, enum isa isa, struct arena *arena,
                    struct error *err) MUST_CHECK;

/* Moves to the next batch of up to `max_rows` rows, which is empty only at the end. A bad row is
 * EINVAL, once all the rows before it have been given. */
int csv_reader_next(struct csv_reader *reader, size_t max_rows, struct error *err) MUST_CHECK;

/* One field of each row of the batch. The cells last as long as the span and the arena. */
int csv_reader_cells(struct csv_reader *reader, size_t field, bool trims, struct text *cells,
                     struct error *err) MUST_CHECK;

bool csv_reader_has_backslash(const struct csv_reader *reader);

/* Whether a row repeats a header, perhaps after the byte-order mark of another file. */
bool csv_row_repeats(const struct csv_row *row, struct text header);
