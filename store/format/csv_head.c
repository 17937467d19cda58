#include "store/format/text_head.h"

#include <inttypes.h>
#include <strings.h>

#include "store/format/csv_names.h"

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

static int refuse_other_file(struct place place, struct error *err)
{
    if (take(&place, "\x1f\x8b") || take(&place, "\x28\xb5\x2f\xfd")) {
        error_format(err, -EINVAL, "the file is compressed, but its name does not say so");
        error_hint(err, "add .gz or .zst");
        return -EINVAL;
    }
    if (!take(&place, "\xff\xfe") && !take(&place, "\xfe\xff"))
        return 0;
    error_format(err, -EINVAL, "line 1: the file is in UTF-16, not UTF-8");
    error_hint(err, "load it with: colfs load --encoding UTF-16");
    return -EINVAL;
}

/* `separator` is 0 while it is not known. */
static struct cell_styles styles_of(const struct read_options *options, char separator)
{
    struct cell_styles styles = { { { DECIMAL_POINT, DATE_ORDER_DMY },
                                    { DECIMAL_COMMA, DATE_ORDER_MDY } } };
    enum decimal_mark decimal = options->decimal;

    if (!decimal && separator && separator == options->usual_separator)
        decimal = options->usual_decimal;
    for (size_t way = 0; way < CELL_STYLE_COUNT; way++) {
        if (decimal)
            styles.ways[way].decimal = decimal;
        if (options->date_order)
            styles.ways[way].date_order = options->date_order;
    }
    /* Spreadsheets choose semicolons where the comma marks decimals. */
    styles.doubts_points = separator == ';' && !decimal;
    return styles;
}

int text_head_begin(struct text text, const struct read_plan *plan, struct arena *arena,
                    struct text_head *out, struct error *err)
{
    uint64_t skipped = plan->options->skipped_lines;
    struct place start = { text, 1 };

    *out = (struct text_head){ .plan = *plan,
                               .styles = styles_of(plan->options, 0),
                               .notes.arena = arena,
                               .is_settled = true };
    TRY(refuse_other_file(start, err));
    take(&start, TEXT_BYTE_ORDER_MARK);
    while (start.line <= skipped && start.text.size)
        if (!take_line_end(&start))
            start.text = (struct text){ start.text.data + 1, start.text.size - 1 };
    if (skipped)
        text_note(&out->notes, "skipped %" PRIu64 " line%s, as asked", skipped,
                  skipped == 1 ? "" : "s");
    out->size_bytes = start.text.data - text.data;
    out->first_line = start.line;
    out->is_settled = false;
    return 0;
}

struct cell_rule text_head_new_rule(const struct text_head *head, const char *name)
{
    const struct read_options *options = head->plan.options;
    int found = schema_find(&(struct schema){ options->type_count, options->types }, name);

    if (found < 0)
        return (struct cell_rule){ CELL_INFERRED };
    return (struct cell_rule){ CELL_DECLARED, options->types[found].type, CELL_AS_WRITTEN };
}

/* Keeps in `*best` the better of it and the sample that `syntax` gives. The rival is tried in an
 * arena of its own, so that those that lose cost no memory. */
static int try_syntax(struct csv_sample *best, struct place place, struct csv_syntax syntax,
                      struct arena *scratch, struct error *err)
{
    enum isa isa = best->lexer.isa;
    struct csv_sample rival;
    struct arena trial;

    arena_init(&trial, scratch->budget);
    int rc = csv_sample_take(&rival, best->head, place.text, place.line, syntax, isa, &trial, err);
    bool wins = !rc && (syntax.has_quotes == best->lexer.syntax.has_quotes
                            ? csv_sample_is_better(&rival, best)
                            : rival.row_count && !rival.disagreeing);
    arena_fini(&trial);
    return wins ? csv_sample_take(best, best->head, place.text, place.line, syntax, isa, scratch,
                                  err)
                : rc;
}

/* `separator` is 0 if it is to be guessed. */
static int choose_sample(const struct text_head *head, struct place place, char separator,
                         enum isa isa, struct arena *scratch, struct csv_sample *best,
                         struct error *err)
{
    const struct read_plan *plan = &head->plan;
    struct csv_syntax syntax = { (char)(separator ? separator : plan->usual_separator),
                                 plan->options->quotes != READ_NO };

    TRY(csv_sample_take(best, head, place.text, place.line, syntax, isa, scratch, err));
    for (const char *other = CSV_SEPARATORS; !separator && *other; other++) {
        syntax.separator = *other;
        if (*other != plan->usual_separator && memchr(place.text.data, *other, place.text.size))
            TRY(try_syntax(best, place, syntax, scratch, err));
    }
    /* Many writers of TSV do not quote, and colfs is one. */
    if (plan->options->quotes || best->lexer.syntax.separator != '\t' ||
        !csv_sample_doubts_quotes(best))
        return 0;
    return try_syntax(best, place, (struct csv_syntax){ '\t', false }, scratch, err);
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

static void note_layout(struct text_head *head, const struct csv_sample *sample,
                        uint64_t first_line)
{
    const struct csv_row *top = &sample->rows[sample->top].row;
    const struct read_plan *plan = &head->plan;
    char separator = sample->lexer.syntax.separator;

    if (separator != plan->usual_separator && !plan->options->separator) {
        if (separator == '\t')
            text_note(&head->notes, "the separator is a tab");
        else
            text_note(&head->notes, "the separator is \"%c\"", separator);
    }
    if (!sample->lexer.syntax.has_quotes && !plan->options->quotes)
        text_note(&head->notes, "kept quotes as text, as the file does not seem to quote fields");
    if (head->first_line > first_line && top->line > first_line)
        text_note(&head->notes, "skipped %s before line %" PRIu64,
                  sample->top ? "the title" : "what is empty", top->line);
    if (MAX(top->field_count, sample->field_count) > head->dialect.read_count)
        text_note(&head->notes, "ignored a trailing separator");
}

/* A row that equals the header is data wherever nothing else sets it apart: in one column of words,
 * and in a table that is declared to be all text, which must load its own CSV back. */
static bool skips_repeats(const struct text_head *head, const struct csv_sample *sample)
{
    if (!head->plan.declared)
        return head->schema.column_count > 1 || csv_sample_likeness(sample, sample->top).word_count;
    for (size_t i = 0; i < head->schema.column_count; i++)
        if (head->fields[i] != CSV_NO_FIELD && head->schema.columns[i].type.id != TYPE_TEXT)
            return true;
    return false;
}

static void note_reading(struct text_head *head, size_t column, struct type type,
                         enum cell_reading reading)
{
    text_note_style(&head->notes, head->schema.columns[column].name, head->styles.ways[reading],
                    (struct cell_verdict){ .kind = cell_type_kind(type), .is_only_way = true },
                    false);
}

/* How a declared column spells its values, as far as the options and the sample tell. */
static enum cell_reading choose_reading(struct text_head *head, const struct csv_sample *sample,
                                        size_t column, struct type type, bool has_header)
{
    bool is_moment = cell_type_kind(type) != CELL_NUMBER;

    if (head->fields[column] == CSV_NO_FIELD || type_lane(type) == LANE_TEXT ||
        type.id == TYPE_INTERVAL || type.id == TYPE_BOOLEAN)
        return CELL_AS_WRITTEN;
    if (!is_moment && head->styles.ways[CELL_FIRST_STYLE].decimal == DECIMAL_COMMA)
        return CELL_FIRST_STYLE;
    enum cell_reading reading = csv_sample_reading(sample, sample->top + has_header,
                                                   head->fields[column], type, head->notes.arena);
    if (reading != CELL_AS_WRITTEN)
        note_reading(head, column, type, reading);
    return reading;
}

/* Beside a declared column of decimal commas, `15.000` is fifteen thousand. */
static void share_commas(struct text_head *head, const struct csv_sample *sample, bool has_header,
                         struct cell_rule *rules)
{
    bool has_commas = false;

    for (size_t i = 0; i < head->schema.column_count; i++)
        has_commas |= rules[i].typing == CELL_DECLARED && type_is_number(rules[i].type.id) &&
                      rules[i].reading == CELL_SECOND_STYLE;
    for (size_t i = 0; has_commas && i < head->schema.column_count; i++) {
        if (rules[i].typing != CELL_DECLARED || !type_is_number(rules[i].type.id) ||
            rules[i].reading != CELL_AS_WRITTEN || head->fields[i] == CSV_NO_FIELD)
            continue;
        enum csv_points points =
            csv_sample_points(sample, sample->top + has_header, head->fields[i]);
        if (points != CSV_DECIMAL_POINTS)
            rules[i].reading = CELL_SECOND_STYLE;
        if (points == CSV_DOUBTFUL_POINTS)
            note_reading(head, i, rules[i].type, CELL_SECOND_STYLE);
    }
}

static int make_rules(struct text_head *head, const struct csv_sample *sample, bool has_header,
                      struct error *err)
{
    struct cell_rule *rules =
        ARENA_NEW(head->notes.arena, struct cell_rule, head->schema.column_count);
    if (!rules)
        return error_memory(err);

    for (size_t i = 0; i < head->schema.column_count; i++) {
        rules[i] = head->plan.target ? head->plan.rules[i]
                                     : text_head_new_rule(head, head->schema.columns[i].name);
        if (rules[i].typing == CELL_DECLARED)
            rules[i].reading = choose_reading(head, sample, i, rules[i].type, has_header);
    }
    share_commas(head, sample, has_header, rules);
    head->rules = rules;
    return 0;
}

/* Among rows that are appended without a header, one may still turn up. */
static int expect_header(struct text_head *head, struct error *err)
{
    size_t size = 0;

    for (size_t i = 0; i < head->schema.column_count; i++)
        size += strlen(head->schema.columns[i].name) + 1;
    char *start = arena_bytes(head->notes.arena, size), *end = start;
    if (!start)
        return error_memory(err);
    for (size_t i = 0; i < head->schema.column_count; i++) {
        end = stpcpy(end, head->schema.columns[i].name);
        *end++ = head->dialect.syntax.separator;
    }
    head->dialect.header = (struct text){ start, size - 1 };
    return 0;
}

/* The sample was taken from `start` in `text`. */
static int fill_head(struct text_head *head, const struct csv_sample *sample, struct text text,
                     struct place start, struct error *err)
{
    const struct csv_sample_row *top = &sample->rows[sample->top];
    const struct read_plan *plan = &head->plan;
    struct csv_dialect *dialect = &head->dialect;
    bool has_header;

    TRY(check_top(sample, err));
    dialect->syntax = sample->lexer.syntax;
    dialect->may_escape &= plan->options->escapes || dialect->syntax.separator == '\t';
    head->styles = styles_of(plan->options, dialect->syntax.separator);
    TRY(plan->target ? csv_names_match(head, sample, &has_header, err)
                     : csv_names_infer(head, sample, &has_header, err));
    TRY(make_rules(head, sample, has_header, err));
    dialect->field_count = has_header ? sample->field_count : top->row.field_count;
    dialect->keeps_empty_rows = plan->declared || dialect->field_count == 1;
    head->size_bytes = start.text.data - text.data;
    head->first_line = start.line;
    if (has_header) {
        dialect->header = top->row.bytes;
        dialect->header.data =
            arena_copy(head->notes.arena, top->row.bytes.data, top->row.bytes.size);
        if (!dialect->header.data)
            return error_memory(err);
    } else if (plan->appends && !plan->options->header) {
        TRY(expect_header(head, err));
    }
    dialect->skips_repeats = dialect->header.size && skips_repeats(head, sample);
    if (has_header || sample->top) {
        size_t next = top->index + has_header;
        head->size_bytes = sample->lexer.text.data - text.data;
        head->size_bytes += csv_lexer_offset(&sample->lexer, next);
        head->first_line = csv_lexer_line(&sample->lexer, next);
    }
    note_layout(head, sample, start.line);
    return 0;
}

int csv_head_read(struct text text, const struct read_plan *plan, enum isa isa, struct arena *arena,
                  struct text_head *out, struct error *err)
{
    const struct read_options *options = plan->options;

    TRY(text_head_begin(text, plan, arena, out, err));
    struct place start = { { text.data + out->size_bytes, text.size - out->size_bytes },
                           out->first_line };
    char separator = take_separator_line(&start);
    if (separator)
        text_note(&out->notes, "line %" PRIu64 ": skipped the line that names the separator",
                  out->first_line);
    if (options->separator)
        separator = options->separator;
    out->dialect.may_escape =
        options->escapes ? options->escapes == READ_YES : plan->format == INPUT_TSV;

    struct arena scratch;
    struct csv_sample sample;
    arena_init(&scratch, arena->budget);
    int rc = choose_sample(out, start, separator, isa, &scratch, &sample, err);
    if (!rc) {
        out->is_settled = sample.is_complete;
        out->has_first_row = sample.row_count;
        out->may_change = !sample.is_complete && csv_sample_may_change(&sample);
        rc = fill_head(out, &sample, text, start, err);
    }
    arena_fini(&scratch);
    return rc;
}
