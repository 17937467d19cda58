#include "store/format/cell_column.h"

#include <float.h>

#include "store/format/lines.h"

enum { QUOTED_MAX_BYTES = 80, PACKED_MAX_BYTES = COPY_BYTES };

static int become_text(struct cell_column *column, struct error *err)
{
    struct cell_draft *draft = &column->draft;
    struct vector unused;
    struct text *cells = vector_create(&unused, LANE_TEXT, column->max_rows, column->arena);
    if (!cells)
        return error_memory(err);

    TRY(cell_draft_cells(draft, column->arena, cells, err));
    for (size_t row = 0; row < draft->row_count; row++)
        if (cells[row].data)
            mask_clear(draft->nulls, row);
    buffer_fini(&draft->literals);
    draft->kind = CELL_TEXT;
    column->values = cells;
    return 0;
}

int cell_column_init(struct cell_column *column, struct cell_rule rule,
                     const struct cell_styles *styles, const struct cell_evidence *known,
                     size_t max_rows, enum isa isa, struct arena *arena, struct error *err)
{
    struct cell_draft *draft = &column->draft;
    struct vector unused;

    *column = (struct cell_column){ .rule = rule,
                                    .styles = styles,
                                    .isa = isa,
                                    .arena = arena,
                                    .max_rows = max_rows,
                                    .known = *known };
    buffer_init(&draft->literals, arena->budget);
    if (!(draft->nulls = vector_create_nulls(&unused, max_rows, arena)))
        return error_memory(err);
    if (rule.typing == CELL_DECLARED) {
        column->values = vector_create(&unused, type_lane(rule.type), max_rows, arena);
        return column->values ? 0 : error_memory(err);
    }
    draft->kind = cell_evidence_kind(known);
    if (draft->kind == CELL_TEXT)
        return become_text(column, err);
    draft->integers = vector_create(&unused, LANE_I64, max_rows, arena);
    draft->shapes = arena_alloc(arena, max_rows);
    return draft->integers && draft->shapes ? 0 : error_memory(err);
}

void cell_column_fini(struct cell_column *column)
{
    buffer_fini(&column->draft.literals);
}

struct cell_evidence cell_column_evidence(const struct cell_column *column)
{
    struct cell_evidence all = column->known;

    cell_evidence_merge(&all, &column->seen);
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

size_t cell_read_dates(const struct cell_column *column, const struct text *cells, size_t count,
                       int32_t *days)
{
    if (cells[0].size != DATE_TEXT_SIZE)
        return 0;
    size_t i = cell_kernels_for(column->isa)->dates(cells, count, days);

    count = MIN(count, i + SINGLE_CELLS);
    while (i < count && cells[i].size == DATE_TEXT_SIZE &&
           date_scan(cells[i].data, cells[i].data + DATE_TEXT_SIZE, &days[i]))
        i++;
    return i;
}

static void judge_points(struct cell_column *column, const int64_t *integers, const uint8_t *shapes,
                         size_t count)
{
    struct cell_evidence *seen = &column->seen;

    if (!seen->extent.most.decimals || column->known.has_sure_point)
        return;
    for (size_t i = 0; i < count && !seen->has_sure_point; i++) {
        bool is_doubtful = cell_point_is_doubtful(integer_magnitude(integers[i]), shapes[i]);
        seen->has_doubtful_point |= is_doubtful;
        seen->has_sure_point = shapes[i] && !is_doubtful;
    }
}

/* The add_plain functions take some of the first cells, if ordinary, and return how many. They only
 * save time: add_cell() would do the same. */

static size_t add_plain_numbers(struct cell_column *column, const struct text *cells, size_t count)
{
    /* Below these, a number fits both a bigint and a double. */
    const uint64_t whole_limit = UINT64_C(1) << DBL_MANT_DIG, limit = 1e17;
    int64_t *restrict integers = column->draft.integers + column->draft.row_count;
    uint8_t *restrict shapes = column->draft.shapes + column->draft.row_count;
    size_t i = cell_kernels_for(column->isa)
                   ->numbers(cells, count, integers, shapes, &column->seen.extent.most);
    struct cell_digits most = column->seen.extent.most;

    for (count = MIN(count, i + SINGLE_CELLS); i < count && cells[i].data; i++) {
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
    column->seen.extent.most = most;
    judge_points(column, integers, shapes, i);
    return i;
}

static size_t add_plain_dates(struct cell_column *column, const struct text *cells, size_t count)
{
    int64_t *restrict integers = column->draft.integers + column->draft.row_count;
    int32_t days[TEXT_BATCH_ROWS];

    count = cell_read_dates(column, cells, count, days);
    for (size_t i = 0; i < count; i++)
        integers[i] = days[i] * MICROS_PER_DAY;
    memset(column->draft.shapes + column->draft.row_count, CELL_SHAPE_DATE, count);
    return count;
}

/* YYYY-MM-DD HH:MM:SS. */
static size_t add_plain_timestamps(struct cell_column *column, const struct text *cells,
                                   size_t count)
{
    const uint64_t colons = UINT64_C(0x0000ff0000ff0000);
    int64_t *restrict integers = column->draft.integers + column->draft.row_count;
    size_t i = 0;

    for (; i < count && cells[i].size == TIMESTAMP_TEXT_SIZE; i++) {
        const char *at = cells[i].data;
        uint64_t digits = word_load(at + DATE_TEXT_SIZE + 1) ^ word_load("00:00:00");
        uint64_t pairs = digits * 10 + (digits >> 8);
        uint8_t hour = pairs, minute = pairs >> 24, second = pairs >> 48;
        int32_t days;
        if (!date_scan(at, at + DATE_TEXT_SIZE, &days) || at[DATE_TEXT_SIZE] != ' ' ||
            digits_misfits(digits) || (digits & colons) || hour > 23 || minute > 59 || second > 59)
            break;
        integers[i] =
            days * MICROS_PER_DAY + (hour * 3600 + minute * 60 + second) * MICROS_PER_SECOND;
    }
    memset(column->draft.shapes + column->draft.row_count, 0, i);
    column->seen.extent.has_time |= i > 0;
    return i;
}

static size_t add_plain_moments(struct cell_column *column, const struct text *cells, size_t count)
{
    return cells[0].size == DATE_TEXT_SIZE ? add_plain_dates(column, cells, count)
                                           : add_plain_timestamps(column, cells, count);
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
static bool draft_value(const struct cell_content *value, struct text cell, int64_t *integer,
                        uint8_t *shape)
{
    const struct moment *moment = &value->moment;

    switch (value->kind) {
    case CELL_NUMBER:
        if (!number_is_plain(&value->number))
            return false;
        *integer = number_integer(&value->number);
        *shape = value->number.decimals;
        return true;
    case CELL_BOOLEAN:
        *integer = value->truth;
        *shape = cell.data[0] >= 'a' ? 0 : cell.data[1] >= 'a' ? 1 : 2;
        return memcmp(cell.data, cell_boolean_words[*shape][value->truth], cell.size) == 0;
    case CELL_TIME:
        *integer = moment->micros;
        return time_is_plain(moment, cell, cell.size);
    default:
        *integer = moment_utc(moment);
        *shape = moment->separator ? 0 : CELL_SHAPE_DATE;
        return !moment->separator || (moment->separator == ' ' &&
                                      time_is_plain(moment, cell, cell.size - DATE_TEXT_SIZE - 1));
    }
}

static void classify(const struct cell_column *column, struct text cell, struct cell_content *out)
{
    cell_classify(cell, out);
    if (column->takes_strings && out->kind != CELL_DATE && out->kind != CELL_ZONED &&
        out->kind != CELL_TIME)
        out->kind = CELL_TEXT;
}

/* Returns false, having done nothing, if the cell makes the column text. */
static bool add_cell(struct cell_column *column, struct text cell, uint64_t line)
{
    struct cell_draft *draft = &column->draft;
    size_t row = draft->row_count;
    struct cell_content value;

    draft->integers[row] = draft->shapes[row] = 0;
    if (!cell.data) {
        mask_set(draft->nulls, draft->row_count++);
        return true;
    }
    classify(column, cell, &value);
    if (value.kind > CELL_TEXT) {
        mask_set(draft->nulls, row);
        cell_draft_keep_literal(draft, row, cell);
    } else if (value.kind != CELL_TEXT &&
               (draft->kind == value.kind || draft->kind == CELL_EMPTY)) {
        draft->kind = value.kind;
        if (!draft_value(&value, cell, &draft->integers[row], &draft->shapes[row]))
            cell_draft_keep_literal(draft, row, cell);
    } else {
        return false;
    }
    cell_evidence_add(&column->seen, &value, line);
    draft->row_count++;
    return true;
}

/* Returns how many cells came before one that makes the column text. */
static size_t add_values(struct cell_column *column, const struct text *cells,
                         const uint64_t *lines, size_t count)
{
    struct cell_draft *draft = &column->draft;

    for (size_t i = 0; i < count;) {
        size_t plain = 0;
        if (cells[i].data && draft->kind == CELL_NUMBER && !column->takes_strings)
            plain = add_plain_numbers(column, cells + i, count - i);
        else if (cells[i].data && draft->kind == CELL_DATE)
            plain = add_plain_moments(column, cells + i, count - i);
        cell_sighting_merge(&column->seen.kinds[draft->kind],
                            (struct cell_sighting){ plain, lines[i] });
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

/* Whether a cell starts as a null word of its size does, by a bit for each size. */
static ALWAYS_INLINE unsigned may_be_null_word(struct text cell)
{
    static const uint8_t sizes[256] = {
        ['n'] = 7 << 2, ['N'] = 7 << 2, ['\\'] = 1 << 2, ['#'] = 1 << 4
    };

    return (uint64_t)sizes[(uint8_t)cell.data[0]] >> cell.size % 64 & 1;
}

static bool has_null_word(const struct text *cells, size_t count)
{
    bool found = false;

    for (size_t i = 0; i < count; i++)
        found |= cells[i].data && cell_is_null_word(cells[i]);
    return found;
}

/* Short cells are copied side by side while they are in the cache. Encoding them would else fetch a
 * line of the file for each. */
static void keep_cells(const struct text *cells, size_t count, size_t longest, struct arena *arena,
                       struct text *restrict out)
{
    char *bytes = longest <= PACKED_MAX_BYTES ? arena_bytes(arena, count * longest) : NULL;

    if (!bytes)
        memcpy(out, cells, count * sizeof *out);
    for (size_t i = 0; bytes && i < count; i++, bytes += longest) {
        struct text cell = cells[i];
        __builtin_prefetch(out + count + i, 1); /* for the next batch */
        if (cell.data)
            cell.data = copy_cell(bytes, cell) - cell.size;
        out[i] = cell;
    }
}

static void add_text(struct cell_column *column, const struct text *cells, const uint64_t *lines,
                     size_t count)
{
    struct cell_draft *draft = &column->draft;
    struct text *restrict out = (struct text *)column->values + draft->row_count;
    unsigned suspects = 0;
    size_t longest = 0;

    for (size_t i = 0; i < count; i++) {
        struct text cell = cells[i];
        longest = MAX(longest, cell.size);
        if (cell.data)
            suspects |= may_be_null_word(cell);
        else
            mask_set(draft->nulls, draft->row_count + i);
    }
    keep_cells(cells, count, longest, column->arena, out);
    draft->row_count += count;

    if (!column->is_judged) {
        struct cell_evidence all = cell_column_evidence(column);
        column->is_judged = cell_evidence_is_plain_text(&all);
    }
    if (column->is_judged &&
        (!suspects || column->takes_strings || column->seen.kinds[CELL_NULL_WORD].count ||
         !has_null_word(cells, count)))
        return;
    for (size_t i = 0; i < count; i++) {
        struct cell_content value;
        if (!cells[i].data)
            continue;
        classify(column, cells[i], &value);
        if (value.kind == CELL_TEXT)
            cell_evidence_add_text(&column->seen, cells[i], column->takes_strings, column->styles,
                                   lines[i]);
        else
            cell_evidence_add(&column->seen, &value, lines[i]);
    }
}

/* Refuses the first of the last cells that no widening of the column could hold. */
static int check_kind(const struct cell_column *column, const struct text *cells,
                      const uint64_t *lines, size_t *count, struct error *err)
{
    enum cell_kind kind = cell_type_kind(column->rule.type);

    if (column->draft.kind == kind || column->draft.kind == CELL_EMPTY)
        return 0;
    struct cell_sighting misfits = cell_evidence_misfits(&column->seen, column->styles, kind);
    for (size_t i = 0; misfits.count && i < *count; i++) {
        struct cell_content value = { CELL_EMPTY };
        if (cells[i].data && lines[i] >= misfits.first_line)
            classify(column, cells[i], &value);
        if (value.kind == kind || value.kind > CELL_TEXT)
            continue;
        *count = i;
        return error_set(err, -EINVAL, "%s\"%.*s\" does not fit %s",
                         column->takes_strings ? "the string " : "",
                         (int)MIN(cells[i].size, QUOTED_MAX_BYTES), cells[i].data,
                         type_name(column->rule.type).text);
    }
    return 0;
}

int cell_column_add(struct cell_column *column, const struct text *cells, const uint64_t *lines,
                    size_t *count, struct error *err)
{
    assert(column->draft.row_count + *count <= column->max_rows);
    if (column->rule.typing == CELL_DECLARED)
        return cell_declared_add(column, cells, lines, count, err);

    size_t added = column->draft.kind == CELL_TEXT ? 0 : add_values(column, cells, lines, *count);
    if (added < *count) {
        if (column->draft.kind != CELL_TEXT)
            TRY(become_text(column, err));
        add_text(column, cells + added, lines + added, *count - added);
    }
    return column->rule.typing == CELL_WIDENED ? check_kind(column, cells, lines, count, err) : 0;
}

void cell_respell_cells(const struct text *cells, size_t count, struct cell_style style,
                        struct cell_respelled_cells *out)
{
    out->count = MIN(count, COUNT_OF(out->cells));
    for (size_t i = 0; i < out->count; i++)
        out->cells[i] = cells[i].data && cell_respell(cells[i], style, &out->respellings[i])
                            ? cell_respelled(&out->respellings[i])
                            : cells[i];
}

/* Reads the cells of a column that has become text into `typed`, as a style has them. */
static int convert_respelled(struct cell_column *column, struct cell_column *typed,
                             struct cell_verdict verdict, struct cell_chunk *out, struct error *err)
{
    static const struct cell_evidence nothing;
    struct cell_respelled_cells some;
    static const uint64_t no_lines[COUNT_OF(some.cells)];
    const struct text *cells = column->values;
    size_t row_count = column->draft.row_count;

    TRY(cell_column_init(typed, (struct cell_rule){ CELL_INFERRED }, column->styles, &nothing,
                         row_count, column->isa, column->arena, err));
    for (size_t row = 0; row < row_count; row += some.count) {
        cell_respell_cells(cells + row, row_count - row, column->styles->ways[verdict.reading],
                           &some);
        size_t added = add_values(typed, some.cells, no_lines, some.count);
        assert(added == some.count);
        (void)added;
    }
    for (size_t row = 0; row < row_count; row++)
        if (cells[row].data)
            cell_draft_keep_literal(&column->draft, row, cells[row]);
    return cell_draft_convert(&typed->draft, verdict.type, column->arena, out, err);
}

static int unescape_cells(struct cell_column *column, struct error *err)
{
    struct text *cells = column->values;

    for (size_t row = 0; row < column->draft.row_count; row++) {
        if (mask_test(column->draft.nulls, row) || !memchr(cells[row].data, '\\', cells[row].size))
            continue;
        char *text = arena_bytes(column->arena, cells[row].size);
        if (!text)
            return error_memory(err);
        cell_draft_keep_literal(&column->draft, row, cells[row]);
        cells[row] = (struct text){ text, cell_unescape(text, cells[row]) - text };
    }
    return 0;
}

int cell_column_finish(struct cell_column *column, struct cell_verdict verdict,
                       struct cell_chunk *out, struct error *err)
{
    struct cell_draft *draft = &column->draft;

    if (column->rule.typing != CELL_DECLARED && draft->kind != CELL_TEXT) {
        if (verdict.type.id != TYPE_TEXT && verdict.reading == CELL_AS_WRITTEN)
            return cell_draft_convert(draft, verdict.type, column->arena, out, err);
        TRY(become_text(column, err));
    }
    if (verdict.reading < CELL_AS_WRITTEN) {
        struct cell_column typed;
        int rc = convert_respelled(column, &typed, verdict, out, err);
        cell_column_fini(&typed);
        TRY(rc);
    } else {
        if (verdict.reading == CELL_UNESCAPED)
            TRY(unescape_cells(column, err));
        *out = (struct cell_chunk){ .type = verdict.type,
                                    .values = cell_vector(type_lane(verdict.type), column->values,
                                                          draft->nulls, draft->row_count) };
    }
    out->reading = verdict.reading;
    out->spellings = (struct cell_spellings){ .literals = cell_draft_literals(draft) };
    return buffer_check(&draft->literals, err);
}
