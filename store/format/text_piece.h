/* text_piece.h: a span of a text file, read into a chunk for each column.
 *
 * Threads may read different spans of one file at once.
 */
#pragma once

#include "store/format/cell_column.h"
#include "store/format/text_head.h"

struct text_finding {
    const char *name;
    struct cell_rule rule;
    struct cell_evidence evidence;
};

/* What some rows have shown. It merges in any order, but for that of new columns. */
struct text_findings {
    struct text_tally tally;
    bool has_decimal_commas; /* in some column, so the points of the others may mark thousands */
    size_t column_count, capacity;
    struct text_finding *columns; /* the head's, then any that JSON's rows have added */
};

/* The findings of no rows. */
int text_findings_init(struct text_findings *findings, const struct text_head *head,
                       struct arena *arena, struct error *err) MUST_CHECK;
/* The names stay borrowed. */
int text_findings_copy(const struct text_findings *from, struct arena *arena,
                       struct text_findings *out, struct error *err) MUST_CHECK;

struct cell_verdict text_findings_verdict(const struct text_head *head,
                                          const struct text_findings *findings, size_t column);

/* The table that the findings make. It may lack the head's last columns. EINVAL if a column of the
 * target cannot be widened to hold them. */
int text_findings_schema(const struct text_head *head, const struct text_findings *findings,
                         struct arena *arena, struct schema *out, struct error *err) MUST_CHECK;

struct text_piece {
    const struct text_head *head;
    const struct text_span *span;
    enum isa isa;
    struct arena *arena;

    size_t row_count;
    uint64_t end_line;     /* of the row after the span, or after a failure of the bad row */
    bool is_beyond_repair; /* no bytes after the span could undo the failure */
    struct text_tally tally;
    size_t column_count, known_count;
    size_t dense_count; /* later columns are sparse, so that memory follows the span's bytes */
    bool has_sparse;
    struct cell_column *columns;
    struct cell_chunk *chunks;
    size_t *places; /* of the columns among the findings, once it has been added to them */
};

/* Gives the piece all the rows of its span, and sets its end_line and tally. */
typedef int text_row_reader(struct text_piece *piece, struct error *err);

/* Reads a span, which the chunks borrow from. Their types hold what is `known` too. After any
 * outcome text_piece_fini() is due, before `arena` is reset. */
int text_piece_read(text_row_reader *read_rows, const struct text_head *head,
                    const struct text_span *span, const struct text_findings *known, enum isa isa,
                    struct arena *arena, struct text_piece *out, struct error *err) MUST_CHECK;
void text_piece_fini(struct text_piece *piece);

/* For a row reader: a column that is NULL in the rows so far. `name` is borrowed. */
int text_piece_add_column(struct text_piece *piece, const char *name, struct error *err) MUST_CHECK;

/* For a row reader: says which rows a sparse column will get cells for. Until then it has none. */
int text_piece_set_rows(struct text_piece *piece, size_t column, const uint32_t *rows, size_t count,
                        struct error *err) MUST_CHECK;

/* For a row reader: as cell_column_add(), but a misfit's error says where it is. */
int text_piece_add_cells(struct text_piece *piece, size_t column, const struct text *cells,
                         const uint64_t *lines, size_t *count, struct error *err) MUST_CHECK;

/* Adds what the piece showed. New columns go in `arena`. */
int text_findings_add(struct text_findings *findings, struct text_piece *piece, struct arena *arena,
                      struct error *err) MUST_CHECK;

/* Makes a chunk again from its cells, or if it has no type from NULLs, as the verdict has it. The
 * new one lasts until `column` is finished with, which is due after any outcome. */
int cell_chunk_retype(struct cell_chunk *chunk, size_t row_count, const struct text_head *head,
                      const struct text_findings *findings, size_t index, enum isa isa,
                      struct arena *arena, struct cell_column *column, struct error *err)
    MUST_CHECK;

/* EINVAL, for the row on `line`. */
int text_refuse_columns(uint64_t line, struct error *err) MUST_CHECK;
