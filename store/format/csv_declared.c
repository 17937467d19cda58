#include "store/format/csv_column.h"

#include "store/vector/float_text.h"
#include "store/vector/value_text.h"

int csv_declared_init(struct csv_column *column, struct type type, size_t max_rows,
                      struct arena *arena, struct error *err)
{
    struct vector unused;

    *column = (struct csv_column){ .arena = arena, .max_rows = max_rows };
    column->values = vector_create(&unused, type_lane(type), max_rows, arena);
    column->draft.nulls = vector_create_nulls(&unused, max_rows, arena);
    return column->values && column->draft.nulls ? 0 : error_memory(err);
}

/* These take cells for as long as they are ordinary and fit, and return how many. They only save
 * time: add_cell() would do the same. */

struct target {
    struct type type;
    enum lane lane;
    int64_t min, max; /* of the exact numbers that may be taken */
};

static size_t add_exact(const struct target *target, const struct text *cells, size_t count,
                        void *values)
{
    const unsigned scale = target->type.scale, max_digits = 18;
    const bool takes_point = target->type.id == TYPE_NUMERIC;
    size_t i;

    for (i = 0; i < count && cells[i].data; i++) {
        const char *end = cells[i].data + cells[i].size;
        struct number number;
        if (number_scan(cells[i].data, end, &number) != end || number.has_exponent ||
            number.has_point > takes_point || number.decimals > scale ||
            number.whole_digits + scale > max_digits)
            break;
        int64_t integer = number.significand * word_powers_of_ten[scale - number.decimals];
        integer = number.negative ? -integer : integer;
        if (integer < target->min || integer > target->max)
            break;
        lane_store(target->lane, values, i, integer);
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

static size_t add_dates(const struct text *cells, size_t count, int32_t *values)
{
    size_t i = 0;

    while (i < count && cells[i].size == DATE_TEXT_SIZE &&
           date_scan(cells[i].data, cells[i].data + DATE_TEXT_SIZE, &values[i]))
        i++;
    return i;
}

static size_t add_texts(size_t length, const struct text *cells, size_t count, struct text *values)
{
    size_t i;

    for (i = 0; i < count && cells[i].data && (!length || cells[i].size <= length); i++)
        values[i] = cells[i];
    return i;
}

static size_t add_ordinary(const struct target *target, const struct text *cells, size_t count,
                           void *values)
{
    switch (target->type.id) {
    case TYPE_SMALLINT:
    case TYPE_INTEGER:
    case TYPE_BIGINT:
    case TYPE_NUMERIC:
        return add_exact(target, cells, count, values);
    case TYPE_DOUBLE:
        return add_doubles(cells, count, values);
    case TYPE_DATE:
        return add_dates(cells, count, values);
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
    for (size_t i = 0; i < count; i++) {
        char *values = (char *)column->values + column->draft.row_count * lane_size(target.lane);
        size_t ordinary = add_ordinary(&target, cells + i, count - i, values);
        column->draft.row_count += ordinary;
        i += ordinary;
        if (i < count)
            TRY(add_cell(column, declared, target.lane, cells[i], lines[i], err));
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
