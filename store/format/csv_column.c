#include "store/format/csv_column.h"

#include <float.h>

static int become_text(struct csv_column *column, struct error *err)
{
    struct csv_draft *draft = &column->draft;
    struct vector unused;
    struct text *cells = vector_create(&unused, LANE_TEXT, column->max_rows, column->arena);
    if (!cells)
        return error_memory(err);

    TRY(csv_draft_cells(draft, column->arena, cells, err));
    for (size_t row = 0; row < draft->row_count; row++)
        if (cells[row].data)
            mask_clear(draft->nulls, row);
    buffer_fini(&draft->literals);
    draft->kind = CSV_TEXT;
    column->values = cells;
    return 0;
}

int csv_column_init(struct csv_column *column, const struct csv_evidence *known, size_t max_rows,
                    enum isa isa, struct arena *arena, struct error *err)
{
    struct csv_draft *draft = &column->draft;
    struct vector unused;

    *column = (struct csv_column){
        .kernels = csv_value_kernels_for(isa), .arena = arena, .max_rows = max_rows, .known = *known
    };
    buffer_init(&draft->literals, arena->budget);
    draft->kind = csv_evidence_kind(known);
    if (!(draft->nulls = vector_create_nulls(&unused, max_rows, arena)))
        return error_memory(err);
    if (draft->kind == CSV_TEXT)
        return become_text(column, err);
    draft->integers = vector_create(&unused, LANE_I64, max_rows, arena);
    draft->shapes = arena_alloc(arena, max_rows);
    return draft->integers && draft->shapes ? 0 : error_memory(err);
}

void csv_column_fini(struct csv_column *column)
{
    buffer_fini(&column->draft.literals);
}

static struct csv_evidence all_evidence(const struct csv_column *column)
{
    struct csv_evidence all = column->known;

    csv_evidence_merge(&all, &column->seen);
    return all;
}

/* Whether a number that has no leading zero is written as decimal_print() would. */
static ALWAYS_INLINE bool number_is_plain(const struct number *number)
{
    return !(number->has_plus | number->has_exponent) & (number->whole_digits > 0) &
           (number->has_point == (number->decimals > 0)) & number_is_short(number) &
           (number->significand - number->negative < INT64_MAX);
}

static ALWAYS_INLINE int64_t number_integer(const struct number *number)
{
    int64_t magnitude = (int64_t)number->significand;
    return number->negative ? -magnitude : magnitude;
}

size_t csv_read_dates(const struct csv_column *column, const struct text *cells, size_t count,
                      int32_t *days)
{
    if (cells[0].size != DATE_TEXT_SIZE)
        return 0;
    size_t i = column->kernels->dates(cells, count, days);

    count = MIN(count, i + CSV_SINGLE_CELLS);
    while (i < count && cells[i].size == DATE_TEXT_SIZE &&
           date_scan(cells[i].data, cells[i].data + DATE_TEXT_SIZE, &days[i]))
        i++;
    return i;
}

/* The next two take some of the first cells, if ordinary, and return how many. They only save
 * time: add_cell() would do the same. */

static size_t add_plain_numbers(struct csv_column *column, const struct text *cells, size_t count)
{
    /* Below these, a number fits both a bigint and a double. */
    const uint64_t whole_limit = UINT64_C(1) << DBL_MANT_DIG, limit = 1e17;
    int64_t *restrict integers = column->draft.integers + column->draft.row_count;
    uint8_t *restrict shapes = column->draft.shapes + column->draft.row_count;
    size_t i = column->kernels->numbers(cells, count, integers, shapes, &column->seen.most);
    struct csv_digits most = column->seen.most;

    for (count = MIN(count, i + CSV_SINGLE_CELLS); i < count && cells[i].data; i++) {
        const char *end = cells[i].data + cells[i].size;
        struct number number;
        const char *after = number_scan(cells[i].data, end, &number);
        if (!after || after != end)
            break;
        bool zero_first = number.digits[0] == '0';
        if (!number_is_plain(&number) || (zero_first & (number.whole_digits > 1)) ||
            number.significand >= (number.decimals ? limit : whole_limit))
            break;
        integers[i] = number_integer(&number);
        shapes[i] = number.decimals;
        most.whole = MAX(most.whole, number.whole_digits - zero_first);
        most.decimals = MAX(most.decimals, number.decimals);
    }
    column->seen.most = most;
    return i;
}

static size_t add_plain_dates(struct csv_column *column, const struct text *cells, size_t count)
{
    int64_t *restrict integers = column->draft.integers + column->draft.row_count;
    int32_t days[CSV_BATCH_ROWS];

    count = csv_read_dates(column, cells, count, days);
    for (size_t i = 0; i < count; i++)
        integers[i] = days[i] * MICROS_PER_DAY;
    memset(column->draft.shapes + column->draft.row_count, CSV_SHAPE_DATE, count);
    return count;
}

/* Whether the last `size` bytes of a cell are its time as time_print() would write it. */
static bool time_is_plain(const struct moment *moment, struct text cell, size_t size)
{
    size_t fraction_size = moment->decimals + (moment->decimals > 0);
    const char *clock = cell.data + cell.size - size;

    return moment->has_seconds && !moment->has_offset && size == CLOCK_TEXT_SIZE + fraction_size &&
           !(moment->decimals && clock[size - 1] == '0') && memcmp(clock, "24", 2) != 0;
}

/* Fills in a row of the draft, and returns whether it prints as the cell. */
static bool draft_value(const struct csv_value *value, struct text cell, int64_t *integer,
                        uint8_t *shape)
{
    const struct moment *moment = &value->moment;

    switch (value->kind) {
    case CSV_NUMBER:
        if (!number_is_plain(&value->number))
            return false;
        *integer = number_integer(&value->number);
        *shape = value->number.decimals;
        return true;
    case CSV_BOOLEAN:
        *integer = value->truth;
        *shape = cell.data[0] >= 'a' ? 0 : cell.data[1] >= 'a' ? 1 : 2;
        return memcmp(cell.data, csv_boolean_words[*shape][value->truth], cell.size) == 0;
    case CSV_TIME:
        *integer = moment->micros;
        return time_is_plain(moment, cell, cell.size);
    default:
        *integer = moment_utc(moment);
        *shape = moment->separator ? 0 : CSV_SHAPE_DATE;
        return !moment->separator || (moment->separator == ' ' &&
                                      time_is_plain(moment, cell, cell.size - DATE_TEXT_SIZE - 1));
    }
}

/* Returns false, having done nothing, if the cell makes the column text. */
static bool add_cell(struct csv_column *column, struct text cell, uint64_t line)
{
    struct csv_draft *draft = &column->draft;
    size_t row = draft->row_count;
    struct csv_value value;

    draft->integers[row] = draft->shapes[row] = 0;
    if (!cell.data) {
        mask_set(draft->nulls, draft->row_count++);
        return true;
    }
    csv_classify(cell, &value);
    if (value.kind > CSV_TEXT) {
        mask_set(draft->nulls, row);
        csv_draft_keep_literal(draft, row, cell);
    } else if (value.kind != CSV_TEXT && (draft->kind == value.kind || draft->kind == CSV_EMPTY)) {
        draft->kind = value.kind;
        if (!draft_value(&value, cell, &draft->integers[row], &draft->shapes[row]))
            csv_draft_keep_literal(draft, row, cell);
    } else {
        return false;
    }
    csv_evidence_add(&column->seen, &value, line);
    draft->row_count++;
    return true;
}

/* Returns how many cells came before one that makes the column text. */
static size_t add_values(struct csv_column *column, const struct text *cells, const uint64_t *lines,
                         size_t count)
{
    struct csv_draft *draft = &column->draft;

    for (size_t i = 0; i < count;) {
        size_t plain = !cells[i].data              ? 0
                       : draft->kind == CSV_NUMBER ? add_plain_numbers(column, cells + i, count - i)
                       : draft->kind == CSV_DATE   ? add_plain_dates(column, cells + i, count - i)
                                                   : 0;
        csv_sighting_merge(&column->seen.kinds[draft->kind],
                           (struct csv_sighting){ plain, lines[i] });
        draft->row_count += plain;
        i += plain;
        if (plain)
            continue;
        if (!add_cell(column, cells[i], lines[i]))
            return i;
        i++;
    }
    return count;
}

static void add_text(struct csv_column *column, const struct text *cells, const uint64_t *lines,
                     size_t count)
{
    struct csv_draft *draft = &column->draft;
    struct text *restrict out = (struct text *)column->values + draft->row_count;
    bool has_null_word = false;

    for (size_t i = 0; i < count; i++) {
        out[i] = cells[i];
        if (cells[i].data)
            has_null_word |= csv_is_null_word(cells[i]);
        else
            mask_set(draft->nulls, draft->row_count + i);
    }
    draft->row_count += count;

    struct csv_evidence all = all_evidence(column);
    if (csv_evidence_is_plain_text(&all) &&
        (!has_null_word || column->seen.kinds[CSV_NULL_WORD].count))
        return;
    for (size_t i = 0; i < count; i++) {
        struct csv_value value;
        if (!cells[i].data)
            continue;
        csv_classify(cells[i], &value);
        csv_evidence_add(&column->seen, &value, lines[i]);
    }
}

int csv_column_add(struct csv_column *column, const struct text *cells, const uint64_t *lines,
                   size_t count, struct error *err)
{
    size_t added = 0;

    assert(column->draft.row_count + count <= column->max_rows);
    if (column->draft.kind != CSV_TEXT) {
        added = add_values(column, cells, lines, count);
        if (added == count)
            return 0;
        TRY(become_text(column, err));
    }
    add_text(column, cells + added, lines + added, count - added);
    return 0;
}

void csv_column_doubt_points(struct csv_column *column)
{
    const struct csv_draft *draft = &column->draft;
    struct csv_evidence *seen = &column->seen;

    if (draft->kind != CSV_NUMBER || !seen->most.decimals)
        return;
    for (size_t row = 0; row < draft->row_count && !seen->has_sure_point; row++) {
        bool like_thousands =
            draft->shapes[row] == 3 && integer_magnitude(draft->integers[row]) >= 1000;
        seen->has_doubtful_point |= like_thousands;
        seen->has_sure_point = draft->shapes[row] && !like_thousands;
    }
}

int csv_column_finish(struct csv_column *column, struct csv_chunk *out, struct error *err)
{
    struct csv_evidence all = all_evidence(column);
    struct type type = csv_evidence_type(&all);

    if (type.id != TYPE_TEXT)
        return csv_draft_convert(&column->draft, type, column->arena, out, err);
    if (column->draft.kind != CSV_TEXT)
        TRY(become_text(column, err));
    *out = csv_declared_finish(column, type);
    return 0;
}
