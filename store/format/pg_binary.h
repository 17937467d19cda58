/* pg_binary.h: PostgreSQL's numbers for types, and the binary form of its values. */
#pragma once

#include "store/vector/vector.h"

/* Types that colfs lacks or spells otherwise. */
enum {
    OID_NAME = 19,
    OID_JSON = 114,
    OID_UNKNOWN = 705,
    OID_CHAR_N = 1042,
    OID_VARCHAR = 1043,
    OID_TIME_WITH_ZONE = 1266,
    OID_NUMERIC = 1700,
    OID_UUID = 2950,
    OID_JSONB = 3802,
};

/* A type's modifier includes the size of a value's header. */
enum { PG_MODIFIER_BIAS = 4 };

/* By type_id. */
extern const struct pg_form {
    uint32_t oid;
    int16_t size_bytes; /* -1 if it varies */
    int64_t epoch;      /* PostgreSQL counts from 2000-01-01 */
} pg_forms[];

/* The type with this number, or 0. */
enum type_id pg_type_id(uint32_t oid);

static inline uint64_t big_endian_load(const char *at, size_t size)
{
    uint64_t bytes = 0;

    memcpy(&bytes, at, size);
    return __builtin_bswap64(bytes) >> (64 - 8 * size);
}

static inline char *big_endian_store(char *out, uint64_t number, size_t size)
{
    uint64_t bytes = __builtin_bswap64(number << (64 - 8 * size));

    memcpy(out, &bytes, size);
    return out + size;
}

/* A numeric is four 16-bit numbers, and then its groups of four digits. */
enum { PG_GROUP_DIGITS = 4, PG_GROUP_BASE = 10000, PG_NUMERIC_HEAD_BYTES = 8 };
enum { PG_NEGATIVE = 0x4000, PG_NAN = 0xC000, PG_INFINITY = 0xD000 };

struct pg_numeric {
    int count;  /* of groups */
    int weight; /* the power of the first */
    int sign, scale;
    const char *groups;
};

/* These fail on bytes that are no numeric, and on a value that would be rounded or overflow. */
bool pg_numeric_read(struct text bytes, struct pg_numeric *out) MUST_CHECK;
bool pg_numeric_scale(const struct pg_numeric *number, int scale, int128 *out) MUST_CHECK;
/* As the server spells it. */
int pg_numeric_spell(const struct pg_numeric *number, struct arena *arena, struct text *out,
                     struct error *err) MUST_CHECK;

/* Reads a type of fixed size. The value may be out of the type's range. */
void pg_value_read(enum type_id id, const char *bytes, struct value *out);

enum {
    PG_MAX_GROUPS = NUMERIC_MAX_DIGITS / PG_GROUP_DIGITS + 2,
    PG_VALUE_MAX_BYTES = PG_NUMERIC_HEAD_BYTES + 2 * PG_MAX_GROUPS,
};

char *pg_numeric_write(char *out, int128 scaled, unsigned scale);

/* Writes a row of a flat vector that is not text, given room for PG_VALUE_MAX_BYTES. */
static ALWAYS_INLINE char *pg_value_write(char *out, struct type type, const struct vector *vector,
                                          size_t row)
{
    enum lane lane = vector->lane;
    const void *values = vector->data;

    if (lane == LANE_INTERVAL) {
        struct interval interval = ((const struct interval *)values)[row];
        out = big_endian_store(out, interval.micros, 8);
        return big_endian_store(big_endian_store(out, interval.days, 4), interval.months, 4);
    }
    if (type.id == TYPE_NUMERIC)
        return pg_numeric_write(out, lane_load(lane, values, row), type.scale);

    uint64_t bits = 0;
    if (type.id == TYPE_REAL)
        memcpy(&bits, &(float){ (float)((const double *)values)[row] }, sizeof(float));
    else if (lane == LANE_F64)
        memcpy(&bits, (const double *)values + row, sizeof bits);
    else
        bits = (uint64_t)lane_load(lane, values, row) - pg_forms[type.id].epoch;
    /* A whole word is one store, whatever the size. */
    size_t size = pg_forms[type.id].size_bytes;
    big_endian_store(out, bits << (64 - 8 * size), sizeof bits);
    return out + size;
}
