#include "store/format/csv_lexer.h"

#include <inttypes.h>

int csv_lexer_init(struct csv_lexer *lexer, struct text text, struct csv_syntax syntax,
                   size_t max_fields, enum isa isa, struct arena *arena, struct error *err)
{
    size_t capacity = MIN(max_fields, text.size + 1);

    lexer->text = text;
    lexer->syntax = syntax;
    lexer->isa = isa;
    lexer->tokens.capacity = capacity;
    lexer->tokens.ends = arena_alloc(arena, (capacity + CSV_TOKEN_SLACK) * sizeof(uint32_t));
    return lexer->tokens.ends ? 0 : error_memory(err);
}

static size_t find_bad_byte(const struct csv_lexer *lexer, size_t at, size_t end)
{
    struct text range = { lexer->text.data + at, end - at };
    size_t found = csv_scan_kernels_for(lexer->isa)->find_bad_byte(range);

    return found == SIZE_MAX ? found : at + found;
}

void csv_lexer_fill(struct csv_lexer *lexer, size_t at, uint64_t line, size_t max_rows)
{
    assert(max_rows <= TEXT_BATCH_ROWS);
    csv_scan_kernels_for(lexer->isa)
        ->tokenize(lexer->text, lexer->syntax, at, max_rows, &lexer->tokens);
    lexer->first_line = line;
    lexer->bad_byte_at = find_bad_byte(lexer, at, csv_lexer_offset(lexer, lexer->tokens.row_count));
}

/* The line of a byte, which in a row with quoted line ends is not the row's first. */
static uint64_t line_at(const struct csv_lexer *lexer, size_t row, size_t offset)
{
    const char *text = lexer->text.data;
    uint64_t line = csv_lexer_line(lexer, row);

    for (size_t at = csv_lexer_offset(lexer, row); at < offset; at++)
        line += text[at] == '\n' || (text[at] == '\r' && text[at + 1] != '\n');
    return line;
}

int text_refuse_byte(uint64_t line, bool is_nul, struct error *err)
{
    if (is_nul) {
        error_format(err, -EINVAL, "line %" PRIu64 ": a NUL byte, which text cannot hold", line);
        error_hint(err, "the file may be binary, or in UTF-16; see colfs load --encoding");
    } else {
        error_format(err, -EINVAL, "line %" PRIu64 ": not valid UTF-8", line);
        error_hint(err, "name its encoding, as with: colfs load --encoding WINDOWS-1252");
    }
    return -EINVAL;
}

static int refuse_stray_quote(const struct csv_lexer *lexer, size_t row, struct error *err)
{
    uint64_t first = csv_lexer_line(lexer, row), line = line_at(lexer, row, lexer->tokens.stray_at);

    if (line == first)
        error_format(err, -EINVAL, "line %" PRIu64 ": stray quote: text follows a closing quote",
                     first);
    else
        error_format(err, -EINVAL,
                     "line %" PRIu64 ": a quote is not closed, or line %" PRIu64
                     " has a stray quote",
                     first, line);
    error_hint(err, "inside a quoted field, write a quote as two; or use colfs load --quotes no");
    return -EINVAL;
}

int csv_lexer_explain(const struct csv_lexer *lexer, size_t row, struct error *err)
{
    const struct csv_tokens *tokens = &lexer->tokens;
    bool whole = row < tokens->row_count;
    size_t at = csv_lexer_offset(lexer, row);
    size_t end = whole ? csv_lexer_offset(lexer, row + 1) : lexer->text.size;
    uint64_t line = csv_lexer_line(lexer, row);

    if (!whole && tokens->overflowed)
        return error_set(err, -EINVAL, "line %" PRIu64 ": far too many fields", line);
    /* How much of an overlong row has come is chance, so only its start is judged. */
    size_t judged = MIN(end, at + TEXT_MAX_ROW_BYTES), bad_byte = find_bad_byte(lexer, at, end);
    if (bad_byte <= MIN(judged, tokens->stray_at))
        return text_refuse_byte(line_at(lexer, row, bad_byte),
                                bad_byte < lexer->text.size && !lexer->text.data[bad_byte], err);
    if (tokens->stray_at < judged)
        return refuse_stray_quote(lexer, row, err);
    if (judged == end)
        return error_set(err, -EINVAL, "line %" PRIu64 ": a quote is not closed", line);
    error_format(err, -EINVAL, "line %" PRIu64 ": the row is longer than %d MB", line,
                 TEXT_MAX_ROW_BYTES >> 20);
    error_hint(err, "a quote may not be closed");
    return -EINVAL;
}

int csv_undouble(struct text *text, struct arena *arena, struct error *err)
{
    const char *at = text->data, *end = at + text->size, *quote = memchr(at, '"', text->size);
    if (!quote)
        return 0;

    char *start = arena_bytes(arena, text->size), *out = start;
    if (!start)
        return error_memory(err);
    for (; quote; quote = memchr(at, '"', end - at)) {
        out = mempcpy(out, at, quote + 1 - at);
        at = MIN(quote + 2, end);
    }
    out = mempcpy(out, at, end - at);
    *text = (struct text){ start, out - start };
    return 0;
}
