#include "query/remote/decode.h"

enum { UUID_BYTES = 16 };

static int refuse_value(const struct incoming *column, struct error *err)
{
    return error_set(err, -EINVAL, "a value is outside what colfs's %s can hold",
                     type_name(column->type).text);
}

static int spell_uuid(struct text cell, struct arena *arena, struct text *out, struct error *err)
{
    char *start = arena_bytes(arena, 2 * UUID_BYTES + 4), *at = start;

    if (!start)
        return error_memory(err);
    for (size_t i = 0; i < UUID_BYTES; i++) {
        if (i >= 4 && i <= 10 && i % 2 == 0)
            *at++ = '-';
        *at++ = "0123456789abcdef"[(uint8_t)cell.data[i] >> 4];
        *at++ = "0123456789abcdef"[cell.data[i] & 15];
    }
    *out = (struct text){ start, at - start };
    return 0;
}

int decode_plain_text(struct text cell, struct arena *arena, struct text *out, struct error *err)
{
    if (cell.size > TEXT_MAX_BYTES)
        return error_set(err, -EINVAL, "a value is longer than %d MB", TEXT_MAX_BYTES >> 20);
    char *copy = arena_bytes(arena, cell.size);
    if (!copy)
        return error_memory(err);
    *out = (struct text){ memcpy(copy, cell.data, cell.size), cell.size };
    return 0;
}

bool decode_is_possible(const struct incoming *column)
{
    return !column->is_lacking || column->oid == OID_NAME || column->oid == OID_CHAR_N ||
           column->oid == OID_JSON || column->oid == OID_JSONB || column->oid == OID_NUMERIC ||
           column->oid == OID_UUID;
}

static int decode_text(const struct incoming *column, struct text cell, struct arena *arena,
                       struct text *out, struct error *err)
{
    struct pg_numeric number;

    switch (column->oid) {
    case OID_NUMERIC:
        return pg_numeric_read(cell, &number) ? pg_numeric_spell(&number, arena, out, err)
                                              : refuse_malformed(err);
    case OID_UUID:
        return cell.size == UUID_BYTES ? spell_uuid(cell, arena, out, err) : refuse_malformed(err);
    case OID_JSONB: /* its text follows a version number */
        return cell.size && *cell.data == 1
                   ? decode_plain_text((struct text){ cell.data + 1, cell.size - 1 }, arena, out,
                                       err)
                   : refuse_malformed(err);
    default:
        return decode_plain_text(cell, arena, out, err);
    }
}

static int decode_numeric(const struct incoming *column, struct text cell, int128 *out,
                          struct error *err)
{
    struct pg_numeric number;

    if (!pg_numeric_read(cell, &number))
        return refuse_malformed(err);
    return pg_numeric_scale(&number, column->type.scale, out) ? 0 : refuse_value(column, err);
}

/* The least and the greatest interval stand for the infinities. */
static bool is_in_range(const struct incoming *column, const struct value *value)
{
    if (column->lane == LANE_INTERVAL)
        return value->interval.micros != INT64_MIN && value->interval.micros != INT64_MAX;
    return column->lane == LANE_F64 ||
           (value->integer >= column->min && value->integer <= column->max);
}

int decode_binary(const struct incoming *column, struct text cell, size_t row, struct arena *arena,
                  struct error *err)
{
    enum type_id id = column->type.id;
    struct value value = { 0 };

    if (column->lane == LANE_TEXT)
        return decode_text(column, cell, arena, (struct text *)column->values + row, err);
    if (id == TYPE_NUMERIC)
        TRY(decode_numeric(column, cell, &value.integer, err));
    else if (cell.size == (size_t)pg_forms[id].size_bytes)
        pg_value_read(id, cell.data, &value);
    else
        return refuse_malformed(err);
    vector_store(column->lane, column->values, row, &value);
    return is_in_range(column, &value) ? 0 : refuse_value(column, err);
}
