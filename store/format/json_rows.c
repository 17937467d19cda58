/* json_rows.c: objects as rows, whether they stand one after another or in arrays.
 *
 * A number's cell is its digits, a string's is its text, and a nested value's is its JSON.
 */
#include <inttypes.h>

#include "store/format/json_cells.h"
#include "store/format/json_kernels.h"
#include "store/format/json_keys.h"
#include "store/format/json_scan.h"
#include "store/format/text_reader.h"

struct json_reader {
    struct text_piece *piece;
    const struct read_options *options;
    struct json_scanner scanner; /* stops at the first byte that is not UTF-8 */
    const char *span_end;
    const struct json_kernels *kernels;
    const char *counted; /* lines have been, up to here */
    uint64_t line;
    enum { OUTSIDE, AFTER_BRACKET, AFTER_ROW, AFTER_COMMA } place;

    struct json_keys keys;
    struct json_cells cells;
    struct json_member start; /* stands before the first member of a row */
};

static uint64_t line_here(struct json_reader *reader)
{
    const char *at = reader->scanner.at;

    reader->line +=
        reader->kernels->count_lines((struct text){ reader->counted, at - reader->counted });
    reader->counted = at;
    return reader->line;
}

/* Of the byte that the scanner is on. `row_line` is where its row began. */
static int refuse(struct json_reader *reader, uint64_t row_line, const char *fault,
                  struct error *err)
{
    const struct json_scanner *scanner = &reader->scanner;
    uint64_t line = line_here(reader);

    reader->piece->end_line = row_line;
    reader->piece->is_beyond_repair = scanner->at < reader->span_end;
    if (scanner->at == reader->span_end)
        return error_set(err, -EINVAL, "line %" PRIu64 ": the object is not closed", row_line);
    if (scanner->at == scanner->end) {
        reader->piece->is_beyond_repair = reader->span_end - scanner->at >= 4;
        return text_refuse_byte(line, *scanner->at == '\0', err);
    }
    if (line == row_line)
        return error_set(err, -EINVAL, "line %" PRIu64 ": bad JSON: %s", line, fault);
    return error_set(err, -EINVAL,
                     "line %" PRIu64 ": bad JSON in the object from line %" PRIu64 ": %s", line,
                     row_line, fault);
}

static int refuse_scanned(struct json_reader *reader, struct error *err)
{
    return refuse(reader, reader->cells.lines[reader->cells.row_count], reader->scanner.fault, err);
}

static int unescape(struct json_reader *reader, struct text *text, struct error *err)
{
    char *start = arena_bytes(reader->piece->arena, text->size);
    if (!start)
        return error_memory(err);

    char *end = json_unescape(start, *text);
    if (!end) {
        reader->scanner.at = text->data;
        reader->scanner.fault =
            "a string has \\u0000 or half a surrogate pair, which text cannot hold";
        return refuse_scanned(reader, err);
    }
    *text = (struct text){ start, end - start };
    return 0;
}

static int look_up_key(struct json_reader *reader, struct json_member **out, struct error *err)
{
    struct json_scanner *scanner = &reader->scanner;
    const char *start = scanner->at;
    struct json_string key;
    size_t column;

    if (!json_scan_key(scanner, &key))
        return refuse_scanned(reader, err);
    if (key.has_escapes)
        TRY(unescape(reader, &key.text, err));
    reader->piece->is_beyond_repair = true;
    TRY(json_keys_find(&reader->keys, key.text, reader->cells.lines[reader->cells.row_count],
                       &column, err));
    TRY(json_cells_add_members(&reader->cells, err));
    *out = reader->cells.members[column];
    (*out)->spelling = (struct text){ start, scanner->at - start };
    return 0;
}

/* Most rows have the keys of the last one, in the same order. */
static int read_key(struct json_reader *reader, struct json_member *previous, struct error *err)
{
    struct json_scanner *scanner = &reader->scanner;
    const struct json_member *likely = previous->next;

    json_peek(scanner);
    if (!likely || (size_t)(scanner->end - scanner->at) < likely->spelling.size ||
        memcmp(scanner->at, likely->spelling.data, likely->spelling.size) != 0)
        return look_up_key(reader, &previous->next, err);
    scanner->at += likely->spelling.size;
    return 0;
}

/* Takes the white space out of a value that was laid out on several lines. */
static int compact(struct text *value, struct arena *arena, struct error *err)
{
    struct json_scanner scanner = { value->data, value->data + value->size };
    char *start = arena_bytes(arena, value->size), *out = start;
    if (!start)
        return error_memory(err);

    while (json_peek(&scanner)) {
        const char *token = scanner.at;
        struct json_string string;
        if (*token != '"' || !json_scan_string(&scanner, &string))
            scanner.at = token + 1;
        out = mempcpy(out, token, scanner.at - token);
    }
    *value = (struct text){ start, out - start };
    return 0;
}

static int read_string(struct json_reader *reader, struct text *cell, struct error *err)
{
    struct json_string string;

    if (!json_scan_string(&reader->scanner, &string))
        return refuse_scanned(reader, err);
    *cell = string.text;
    return string.has_escapes ? unescape(reader, cell, err) : 0;
}

static int read_other(struct json_reader *reader, struct text *cell, struct error *err)
{
    struct json_scanner *scanner = &reader->scanner;
    const char *start = scanner->at;

    if (!json_scan_value(scanner))
        return refuse_scanned(reader, err);
    if (*start != 'n')
        *cell = (struct text){ start, scanner->at - start };
    if ((*start == '{' || *start == '[') &&
        (memchr(start, '\n', cell->size) || memchr(start, '\r', cell->size)))
        return compact(cell, reader->piece->arena, err);
    return 0;
}

static int read_value(struct json_reader *reader, struct json_member *member, struct error *err)
{
    const struct read_options *options = reader->options;
    size_t row = reader->piece->row_count + reader->cells.row_count;
    bool is_string = json_peek(&reader->scanner) == '"';
    struct text cell = { 0 };

    if (member->filled > row) {
        reader->piece->is_beyond_repair = true;
        return error_set(err, -EINVAL, "line %" PRIu64 ": an object has the key \"%s\" twice",
                         line_here(reader), reader->piece->columns[member->column].name);
    }
    member->filled = row + 1;
    TRY(is_string ? read_string(reader, &cell, err) : read_other(reader, &cell, err));
    if (!cell.data || (options->null_count && read_options_is_null(options, cell)))
        return 0;
    return json_cells_put(&reader->cells, member, cell, is_string, err);
}

static int read_object(struct json_reader *reader, struct error *err)
{
    struct json_scanner *scanner = &reader->scanner;
    struct json_member *member = &reader->start;

    scanner->at++;
    if (json_take(scanner, '}'))
        return 0;
    do {
        TRY(read_key(reader, member, err));
        member = member->next;
        TRY(read_value(reader, member, err));
    } while (json_take(scanner, ','));
    scanner->fault = "expected a comma or }";
    return json_take(scanner, '}') ? 0 : refuse_scanned(reader, err);
}

static bool take_mark(struct json_scanner *scanner)
{
    size_t size = strlen(TEXT_BYTE_ORDER_MARK);
    bool found = (size_t)(scanner->end - scanner->at) >= size &&
                 memcmp(scanner->at, TEXT_BYTE_ORDER_MARK, size) == 0;

    scanner->at += found ? size : 0;
    return found;
}

/* Passes over what lies between rows. Returns what is wrong, or NULL at a row or at the end. */
static const char *seek_row(struct json_reader *reader)
{
    struct json_scanner *scanner = &reader->scanner;
    bool in_array = reader->piece->head->in_array;

    for (char next; (next = json_peek(scanner));) {
        if (reader->place == OUTSIDE && take_mark(scanner))
            continue;
        if (next == '{' &&
            (!in_array || reader->place == AFTER_BRACKET || reader->place == AFTER_COMMA))
            return NULL;
        if (in_array && reader->place == OUTSIDE && next == '[')
            reader->place = AFTER_BRACKET;
        else if (reader->place == AFTER_ROW && next == ',')
            reader->place = AFTER_COMMA;
        else if ((reader->place == AFTER_ROW || reader->place == AFTER_BRACKET) && next == ']')
            reader->place = OUTSIDE;
        else if (next == '/' || next == '#')
            return "comments are not allowed";
        else if (reader->place == AFTER_COMMA && next == ']')
            return "a comma stands before ]";
        else if (reader->place == AFTER_ROW)
            return "expected a comma or ]";
        else
            return in_array && reader->place == OUTSIDE ? "text follows the array"
                                                        : "expected an object, as each row is one";
        scanner->at++;
    }
    return NULL;
}

static int refuse_long_row(struct json_reader *reader, uint64_t line, struct error *err)
{
    reader->piece->is_beyond_repair = true;
    return error_set(err, -EINVAL, "line %" PRIu64 ": the object is longer than %d MB", line,
                     TEXT_MAX_ROW_BYTES >> 20);
}

static int read_objects(struct json_reader *reader, struct error *err)
{
    struct json_scanner *scanner = &reader->scanner;

    for (;;) {
        const char *fault = seek_row(reader), *start = scanner->at;
        uint64_t line = reader->cells.lines[reader->cells.row_count] = line_here(reader);
        reader->piece->end_line = line;
        if (start == reader->span_end)
            return 0;
        if (fault || start == scanner->end)
            return refuse(reader, line, fault, err);
        int rc = read_object(reader, err);
        if (scanner->at - start > TEXT_MAX_ROW_BYTES)
            return refuse_long_row(reader, line, err);
        TRY(rc);
        reader->place = reader->piece->head->in_array ? AFTER_ROW : OUTSIDE;
        if (++reader->cells.row_count == reader->cells.max_rows)
            TRY(json_cells_flush(&reader->cells, err));
    }
}

static int read_rows(struct text_piece *piece, struct error *err)
{
    struct text text = piece->span->text;
    size_t bad_byte = csv_scan_kernels_for(piece->isa)->find_bad_byte(text);
    struct json_reader reader = {
        .piece = piece,
        .options = piece->head->plan.options,
        .scanner = { text.data, text.data + MIN(bad_byte, text.size) },
        .span_end = text.data + text.size,
        .kernels = json_kernels_for(piece->isa),
        .counted = text.data,
        .line = piece->span->first_line,
        .place = piece->head->in_array && !piece->span->is_first ? AFTER_ROW : OUTSIDE,
    };

    TRY(json_keys_init(&reader.keys, piece, err));
    TRY(json_cells_init(&reader.cells, piece, err));
    int rc = read_objects(&reader, err);
    return rc && rc != -EINVAL ? rc : json_cells_finish(&reader.cells, rc, err);
}

static void split(const struct text_head *head, struct text text, size_t max_rows, enum isa isa,
                  struct text_split *out)
{
    (void)head;
    json_kernels_for(isa)->split(text, max_rows, out);
}

static int read_head(struct text text, const struct read_plan *plan, enum isa isa,
                     struct arena *arena, struct text_head *out, struct error *err)
{
    (void)isa;
    TRY(text_head_begin(text, plan, arena, out, err));
    struct json_scanner scanner = { text.data + out->size_bytes, text.data + text.size };
    char first = json_peek(&scanner);

    out->is_settled = (size_t)(scanner.end - scanner.at) > strlen(TEXT_BYTE_ORDER_MARK) ||
                      text.size >= TEXT_MAX_ROW_BYTES;
    if (scanner.at == scanner.end)
        return error_set(err, -EINVAL, "the file is empty");
    out->has_first_row = out->may_be_sparse = true;
    out->in_array = first == '[';
    out->named_count = SIZE_MAX;
    if (plan->target) {
        out->schema = *plan->target;
        out->rules = plan->rules;
    }
    return 0;
}

static int check_end(const struct text_head *head, struct text rest, uint64_t line,
                     struct error *err)
{
    while (rest.size && json_is_space(rest.data[rest.size - 1]))
        rest.size--;
    if (!head->in_array || (rest.size && rest.data[rest.size - 1] == ']'))
        return 0;
    return error_set(err, -EINVAL, "line %" PRIu64 ": the array is not closed", line);
}

const struct text_reader json_text_reader = { read_head, split, read_rows, .check_end = check_end,
                                              .adds_columns = true };
