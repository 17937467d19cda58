#include "store/vector/value.h"

#include "store/base/memory.h"

static const char slack[MEMORY_SLACK];

const struct text text_empty = { slack, 0 };

static int compare_integers(int128 a, int128 b)
{
    return (a > b) - (a < b);
}

int value_compare(enum lane lane, const struct value *a, const struct value *b)
{
    switch (lane) {
    case LANE_F64:
        return compare_integers(real_order_key(a->real), real_order_key(b->real));
    case LANE_TEXT:
        return text_compare(a->text, b->text);
    case LANE_INTERVAL:
        return compare_integers(interval_length(a->interval), interval_length(b->interval));
    default:
        return compare_integers(a->integer, b->integer);
    }
}

static int64_t saturate(int128 number)
{
    return (int64_t)MIN(MAX(number, INT64_MIN), INT64_MAX);
}

int64_t value_order_key(enum lane lane, const struct value *value)
{
    switch (lane) {
    case LANE_F64:
        return real_order_key(value->real);
    case LANE_TEXT:
        return (int64_t)(text_prefix(value->text) ^ UINT64_C(1) << 63);
    case LANE_INTERVAL:
        return saturate(interval_length(value->interval));
    default:
        return saturate(value->integer);
    }
}

bool range_contains(const struct range *range, enum lane lane, const struct value *value)
{
    if (value->is_null)
        return false;

    int above = range->low.is_null ? 1 : value_compare(lane, value, &range->low);
    int below = range->high.is_null ? 1 : value_compare(lane, &range->high, value);
    return (above >= range->low_open && below >= range->high_open) != range->negated;
}
