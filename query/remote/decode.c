#include "query/remote/decode.h"

enum { UUID_BYTES = 16 };

static int refuse_value(const struct incoming *column, struct error *err)
{
    return error_set(err, -EINVAL, "a value is outside what colfs's %s can hold",
                     type_name(column->type).text);
}

struct wire_numeric {
    int count, weight, sign, scale;
    const char *digits;
};

static bool read_numeric(struct text cell, struct wire_numeric *out)
{
    if (cell.size < NUMERIC_HEAD_BYTES)
        return false;
    *out = (struct wire_numeric){ get16(cell.data), (int16_t)get16(cell.data + 2),
                                  get16(cell.data + 4), get16(cell.data + 6),
                                  cell.data + NUMERIC_HEAD_BYTES };
    return cell.size == NUMERIC_HEAD_BYTES + 2 * (size_t)out->count;
}

static unsigned numeric_digit(const struct wire_numeric *number, int index)
{
    return index >= 0 && index < number->count ? get16(number->digits + 2 * (size_t)index) : 0;
}

static bool scale_numeric(const struct wire_numeric *number, int scale, int128 *out)
{
    static const unsigned powers[] = { 1, 10, 100, 1000 };
    int end = number->weight + 1 + scale / NUMERIC_BASE_DIGITS, rest = scale % NUMERIC_BASE_DIGITS;
    uint128 scaled = 0;

    if (number->sign & ~NUMERIC_NEGATIVE || number->scale > scale)
        return false;
    for (int i = 0; i < end; i++) {
        if (scaled > INT128_MAX / NUMERIC_BASE)
            return false;
        scaled = scaled * NUMERIC_BASE + numeric_digit(number, i);
    }
    if (rest && (__builtin_mul_overflow(scaled, powers[rest], &scaled) || scaled > INT128_MAX))
        return false;
    if (rest)
        scaled += numeric_digit(number, end) / powers[NUMERIC_BASE_DIGITS - rest];
    *out = (int128)(number->sign ? -scaled : scaled);
    return scaled <= INT128_MAX;
}

static char *print_base_digit(char *out, unsigned digit)
{
    for (int i = NUMERIC_BASE_DIGITS; i--; digit /= 10)
        out[i] = (char)('0' + digit % 10);
    return out + NUMERIC_BASE_DIGITS;
}

/* As the server spells it. */
static int spell_numeric(const struct wire_numeric *number, struct arena *arena, struct text *out,
                         struct error *err)
{
    if (number->sign & ~NUMERIC_NEGATIVE) {
        const char *word = number->sign == NUMERIC_NAN        ? "NaN"
                           : number->sign == NUMERIC_INFINITY ? "Infinity"
                                                              : "-Infinity";
        *out = (struct text){ arena_strdup(arena, word), strlen(word) };
        return out->data ? 0 : error_memory(err);
    }

    size_t whole_count = MAX(number->weight, 0) + 1;
    char *room = arena_bytes(arena, (whole_count + 2) * NUMERIC_BASE_DIGITS + number->scale);
    if (!room)
        return error_memory(err);
    char *start = room + 1, *point = start;
    for (int i = MIN(number->weight, 0); i <= number->weight; i++)
        point = print_base_digit(point, numeric_digit(number, i));
    while (start + 1 < point && *start == '0')
        start++;
    if (number->sign)
        *--start = '-';
    *point = '.';
    for (int i = 0; i * NUMERIC_BASE_DIGITS < number->scale; i++)
        print_base_digit(point + 1 + (size_t)i * NUMERIC_BASE_DIGITS,
                         numeric_digit(number, number->weight + 1 + i));
    *out = (struct text){ start, point - start + (number->scale ? 1 + number->scale : 0) };
    return 0;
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
    struct wire_numeric number;

    switch (column->oid) {
    case OID_NUMERIC:
        return read_numeric(cell, &number) ? spell_numeric(&number, arena, out, err)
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

int decode_binary(const struct incoming *column, struct text cell, size_t row, struct arena *arena,
                  struct error *err)
{
    struct wire_numeric number;
    int128 integer;

    if (column->wire_bytes && cell.size != column->wire_bytes)
        return refuse_malformed(err);
    switch (column->type.id) {
    case TYPE_TEXT:
    case TYPE_BYTEA:
        return decode_text(column, cell, arena, (struct text *)column->values + row, err);
    case TYPE_REAL: {
        float real;
        memcpy(&real, &(uint32_t){ get32(cell.data) }, sizeof real);
        ((double *)column->values)[row] = real;
        return 0;
    }
    case TYPE_DOUBLE:
        memcpy((double *)column->values + row, &(uint64_t){ get64(cell.data) }, sizeof(double));
        return 0;
    case TYPE_INTERVAL: {
        struct interval *interval = (struct interval *)column->values + row;
        *interval = (struct interval){ (int64_t)get64(cell.data), (int32_t)get32(cell.data + 8),
                                       (int32_t)get32(cell.data + 12) };
        /* These stand for the infinities. */
        bool is_extreme = interval->micros == INT64_MIN || interval->micros == INT64_MAX;
        return is_extreme ? refuse_value(column, err) : 0;
    }
    case TYPE_NUMERIC:
        if (!read_numeric(cell, &number))
            return refuse_malformed(err);
        if (!scale_numeric(&number, column->type.scale, &integer))
            return refuse_value(column, err);
        break;
    case TYPE_BOOLEAN:
        integer = *cell.data != 0;
        break;
    case TYPE_SMALLINT:
        integer = (int16_t)get16(cell.data);
        break;
    case TYPE_INTEGER:
        integer = (int32_t)get32(cell.data);
        break;
    case TYPE_DATE:
        integer = (int128)(int32_t)get32(cell.data) + SERVER_EPOCH_DAYS;
        break;
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ:
        integer = (int128)(int64_t)get64(cell.data) + (int128)SERVER_EPOCH_DAYS * MICROS_PER_DAY;
        break;
    default:
        integer = (int64_t)get64(cell.data);
    }
    lane_store(column->lane, column->values, row, integer);
    return integer < column->min || integer > column->max ? refuse_value(column, err) : 0;
}
