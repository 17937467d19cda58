#include "store/format/cell_column.h"

#include "store/vector/float_text.h"
#include "store/vector/value_text.h"

/* These take some of the first cells, if ordinary and fitting, and return how many. They only save
 * time: add_cell() would do the same. */

struct target {
    struct type type;
    enum lane lane;
    int64_t min, max; /* of the exact numbers that may be taken */
};

/* Stores digits / 10^decimals, if that fits and is surely below 10^18 once scaled. */
static ALWAYS_INLINE bool store_exact(const struct target *target, int64_t digits,
                                      size_t whole_digits, size_t decimals, void *values, size_t i)
{
    const unsigned scale = target->type.scale, max_digits = 18;

    if (decimals > scale || whole_digits + scale > max_digits)
        return false;
    int64_t integer = digits * (int64_t)word_powers_of_ten[scale - decimals];
    lane_store(target->lane, values, i, integer);
    return integer >= target->min && integer <= target->max;
}

static size_t add_exact(const struct cell_column *column, const struct target *target,
                        const struct text *cells, size_t count, void *values)
{
    const struct target copy = *target; /* which no store can change */
    int64_t digits[TEXT_BATCH_ROWS];
    uint8_t decimals[TEXT_BATCH_ROWS];
    struct cell_digits most = { 0 };
    size_t read = cell_kernels_for(column->isa)->numbers(cells, count, digits, decimals, &most),
           i = 0;

    while (i < read && store_exact(&copy, digits[i], most.whole, decimals[i], values, i))
        i++;
    for (count = MIN(count, i + SINGLE_CELLS); i < count && cells[i].data; i++) {
        const char *end = cells[i].data + cells[i].size;
        struct number number;
        if (number_scan(cells[i].data, end, &number) != end || number.has_exponent ||
            number.has_point != (number.decimals > 0))
            break;
        int64_t integer = (int64_t)(number.negative ? -number.significand : number.significand);
        if (!store_exact(&copy, integer, number.whole_digits, number.decimals, values, i))
            break;
    }
    return i;
}

static size_t add_doubles(const struct text *cells, size_t count, double *values)
{
    size_t i;

    for (i = 0; i < count && cells[i].data; i++) {
        const char *end = cells[i].data + cells[i].size;
        struct number number;
        if (number_scan(cells[i].data, end, &number) != end ||
            !number_to_double(&number, &values[i]))
            break;
    }
    return i;
}

static size_t add_texts(size_t length, const struct text *cells, size_t count, struct text *values)
{
    size_t i;

    for (i = 0; i < count && cells[i].data && (!length || cells[i].size <= length); i++)
        values[i] = cells[i];
    return i;
}

static size_t add_ordinary(const struct cell_column *column, const struct target *target,
                           const struct text *cells, size_t count, void *values)
{
    switch (target->type.id) {
    case TYPE_SMALLINT:
    case TYPE_INTEGER:
    case TYPE_BIGINT:
    case TYPE_NUMERIC:
        return add_exact(column, target, cells, count, values);
    case TYPE_DOUBLE:
        return add_doubles(cells, count, values);
    case TYPE_DATE:
        return cell_read_dates(column, cells, count, values);
    case TYPE_TEXT:
        return add_texts(target->type.length, cells, count, values);
    default:
        return 0;
    }
}

/* A spelling that the start of the file did not settle is read only if every style agrees. */
static int parse_respelled(const struct cell_column *column, struct text cell, struct value *out,
                           struct error *err)
{
    struct cell_respelling ways[CELL_STYLE_COUNT];
    struct type type = column->rule.type;
    struct error unused;
    size_t count = 0;

    if (type.id == TYPE_TEXT || type.id == TYPE_BYTEA || type.id == TYPE_INTERVAL ||
        column->rule.reading != CELL_AS_WRITTEN)
        return error_code(err->code);
    for (size_t way = 0; way < CELL_STYLE_COUNT; way++)
        count += cell_respell(cell, column->styles->ways[way], &ways[count]) &&
                 !value_parse(type, cell_respelled(&ways[count]), ROUNDING_REFUSED, column->arena,
                              out, &unused);
    if (count == CELL_STYLE_COUNT && text_equal(cell_respelled(&ways[0]), cell_respelled(&ways[1])))
        return 0;
    if (count)
        error_hint(err, "%s", cell_ambiguity(cell_type_kind(type))->remedy);
    return error_code(err->code);
}

static int add_cell(struct cell_column *column, enum lane lane, struct text cell, uint64_t line,
                    struct error *err)
{
    size_t row = column->draft.row_count;
    struct value value = { .is_null = true };
    struct error misfit;

    if (cell.data && lane != LANE_TEXT && (!cell.size || cell_is_null_word(cell))) {
        cell_sight(&column->seen.kinds[cell.size ? CELL_NULL_WORD : CELL_EMPTY], line);
    } else if (cell.data &&
               value_parse(column->rule.type, cell, ROUNDING_REFUSED, column->arena, &value,
                           &misfit) &&
               parse_respelled(column, cell, &value, &misfit)) {
        *err = misfit;
        return error_code(err->code);
    }
    if (value.is_null && column->rule.not_null)
        return error_set(err, -EINVAL, "no value, but the column is NOT NULL");
    if (value.is_null)
        mask_set(column->draft.nulls, row);
    vector_store(lane, column->values, row, &value);
    column->draft.row_count++;
    return 0;
}

static int add_cells(struct cell_column *column, const struct text *cells, const uint64_t *lines,
                     size_t count, struct error *err)
{
    struct target target = { column->rule.type, type_lane(column->rule.type) };

    if (lane_is_integer(target.lane)) {
        int128 min, max;
        type_limits(target.type, &min, &max);
        target.min = MAX(min, INT64_MIN);
        target.max = MIN(max, INT64_MAX);
    }
    for (size_t i = 0; i < count;) {
        char *values = (char *)column->values + column->draft.row_count * lane_size(target.lane);
        size_t ordinary =
            !cells[i].data ? 0 : add_ordinary(column, &target, cells + i, count - i, values);
        column->draft.row_count += ordinary;
        if (!ordinary)
            TRY(add_cell(column, target.lane, cells[i], lines[i], err));
        i += MAX(ordinary, 1);
    }
    return 0;
}

/* In a column of decimal commas a point sets off thousands. One that cannot shows that the others
 * may not either. Returns how many cells come before the first such. */
static size_t find_stray_point(const struct cell_column *column, const struct text *cells,
                               const struct cell_respelled_cells *some)
{
    if (!type_is_number(column->rule.type.id) ||
        column->styles->ways[column->rule.reading].decimal != DECIMAL_COMMA)
        return some->count;

    size_t i = 0;
    while (i < some->count && !(cells[i].data && some->cells[i].data == cells[i].data &&
                                memchr(cells[i].data, '.', cells[i].size)))
        i++;
    return i;
}

static int add_respelled(struct cell_column *column, const struct text *cells,
                         const uint64_t *lines, size_t count, struct error *err)
{
    struct cell_respelled_cells some;

    for (size_t i = 0; i < count; i += some.count) {
        cell_respell_cells(cells + i, count - i, column->styles->ways[column->rule.reading], &some);
        size_t sound = find_stray_point(column, cells + i, &some);
        TRY(add_cells(column, some.cells, lines + i, sound, err));
        if (sound < some.count) {
            error_set(err, -EINVAL, "\"%.*s\" has a point, but the decimal mark here is a comma",
                      (int)MIN(cells[i + sound].size, 40), cells[i + sound].data);
            error_hint(err, "write all the file's numbers with one mark");
            return -EINVAL;
        }
    }
    return 0;
}

int cell_declared_add(struct cell_column *column, const struct text *cells, const uint64_t *lines,
                      size_t *count, struct error *err)
{
    size_t first_row = column->draft.row_count;
    int rc = column->rule.reading == CELL_AS_WRITTEN
                 ? add_cells(column, cells, lines, *count, err)
                 : add_respelled(column, cells, lines, *count, err);

    *count = column->draft.row_count - first_row;
    return rc;
}
