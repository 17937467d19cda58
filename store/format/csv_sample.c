#include "store/format/csv_sample.h"

#include <stdio.h>

#include "store/vector/value_text.h"

enum {
    MAX_TITLE_ROWS = CSV_SAMPLE_ROWS / 2,
    /* Past this size, two whole rows are sample enough. */
    AMPLE_BYTES = 4 << 20,
    FIRST_YEAR = 1800,
    LAST_YEAR = 2200,
};

static struct text cell_at(const struct csv_sample *sample, size_t row, size_t field)
{
    struct text cell = csv_row_cell(&sample->lexer, &sample->rows[row].row, field, true).text;

    return cell.data && cell.size && read_options_is_null(sample->head->plan.options, cell)
               ? (struct text){ 0 }
               : cell;
}

static void collect_rows(struct csv_sample *sample)
{
    const struct csv_lexer *lexer = &sample->lexer;
    size_t count = lexer->tokens.row_count, size = lexer->text.size;
    bool has_more = csv_lexer_offset(lexer, count) < size, after_gap = false;

    if (size >= AMPLE_BYTES && count > 2 && !has_more)
        count--; /* it may be cut short */
    sample->is_complete =
        (has_more && count == CSV_SAMPLE_ROWS) || lexer->tokens.overflowed ||
        size >= (size_t)TEXT_MAX_ROW_BYTES * (count ? 2 : 1) ||
        (size >= AMPLE_BYTES && count >= 2 && csv_lexer_offset(lexer, count) < size);
    for (size_t index = 0; index < count; index++) {
        struct csv_sample_row row = { csv_lexer_row(lexer, index), index, .after_gap = after_gap };
        for (size_t field = 0; field < row.row.field_count; field++) {
            if (csv_row_cell(lexer, &row.row, field, true).text.size) {
                row.filled_count++;
                row.used_count = field + 1;
            }
        }
        after_gap = !row.filled_count;
        if (row.filled_count)
            sample->rows[sample->row_count++] = row;
    }
}

/* Here digits are a number even with leading zeros, and all dates are of one kind, in any style. */
static enum cell_kind cell_kind(const struct csv_sample *sample, size_t row, size_t field,
                                bool *is_year)
{
    struct text cell = cell_at(sample, row, field);
    struct cell_respelling respelling;
    struct cell_content value;

    *is_year = false;
    if (!cell.data)
        return CELL_EMPTY;
    if (number_scan(cell.data, cell.data + cell.size, &value.number) == cell.data + cell.size) {
        *is_year = cell.size == 4 && value.number.whole_digits == 4 &&
                   value.number.significand >= FIRST_YEAR && value.number.significand <= LAST_YEAR;
        return CELL_NUMBER;
    }
    cell_classify(cell, &value);
    for (size_t way = 0; way < CELL_STYLE_COUNT && value.kind == CELL_TEXT; way++)
        if (cell_respell(cell, sample->head->styles.ways[way], &respelling))
            cell_classify(cell_respelled(&respelling), &value);
    return value.kind == CELL_ZONED     ? CELL_DATE
           : value.kind == CELL_BOOLEAN ? CELL_TEXT
                                        : value.kind;
}

static bool repeats_top(const struct csv_sample *sample, size_t top, size_t row)
{
    return csv_row_repeats(&sample->rows[row].row, sample->rows[top].row.bytes);
}

static enum cell_kind column_kind(const struct csv_sample *sample, size_t top, size_t field,
                                  bool *all_years)
{
    enum cell_kind found = CELL_EMPTY;

    *all_years = true;
    for (size_t row = top + 1; row < sample->row_count && found != CELL_TEXT; row++) {
        if (field >= sample->rows[row].row.field_count)
            continue;
        bool is_year;
        enum cell_kind kind = cell_kind(sample, row, field, &is_year);
        if (kind > CELL_TEXT || (kind == CELL_TEXT && repeats_top(sample, top, row)))
            continue;
        found = found == CELL_EMPTY || found == kind ? kind : CELL_TEXT;
        *all_years &= is_year;
    }
    return found;
}

struct csv_likeness csv_sample_likeness(const struct csv_sample *sample, size_t top)
{
    struct csv_likeness likeness = { 0 };

    for (size_t field = 0; field < sample->rows[top].row.field_count; field++) {
        bool all_years, is_year;
        enum cell_kind below = column_kind(sample, top, field, &all_years);
        if (below >= CELL_TEXT)
            continue;
        enum cell_kind kind = cell_kind(sample, top, field, &is_year);
        likeness.column_count++;
        likeness.alike_count += kind == below;
        likeness.year_count += kind == below && is_year && !all_years;
        likeness.word_count += kind == CELL_TEXT;
    }
    return likeness;
}

/* Whether `row` could head rows like `below`, if either has trailing separators. */
static bool could_head(const struct csv_sample_row *row, const struct csv_sample_row *below)
{
    size_t count = row->row.field_count, below_count = below->row.field_count;

    if (below_count == count + 1)
        return count > 1 && below->used_count <= count;
    return row->used_count <= below_count && below_count <= count;
}

static size_t count_agreeing(const struct csv_sample *sample, size_t top, size_t field_count)
{
    size_t count = 0;

    for (size_t row = top + 1; row < sample->row_count; row++)
        count += sample->rows[row].row.field_count == field_count || repeats_top(sample, top, row);
    return count;
}

static void choose_top(struct csv_sample *sample, size_t top)
{
    const struct csv_sample_row *head = &sample->rows[top];

    sample->top = top;
    sample->field_count = head->row.field_count;
    sample->agreeing = count_agreeing(sample, top, sample->field_count);
    if (top + 1 < sample->row_count && could_head(head, head + 1)) {
        size_t agreeing = count_agreeing(sample, top, head[1].row.field_count);
        if (agreeing > sample->agreeing) {
            sample->field_count = head[1].row.field_count;
            sample->agreeing = agreeing;
        }
    }
    sample->disagreeing = sample->row_count - top - 1 - sample->agreeing;
}

static bool starts_as_data(const struct csv_sample *sample, size_t row)
{
    bool is_year;

    return sample->rows[row].filled_count > 1 && cell_kind(sample, row, 0, &is_year) < CELL_TEXT;
}

/* Rows that agree with a header, and have numbers below its words, are a table. */
bool csv_sample_may_change(const struct csv_sample *sample)
{
    const struct csv_sample_row *top = &sample->rows[sample->top];

    if (sample->top + 1 < sample->row_count && top[1].row.field_count != top->row.field_count &&
        could_head(top, top + 1))
        return true;
    for (const char *other = CSV_SEPARATORS; sample->row_count && *other; other++)
        if (*other != sample->lexer.syntax.separator &&
            memchr(top->row.bytes.data, *other, top->row.bytes.size))
            return true;
    if (sample->row_count > MAX_TITLE_ROWS || sample->names_columns ||
        (sample->agreeing > 2 && csv_sample_likeness(sample, sample->top).word_count))
        return false;
    for (size_t row = 0; row < sample->row_count; row++)
        if (starts_as_data(sample, row))
            return false;
    return true;
}

/* A title is unlike the table in shape, and does not start as data might. */
static bool is_title(const struct csv_sample *sample, size_t row, size_t top)
{
    const struct csv_sample_row *title = &sample->rows[row], *head = &sample->rows[top];

    if (starts_as_data(sample, row))
        return false;
    return 2 * title->filled_count <= head->filled_count || !could_head(title, head);
}

static bool follows_titles(const struct csv_sample *sample, size_t top)
{
    for (size_t row = 0; row < top; row++)
        if (!is_title(sample, row, top))
            return false;
    return true;
}

bool csv_sample_holds_only_names(const struct csv_sample *sample, size_t row)
{
    for (size_t field = 0; field < sample->rows[row].used_count; field++) {
        bool is_year;
        enum cell_kind kind = cell_kind(sample, row, field, &is_year);
        if (kind != CELL_TEXT && kind != CELL_EMPTY && !(is_year && field))
            return false;
    }
    return true;
}

/* With no gap and no numbers to go by, a title over a table is hard to tell from one column whose
 * values hold the separator, as in `Smith, John` or `red|green`. */
static bool is_plainly_titled(const struct csv_sample *sample)
{
    const struct csv_lexer *lexer = &sample->lexer;
    const struct csv_sample_row *head = &sample->rows[sample->top];
    struct text title = csv_row_cell(lexer, &sample->rows[0].row, 0, true).text;

    for (size_t row = 0; row < sample->top; row++)
        if (sample->rows[row].used_count > 1)
            return false;
    if (sample->disagreeing || csv_row_cell(lexer, &head->row, 1, true).trimmed)
        return false;
    bool is_phrase = title.size && memchr(title.data, ' ', title.size),
         is_wide = head->filled_count > 2;
    bool is_padded = sample->rows[0].row.field_count > 1;
    return is_padded || lexer->syntax.separator == ',' || lexer->syntax.separator == '\t'
               ? is_phrase || is_wide
               : is_phrase && is_wide;
}

static bool heads_titled_table(struct csv_sample *sample, size_t top)
{
    if (sample->rows[top].filled_count < 2 || !follows_titles(sample, top) ||
        !csv_sample_holds_only_names(sample, top))
        return false;
    choose_top(sample, top);
    if (sample->agreeing <= 4 * sample->disagreeing)
        return false;
    struct csv_likeness likeness = csv_sample_likeness(sample, top);
    return sample->rows[top].after_gap || likeness.word_count || likeness.year_count ||
           is_plainly_titled(sample);
}

bool csv_sample_name(const struct csv_sample *sample, size_t row, size_t field, bool trims,
                     char name[NAME_MAX_BYTES + 1])
{
    struct csv_cell cell = csv_row_cell(&sample->lexer, &sample->rows[row].row, field, trims);
    size_t size = 0, at = 0;

    for (; at < cell.text.size && size < NAME_MAX_BYTES; at++) {
        name[size++] = cell.text.data[at];
        at += cell.quoted && cell.text.data[at] == '"';
    }
    if (sample->head->dialect.may_escape &&
        cell_find_backslashes((struct text){ name, size }) == CELL_ESCAPES)
        size = cell_unescape(name, (struct text){ name, size }) - name;
    name[size] = '\0';
    return at >= cell.text.size;
}

int csv_sample_find_column(const struct csv_sample *sample, size_t row, size_t field)
{
    const struct schema *target = sample->head->plan.target;
    char name[NAME_MAX_BYTES + 1];
    int found = NAME_MISSING;

    for (int trims = false; trims <= true && found == NAME_MISSING; trims++) {
        if (!csv_sample_name(sample, row, field, trims, name))
            continue;
        if (!*name && sample->head->plan.appends && !sample->head->plan.declared)
            snprintf(name, sizeof name, "c%zu", field + 1);
        bool in_place =
            field < target->column_count && strcmp(name, target->columns[field].name) == 0;
        found = in_place ? (int)field : schema_find(target, name);
    }
    return found;
}

static bool names_columns(const struct csv_sample *sample, size_t row)
{
    for (size_t field = 0; field < sample->rows[row].used_count; field++)
        if (csv_sample_find_column(sample, row, field) == NAME_MISSING)
            return false;
    return true;
}

static size_t find_top(struct csv_sample *sample)
{
    const struct read_plan *plan = &sample->head->plan;
    bool may_have_titles = !plan->options->skips && plan->options->header != READ_NO;
    size_t end = MIN(sample->row_count, may_have_titles ? MAX_TITLE_ROWS + 1 : 1);

    for (size_t top = 0; top < end; top++) {
        if (!plan->target && top && heads_titled_table(sample, top))
            return top;
        sample->names_columns = plan->target && (!top || sample->rows[top].filled_count > 1) &&
                                follows_titles(sample, top) && names_columns(sample, top);
        if (sample->names_columns)
            return top;
    }
    return 0;
}

int csv_sample_take(struct csv_sample *sample, const struct text_head *head, struct text text,
                    uint64_t first_line, struct csv_syntax syntax, enum isa isa,
                    struct arena *arena, struct error *err)
{
    /* Rows of as many fields as a table can have, and a trailing separator. */
    const size_t max_fields = CSV_SAMPLE_ROWS * (SCHEMA_MAX_COLUMNS + 1);

    memset(sample, 0, sizeof *sample);
    sample->head = head;
    TRY(csv_lexer_init(&sample->lexer, text, syntax, max_fields, isa, arena, err));
    csv_lexer_fill(&sample->lexer, 0, first_line, CSV_SAMPLE_ROWS);
    collect_rows(sample);
    if (sample->row_count)
        choose_top(sample, find_top(sample));
    return 0;
}

/* Such a writer leaves none inside an unquoted field, and has no need of backslashes. */
bool csv_sample_doubts_quotes(const struct csv_sample *sample)
{
    const struct csv_lexer *lexer = &sample->lexer;
    size_t count = lexer->tokens.row_count, end = csv_lexer_offset(lexer, count);
    struct text rows = { lexer->text.data, end };

    if (!memchr(rows.data, '"', end))
        return count < CSV_SAMPLE_ROWS && end < lexer->text.size && !sample->is_complete;
    return MIN(lexer->tokens.stray_at, lexer->tokens.bare_at) < end ||
           (sample->head->dialect.may_escape && cell_find_backslashes(rows) == CELL_ESCAPES &&
            !memmem(rows.data, end, "\"\"", 2));
}

static bool is_of_type(struct text cell, struct type type, struct arena *arena)
{
    struct value value;
    struct error unused;

    return !value_parse(type, cell, ROUNDING_REFUSED, arena, &value, &unused);
}

enum cell_reading csv_sample_reading(const struct csv_sample *sample, size_t first, size_t field,
                                     struct type type, struct arena *arena)
{
    bool fits[CELL_STYLE_COUNT] = { true, true };
    struct cell_respelling respelling;

    for (size_t row = first; row < sample->row_count; row++) {
        struct text cell =
            field < sample->rows[row].row.field_count ? cell_at(sample, row, field) : text_empty;
        if (!cell.size || cell_is_null_word(cell) ||
            (row > sample->top && repeats_top(sample, sample->top, row)) ||
            is_of_type(cell, type, arena))
            continue;
        for (size_t way = 0; way < CELL_STYLE_COUNT; way++)
            fits[way] &= cell_respell(cell, sample->head->styles.ways[way], &respelling) &&
                         is_of_type(cell_respelled(&respelling), type, arena);
    }
    return fits[0] == fits[1] ? CELL_AS_WRITTEN : fits[0] ? CELL_FIRST_STYLE : CELL_SECOND_STYLE;
}

enum csv_points csv_sample_points(const struct csv_sample *sample, size_t first, size_t field)
{
    enum csv_points points = CSV_NO_POINTS;
    struct cell_respelling respelling;

    for (size_t row = first; row < sample->row_count; row++) {
        struct text cell =
            field < sample->rows[row].row.field_count ? cell_at(sample, row, field) : text_empty;
        if (!cell.data || !memchr(cell.data, '.', cell.size))
            continue;
        if (!cell_respell(cell, sample->head->styles.ways[CELL_SECOND_STYLE], &respelling))
            return CSV_DECIMAL_POINTS;
        points = CSV_DOUBTFUL_POINTS;
    }
    return points;
}

/* Whether each separator of the top row could be a decimal comma, as in `1,5;2,5`. */
static bool splits_numbers(const struct csv_sample *sample)
{
    struct text bytes = sample->rows[sample->top].row.bytes;

    for (size_t i = 0; i < bytes.size; i++)
        if (bytes.data[i] == ',' && !(i && is_digit(bytes.data[i - 1]) && i + 1 < bytes.size &&
                                      is_digit(bytes.data[i + 1])))
            return false;
    return sample->lexer.syntax.separator == ',';
}

enum { MERIT_COUNT = 8 };

/* In order of weight; more is better. */
static void list_merits(const struct csv_sample *sample, size_t merits[MERIT_COUNT])
{
    const struct schema *target = sample->head->plan.target;
    const struct csv_sample_row *head = &sample->rows[sample->top];
    bool is_usual = sample->lexer.syntax.separator == sample->head->plan.usual_separator;
    /* A name may hold another separator if no row below does. */
    bool splits =
        head->row.field_count > 1 && (is_usual || sample->agreeing || sample->disagreeing < 2);
    bool fits = target && head->used_count <= target->column_count &&
                target->column_count <= head->row.field_count;
    size_t count = 0;

    merits[count++] = sample->names_columns ? 2 : fits;
    if (target && target->column_count == 1 && merits[0])
        splits = is_usual;
    merits[count++] = !splits ? is_usual : sample->agreeing < sample->disagreeing ? 2 : 3;
    merits[count++] = sample->top == 0;
    merits[count++] = SIZE_MAX - sample->disagreeing;
    merits[count++] = csv_row_is_sound(&sample->lexer, &head->row);
    merits[count++] = !splits_numbers(sample);
    merits[count++] = sample->lexer.syntax.separator == '\t';
    merits[count] = head->row.field_count;
}

bool csv_sample_is_better(const struct csv_sample *sample, const struct csv_sample *other)
{
    size_t merits[MERIT_COUNT], others[MERIT_COUNT];

    if (!sample->row_count || !other->row_count)
        return false;
    list_merits(sample, merits);
    list_merits(other, others);
    for (size_t i = 0; i < MERIT_COUNT; i++)
        if (merits[i] != others[i])
            return merits[i] > others[i];
    return false;
}
