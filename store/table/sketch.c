#include "store/table/sketch.h"

enum { RANK_LIMIT = 64, MAX_RANK = RANK_LIMIT - SKETCH_BITS };

static ALWAYS_INLINE uint64_t mix(uint64_t word)
{
    word = (word + 1) * UINT64_C(0x9E3779B97F4A7C15);
    return (word ^ word >> 32) * UINT64_C(0xD6E8FEB86659FD93);
}

static ALWAYS_INLINE uint64_t fold_wide(int128 number)
{
    return (uint64_t)number ^ (number == (int64_t)number ? 0 : mix((uint64_t)(number >> 64)));
}

static ALWAYS_INLINE uint64_t word_at(enum lane lane, const void *values, size_t row)
{
    if (lane == LANE_TEXT) {
        struct text text = ((const struct text *)values)[row];
        return text.size <= sizeof(uint64_t) ? __builtin_bswap64(text_prefix(text))
                                             : wire_checksum(text.data, text.size);
    }
    if (lane == LANE_F64)
        return real_order_key(((const double *)values)[row]);
    if (lane == LANE_INTERVAL)
        return fold_wide(interval_length(((const struct interval *)values)[row]));
    return fold_wide(lane_load(lane, values, row));
}

/* A hash of the register that is below this has a higher rank. */
static uint64_t limit_of(uint64_t index, uint8_t rank)
{
    return index << MAX_RANK | UINT64_MAX >> SKETCH_BITS >> rank;
}

/* A rank seldom rises, so the loop seldom stores. */
static ALWAYS_INLINE void add_lane(enum lane lane, const struct vector *values, size_t row_count,
                                   const uint64_t *nulls, uint64_t *limits, uint8_t *ranks)
{
    const void *data = values->data;

    for (size_t row = 0; row < row_count; row++) {
        if (nulls && mask_test(nulls, row)) {
            row |= ~nulls[row / 64] ? 0 : 63;
            continue;
        }
        uint64_t hash = mix(word_at(lane, data, row));
        size_t i = hash >> MAX_RANK;
        if (__builtin_expect(hash < limits[i], 0)) {
            ranks[i] = 1 + __builtin_clzll((hash | 1) << SKETCH_BITS);
            limits[i] = limit_of(i, ranks[i]);
        }
    }
}

void sketch_add(struct sketch *sketch, const struct vector *values, size_t row_count)
{
    uint64_t limits[SKETCH_REGISTERS];

    for (size_t i = 0; i < SKETCH_REGISTERS; i++)
        limits[i] = limit_of(i, sketch->ranks[i]);
    if (values->lane == LANE_I32 && !values->nulls)
        add_lane(LANE_I32, values, row_count, NULL, limits, sketch->ranks);
    else if (values->lane == LANE_I64 && !values->nulls)
        add_lane(LANE_I64, values, row_count, NULL, limits, sketch->ranks);
    else
        add_lane(values->lane, values, row_count, values->nulls, limits, sketch->ranks);
}

void sketch_put(struct buffer *out, const struct sketch *sketch)
{
    for (size_t i = 0, next = 0; i < SKETCH_REGISTERS; i++) {
        if (sketch->ranks[i]) {
            wire_put(out, (i - next) * RANK_LIMIT + sketch->ranks[i]);
            next = i + 1;
        }
    }
    wire_put(out, 0);
}

void sketch_merge(struct cursor *in, struct sketch *sketch)
{
    for (uint64_t i = 0, entry; (entry = wire_get(in)); i++) {
        uint8_t rank = entry % RANK_LIMIT;
        i += entry / RANK_LIMIT;
        if (!wire_expect(in, i < SKETCH_REGISTERS && rank >= 1 && rank <= MAX_RANK))
            return;
        sketch->ranks[i] = MAX(sketch->ranks[i], rank);
    }
}

double sketch_count(const struct sketch *sketch)
{
    const double registers = SKETCH_REGISTERS, bias = 0.7213 / (1 + 1.079 / registers);
    uint128 sum = 0; /* of 2^-rank, in units of 2^-MAX_RANK */
    size_t unused = 0;

    for (size_t i = 0; i < SKETCH_REGISTERS; i++) {
        sum += UINT64_C(1) << (MAX_RANK - sketch->ranks[i]);
        unused += !sketch->ranks[i];
    }
    double count = bias * registers * registers / ldexp((double)sum, -MAX_RANK);
    /* Few values are told better by how many registers they missed. */
    return unused && count < 2.5 * registers ? registers * log(registers / (double)unused) : count;
}
