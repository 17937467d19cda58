/* csv_rows.c: the fields of CSV, handed to the columns of a piece. */
#include "store/format/text_reader.h"

static void split(const struct text_head *head, struct text text, size_t max_rows, enum isa isa,
                  struct text_split *out)
{
    csv_scan_kernels_for(isa)->split(text, head->dialect.syntax, max_rows, out);
}

static void drop_nulls(const struct read_options *options, struct text *cells, size_t count)
{
    for (size_t row = 0; row < count; row++)
        if (cells[row].data && read_options_is_null(options, cells[row]))
            cells[row] = (struct text){ 0 };
}

/* Text is unescaped only once the whole file has shown that its backslashes are escapes. */
static int look_for_escapes(struct text_piece *piece, struct csv_reader *reader,
                            struct cell_column *column, struct text *cells, struct error *err)
{
    for (size_t row = 0; row < reader->row_count; row++) {
        enum cell_backslashes found =
            cells[row].data ? cell_find_backslashes(cells[row]) : CELL_NO_BACKSLASH;
        if (found == CELL_STRAY_BACKSLASH && piece->head->plan.options->escapes != READ_YES) {
            cell_sight(&reader->tally.stray_backslashes, reader->lines[row]);
        } else if (found && column->rule.type.id == TYPE_BYTEA) {
            char *bytes = arena_bytes(piece->arena, cells[row].size);
            if (!bytes)
                return error_memory(err);
            cells[row] = (struct text){ bytes, cell_unescape(bytes, cells[row]) - bytes };
        } else if (found) {
            cell_sight(&column->seen.escapes, reader->lines[row]);
        }
    }
    return 0;
}

/* After a misfit, later columns are read only as far as its row, to find the first in the file. */
static int add_batch(struct text_piece *piece, struct csv_reader *reader, struct error *err)
{
    const struct text_head *head = piece->head;
    bool has_backslash = head->dialect.may_escape && csv_reader_has_backslash(reader);
    struct text cells[TEXT_BATCH_ROWS];
    int outcome = 0;

    for (size_t i = 0; i < piece->column_count && reader->row_count; i++) {
        bool is_there = head->fields[i] != CSV_NO_FIELD;
        if (is_there) {
            bool trims = !head->plan.declared || head->rules[i].type.id != TYPE_TEXT;
            TRY(csv_reader_cells(reader, head->fields[i], trims, cells, err));
            if (head->plan.options->null_count)
                drop_nulls(head->plan.options, cells, reader->row_count);
            if (has_backslash)
                TRY(look_for_escapes(piece, reader, &piece->columns[i], cells, err));
        }
        int rc = text_piece_add_cells(piece, i, is_there ? cells : NULL, reader->lines,
                                      &reader->row_count, err);
        if (rc && rc != -EINVAL)
            return rc;
        outcome = rc ? rc : outcome;
    }
    return outcome;
}

static int read_rows(struct text_piece *piece, struct error *err)
{
    struct csv_reader reader;

    TRY(csv_reader_init(&reader, &piece->head->dialect, piece->span, piece->isa, piece->arena,
                        err));
    for (;;) {
        int rc = csv_reader_next(&reader, TEXT_BATCH_ROWS, err);
        if (rc || !reader.row_count) {
            piece->end_line = reader.line;
            piece->tally = reader.tally;
            return rc;
        }
        TRY(add_batch(piece, &reader, err));
        piece->row_count += reader.row_count;
    }
}

static bool is_skipped(const struct text_head *head, const struct text_span *span, enum isa isa,
                       struct arena *scratch)
{
    struct csv_reader reader;
    struct error found_again_later;

    return csv_reader_init(&reader, &head->dialect, span, isa, scratch, &found_again_later) == 0 &&
           csv_reader_next(&reader, 1, &found_again_later) == 0 && !reader.row_count;
}

const struct text_reader csv_text_reader = { csv_head_read, split, read_rows, is_skipped };
