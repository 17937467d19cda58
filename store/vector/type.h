/* type.h: SQL types, and the lanes that hold their values in memory.
 *
 * Every type but the floats, text, bytea and interval is an integer underneath: a boolean is 0 or
 * 1, a numeric is scaled by 10^scale, a date counts days since 1970-01-01, a time microseconds
 * since midnight, and a timestamp microseconds since 1970 (in UTC for timestamptz). Such a value
 * may travel in any integer lane that it fits. A real is a double that a float can hold exactly.
 */
#pragma once

#include "store/base/common.h"

/* These numbers are stored on disk. */
enum type_id {
    TYPE_BOOLEAN = 1,
    TYPE_SMALLINT,
    TYPE_INTEGER,
    TYPE_BIGINT,
    TYPE_NUMERIC,
    TYPE_REAL,
    TYPE_DOUBLE,
    TYPE_TEXT,
    TYPE_BYTEA,
    TYPE_DATE,
    TYPE_TIME,
    TYPE_TIMESTAMP,
    TYPE_TIMESTAMPTZ,
    TYPE_INTERVAL,
};

enum { NUMERIC_MAX_DIGITS = 38, NUMERIC_DEFAULT_SCALE = 9 };

struct type {
    enum type_id id;
    uint8_t precision, scale; /* of a numeric, else 0 */
    /* A double that PostgreSQL would have as a numeric, such as a mean of integers, and that is
     * rounded as one. Only expressions know this: it is neither stored nor compared. */
    bool is_decimal;
    uint32_t length; /* the n of varchar(n), in characters, else 0 */
};

#define TYPE_OF(type_id) ((struct type){ .id = (type_id) })
#define TYPE_NUMERIC_OF(digits, decimals)                                                          \
    ((struct type){ .id = TYPE_NUMERIC, .precision = (digits), .scale = (decimals) })

/* The integers and numeric. */
static inline bool type_is_exact(enum type_id id)
{
    return id >= TYPE_SMALLINT && id <= TYPE_NUMERIC;
}

static inline bool type_is_float(enum type_id id)
{
    return id == TYPE_REAL || id == TYPE_DOUBLE;
}

static inline bool type_is_number(enum type_id id)
{
    return type_is_exact(id) || type_is_float(id);
}

#define MICROS_PER_SECOND INT64_C(1000000)
#define MICROS_PER_DAY (86400 * MICROS_PER_SECOND)

/* Dates and timestamps run from 0001-01-01 to 9999-12-31. */
enum { DATE_MIN_DAYS = -719162, DATE_MAX_DAYS = 2932896 };
#define TIMESTAMP_MIN_MICROS (DATE_MIN_DAYS * MICROS_PER_DAY)
#define TIMESTAMP_MAX_MICROS ((DATE_MAX_DAYS + 1) * MICROS_PER_DAY - 1)

enum lane { LANE_I32, LANE_I64, LANE_I128, LANE_F64, LANE_TEXT, LANE_INTERVAL };

static inline bool lane_is_integer(enum lane lane)
{
    return lane <= LANE_I128;
}

static inline size_t lane_size(enum lane lane)
{
    return lane == LANE_I32 ? 4 : lane == LANE_I64 || lane == LANE_F64 ? 8 : 16;
}

/* Element `i` of an array in an integer lane. With a constant lane these cost nothing. */
static ALWAYS_INLINE int128 lane_load(enum lane lane, const void *values, size_t i)
{
    if (lane == LANE_I32)
        return ((const int32_t *)values)[i];
    return lane == LANE_I64 ? ((const int64_t *)values)[i] : ((const int128 *)values)[i];
}

static ALWAYS_INLINE void lane_store(enum lane lane, void *values, size_t i, int128 number)
{
    if (lane == LANE_I32)
        ((int32_t *)values)[i] = (int32_t)number;
    else if (lane == LANE_I64)
        ((int64_t *)values)[i] = (int64_t)number;
    else
        ((int128 *)values)[i] = number;
}

/* The narrowest integer lane that holds `min` to `max`. */
static inline enum lane lane_holding(int128 min, int128 max)
{
    if (min >= INT32_MIN && max <= INT32_MAX)
        return LANE_I32;
    return min >= INT64_MIN && max <= INT64_MAX ? LANE_I64 : LANE_I128;
}

/* The narrowest lane that holds every value of the type. No vector of it is wider. */
enum lane type_lane(struct type type);

/* The least and greatest value of a type that lives in integer lanes. */
void type_limits(struct type type, int128 *min, int128 *max);

bool type_equal(struct type a, struct type b);

/* As SQL spells it, such as "numeric(15,2)". Use as type_name(type).text. */
struct type_name {
    char text[32];
};
struct type_name type_name(struct type type);

/* 10^exponent, for an exponent up to NUMERIC_MAX_DIGITS. */
int128 power_of_ten(unsigned exponent);
