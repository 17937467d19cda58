#include "store/format/parquet/hybrid.h"

enum { GROUP_VALUES = 8, RUN_VALUES = 32 * GROUP_VALUES };

void bits_put(struct buffer *out, const uint16_t *values, size_t count, unsigned width)
{
    size_t size = divide_up(count, GROUP_VALUES) * width;
    char *at = buffer_reserve(out, size);

    if (!at)
        return;
    for (size_t first = 0; first < count; first += GROUP_VALUES, at += width) {
        uint16_t group[GROUP_VALUES] = { 0 };
        if (count - first >= GROUP_VALUES)
            memcpy(group, values + first, sizeof group);
        else
            memcpy(group, values + first, (count - first) * sizeof *group);

        uint64_t low = 0, high = 0;
#pragma GCC unroll 4
        for (int i = 0; i < GROUP_VALUES / 2; i++) {
            low |= (uint64_t)group[i] << i * width;
            high |= (uint64_t)group[GROUP_VALUES / 2 + i] << i * width;
        }
        uint128 bits = low | (uint128)high << GROUP_VALUES / 2 * width;
        memcpy(at, &bits, sizeof bits);
    }
    out->size += size;
}

static bool all_are(const uint16_t *values, size_t count, uint16_t value)
{
    return *values == value && memcmp(values, values + 1, (count - 1) * sizeof *values) == 0;
}

/* Runs are cut every RUN_VALUES, so only the last bit-packed one needs padding. */
void hybrid_put(struct buffer *out, const uint16_t *values, size_t count, unsigned width)
{
    for (size_t first = 0, end; first < count; first = end) {
        for (end = first; end < count; end = MIN(count, end + RUN_VALUES))
            if (!all_are(values + end, MIN(count - end, RUN_VALUES), values[first]))
                break;
        if (end > first) {
            wire_put(out, (end - first) * 2);
            buffer_append(out, &values[first], divide_up(width, 8));
            continue;
        }
        end = MIN(count, first + RUN_VALUES);
        wire_put(out, divide_up(end - first, GROUP_VALUES) * 2 + 1);
        bits_put(out, values + first, end - first, width);
    }
}

struct hybrid hybrid_of_bits(struct cursor in, unsigned width)
{
    return (struct hybrid){ { in.end, in.end }, width, (in.end - in.at) * 8 / width, in.at };
}

static bool start_run(struct hybrid *hybrid)
{
    struct cursor *in = &hybrid->in;
    uint64_t head = wire_get_up_to(in, UINT32_MAX), count = head / 2;
    size_t rest = in->end - in->at, size = divide_up(hybrid->width, 8);

    if (!wire_expect(in, head % 2 || size <= rest))
        return false;
    if (head % 2) {
        /* Some writers leave out the padding of the last group. */
        size = MIN(count * hybrid->width, rest);
        hybrid->left = hybrid->width ? size * 8 / hybrid->width : count * GROUP_VALUES;
        hybrid->packed = in->at;
        hybrid->bit = 0;
    } else {
        hybrid->left = count;
        hybrid->packed = NULL;
        hybrid->value = bits_load(in->at, 0, 8 * size);
    }
    in->at += size;
    return true;
}

/* Returns the greatest. */
static uint32_t unpack(const char *packed, uint64_t bit, unsigned width, uint32_t *values,
                       size_t count)
{
    uint32_t mask = (UINT64_C(1) << width) - 1, max = 0;

    for (size_t i = 0; i < count; i++, bit += width) {
        uint32_t value = word_load(packed + bit / 8) >> bit % 8 & mask;
        values[i] = value;
        max = MAX(max, value);
    }
    return max;
}

bool hybrid_get(struct hybrid *hybrid, uint32_t *values, size_t count, uint32_t max)
{
    while (count) {
        while (!hybrid->left)
            if (!start_run(hybrid))
                return false;

        size_t step = MIN(count, hybrid->left);
        uint32_t greatest = hybrid->value;
        if (hybrid->packed) {
            greatest = unpack(hybrid->packed, hybrid->bit, hybrid->width, values, step);
            hybrid->bit += step * hybrid->width;
        } else {
            for (size_t i = 0; i < step; i++)
                values[i] = greatest;
        }
        if (greatest > max)
            return false;
        hybrid->left -= step;
        values += step;
        count -= step;
    }
    return true;
}

bool hybrid_skip_repeats(struct hybrid *hybrid, size_t count, uint32_t value)
{
    if (!hybrid->left && !start_run(hybrid))
        return false;
    if (hybrid->packed || hybrid->value != value || hybrid->left < count)
        return false;
    hybrid->left -= count;
    return true;
}
