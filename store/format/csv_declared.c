#include "store/format/csv_column.h"

#include "store/vector/float_text.h"
#include "store/vector/value_text.h"

int csv_declared_init(struct csv_column *column, struct type type, size_t max_rows, enum isa isa,
                      struct arena *arena, struct error *err)
{
    struct vector unused;

    *column = (struct csv_column){ .kernels = csv_value_kernels_for(isa),
                                   .arena = arena,
                                   .max_rows = max_rows };
    column->values = vector_create(&unused, type_lane(type), max_rows, arena);
    column->draft.nulls = vector_create_nulls(&unused, max_rows, arena);
    return column->values && column->draft.nulls ? 0 : error_memory(err);
}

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

static size_t add_exact(const struct csv_column *column, const struct target *target,
                        const struct text *cells, size_t count, void *values)
{
    const struct target copy = *target; /* which no store can change */
    int64_t digits[CSV_BATCH_ROWS];
    uint8_t decimals[CSV_BATCH_ROWS];
    struct csv_digits most = { 0 };
    size_t read = column->kernels->numbers(cells, count, digits, decimals, &most), i = 0;

    while (i < read && store_exact(&copy, digits[i], most.whole, decimals[i], values, i))
        i++;
    for (count = MIN(count, i + CSV_SINGLE_CELLS); i < count && cells[i].data; i++) {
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

static size_t add_ordinary(const struct csv_column *column, const struct target *target,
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
        return csv_read_dates(column, cells, count, values);
    case TYPE_TEXT:
        return add_texts(target->type.length, cells, count, values);
    default:
        return 0;
    }
}

static int add_cell(struct csv_column *column, const struct column *declared, enum lane lane,
                    struct text cell, uint64_t line, struct error *err)
{
    size_t row = column->draft.row_count;
    struct value value = { .is_null = true };

    if (cell.data && lane != LANE_TEXT && (!cell.size || csv_is_null_word(cell)))
        csv_sight(&column->seen.kinds[cell.size ? CSV_NULL_WORD : CSV_EMPTY], line);
    else if (cell.data)
        TRY(value_parse(declared->type, cell, ROUNDING_REFUSED, column->arena, &value, err));

    if (value.is_null && declared->not_null)
        return error_set(err, -EINVAL, "no value, but the column is NOT NULL");
    if (value.is_null)
        mask_set(column->draft.nulls, row);
    vector_store(lane, column->values, row, &value);
    column->draft.row_count++;
    return 0;
}

int csv_declared_add(struct csv_column *column, const struct column *declared,
                     const struct text *cells, const uint64_t *lines, size_t count,
                     struct error *err)
{
    struct target target = { declared->type, type_lane(declared->type) };

    assert(column->draft.row_count + count <= column->max_rows);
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
            TRY(add_cell(column, declared, target.lane, cells[i], lines[i], err));
        i += MAX(ordinary, 1);
    }
    return 0;
}

struct csv_chunk csv_declared_finish(const struct csv_column *column, struct type type)
{
    const struct csv_draft *draft = &column->draft;

    return (struct csv_chunk){
        .type = type,
        .values = csv_vector(type_lane(type), column->values, draft->nulls, draft->row_count),
    };
}
