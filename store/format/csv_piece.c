#include "store/format/csv_piece.h"

#include <inttypes.h>

int csv_findings_copy(const struct csv_head *head, const struct csv_findings *from,
                      struct arena *arena, struct csv_findings *out, struct error *err)
{
    size_t size = head->schema.column_count * sizeof *out->columns;

    *out = from ? (struct csv_findings){ from->tally, arena_copy(arena, from->columns, size) }
                : (struct csv_findings){ .columns = arena_zalloc(arena, size) };
    return out->columns ? 0 : error_memory(err);
}

void csv_findings_add(struct csv_findings *findings, const struct csv_piece *piece)
{
    csv_tally_merge(&findings->tally, &piece->tally);
    for (size_t i = 0; i < piece->column_count; i++)
        csv_evidence_merge(&findings->columns[i], &piece->columns[i].seen);
}

static bool is_all_null(const struct csv_evidence *evidence)
{
    return csv_evidence_kind(evidence) == CSV_EMPTY && !evidence->kinds[CSV_NULL_WORD].count &&
           !evidence->kinds[CSV_EMPTY].count;
}

int csv_findings_schema(const struct csv_head *head, const struct csv_findings *findings,
                        struct arena *arena, struct schema *out, struct error *err)
{
    size_t count = head->schema.column_count;

    while (count > head->named_count && is_all_null(&findings->columns[count - 1]))
        count--;
    struct column *columns = arena_copy(arena, head->schema.columns, count * sizeof *columns);
    if (!columns)
        return error_memory(err);
    for (size_t i = 0; i < count && !head->declared; i++)
        columns[i].type = csv_evidence_type(&findings->columns[i]);
    *out = (struct schema){ count, columns };
    return 0;
}

static int open_columns(const struct csv_head *head, size_t max_rows,
                        const struct csv_findings *known, enum isa isa, struct arena *arena,
                        struct csv_piece *piece, struct error *err)
{
    size_t count = head->schema.column_count;

    piece->columns = arena_alloc(arena, count * sizeof *piece->columns);
    piece->chunks = arena_alloc(arena, count * sizeof *piece->chunks);
    if (!piece->columns || !piece->chunks)
        return error_memory(err);
    while (piece->column_count < count) {
        size_t i = piece->column_count++;
        struct csv_column *column = &piece->columns[i];
        TRY(head->declared
                ? csv_declared_init(column, head->schema.columns[i].type, max_rows, isa, arena, err)
                : csv_column_init(column, &known->columns[i], max_rows, isa, arena, err));
    }
    return 0;
}

static int add_inferred(struct csv_reader *reader, struct csv_piece *piece, struct error *err)
{
    struct text cells[CSV_BATCH_ROWS];

    for (size_t i = 0; i < piece->column_count; i++) {
        TRY(csv_reader_cells(reader, i, true, cells, err));
        TRY(csv_column_add(&piece->columns[i], cells, reader->lines, reader->row_count, err));
    }
    return 0;
}

/* After a misfit, later columns are read only as far as its row, to find the first in the file. */
static int add_declared(const struct csv_head *head, struct csv_reader *reader,
                        struct csv_piece *piece, struct error *err)
{
    struct text cells[CSV_BATCH_ROWS];
    int outcome = 0;

    for (size_t i = 0; i < piece->column_count; i++) {
        const struct column *declared = &head->schema.columns[i];
        struct csv_column *column = &piece->columns[i];
        if (head->fields[i] == CSV_NO_FIELD)
            memset(cells, 0, sizeof cells);
        else
            TRY(csv_reader_cells(reader, head->fields[i], declared->type.id != TYPE_TEXT, cells,
                                 err));
        int rc = csv_declared_add(column, declared, cells, reader->lines, reader->row_count, err);
        if (rc) {
            reader->row_count = column->draft.row_count - piece->row_count;
            reader->line = reader->lines[reader->row_count];
            outcome = error_wrap(err, rc, "line %" PRIu64 ", column \"%s\"", reader->line,
                                 declared->name);
        }
    }
    return outcome;
}

static int read_rows(const struct csv_head *head, struct csv_reader *reader,
                     struct csv_piece *piece, struct error *err)
{
    for (;;) {
        TRY(csv_reader_next(reader, CSV_BATCH_ROWS, err));
        if (!reader->row_count)
            return 0;
        TRY(head->declared ? add_declared(head, reader, piece, err)
                           : add_inferred(reader, piece, err));
        piece->row_count += reader->row_count;
    }
}

int csv_piece_read(const struct csv_head *head, const struct csv_span *span,
                   const struct csv_findings *known, enum isa isa, struct arena *arena,
                   struct csv_piece *out, struct error *err)
{
    struct csv_reader reader;

    *out = (struct csv_piece){ .end_line = span->first_line };
    TRY(csv_reader_init(&reader, &head->dialect, span, isa, arena, err));
    TRY(open_columns(head, span->max_rows, known, isa, arena, out, err));
    int rc = read_rows(head, &reader, out, err);
    out->end_line = reader.line;
    out->tally = reader.tally;
    for (size_t i = 0; i < out->column_count && !rc; i++) {
        if (head->declared) {
            out->chunks[i] = csv_declared_finish(&out->columns[i], head->schema.columns[i].type);
            continue;
        }
        /* Spreadsheets choose semicolons where the comma marks decimals. */
        if (head->dialect.separator == ';')
            csv_column_doubt_points(&out->columns[i]);
        rc = csv_column_finish(&out->columns[i], &out->chunks[i], err);
    }
    return rc;
}

void csv_piece_fini(struct csv_piece *piece)
{
    for (size_t i = 0; i < piece->column_count; i++)
        csv_column_fini(&piece->columns[i]);
    piece->column_count = 0;
}

bool csv_span_is_skipped(const struct csv_head *head, const struct csv_span *span, enum isa isa,
                         struct arena *scratch)
{
    struct csv_reader reader;
    struct error found_again_later;

    return csv_reader_init(&reader, &head->dialect, span, isa, scratch, &found_again_later) == 0 &&
           csv_reader_next(&reader, 1, &found_again_later) == 0 && !reader.row_count;
}

int csv_chunk_retype(struct csv_chunk *chunk, size_t row_count, const struct csv_evidence *evidence,
                     enum isa isa, struct arena *arena, struct csv_column *column,
                     struct error *err)
{
    static const uint64_t no_lines[CSV_BATCH_ROWS];

    TRY(csv_column_init(column, evidence, row_count, isa, arena, err));
    struct text *cells = arena_alloc(arena, row_count * sizeof *cells);
    if (!cells)
        return error_memory(err);
    TRY(csv_chunk_cells(chunk, row_count, arena, cells, err));
    for (size_t row = 0; row < row_count; row += CSV_BATCH_ROWS)
        TRY(csv_column_add(column, cells + row, no_lines, MIN(CSV_BATCH_ROWS, row_count - row),
                           err));
    return csv_column_finish(column, chunk, err);
}
