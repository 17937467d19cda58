#include "fs/serve/pg_types.h"

#include <stdio.h>
#include <utf8proc.h>

#include "fs/serve/message.h"
#include "store/base/sqlstate.h"
#include "store/format/spell.h"
#include "store/vector/value_text.h"

enum { OID_NAME = 19, OID_JSON = 114, OID_UNKNOWN = 705, OID_CHAR = 1042, OID_VARCHAR = 1043 };

/* PostgreSQL counts from 2000-01-01, and a modifier includes the size of a value's header. */
enum { EPOCH_DAYS = 10957, MODIFIER_BASE = 4 };

static const struct {
    uint32_t oid;
    int16_t size;
    int64_t epoch;
} types[] = {
    [TYPE_BOOLEAN] = { 16, 1 },
    [TYPE_SMALLINT] = { 21, 2 },
    [TYPE_INTEGER] = { 23, 4 },
    [TYPE_BIGINT] = { 20, 8 },
    [TYPE_NUMERIC] = { 1700, -1 },
    [TYPE_REAL] = { 700, 4 },
    [TYPE_DOUBLE] = { 701, 8 },
    [TYPE_TEXT] = { 25, -1 },
    [TYPE_BYTEA] = { 17, -1 },
    [TYPE_DATE] = { 1082, 4, EPOCH_DAYS },
    [TYPE_TIME] = { 1083, 8 },
    [TYPE_TIMESTAMP] = { 1114, 8, EPOCH_DAYS *MICROS_PER_DAY },
    [TYPE_TIMESTAMPTZ] = { 1184, 8, EPOCH_DAYS *MICROS_PER_DAY },
    [TYPE_INTERVAL] = { 1186, 16 },
};

/* A numeric is four 16-bit numbers (the count of groups, the power of the first, the sign and the
 * scale) and then its groups of four digits. */
enum {
    GROUP_DIGITS = 4,
    GROUP_BASE = 10000,
    MAX_GROUPS = NUMERIC_MAX_DIGITS / GROUP_DIGITS + 2,
    NUMERIC_HEADER_BYTES = 8,
    SIGN_NEGATIVE = 0x4000,
    PACKED_MAX_BYTES = NUMERIC_HEADER_BYTES + 2 * MAX_GROUPS,
};

struct pg_type pg_type_of(struct type type)
{
    struct pg_type out = { types[type.id].oid, types[type.id].size, -1 };

    if (type.id == TYPE_NUMERIC && type.precision)
        out.modifier = MODIFIER_BASE + (type.precision << 16 | type.scale);
    if (type.length)
        out = (struct pg_type){ OID_VARCHAR, -1, (int32_t)(MODIFIER_BASE + type.length) };
    return out;
}

int pg_type_find(uint32_t oid, enum type_id *out, struct error *err)
{
    *out =
        oid == OID_NAME || oid == OID_JSON || oid == OID_CHAR || oid == OID_VARCHAR ? TYPE_TEXT : 0;
    for (size_t id = TYPE_BOOLEAN; id < COUNT_OF(types); id++)
        if (types[id].oid == oid)
            *out = id;
    if (*out || !oid || oid == OID_UNKNOWN)
        return 0;
    return error_of_class(err, STATE_NOT_SUPPORTED, "the type with OID %u is not supported", oid);
}

static int64_t load_signed(const char *at, size_t size)
{
    return (int64_t)(big_endian_load(at, size) << (64 - 8 * size)) >> (64 - 8 * size);
}

static int report_malformed(enum type_id id, struct error *err)
{
    return error_of_class(err, STATE_INVALID_BINARY, "the bytes are not a binary %s",
                          id == TYPE_NUMERIC ? "numeric" : type_name(TYPE_OF(id)).text);
}

static int check_encoding(struct text text, struct error *err)
{
    const utf8proc_uint8_t *bytes = (const utf8proc_uint8_t *)text.data;

    for (size_t at = 0; at < text.size;) {
        utf8proc_int32_t character;
        utf8proc_ssize_t size =
            bytes[at] < 0x80 ? 1 : utf8proc_iterate(bytes + at, text.size - at, &character);
        if (size < 0 || !bytes[at])
            return error_of_class(err, STATE_INVALID_ENCODING, "invalid UTF-8 byte 0x%02x",
                                  bytes[at]);
        at += size;
    }
    return 0;
}

static int spell_numeric(struct text bytes, char *room, struct text *out, struct error *err)
{
    if (bytes.size < NUMERIC_HEADER_BYTES ||
        bytes.size != NUMERIC_HEADER_BYTES + 2 * big_endian_load(bytes.data, 2))
        return report_malformed(TYPE_NUMERIC, err);
    int64_t count = (int64_t)big_endian_load(bytes.data, 2),
            weight = load_signed(bytes.data + 2, 2);
    uint64_t sign = big_endian_load(bytes.data + 4, 2), scale = big_endian_load(bytes.data + 6, 2);
    if ((sign && sign != SIGN_NEGATIVE) || weight >= MAX_GROUPS || scale > NUMERIC_MAX_DIGITS)
        return error_of_class(err, STATE_OUT_OF_RANGE,
                              "a numeric is finite, with at most %d digits", NUMERIC_MAX_DIGITS);

    char *end = stpcpy(room, sign ? "-0" : "0"), *point = end;
    for (int64_t power = MAX(weight, 0); power >= -(int64_t)divide_up(scale, GROUP_DIGITS);
         power--) {
        int64_t i = weight - power;
        unsigned group =
            i >= 0 && i < count ? big_endian_load(bytes.data + NUMERIC_HEADER_BYTES + 2 * i, 2) : 0;
        if (group >= GROUP_BASE)
            return report_malformed(TYPE_NUMERIC, err);
        end += sprintf(end, power ? "%04u" : "%04u.", group);
        point = power ? point : end - 1;
    }
    *out = (struct text){ room, point - room + (scale ? 1 + scale : 0) };
    return 0;
}

static int unpack(enum type_id id, struct text bytes, struct value *out, struct error *err)
{
    if (id == TYPE_BYTEA) {
        out->text = bytes;
    } else if (bytes.size != (size_t)types[id].size) {
        return report_malformed(id, err);
    } else if (id == TYPE_INTERVAL) {
        out->interval =
            (struct interval){ load_signed(bytes.data, 8), (int32_t)load_signed(bytes.data + 8, 4),
                               (int32_t)load_signed(bytes.data + 12, 4) };
    } else if (id == TYPE_REAL) {
        float real;
        memcpy(&real, &(uint32_t){ big_endian_load(bytes.data, 4) }, sizeof real);
        out->real = real;
    } else if (id == TYPE_DOUBLE) {
        memcpy(&out->real, &(uint64_t){ big_endian_load(bytes.data, 8) }, sizeof out->real);
    } else {
        int128 min, max;
        type_limits(TYPE_OF(id), &min, &max);
        out->integer = (int128)load_signed(bytes.data, bytes.size) + types[id].epoch;
        if (out->integer < min || out->integer > max)
            return error_of_class(err,
                                  id >= TYPE_DATE ? STATE_DATETIME_OVERFLOW : STATE_OUT_OF_RANGE,
                                  "%s out of range", type_name(TYPE_OF(id)).text);
    }
    return 0;
}

int pg_type_read(enum type_id id, struct text bytes, bool is_binary, struct arena *arena,
                 const char **out, struct error *err)
{
    char room[sizeof "-0." + (size_t)2 * MAX_GROUPS * GROUP_DIGITS];
    struct text text = bytes;
    struct value value = { 0 };

    if (!is_binary || id == TYPE_TEXT) {
        TRY(check_encoding(text, err));
    } else if (id == TYPE_NUMERIC) {
        TRY(spell_numeric(bytes, room, &text, err));
    } else {
        TRY(unpack(id, bytes, &value, err));
        TRY(value_format(TYPE_OF(id), &value, arena, &text, err));
    }
    return (*out = arena_strndup(arena, text.data, text.size)) ? 0 : error_memory(err);
}

/* Divides in 64 bits where that will do. */
static unsigned take_digits(uint128 *number, unsigned base)
{
    uint128 rest = *number >> 64 ? *number / base : (uint64_t)*number / base;
    unsigned digits = (unsigned)(*number - rest * base);

    *number = rest;
    return digits;
}

static char *pack_numeric(char *out, int128 scaled, unsigned scale)
{
    uint128 rest = scaled < 0 ? -(uint128)scaled : (uint128)scaled;
    uint16_t groups[MAX_GROUPS]; /* from the lowest */
    size_t count = 0, first = 0;

    if (rest && scale % GROUP_DIGITS) {
        unsigned base = word_powers_of_ten[scale % GROUP_DIGITS];
        groups[count++] = take_digits(&rest, base) * (GROUP_BASE / base);
    }
    while (rest)
        groups[count++] = take_digits(&rest, GROUP_BASE);
    while (first < count && !groups[first])
        first++;

    out = big_endian_store(out, count - first, 2);
    out = big_endian_store(out, count ? count - 1 - divide_up(scale, GROUP_DIGITS) : 0, 2);
    out = big_endian_store(out, scaled < 0 ? SIGN_NEGATIVE : 0, 2);
    out = big_endian_store(out, scale, 2);
    while (count > first)
        out = big_endian_store(out, groups[--count], 2);
    return out;
}

static ALWAYS_INLINE char *pack_value(char *out, struct type type, enum lane lane,
                                      const void *values, size_t row)
{
    if (lane == LANE_INTERVAL) {
        struct interval interval = ((const struct interval *)values)[row];
        out = big_endian_store(out, interval.micros, 8);
        return big_endian_store(big_endian_store(out, interval.days, 4), interval.months, 4);
    }
    if (type.id == TYPE_NUMERIC)
        return pack_numeric(out, lane_load(lane, values, row), type.scale);

    uint64_t bits = 0;
    if (type.id == TYPE_REAL)
        memcpy(&bits, &(float){ (float)((const double *)values)[row] }, sizeof(float));
    else if (lane == LANE_F64)
        memcpy(&bits, (const double *)values + row, sizeof bits);
    else
        bits = (uint64_t)lane_load(lane, values, row) - types[type.id].epoch;
    /* A whole word is one store, whatever the size. */
    size_t size = types[type.id].size;
    big_endian_store(out, bits << (64 - 8 * size), sizeof bits);
    return out + size;
}

int pg_type_pack(struct type type, const struct vector *vector, size_t first, size_t count,
                 struct arena *arena, struct text *cells, struct error *err)
{
    uint64_t nulls = tile_nulls(vector, first);
    char *out = arena_bytes(arena, count * PACKED_MAX_BYTES);
    if (!out)
        return error_memory(err);
    for (size_t i = 0; i < count; i++) {
        char *end =
            nulls >> i & 1 ? out : pack_value(out, type, vector->lane, vector->data, first + i);
        cells[i] = (struct text){ out, end - out };
        out = end;
    }
    return 0;
}
