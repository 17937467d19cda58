/* csv_lexer.h: CSV text as batches of rows of fields, whatever those mean.
 *
 * A cell is a field's text without its quotes. The `data` of an unquoted empty field is NULL.
 */
#pragma once

#include "store/base/arena.h"
#include "store/base/error.h"
#include "store/format/csv_scan_kernels.h"

enum { TEXT_MAX_ROW_BYTES = TEXT_MAX_BYTES };

#define TEXT_BYTE_ORDER_MARK "\xef\xbb\xbf"

struct csv_lexer {
    struct text text; /* borrowed */
    struct csv_syntax syntax;
    enum isa isa;
    uint64_t first_line; /* of the batch */
    size_t bad_byte_at;  /* the first in the batch, or SIZE_MAX */
    struct csv_tokens tokens;
};

struct csv_row {
    const uint32_t *ends; /* field i lies between ends[i] and ends[i + 1] */
    size_t field_count;
    uint64_t line; /* on which it starts */
    size_t at;
    struct text bytes; /* without the line end */
};

/* A batch will have up to about `max_fields` fields. */
int csv_lexer_init(struct csv_lexer *lexer, struct text text, struct csv_syntax syntax,
                   size_t max_fields, enum isa isa, struct arena *arena, struct error *err)
    MUST_CHECK;

/* Makes a batch of up to `max_rows` rows from the one that starts `at`, on `line`. If there is
 * text left but the batch is empty, csv_lexer_explain() says why. */
void csv_lexer_fill(struct csv_lexer *lexer, size_t at, uint64_t line, size_t max_rows);
int csv_lexer_explain(const struct csv_lexer *lexer, size_t row, struct error *err) MUST_CHECK;
/* EINVAL for a byte that is NUL, or else is not UTF-8. */
int text_refuse_byte(uint64_t line, bool is_nul, struct error *err) MUST_CHECK;

/* Where a row of the batch starts; one past the last is where the next batch would. */
static inline size_t csv_lexer_offset(const struct csv_lexer *lexer, size_t row)
{
    uint32_t at = lexer->tokens.ends[lexer->tokens.row_firsts[row]] + 1;
    return MIN(at, lexer->text.size);
}

static inline uint64_t csv_lexer_line(const struct csv_lexer *lexer, size_t row)
{
    return lexer->first_line + lexer->tokens.row_lines[row];
}

static inline struct csv_row csv_lexer_row(const struct csv_lexer *lexer, size_t row)
{
    const uint32_t *firsts = lexer->tokens.row_firsts + row;
    size_t at = csv_lexer_offset(lexer, row), end = lexer->tokens.ends[firsts[1]];

    end -= end > at && lexer->text.data[end - 1] == '\r';
    return (struct csv_row){ .ends = lexer->tokens.ends + firsts[0],
                             .field_count = firsts[1] - firsts[0],
                             .line = csv_lexer_line(lexer, row),
                             .at = at,
                             .bytes = { lexer->text.data + at, end - at } };
}

/* Whether a row is UTF-8, short enough and rightly quoted, given that those before it are. */
static inline bool csv_row_is_sound(const struct csv_lexer *lexer, const struct csv_row *row)
{
    return MIN(lexer->bad_byte_at, lexer->tokens.stray_at) > row->at + row->bytes.size &&
           row->bytes.size <= TEXT_MAX_ROW_BYTES;
}

/* A field as it stands in the text. */
static inline struct text csv_field(const char *text, const uint32_t *ends)
{
    uint32_t start = ends[0] + 1;
    return (struct text){ text + start, ends[1] - start };
}

struct csv_cell {
    struct text text; /* quotes inside it are still doubled */
    bool quoted, trimmed;
};

/* Spaces around quotes always go, and others if `trims`. */
static inline struct csv_cell csv_field_cell(struct text field, bool has_quotes, bool trims)
{
    const char *start = field.data, *end = start + field.size;

    end -= end > start && end[-1] == '\r';
    size_t size = end - start;
    while (start < end && *start == ' ')
        start++;
    while (start < end && end[-1] == ' ')
        end--;
    struct csv_cell cell = { .text = { start, end - start } };
    cell.trimmed = cell.text.size != size;
    cell.quoted = has_quotes && cell.text.size >= 2 && *start == '"';
    if (cell.quoted)
        cell.text = (struct text){ start + 1, cell.text.size - 2 };
    else if (!trims)
        cell = (struct csv_cell){ .text = { field.data, size } };
    if (!cell.quoted && !cell.text.size)
        cell.text.data = NULL;
    return cell;
}

static inline struct csv_cell csv_row_cell(const struct csv_lexer *lexer, const struct csv_row *row,
                                           size_t field, bool trims)
{
    return csv_field_cell(csv_field(lexer->text.data, row->ends + field), lexer->syntax.has_quotes,
                          trims);
}

/* Makes each "" of a quoted cell one quote, in `arena` if there is any. */
int csv_undouble(struct text *text, struct arena *arena, struct error *err) MUST_CHECK;
