#include "store/vector/type.h"

#include <stdio.h>

static const struct {
    const char *name;
    enum lane lane;
    int64_t min, max;
} types[] = {
    [TYPE_BOOLEAN] = { "boolean", LANE_I32, 0, 1 },
    [TYPE_SMALLINT] = { "smallint", LANE_I32, INT16_MIN, INT16_MAX },
    [TYPE_INTEGER] = { "integer", LANE_I32, INT32_MIN, INT32_MAX },
    [TYPE_BIGINT] = { "bigint", LANE_I64, INT64_MIN, INT64_MAX },
    [TYPE_NUMERIC] = { "numeric", LANE_I128 },
    [TYPE_REAL] = { "real", LANE_F64 },
    [TYPE_DOUBLE] = { "double precision", LANE_F64 },
    [TYPE_TEXT] = { "text", LANE_TEXT },
    [TYPE_BYTEA] = { "bytea", LANE_TEXT },
    [TYPE_DATE] = { "date", LANE_I32, DATE_MIN_DAYS, DATE_MAX_DAYS },
    [TYPE_TIME] = { "time", LANE_I64, 0, MICROS_PER_DAY },
    [TYPE_TIMESTAMP] = { "timestamp", LANE_I64, TIMESTAMP_MIN_MICROS, TIMESTAMP_MAX_MICROS },
    [TYPE_TIMESTAMPTZ] = { "timestamptz", LANE_I64, TIMESTAMP_MIN_MICROS, TIMESTAMP_MAX_MICROS },
    [TYPE_INTERVAL] = { "interval", LANE_INTERVAL },
};

enum lane type_lane(struct type type)
{
    if (type.id == TYPE_NUMERIC && type.precision <= 18)
        return type.precision <= 9 ? LANE_I32 : LANE_I64;
    return types[type.id].lane;
}

void type_limits(struct type type, int128 *min, int128 *max)
{
    assert(lane_is_integer(types[type.id].lane));
    *max = type.id == TYPE_NUMERIC ? power_of_ten(type.precision) - 1 : types[type.id].max;
    *min = type.id == TYPE_NUMERIC ? -*max : types[type.id].min;
}

bool type_equal(struct type a, struct type b)
{
    return a.id == b.id && a.precision == b.precision && a.scale == b.scale && a.length == b.length;
}

struct type_name type_name(struct type type)
{
    struct type_name name;

    if (type.id == TYPE_NUMERIC)
        snprintf(name.text, sizeof name.text, "numeric(%d,%d)", type.precision, type.scale);
    else if (type.length)
        snprintf(name.text, sizeof name.text, "varchar(%u)", type.length);
    else
        snprintf(name.text, sizeof name.text, "%s", types[type.id].name);
    return name;
}

int128 power_of_ten(unsigned exponent)
{
#define TEN_POWERS(first)                                                                          \
    (first), (first)*10, (first)*100, (first)*1000, (first)*10000, (first)*100000,                 \
        (first)*1000000, (first)*10000000, (first)*100000000, (first)*1000000000
#define E10 ((int128)10000000000)
    static const int128 powers[] = { TEN_POWERS((int128)1), TEN_POWERS(E10), TEN_POWERS(E10 * E10),
                                     TEN_POWERS(E10 * E10 * 1000000000) };

    /* The last run starts at 10^29, one early, because 10^39 does not fit. */
    assert(exponent <= NUMERIC_MAX_DIGITS);
    return powers[exponent + (exponent >= 30)];
}
