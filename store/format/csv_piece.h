/* csv_piece.h: a span of a text file, read into a chunk for each column.
 *
 * Threads may read different spans of one file at once.
 */
#pragma once

#include "store/format/csv_column.h"
#include "store/format/csv_head.h"

struct csv_finding {
    const char *name;
    struct csv_rule rule;
    struct csv_evidence evidence;
};

/* What some rows have shown. It merges in any order, but for that of new columns. */
struct csv_findings {
    struct csv_tally tally;
    size_t column_count, capacity;
    struct csv_finding *columns; /* the head's, then any that JSON's rows have added */
};

/* The findings of no rows. */
int csv_findings_init(struct csv_findings *findings, const struct csv_head *head,
                      struct arena *arena, struct error *err) MUST_CHECK;
/* The names stay borrowed. */
int csv_findings_copy(const struct csv_findings *from, struct arena *arena,
                      struct csv_findings *out, struct error *err) MUST_CHECK;

struct csv_verdict csv_findings_verdict(const struct csv_head *head,
                                        const struct csv_findings *findings, size_t column);

/* The table that the findings make. It may lack the head's last columns. EINVAL if a column of the
 * target cannot be widened to hold them. */
int csv_findings_schema(const struct csv_head *head, const struct csv_findings *findings,
                        struct arena *arena, struct schema *out, struct error *err) MUST_CHECK;

struct csv_piece {
    const struct csv_head *head;
    const struct csv_span *span;
    enum isa isa;
    struct arena *arena;

    size_t row_count;
    uint64_t end_line;     /* of the row after the span, or after a failure of the bad row */
    bool is_beyond_repair; /* no bytes after the span could undo the failure */
    struct csv_tally tally;
    size_t column_count, known_count;
    struct csv_column *columns;
    struct csv_chunk *chunks;
    size_t *places; /* of the columns among the findings, once it has been added to them */
};

/* Gives the piece all the rows of its span, and sets its end_line and tally. */
typedef int csv_row_reader(struct csv_piece *piece, struct error *err);

/* Reads a span, which the chunks borrow from. Their types hold what is `known` too. After any
 * outcome csv_piece_fini() is due, before `arena` is reset. */
int csv_piece_read(csv_row_reader *read_rows, const struct csv_head *head,
                   const struct csv_span *span, const struct csv_findings *known, enum isa isa,
                   struct arena *arena, struct csv_piece *out, struct error *err) MUST_CHECK;
void csv_piece_fini(struct csv_piece *piece);

/* For a row reader: a column that is NULL in the rows so far. `name` is borrowed. */
int csv_piece_add_column(struct csv_piece *piece, const char *name, struct error *err) MUST_CHECK;

/* For a row reader: as csv_column_add(), but a misfit's error says where it is. */
int csv_piece_add_cells(struct csv_piece *piece, size_t column, const struct text *cells,
                        const uint64_t *lines, size_t *count, struct error *err) MUST_CHECK;

/* Adds what the piece showed. New columns go in `arena`. */
int csv_findings_add(struct csv_findings *findings, struct csv_piece *piece, struct arena *arena,
                     struct error *err) MUST_CHECK;

/* Makes a chunk again from its cells, or if it has no type from NULLs, as the verdict has it. The
 * new one lasts until `column` is finished with, which is due after any outcome. */
int csv_chunk_retype(struct csv_chunk *chunk, size_t row_count, const struct csv_head *head,
                     const struct csv_findings *findings, size_t index, enum isa isa,
                     struct arena *arena, struct csv_column *column, struct error *err) MUST_CHECK;

/* EINVAL, for the row on `line`. */
int csv_refuse_columns(uint64_t line, struct error *err) MUST_CHECK;
