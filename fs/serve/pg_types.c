#include "fs/serve/pg_types.h"

#include <utf8proc.h>

#include "store/base/sqlstate.h"
#include "store/format/pg_binary.h"
#include "store/format/spell.h"
#include "store/vector/value_text.h"

struct pg_type pg_type_of(struct type type)
{
    struct pg_type out = { pg_forms[type.id].oid, pg_forms[type.id].size_bytes, -1 };

    if (type.id == TYPE_NUMERIC && type.precision)
        out.modifier = PG_MODIFIER_BIAS + (type.precision << 16 | type.scale);
    if (type.length)
        out = (struct pg_type){ OID_VARCHAR, -1, (int32_t)(PG_MODIFIER_BIAS + type.length) };
    return out;
}

int pg_type_find(uint32_t oid, enum type_id *out, struct error *err)
{
    bool is_text = oid == OID_NAME || oid == OID_JSON || oid == OID_CHAR_N || oid == OID_VARCHAR;

    *out = is_text ? TYPE_TEXT : pg_type_id(oid);
    if (*out || !oid || oid == OID_UNKNOWN)
        return 0;
    return error_of_class(err, STATE_NOT_SUPPORTED, "the type with OID %u is not supported", oid);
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

static int spell_numeric(struct text bytes, struct arena *arena, struct text *out,
                         struct error *err)
{
    struct pg_numeric number;

    if (!pg_numeric_read(bytes, &number))
        return report_malformed(TYPE_NUMERIC, err);
    if (number.sign & ~PG_NEGATIVE || number.weight >= PG_MAX_GROUPS ||
        number.scale > NUMERIC_MAX_DIGITS)
        return error_of_class(err, STATE_OUT_OF_RANGE,
                              "a numeric is finite, with at most %d digits", NUMERIC_MAX_DIGITS);
    return pg_numeric_spell(&number, arena, out, err);
}

static int unpack(enum type_id id, struct text bytes, struct value *out, struct error *err)
{
    int128 min, max;

    if (id == TYPE_BYTEA) {
        out->text = bytes;
        return 0;
    }
    if (bytes.size != (size_t)pg_forms[id].size_bytes)
        return report_malformed(id, err);
    pg_value_read(id, bytes.data, out);
    if (!lane_is_integer(type_lane(TYPE_OF(id))))
        return 0;
    type_limits(TYPE_OF(id), &min, &max);
    if (out->integer < min || out->integer > max)
        return error_of_class(err, id >= TYPE_DATE ? STATE_DATETIME_OVERFLOW : STATE_OUT_OF_RANGE,
                              "%s out of range", type_name(TYPE_OF(id)).text);
    return 0;
}

int pg_type_read(enum type_id id, struct text bytes, bool is_binary, struct arena *arena,
                 const char **out, struct error *err)
{
    struct text text = bytes;
    struct value value = { 0 };

    if (!is_binary || id == TYPE_TEXT) {
        TRY(check_encoding(text, err));
    } else if (id == TYPE_NUMERIC) {
        TRY(spell_numeric(bytes, arena, &text, err));
    } else {
        TRY(unpack(id, bytes, &value, err));
        TRY(value_format(TYPE_OF(id), &value, arena, &text, err));
    }
    return (*out = arena_strndup(arena, text.data, text.size)) ? 0 : error_memory(err);
}

int pg_type_pack(struct type type, const struct vector *vector, size_t first, size_t count,
                 struct arena *arena, struct text *cells, struct error *err)
{
    uint64_t nulls = tile_nulls(vector, first);
    char *out = arena_bytes(arena, count * PG_VALUE_MAX_BYTES);
    if (!out)
        return error_memory(err);
    for (size_t i = 0; i < count; i++) {
        char *end = nulls >> i & 1 ? out : pg_value_write(out, type, vector, first + i);
        cells[i] = (struct text){ out, end - out };
        out = end;
    }
    return 0;
}
