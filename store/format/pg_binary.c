#include "store/format/pg_binary.h"

#include "store/vector/value_text.h"

enum { EPOCH_DAYS = 10957 };
#define EPOCH_MICROS (EPOCH_DAYS * MICROS_PER_DAY)

const struct pg_form pg_forms[] = {
    [TYPE_BOOLEAN] = { 16, 1 },
    [TYPE_SMALLINT] = { 21, 2 },
    [TYPE_INTEGER] = { 23, 4 },
    [TYPE_BIGINT] = { 20, 8 },
    [TYPE_NUMERIC] = { OID_NUMERIC, -1 },
    [TYPE_REAL] = { 700, 4 },
    [TYPE_DOUBLE] = { 701, 8 },
    [TYPE_TEXT] = { 25, -1 },
    [TYPE_BYTEA] = { 17, -1 },
    [TYPE_DATE] = { 1082, 4, EPOCH_DAYS },
    [TYPE_TIME] = { 1083, 8 },
    [TYPE_TIMESTAMP] = { 1114, 8, EPOCH_MICROS },
    [TYPE_TIMESTAMPTZ] = { 1184, 8, EPOCH_MICROS },
    [TYPE_INTERVAL] = { 1186, 16 },
};

enum type_id pg_type_id(uint32_t oid)
{
    for (size_t id = TYPE_BOOLEAN; id < COUNT_OF(pg_forms); id++)
        if (pg_forms[id].oid == oid)
            return id;
    return 0;
}

static unsigned group_at(const struct pg_numeric *number, int index)
{
    if (index < 0 || index >= number->count)
        return 0;
    return big_endian_load(number->groups + 2 * (size_t)index, 2);
}

bool pg_numeric_read(struct text bytes, struct pg_numeric *out)
{
    const char *at = bytes.data;

    if (bytes.size < PG_NUMERIC_HEAD_BYTES)
        return false;
    *out = (struct pg_numeric){ (int)big_endian_load(at, 2), (int16_t)big_endian_load(at + 2, 2),
                                (int)big_endian_load(at + 4, 2), (int)big_endian_load(at + 6, 2),
                                at + PG_NUMERIC_HEAD_BYTES };
    bool is_good = bytes.size == PG_NUMERIC_HEAD_BYTES + 2 * (size_t)out->count;
    for (int i = 0; is_good && i < out->count; i++)
        is_good = group_at(out, i) < PG_GROUP_BASE;
    return is_good;
}

bool pg_numeric_scale(const struct pg_numeric *number, int scale, int128 *out)
{
    static const unsigned powers[] = { 1, 10, 100, 1000 };
    int end = number->weight + 1 + scale / PG_GROUP_DIGITS, rest = scale % PG_GROUP_DIGITS;
    uint128 scaled = 0;

    if (number->sign & ~PG_NEGATIVE || number->scale > scale)
        return false;
    for (int i = 0; i < end; i++) {
        if (scaled > INT128_MAX / PG_GROUP_BASE)
            return false;
        scaled = scaled * PG_GROUP_BASE + group_at(number, i);
    }
    if (rest && (__builtin_mul_overflow(scaled, powers[rest], &scaled) || scaled > INT128_MAX))
        return false;
    if (rest)
        scaled += group_at(number, end) / powers[PG_GROUP_DIGITS - rest];
    *out = (int128)(number->sign ? -scaled : scaled);
    return scaled <= INT128_MAX;
}

static char *print_group(char *out, unsigned group)
{
    for (int i = PG_GROUP_DIGITS; i--; group /= 10)
        out[i] = (char)('0' + group % 10);
    return out + PG_GROUP_DIGITS;
}

int pg_numeric_spell(const struct pg_numeric *number, struct arena *arena, struct text *out,
                     struct error *err)
{
    if (number->sign & ~PG_NEGATIVE) {
        const char *word = number->sign == PG_NAN        ? "NaN"
                           : number->sign == PG_INFINITY ? "Infinity"
                                                         : "-Infinity";
        *out = (struct text){ arena_strdup(arena, word), strlen(word) };
        return out->data ? 0 : error_memory(err);
    }

    size_t whole_count = MAX(number->weight, 0) + 1;
    char *room = arena_bytes(arena, (whole_count + 2) * PG_GROUP_DIGITS + number->scale);
    if (!room)
        return error_memory(err);
    char *start = room + 1, *point = start;
    for (int i = MIN(number->weight, 0); i <= number->weight; i++)
        point = print_group(point, group_at(number, i));
    while (start + 1 < point && *start == '0')
        start++;
    if (number->sign)
        *--start = '-';
    *point = '.';
    for (int i = 0; i * PG_GROUP_DIGITS < number->scale; i++)
        print_group(point + 1 + (size_t)i * PG_GROUP_DIGITS,
                    group_at(number, number->weight + 1 + i));
    *out = (struct text){ start, point - start + (number->scale ? 1 + number->scale : 0) };
    return 0;
}

void pg_value_read(enum type_id id, const char *bytes, struct value *out)
{
    if (id == TYPE_INTERVAL) {
        out->interval = (struct interval){ (int64_t)big_endian_load(bytes, 8),
                                           (int32_t)big_endian_load(bytes + 8, 4),
                                           (int32_t)big_endian_load(bytes + 12, 4) };
    } else if (id == TYPE_REAL) {
        float real;
        memcpy(&real, &(uint32_t){ big_endian_load(bytes, 4) }, sizeof real);
        out->real = real;
    } else if (id == TYPE_DOUBLE) {
        memcpy(&out->real, &(uint64_t){ big_endian_load(bytes, 8) }, sizeof out->real);
    } else {
        int size = pg_forms[id].size_bytes;
        int64_t integer = size == 8   ? (int64_t)big_endian_load(bytes, 8)
                          : size == 4 ? (int32_t)big_endian_load(bytes, 4)
                          : size == 2 ? (int16_t)big_endian_load(bytes, 2)
                                      : *bytes != 0;
        out->integer = (int128)integer + pg_forms[id].epoch;
    }
}

/* Divides in 64 bits where that will do. */
static unsigned take_digits(uint128 *number, unsigned base)
{
    uint128 rest = *number >> 64 ? *number / base : (uint64_t)*number / base;
    unsigned digits = (unsigned)(*number - rest * base);

    *number = rest;
    return digits;
}

char *pg_numeric_write(char *out, int128 scaled, unsigned scale)
{
    uint128 rest = scaled < 0 ? -(uint128)scaled : (uint128)scaled;
    uint16_t groups[PG_MAX_GROUPS]; /* from the lowest */
    size_t count = 0, first = 0;

    if (rest && scale % PG_GROUP_DIGITS) {
        unsigned base = word_powers_of_ten[scale % PG_GROUP_DIGITS];
        groups[count++] = take_digits(&rest, base) * (PG_GROUP_BASE / base);
    }
    while (rest)
        groups[count++] = take_digits(&rest, PG_GROUP_BASE);
    while (first < count && !groups[first])
        first++;

    out = big_endian_store(out, count - first, 2);
    out = big_endian_store(out, count ? count - 1 - divide_up(scale, PG_GROUP_DIGITS) : 0, 2);
    out = big_endian_store(out, scaled < 0 ? PG_NEGATIVE : 0, 2);
    out = big_endian_store(out, scale, 2);
    while (count > first)
        out = big_endian_store(out, groups[--count], 2);
    return out;
}
