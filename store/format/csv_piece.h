/* csv_piece.h: a span of a CSV file, read into a chunk for each column.
 *
 * Threads may read different spans of one file at once.
 */
#pragma once

#include "store/format/csv_column.h"
#include "store/format/csv_head.h"

/* What some rows have shown. It merges in any order. */
struct csv_findings {
    struct csv_tally tally;
    struct csv_evidence *columns; /* one for each of the head's */
};

/* A copy of `from` in `arena`, or if that is NULL the findings of no rows. */
int csv_findings_copy(const struct csv_head *head, const struct csv_findings *from,
                      struct arena *arena, struct csv_findings *out, struct error *err) MUST_CHECK;

/* The table that the findings make, with the head's names. It may lack the head's last columns. */
int csv_findings_schema(const struct csv_head *head, const struct csv_findings *findings,
                        struct arena *arena, struct schema *out, struct error *err) MUST_CHECK;

struct csv_piece {
    size_t row_count;
    uint64_t end_line; /* of the row after the span, or after a failure of the bad row */
    size_t column_count;
    struct csv_chunk *chunks;
    struct csv_tally tally;
    struct csv_column *columns;
};

/* Reads a span, which the chunks borrow from. Their types hold what is `known` too. After any
 * outcome csv_piece_fini() is due, before `arena` is reset. */
int csv_piece_read(const struct csv_head *head, const struct csv_span *span,
                   const struct csv_findings *known, enum isa isa, struct arena *arena,
                   struct csv_piece *out, struct error *err) MUST_CHECK;
void csv_piece_fini(struct csv_piece *piece);

/* Adds what the piece showed. */
void csv_findings_add(struct csv_findings *findings, const struct csv_piece *piece);

/* Whether the span has only lines that are skipped. Quick if it has not. */
bool csv_span_is_skipped(const struct csv_head *head, const struct csv_span *span, enum isa isa,
                         struct arena *scratch);

/* Makes a chunk again from its cells, in the type of `evidence`, which has seen them. The new one
 * lasts until `column` is finished with, which is due after any outcome. */
int csv_chunk_retype(struct csv_chunk *chunk, size_t row_count, const struct csv_evidence *evidence,
                     enum isa isa, struct arena *arena, struct csv_column *column,
                     struct error *err) MUST_CHECK;
