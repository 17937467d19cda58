/* key_range.c: a range of values as a range of keys. */
#include "store/codec/scheme.h"

/* The keys from `first` up to `end`. Having none is having all, negated. */
static struct key_range between(uint128 first, uint128 end, bool negated)
{
    if (first >= end)
        return (struct key_range){ 0, UINT64_MAX, !negated };
    return (struct key_range){ first, end - 1, negated };
}

struct key_range key_range_by_rank(const struct codebook *codebook, const struct range *range,
                                   key_rank *rank)
{
    uint128 first = 0, end = (uint128)UINT64_MAX + 1;
    if (!range->low.is_null)
        first = rank(codebook, &range->low, range->low_open);
    if (!range->high.is_null)
        end = rank(codebook, &range->high, !range->high_open);
    return between(first, end, range->negated);
}

static uint64_t search(const struct codebook *codebook, key_value *value_of,
                       const struct value *bound, bool inclusive)
{
    uint64_t low = 0, high = codebook->top + 1;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        struct value value = value_of(codebook, middle);
        int order = value_compare(codebook->lane, &value, bound);
        if (order < 0 || (order == 0 && inclusive))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct key_range key_range_by_search(const struct codebook *codebook, const struct range *range,
                                     key_value *value_of)
{
    uint64_t first = 0, end = codebook->top + 1;
    if (!range->low.is_null)
        first = search(codebook, value_of, &range->low, range->low_open);
    if (!range->high.is_null)
        end = search(codebook, value_of, &range->high, !range->high_open);
    return between(first, end, range->negated);
}
