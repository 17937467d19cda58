#include "query/session/load_fit.h"

#include "store/format/parquet/read.h"
#include "store/table/widen.h"
#include "store/vector/number_text.h"
#include "store/vector/value_text.h"

enum { BIGINT_SURE_DIGITS = 18 };

/* Leaves the value as it is if it does not fit. `*text` is its spelling if that was needed. */
static int fit_value(struct type from, struct type to, struct value *value, struct text *text,
                     struct arena *arena, struct error *err)
{
    struct value fitted;

    if (type_is_exact(from.id) && type_is_exact(to.id) && from.scale == to.scale) {
        int128 min, max;
        type_limits(to, &min, &max);
        if (value->integer >= min && value->integer <= max)
            return 0;
    }
    TRY(value_format(from, value, arena, text, err));
    TRY(value_parse(to, *text, ROUNDING_REFUSED, arena, &fitted, err));
    *value = fitted;
    return 0;
}

/* Nobody has said that `007` is a number here, or that `1` is true. */
static int check_spelling(struct type to, const struct value *value, struct text given,
                          struct arena *arena, struct error *err)
{
    struct text kept;

    TRY(value_format(to, value, arena, &kept, err));
    if (text_equal(given, kept))
        return 0;
    error_set(err, -EINVAL, "\"%.*s\" would become \"%.*s\"", (int)given.size, given.data,
              (int)kept.size, kept.data);
    error_hint(err, "to have such values converted, declare the table with CREATE TABLE");
    return -EINVAL;
}

int fit_vector(struct vector *vector, struct type from, struct type to, bool is_fixed,
               uint64_t *row, size_t row_count, struct arena *arena, struct error *err)
{
    struct vector fitted;
    struct type both;
    bool keeps_spelling = !is_fixed && !type_widen(from, to, &both);
    void *values = vector_create(&fitted, type_lane(to), row_count, arena);

    if (!values)
        return error_memory(err);
    for (size_t i = 0; i < row_count; i++, ++*row) {
        struct value value = vector_value(vector, i);
        struct text text = text_empty;
        if (value.is_null)
            continue;
        TRY(fit_value(from, to, &value, &text, arena, err));
        if (keeps_spelling)
            TRY(check_spelling(to, &value, text, arena, err));
        vector_store(fitted.lane, values, i, &value);
    }
    fitted.nulls = vector->nulls;
    *vector = fitted;
    return 0;
}

/* Leaves the type as it is if no exact one holds the number. */
static void widen_for(struct type *type, struct text text)
{
    struct number number;

    if (!number_scan(text.data, text.data + text.size, &number))
        return;
    struct digit_span span = number_significant_span(&number);
    int64_t point = (int64_t)number.whole_digits + number.exponent;
    int64_t scale = MAX((int64_t)span.end - point, 0);
    int64_t digits = MAX(point - (int64_t)span.first, 0) + scale;
    if (digits > NUMERIC_MAX_DIGITS)
        return;
    bool is_bigint = !scale && digits <= BIGINT_SURE_DIGITS && type->id < TYPE_BIGINT;
    type_widen(*type, is_bigint ? TYPE_OF(TYPE_BIGINT) : TYPE_NUMERIC_OF(digits, scale), type);
}

static int survey_rows(struct field_reader *reader, uint64_t row_count, struct type from,
                       struct type *type, struct arena *scratch, struct error *err)
{
    for (uint64_t row = 0; row < row_count; row += BATCH_ROWS) {
        size_t count = MIN(row_count - row, BATCH_ROWS);
        struct vector vector;
        arena_reset(scratch);
        TRY(field_reader_get(reader, count, scratch, &vector, err));
        for (size_t i = 0; i < count; i++) {
            struct value value = vector_value(&vector, i);
            struct text text = text_empty;
            int rc = value.is_null ? 0 : fit_value(from, *type, &value, &text, scratch, err);
            if (rc == -ENOMEM)
                return rc;
            if (rc)
                widen_for(type, text);
        }
    }
    return 0;
}

/* Widens an exact type by as much as the field's numbers need. */
static int survey(struct load *load, struct parquet_file *file, const struct field *field,
                  struct type *type, struct arena *scratch, struct error *err)
{
    for (size_t group = 0; group < file->group_count; group++) {
        struct field_reader *reader;
        TRY(job_check(load->job, err));
        TRY(field_reader_create(file, field, group, group + 1, &load->runtime, &reader, err));
        int rc = survey_rows(reader, file->groups[group].row_count, parquet_field_type(file, field),
                             type, scratch, err);
        field_reader_destroy(reader);
        TRY(rc);
    }
    return 0;
}

int fit_type(struct load *load, size_t index, struct parquet_file *file, const struct field *field,
             struct arena *scratch, struct type *out, struct error *err)
{
    const struct column *column = &load->target->contents.schema.columns[index];
    struct type given = parquet_field_type(file, field), both;
    bool is_open;

    *out = column->type;
    if (load_column_is_fixed(load, column) || type_equal(given, *out))
        return 0;
    TRY(load_column_is_open(load, index, &is_open, err));
    bool widens = type_widen(*out, given, &both);

    /* Exact numbers never become doubles. The append checks that a double loses no digit. */
    if (widens && type_is_exact(out->id))
        return type_is_stored_alike(given, *out) ? 0 : survey(load, file, field, out, scratch, err);
    /* A real becomes a double by its digits, not by its bits. */
    if ((widens && given.id != TYPE_REAL) || is_open)
        *out = given;
    return 0;
}
