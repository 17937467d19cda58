#include "store/format/csv_sample.h"

enum {
    MAX_TITLE_ROWS = CSV_SAMPLE_ROWS / 2,
    /* Past this size, two whole rows are sample enough. */
    AMPLE_BYTES = 4 << 20,
    FIRST_YEAR = 1800,
    LAST_YEAR = 2200,
};

static struct text cell_at(const struct csv_sample *sample, size_t row, size_t field)
{
    return csv_row_cell(&sample->lexer, &sample->rows[row].row, field, true).text;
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
        size >= (size_t)CSV_MAX_ROW_BYTES * (count ? 2 : 1) ||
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

/* Here digits are a number even with leading zeros, and all dates are of one kind. */
static enum csv_kind cell_kind(struct text cell, bool *is_year)
{
    struct csv_value value;

    *is_year = false;
    if (!cell.data)
        return CSV_EMPTY;
    if (number_scan(cell.data, cell.data + cell.size, &value.number) == cell.data + cell.size) {
        *is_year = cell.size == 4 && value.number.whole_digits == 4 &&
                   value.number.significand >= FIRST_YEAR && value.number.significand <= LAST_YEAR;
        return CSV_NUMBER;
    }
    csv_classify(cell, &value);
    return value.kind == CSV_ZONED ? CSV_DATE : value.kind == CSV_BOOLEAN ? CSV_TEXT : value.kind;
}

static bool repeats_top(const struct csv_sample *sample, size_t top, size_t row)
{
    return csv_row_repeats(&sample->rows[row].row, sample->rows[top].row.bytes);
}

static enum csv_kind column_kind(const struct csv_sample *sample, size_t top, size_t field,
                                 bool *all_years)
{
    enum csv_kind found = CSV_EMPTY;

    *all_years = true;
    for (size_t row = top + 1; row < sample->row_count && found != CSV_TEXT; row++) {
        if (field >= sample->rows[row].row.field_count)
            continue;
        bool is_year;
        enum csv_kind kind = cell_kind(cell_at(sample, row, field), &is_year);
        if (kind > CSV_TEXT || (kind == CSV_TEXT && repeats_top(sample, top, row)))
            continue;
        found = found == CSV_EMPTY || found == kind ? kind : CSV_TEXT;
        *all_years &= is_year;
    }
    return found;
}

struct csv_likeness csv_sample_likeness(const struct csv_sample *sample, size_t top)
{
    struct csv_likeness likeness = { 0 };

    for (size_t field = 0; field < sample->rows[top].row.field_count; field++) {
        bool all_years, is_year;
        enum csv_kind below = column_kind(sample, top, field, &all_years);
        if (below >= CSV_TEXT)
            continue;
        enum csv_kind kind = cell_kind(cell_at(sample, top, field), &is_year);
        likeness.column_count++;
        likeness.alike_count += kind == below;
        likeness.year_count += kind == below && is_year && !all_years;
        likeness.word_count += kind == CSV_TEXT;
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

/* A title is unlike the table in shape, and does not start as data might. */
static bool is_title(const struct csv_sample *sample, size_t row, size_t top)
{
    const struct csv_sample_row *title = &sample->rows[row], *head = &sample->rows[top];
    bool is_year;

    if (title->filled_count > 1 && cell_kind(cell_at(sample, row, 0), &is_year) < CSV_TEXT)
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

static bool holds_only_names(const struct csv_sample *sample, size_t row)
{
    for (size_t field = 0; field < sample->rows[row].used_count; field++) {
        bool is_year;
        enum csv_kind kind = cell_kind(cell_at(sample, row, field), &is_year);
        if (kind != CSV_TEXT && kind != CSV_EMPTY && !(is_year && field))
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
    struct text title = cell_at(sample, 0, 0);

    for (size_t row = 0; row < sample->top; row++)
        if (sample->rows[row].used_count > 1)
            return false;
    if (sample->disagreeing || csv_row_cell(lexer, &head->row, 1, true).trimmed)
        return false;
    bool is_phrase = memchr(title.data, ' ', title.size), is_wide = head->filled_count > 2;
    bool is_padded = sample->rows[0].row.field_count > 1;
    return is_padded || lexer->separator == ',' || lexer->separator == '\t' ? is_phrase || is_wide
                                                                            : is_phrase && is_wide;
}

static bool heads_titled_table(struct csv_sample *sample, size_t top)
{
    if (sample->rows[top].filled_count < 2 || !follows_titles(sample, top) ||
        !holds_only_names(sample, top))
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
    name[size] = '\0';
    return at >= cell.text.size;
}

int csv_sample_find_column(const struct csv_sample *sample, size_t row, size_t field,
                           const struct schema *declared)
{
    char name[NAME_MAX_BYTES + 1];
    int found = NAME_MISSING;

    for (int trims = false; trims <= true && found == NAME_MISSING; trims++) {
        if (!csv_sample_name(sample, row, field, trims, name))
            continue;
        bool in_place =
            field < declared->column_count && strcmp(name, declared->columns[field].name) == 0;
        found = in_place ? (int)field : schema_find(declared, name);
    }
    return found;
}

static bool names_columns(const struct csv_sample *sample, size_t row,
                          const struct schema *declared)
{
    for (size_t field = 0; field < sample->rows[row].used_count; field++)
        if (csv_sample_find_column(sample, row, field, declared) == NAME_MISSING)
            return false;
    return true;
}

static size_t find_top(struct csv_sample *sample, const struct schema *declared)
{
    size_t end = MIN(sample->row_count, MAX_TITLE_ROWS + 1);

    for (size_t top = 0; top < end; top++) {
        if (!declared && top && heads_titled_table(sample, top))
            return top;
        sample->names_columns = declared && (!top || sample->rows[top].filled_count > 1) &&
                                follows_titles(sample, top) && names_columns(sample, top, declared);
        if (sample->names_columns)
            return top;
    }
    return 0;
}

int csv_sample_take(struct csv_sample *sample, struct text text, uint64_t first_line,
                    char separator, const struct schema *declared, enum isa isa,
                    struct arena *arena, struct error *err)
{
    /* Rows of as many fields as a table can have, and a trailing separator. */
    const size_t max_fields = CSV_SAMPLE_ROWS * (SCHEMA_MAX_COLUMNS + 1);

    memset(sample, 0, sizeof *sample);
    TRY(csv_lexer_init(&sample->lexer, text, separator, max_fields, isa, arena, err));
    csv_lexer_fill(&sample->lexer, 0, first_line, CSV_SAMPLE_ROWS);
    collect_rows(sample);
    if (sample->row_count)
        choose_top(sample, find_top(sample, declared));
    return 0;
}

/* Whether each separator of the top row could be a decimal comma, as in `1,5;2,5`. */
static bool splits_numbers(const struct csv_sample *sample)
{
    struct text bytes = sample->rows[sample->top].row.bytes;

    for (size_t i = 0; i < bytes.size; i++)
        if (bytes.data[i] == ',' && !(i && is_digit(bytes.data[i - 1]) && i + 1 < bytes.size &&
                                      is_digit(bytes.data[i + 1])))
            return false;
    return sample->lexer.separator == ',';
}

enum { MERIT_COUNT = 8 };

/* In order of weight; more is better. */
static void list_merits(const struct csv_sample *sample, const struct schema *declared,
                        size_t merits[MERIT_COUNT])
{
    const struct csv_sample_row *head = &sample->rows[sample->top];
    bool is_comma = sample->lexer.separator == ',';
    /* A name may hold another separator if no row below does. */
    bool splits =
        head->row.field_count > 1 && (is_comma || sample->agreeing || sample->disagreeing < 2);
    bool fits = declared && head->used_count <= declared->column_count &&
                declared->column_count <= head->row.field_count;
    size_t count = 0;

    merits[count++] = sample->names_columns ? 2 : fits;
    if (declared && declared->column_count == 1 && merits[0])
        splits = is_comma;
    merits[count++] = !splits ? is_comma : sample->agreeing < sample->disagreeing ? 2 : 3;
    merits[count++] = sample->top == 0;
    merits[count++] = SIZE_MAX - sample->disagreeing;
    merits[count++] = csv_row_is_sound(&sample->lexer, &head->row);
    merits[count++] = !splits_numbers(sample);
    merits[count++] = sample->lexer.separator == '\t';
    merits[count] = head->row.field_count;
}

bool csv_sample_is_better(const struct csv_sample *sample, const struct csv_sample *other,
                          const struct schema *declared)
{
    size_t merits[MERIT_COUNT], others[MERIT_COUNT];

    if (!sample->row_count || !other->row_count)
        return false;
    list_merits(sample, declared, merits);
    list_merits(other, declared, others);
    for (size_t i = 0; i < MERIT_COUNT; i++)
        if (merits[i] != others[i])
            return merits[i] > others[i];
    return false;
}
