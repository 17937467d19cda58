#include "store/table/zone_kernels.h"

/* Calls `body` with the lane as a constant, so that each lane gets a loop of its own. */
#define BY_LANE(body, lane, ...)                                                                   \
    ((lane) == LANE_I32   ? body(LANE_I32, __VA_ARGS__)                                            \
     : (lane) == LANE_I64 ? body(LANE_I64, __VA_ARGS__)                                            \
                          : body(LANE_F64, __VA_ARGS__))

static ALWAYS_INLINE int64_t key_at(enum lane lane, const void *values, size_t row)
{
    if (lane == LANE_I32)
        return ((const int32_t *)values)[row];
    if (lane == LANE_I64)
        return ((const int64_t *)values)[row];
    return real_order_key(((const double *)values)[row]);
}

/* The halves of a 64-bit value are summed apart, so that neither sum overflows. */
struct totals {
    int64_t min, max, low_sum, high_sum;
};

/* `null` is all ones or zero: the compiler vectorises masks where it would not conditions. */
static ALWAYS_INLINE void add(enum lane lane, struct totals *totals, int64_t key, int64_t null)
{
    int64_t term = key & ~null;
    totals->min = MIN(totals->min, term | (null & INT64_MAX));
    totals->max = MAX(totals->max, term | (null & INT64_MIN));
    if (lane == LANE_F64)
        return;
    totals->low_sum += lane == LANE_I32 ? term : term & UINT32_MAX;
    totals->high_sum += lane == LANE_I32 ? 0 : term >> 32;
}

static ALWAYS_INLINE struct zone summarise_lane(enum lane lane, const void *values,
                                                const uint64_t *nulls, size_t row_count,
                                                int128 *sum)
{
    struct totals totals = { .min = INT64_MAX, .max = INT64_MIN };
    if (nulls) {
        for (size_t first = 0; first < row_count; first += 64) {
            uint64_t word = nulls[first / 64];
            size_t count = ~word ? MIN(64, row_count - first) : 0;
            for (size_t i = 0; i < count; i++)
                add(lane, &totals, key_at(lane, values, first + i), -(int64_t)(word >> i & 1));
        }
    } else {
        for (size_t row = 0; row < row_count; row++)
            add(lane, &totals, key_at(lane, values, row), 0);
    }
    *sum += (int128)totals.high_sum * (INT64_C(1) << 32) + totals.low_sum;
    return (struct zone){ totals.min, totals.max };
}

static struct zone summarise(enum lane lane, const void *values, const uint64_t *nulls,
                             size_t row_count, int128 *sum)
{
    return BY_LANE(summarise_lane, lane, values, nulls, row_count, sum);
}

static ALWAYS_INLINE bool is_sorted_lane(enum lane lane, const void *values, size_t row_count)
{
    for (size_t first = 1; first < row_count; first += BATCH_ROWS) {
        size_t end = MIN(row_count, first + BATCH_ROWS);
        unsigned descents = 0;
        for (size_t row = first; row < end; row++)
            descents += key_at(lane, values, row) < key_at(lane, values, row - 1);
        if (descents)
            return false;
    }
    return true;
}

static bool is_sorted(enum lane lane, const void *values, size_t row_count)
{
    return BY_LANE(is_sorted_lane, lane, values, row_count);
}

const struct zone_kernels WITH_ISA(zone_kernels) = { summarise, is_sorted };
