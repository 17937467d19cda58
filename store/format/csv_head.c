#include "store/format/csv_head.h"

#include <inttypes.h>
#include <strings.h>

#include "store/format/csv_names.h"

/* In order of preference. */
static const char separators[] = ",;\t|";

/* The text that is still to be read. */
struct place {
    struct text text;
    uint64_t line;
};

static bool take(struct place *place, const char *prefix)
{
    size_t size = strlen(prefix);

    if (place->text.size < size || strncasecmp(place->text.data, prefix, size) != 0)
        return false;
    place->text = (struct text){ place->text.data + size, place->text.size - size };
    return true;
}

static bool take_line_end(struct place *place)
{
    bool taken = take(place, "\r\n") || take(place, "\n") || take(place, "\r");

    place->line += taken;
    return taken;
}

/* Takes the line with which a spreadsheet names the separator, and returns that, or 0. */
static char take_separator_line(struct place *place)
{
    struct place rest = *place;
    bool quoted = take(&rest, "\"");

    if (!take(&rest, "sep=") || !rest.text.size)
        return 0;
    char separator[] = { rest.text.data[0], '\0' };
    if (separator[0] <= 0 || strchr("\"\r\n ", separator[0]) || !take(&rest, separator) ||
        (quoted && !take(&rest, "\"")) || !take_line_end(&rest))
        return 0;
    *place = rest;
    return separator[0];
}

static int refuse_wide_encoding(struct place place, struct error *err)
{
    if (!take(&place, "\xff\xfe") && !take(&place, "\xfe\xff"))
        return 0;
    error_format(err, -EINVAL, "line 1: the file is in UTF-16, not UTF-8");
    error_hint(err, "convert it, as with: iconv -f UTF-16 -t UTF-8");
    return -EINVAL;
}

static int choose_sample(struct place place, const char *candidates, const struct schema *declared,
                         enum isa isa, struct arena *scratch, struct csv_sample **out,
                         struct error *err)
{
    struct csv_sample *best = arena_alloc(scratch, sizeof *best);
    if (!best)
        return error_memory(err);

    /* A rival is tried in an arena of its own, so that those that lose cost no memory. */
    TRY(csv_sample_take(best, place.text, place.line, *candidates, declared, isa, scratch, err));
    while (*++candidates) {
        if (!memchr(place.text.data, *candidates, place.text.size))
            continue;
        struct csv_sample rival;
        struct arena trial;
        arena_init(&trial, scratch->budget);
        int rc = csv_sample_take(&rival, place.text, place.line, *candidates, declared, isa, &trial,
                                 err);
        bool wins = !rc && csv_sample_is_better(&rival, best, declared);
        arena_fini(&trial);
        TRY(rc);
        if (wins)
            TRY(csv_sample_take(best, place.text, place.line, *candidates, declared, isa, scratch,
                                err));
    }
    *out = best;
    return 0;
}

static int check_top(const struct csv_sample *sample, struct error *err)
{
    const struct csv_lexer *lexer = &sample->lexer;
    size_t count = lexer->tokens.row_count;

    if (!sample->row_count && count < CSV_SAMPLE_ROWS &&
        csv_lexer_offset(lexer, count) < lexer->text.size)
        return csv_lexer_explain(lexer, count, err);
    if (!sample->row_count && count == CSV_SAMPLE_ROWS)
        return error_set(err, -EINVAL, "the file starts with %d empty rows", CSV_SAMPLE_ROWS);
    if (!sample->row_count)
        return error_set(err, -EINVAL, "the file is empty");
    for (size_t i = 0; i <= sample->top; i++)
        if (!csv_row_is_sound(lexer, &sample->rows[i].row))
            return csv_lexer_explain(lexer, sample->rows[i].index, err);
    return 0;
}

static void note_layout(struct csv_head *head, const struct csv_sample *sample, uint64_t first_line)
{
    const struct csv_row *top = &sample->rows[sample->top].row;
    char separator = sample->lexer.separator;

    if (separator == '\t')
        csv_note(&head->notes, "the separator is a tab");
    else if (separator != ',')
        csv_note(&head->notes, "the separator is \"%c\"", separator);
    if (head->first_line > first_line && top->line > first_line)
        csv_note(&head->notes, "skipped %s before line %" PRIu64,
                 sample->top ? "the title" : "what is empty", top->line);
    if (MAX(top->field_count, sample->field_count) > head->dialect.read_count)
        csv_note(&head->notes, "ignored a trailing separator");
}

/* A row that equals the header is data wherever nothing else sets it apart: in one column of words,
 * and in a table that is declared to be all text, which must load its own CSV back. */
static bool skips_repeats(const struct csv_head *head, const struct csv_sample *sample)
{
    if (!head->declared)
        return head->schema.column_count > 1 || csv_sample_likeness(sample, sample->top).word_count;
    for (size_t i = 0; i < head->schema.column_count; i++)
        if (head->fields[i] != CSV_NO_FIELD && head->schema.columns[i].type.id != TYPE_TEXT)
            return true;
    return false;
}

/* The sample was taken from `start` in `text`. */
static int fill_head(struct csv_head *head, const struct csv_sample *sample, struct text text,
                     struct place start, const struct schema *declared, struct error *err)
{
    const struct csv_sample_row *top = &sample->rows[sample->top];
    struct csv_dialect *dialect = &head->dialect;
    bool has_header;

    TRY(check_top(sample, err));
    TRY(declared ? csv_names_match(head, sample, declared, &has_header, err)
                 : csv_names_infer(head, sample, &has_header, err));
    dialect->separator = sample->lexer.separator;
    dialect->field_count = has_header ? sample->field_count : top->row.field_count;
    dialect->keeps_empty_rows = declared || dialect->field_count == 1;
    head->size_bytes = start.text.data - text.data;
    head->first_line = start.line;
    if (has_header) {
        dialect->header = top->row.bytes;
        dialect->header.data =
            arena_copy(head->notes.arena, top->row.bytes.data, top->row.bytes.size);
        if (!dialect->header.data)
            return error_memory(err);
        dialect->skips_repeats = skips_repeats(head, sample);
    }
    if (has_header || sample->top) {
        size_t next = top->index + has_header;
        head->size_bytes = sample->lexer.text.data - text.data;
        head->size_bytes += csv_lexer_offset(&sample->lexer, next);
        head->first_line = csv_lexer_line(&sample->lexer, next);
    }
    note_layout(head, sample, start.line);
    return 0;
}

int csv_head_read(struct text text, const struct schema *declared, enum isa isa,
                  struct arena *arena, struct csv_head *out, bool *settled, struct error *err)
{
    struct place start = { text, 1 };

    *out = (struct csv_head){ .declared = declared != NULL, .notes.arena = arena };
    *settled = true;
    TRY(refuse_wide_encoding(start, err));
    take(&start, CSV_BYTE_ORDER_MARK);
    char named[] = { take_separator_line(&start), '\0' };
    if (named[0])
        csv_note(&out->notes, "line 1: skipped the line that names the separator");

    struct arena scratch;
    struct csv_sample *sample;
    arena_init(&scratch, arena->budget);
    int rc =
        choose_sample(start, named[0] ? named : separators, declared, isa, &scratch, &sample, err);
    if (!rc) {
        *settled = sample->is_complete;
        rc = fill_head(out, sample, text, start, declared, err);
    }
    arena_fini(&scratch);
    return rc;
}
