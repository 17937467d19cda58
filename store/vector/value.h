/* value.h: one SQL value, and the order of values.
 *
 * Text orders by bytes. NaN equals itself and follows every other float, and -0 equals 0.
 * Intervals order by length, taking a month as 30 days.
 */
#pragma once

#include <math.h>
#include <string.h>

#include "store/vector/type.h"

/* Borrowed bytes, not terminated; `data` is never NULL. In a vector or a value, MEMORY_SLACK more
 * bytes are readable, as they are after anything from an arena, a buffer or memory_alloc(). */
struct text {
    const char *data;
    size_t size;
};

enum { TEXT_MAX_BYTES = 64 << 20 };

/* The empty text, with its slack. */
extern const struct text text_empty;

struct interval {
    int64_t micros;
    int32_t days, months;
};

struct value {
    union {
        int128 integer; /* of any integer lane */
        double real;
        struct text text;
        struct interval interval;
    };
    bool is_null;
};

static inline int text_compare(struct text a, struct text b)
{
    int order = memcmp(a.data, b.data, MIN(a.size, b.size));
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

static inline bool text_equal(struct text a, struct text b)
{
    return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

/* How many first bytes they have in common. */
static inline size_t text_common_size(struct text a, struct text b)
{
    size_t size = 0;
    while (size < MIN(a.size, b.size) && a.data[size] == b.data[size])
        size++;
    return size;
}

/* The first eight bytes, zero-padded, as a number that orders as they do. Reads the slack. */
static inline uint64_t text_prefix(struct text text)
{
    uint64_t bytes;
    memcpy(&bytes, text.data, sizeof bytes);
    if (text.size < sizeof bytes)
        bytes &= (UINT64_C(1) << (8 * text.size)) - 1;
    return __builtin_bswap64(bytes);
}

/* A number that orders, and is equal, exactly as the float does. */
static inline int64_t real_order_key(double real)
{
    if (isnan(real))
        return INT64_MAX;
    int64_t bits;
    memcpy(&bits, &real, sizeof bits);
    return bits < 0 ? -(bits & INT64_MAX) : bits;
}

/* Its inverse, but that -0 comes back as 0. */
static inline double real_of_order_key(int64_t key)
{
    int64_t bits = key < 0 ? -key | INT64_MIN : key;
    double real;
    memcpy(&real, &bits, sizeof real);
    return real;
}

static inline int128 interval_length(struct interval interval)
{
    return ((int128)interval.months * 30 + interval.days) * MICROS_PER_DAY + interval.micros;
}

/* Negative, zero or positive. Neither value is NULL. */
int value_compare(enum lane lane, const struct value *a, const struct value *b);

/* A 64-bit summary of the order: if a <= b then key(a) <= key(b). In the lanes I32, I64 and F64
 * it is exact, so the converse holds too. Stored on disk. */
int64_t value_order_key(enum lane lane, const struct value *value);

/* Whether no other value of the lane has its key. A wide integer's key is clamped. */
static inline bool order_key_is_exact(enum lane lane, const struct value *value)
{
    return lane == LANE_F64 || (lane < LANE_I128 && value->integer == (int64_t)value->integer);
}

/* The values between two bounds, or with `negated` all others. NULL is never in a range. */
struct range {
    struct value low, high; /* is_null: unbounded */
    bool low_open, high_open;
    bool negated;
};

bool range_contains(const struct range *range, enum lane lane, const struct value *value);

/* Some integers, added up. */
struct integer_sum {
    packed_int128 sum;
    uint64_t count;
};
