#include "store/format/csv_reader.h"

#include <inttypes.h>
#include <strings.h>

#include "store/vector/schema.h"

/* A batch has room for the widest row, and stays near the CPU. */
enum { BATCH_MIN_FIELDS = SCHEMA_MAX_COLUMNS + 1, BATCH_MAX_FIELDS = 8 * SCHEMA_MAX_COLUMNS };

void text_tally_merge(struct text_tally *tally, const struct text_tally *other)
{
    cell_sighting_merge(&tally->blank_lines, other->blank_lines);
    cell_sighting_merge(&tally->empty_rows, other->empty_rows);
    cell_sighting_merge(&tally->repeats, other->repeats);
    cell_sighting_merge(&tally->kept_repeats, other->kept_repeats);
    cell_sighting_merge(&tally->trimmed, other->trimmed);
    cell_sighting_merge(&tally->bare_quotes, other->bare_quotes);
    cell_sighting_merge(&tally->tab_quotes, other->tab_quotes);
    cell_sighting_merge(&tally->stray_backslashes, other->stray_backslashes);
    tally->last_line = MAX(tally->last_line, other->last_line);
    tally->total_line = MAX(tally->total_line, other->total_line);
}

int csv_reader_init(struct csv_reader *reader, const struct csv_dialect *dialect,
                    const struct text_span *span, enum isa isa, struct arena *arena,
                    struct error *err)
{
    size_t max_fields = MAX(TEXT_BATCH_ROWS * dialect->field_count, BATCH_MIN_FIELDS);

    reader->dialect = dialect;
    reader->arena = arena;
    reader->tally = (struct text_tally){ 0 };
    reader->at = reader->row_count = 0;
    reader->line = span->first_line;
    return csv_lexer_init(&reader->lexer, span->text, dialect->syntax,
                          MIN(max_fields, BATCH_MAX_FIELDS), isa, arena, err);
}

bool csv_row_repeats(const struct csv_row *row, struct text header)
{
    const size_t mark_size = strlen(TEXT_BYTE_ORDER_MARK);
    struct text bytes = row->bytes;

    if (bytes.size >= mark_size && memcmp(bytes.data, TEXT_BYTE_ORDER_MARK, mark_size) == 0)
        bytes = (struct text){ bytes.data + mark_size, bytes.size - mark_size };
    return header.size && bytes.data[0] == header.data[0] && text_equal(bytes, header);
}

static bool holds_only(struct text bytes, char one, char other)
{
    for (size_t i = 0; i < bytes.size; i++)
        if (bytes.data[i] != one && bytes.data[i] != other)
            return false;
    return true;
}

/* Whether the row is no data; if so, it is counted. */
static bool skip_row(struct csv_reader *reader, const struct csv_row *row)
{
    const struct csv_dialect *dialect = reader->dialect;
    struct text_tally *tally = &reader->tally;

    if (holds_only(row->bytes, dialect->syntax.separator, ' ')) {
        if (dialect->keeps_empty_rows && row->field_count == dialect->field_count)
            return false;
        cell_sight(row->field_count == 1 ? &tally->blank_lines : &tally->empty_rows, row->line);
        return true;
    }
    if (!csv_row_repeats(row, dialect->header))
        return false;
    cell_sight(dialect->skips_repeats ? &tally->repeats : &tally->kept_repeats, row->line);
    return dialect->skips_repeats;
}

static int check_shape(const struct csv_reader *reader, const struct csv_row *row,
                       struct error *err)
{
    const struct csv_dialect *dialect = reader->dialect;

    if (row->field_count != dialect->field_count) {
        error_format(err, -EINVAL, "line %" PRIu64 ": %zu field%s, but %zu %s expected", row->line,
                     row->field_count, row->field_count == 1 ? "" : "s", dialect->field_count,
                     dialect->field_count == 1 ? "is" : "are");
        if (row->field_count > dialect->field_count)
            error_hint(err, "quote a field that holds the separator, and remove any title");
        return -EINVAL;
    }
    for (size_t i = dialect->read_count; i < row->field_count; i++)
        if (csv_row_cell(&reader->lexer, row, i, true).text.size)
            return error_set(err, -EINVAL, "line %" PRIu64 ": field %zu has a value but no column",
                             row->line, i + 1);
    return 0;
}

static int take_row(struct csv_reader *reader, size_t index, struct error *err)
{
    struct csv_row row = csv_lexer_row(&reader->lexer, index);

    if (!csv_row_is_sound(&reader->lexer, &row))
        return csv_lexer_explain(&reader->lexer, index, err);
    if (reader->lexer.tokens.bare_at < row.at + row.bytes.size)
        cell_sight(&reader->tally.bare_quotes, row.line);
    if (skip_row(reader, &row))
        return 0;
    TRY(check_shape(reader, &row, err));
    reader->ends[reader->row_count] = row.ends;
    reader->lines[reader->row_count++] = row.line;
    return 0;
}

static bool is_total_label(struct text cell)
{
    static const char *const labels[] = { "total", "totals", "grand total", "sum" };

    for (size_t i = 0; i < COUNT_OF(labels); i++) {
        size_t size = strlen(labels[i]);
        if (cell.size >= size && strncasecmp(cell.data, labels[i], size) == 0 &&
            (cell.size == size || cell.data[size] == ':' || cell.data[size] == ' '))
            return true;
    }
    return false;
}

/* Any batch may turn out to be the file's last. */
static void tally_last_row(struct csv_reader *reader)
{
    const uint32_t *ends = reader->ends[reader->row_count - 1];
    struct text label = { 0 };

    for (size_t i = 0; i < reader->dialect->read_count && !label.size; i++)
        label = csv_field_cell(csv_field(reader->lexer.text.data, ends + i),
                               reader->dialect->syntax.has_quotes, true)
                    .text;
    reader->tally.last_line = reader->lines[reader->row_count - 1];
    if (label.size && is_total_label(label))
        reader->tally.total_line = reader->tally.last_line;
}

int csv_reader_next(struct csv_reader *reader, size_t max_rows, struct error *err)
{
    struct csv_lexer *lexer = &reader->lexer;
    int rc = 0;

    reader->row_count = 0;
    while (!rc && !reader->row_count && reader->at < lexer->text.size) {
        csv_lexer_fill(lexer, reader->at, reader->line, max_rows);
        if (!lexer->tokens.row_count)
            return csv_lexer_explain(lexer, 0, err);
        size_t taken = 0;
        while (taken < lexer->tokens.row_count && !(rc = take_row(reader, taken, err)))
            taken++;
        reader->at = csv_lexer_offset(lexer, taken);
        reader->line = csv_lexer_line(lexer, taken);
    }
    if (!reader->row_count)
        return rc;
    tally_last_row(reader);
    return 0;
}

bool csv_reader_has_backslash(const struct csv_reader *reader)
{
    size_t start = csv_lexer_offset(&reader->lexer, 0);

    return memchr(reader->lexer.text.data + start, '\\', reader->at - start);
}

static __attribute__((noinline)) int unwrap_cell(struct csv_reader *reader, size_t row, bool trims,
                                                 struct text *text, struct error *err)
{
    struct csv_cell cell = csv_field_cell(*text, reader->dialect->syntax.has_quotes, trims);

    *text = cell.text;
    if (cell.trimmed)
        cell_sight(&reader->tally.trimmed, reader->lines[row]);
    if (cell.quoted && reader->dialect->may_escape && cell.text.size)
        cell_sight(&reader->tally.tab_quotes, reader->lines[row]);
    if (cell.quoted && reader->lexer.tokens.has_doubled)
        return csv_undouble(text, reader->arena, err);
    return 0;
}

int csv_reader_cells(struct csv_reader *reader, size_t field, bool trims, struct text *cells,
                     struct error *err)
{
    const char *text = reader->lexer.text.data;
    const struct csv_dialect *dialect = reader->dialect;
    bool quotes_only_wrap =
        dialect->syntax.has_quotes && !dialect->may_escape && !reader->lexer.tokens.has_doubled;

    for (size_t row = 0, row_count = reader->row_count; row < row_count; row++) {
        struct text bytes = csv_field(text, reader->ends[row] + field);
        /* Spaces, quotes and CR all come before any letter or digit. */
        if (__builtin_expect(bytes.size && (uint8_t)bytes.data[0] > '"' &&
                                 (uint8_t)bytes.data[bytes.size - 1] > '"',
                             1)) {
            cells[row] = bytes;
        } else if (!bytes.size) {
            cells[row] = (struct text){ 0 };
        } else if (quotes_only_wrap && bytes.size >= 2 && bytes.data[0] == '"' &&
                   bytes.data[bytes.size - 1] == '"') {
            cells[row] = (struct text){ bytes.data + 1, bytes.size - 2 };
        } else {
            cells[row] = bytes;
            TRY(unwrap_cell(reader, row, trims, &cells[row], err));
        }
    }
    return 0;
}
