#include "query/exec/group_totals.h"

#include "query/exec/group_kernels.h"

/* From the bottom, a word has a count, a flag, and a sum that starts at the middle of the lowest
 * quarter of its range. The count is due at its top bit, and the sum when it leaves that quarter.
 */
enum { COUNT_BITS = 16, SUM_SHIFT = COUNT_BITS + 1 };
#define COUNT_MASK ((UINT64_C(1) << COUNT_BITS) - 1)
#define WORD_FRESH (UINT64_C(1) << COUNT_BITS)
#define WORD_EMPTY (UINT64_C(1) << 61)
#define WORD_DUE (UINT64_C(3) << 62 | WORD_FRESH | WORD_FRESH >> 1)

/* A batch of values up to this size moves a sum by under a quarter of its range. */
#define VALUE_MAX ((INT64_C(1) << (62 - SUM_SHIFT)) / BATCH_ROWS - 1)

/* An extreme's word has the flag in its lowest bit. Above is 0 while there is no value, or else the
 * greatest of EXTREME_BIAS plus each value, or for the least value minus it. */
#define EXTREME_FRESH UINT64_C(1)
#define EXTREME_BIAS (INT64_C(1) << 62)

/* With more bytes or fewer rows, partitioning misses the CPU's caches less often. */
enum { MAX_BYTES = 8 << 20, MIN_ROWS_PER_CODE = 4 };

struct total {
    uint64_t *words; /* NULL if the state is of another kind */
    double *reals;   /* of a sum of doubles, whose words only count */
};

/* -1 for the least integer, 1 for the greatest, and 0 for any other state. */
static int extreme_sign(const struct group_state *state)
{
    if (state->lane > LANE_I64)
        return 0;
    return (state->accumulator == &max_accumulator) - (state->accumulator == &min_accumulator);
}

static size_t array_count(const struct group_state *state)
{
    if (state->accumulator == &float_sum_accumulator)
        return 2;
    return extreme_sign(state) || state->accumulator == &count_accumulator ||
           state->accumulator == &integer_sum_accumulator;
}

size_t group_totals_max_codes(const struct group_layout *layout)
{
    size_t arrays = 0;

    for (size_t s = 0; s < layout->state_count; s++) {
        if (!array_count(&layout->states[s]))
            return 0;
        arrays += array_count(&layout->states[s]);
    }
    size_t fitting = arrays ? MAX_BYTES / sizeof(uint64_t) / arrays : 0;
    return (size_t)MIN((double)fitting, layout->worker_rows / MIN_ROWS_PER_CODE);
}

bool group_totals_accept(const struct group_state *state, const struct vector *values,
                         const uint64_t *mask, enum isa isa)
{
    if (state->accumulator == &float_sum_accumulator)
        return group_kernels_for(isa)->are_finite(values->data, mask);
    if (state->accumulator == &integer_sum_accumulator)
        return values->lane <= LANE_I64 && values->min >= -VALUE_MAX && values->max <= VALUE_MAX;
    if (extreme_sign(state))
        return values->lane <= LANE_I64 && values->min > -EXTREME_BIAS &&
               values->max < EXTREME_BIAS;
    return state->accumulator == &count_accumulator;
}

bool group_totals_start(struct group_totals *totals, char *const *groups, size_t code_count,
                        struct budget *budget)
{
    const struct group_layout *layout = totals->layout;
    size_t size_bytes = 0;

    for (size_t s = 0; s < layout->state_count; s++)
        size_bytes += array_count(&layout->states[s]) * code_count * sizeof(uint64_t);
    if (size_bytes > MAX_BYTES ||
        !(totals->total =
              memory_alloc(budget, layout->state_count * sizeof(struct total) + size_bytes)))
        return false;

    uint64_t *next = (uint64_t *)(totals->total + layout->state_count);
    for (size_t s = 0; s < layout->state_count; s++) {
        size_t arrays = array_count(&layout->states[s]);
        totals->total[s] = (struct total){ arrays ? next : NULL };
        bool is_extreme = extreme_sign(&layout->states[s]);
        uint64_t empty = is_extreme ? 0 : WORD_EMPTY,
                 fresh = is_extreme ? EXTREME_FRESH : WORD_FRESH;
        for (size_t code = 0; arrays && code < code_count; code++)
            next[code] = groups[code] ? empty : empty | fresh;
        if (arrays == 2)
            totals->total[s].reals = memset(next + code_count, 0, code_count * sizeof(double));
        next += arrays * code_count;
    }
    totals->code_count = code_count;
    return true;
}

/* A lane that is never summed here. */
#define ONLY_COUNT LANE_TEXT

/* Counts the rows, and sums them in LANE_I32, LANE_I64 or LANE_F64. Returns the union of the words
 * that it changed. */
static ALWAYS_INLINE uint64_t add_rows(struct total total, enum lane lane, const void *values,
                                       struct coded_rows rows, bool is_listed)
{
    uint64_t seen = 0;

#pragma GCC unroll 4
    for (size_t i = 0; i < rows.count; i++) {
        size_t row = is_listed ? rows.rows[i] : i, code = rows.codes[row];
        uint64_t addend =
            lane <= LANE_I64 ? (uint64_t)lane_load(lane, values, row) << SUM_SHIFT : 0;
        seen |= total.words[code] += addend + 1;
        if (lane == LANE_F64)
            total.reals[code] += ((const double *)values)[row];
    }
    return seen;
}

static ALWAYS_INLINE uint64_t add_lane(struct total total, enum lane lane, const void *values,
                                       struct coded_rows rows)
{
    if (rows.rows[rows.count - 1] == rows.count - 1)
        return add_rows(total, lane, values, rows, false);
    return add_rows(total, lane, values, rows, true);
}

static ALWAYS_INLINE uint64_t offer_rows(uint64_t *words, int sign, enum lane lane,
                                         const void *values, struct coded_rows rows)
{
    uint64_t seen = 0;

#pragma GCC unroll 4
    for (size_t i = 0; i < rows.count; i++) {
        size_t row = rows.rows[i];
        uint64_t *word = &words[rows.codes[row]];
        uint64_t offered = (uint64_t)(EXTREME_BIAS + sign * (int64_t)lane_load(lane, values, row))
                           << 1;
        seen |= *word = MAX(*word, offered | (*word & EXTREME_FRESH));
    }
    return seen;
}

size_t group_totals_add(struct group_totals *totals, size_t state, const struct vector *values,
                        struct coded_rows rows, uint32_t *due)
{
    struct total total = totals->total[state];
    size_t due_count = 0;
    int sign = extreme_sign(&totals->layout->states[state]);
    uint64_t seen, due_bits = sign ? EXTREME_FRESH : WORD_DUE;

    if (sign && values->lane == LANE_I32)
        seen = offer_rows(total.words, sign, LANE_I32, values->data, rows);
    else if (sign)
        seen = offer_rows(total.words, sign, LANE_I64, values->data, rows);
    else if (totals->layout->states[state].accumulator == &count_accumulator)
        seen = add_lane(total, ONLY_COUNT, NULL, rows);
    else if (total.reals)
        seen = add_lane(total, LANE_F64, values->data, rows);
    else if (values->lane == LANE_I32)
        seen = add_lane(total, LANE_I32, values->data, rows);
    else
        seen = add_lane(total, LANE_I64, values->data, rows);
    for (size_t i = 0; seen & due_bits && i < rows.count; i++) {
        due[due_count] = rows.rows[i];
        due_count += (total.words[rows.codes[rows.rows[i]]] & due_bits) != 0;
    }
    return due_count;
}

static void settle_extreme(uint64_t *word, int sign, struct extreme *to)
{
    int64_t biased = (int64_t)(*word >> 1), value = sign * (biased - EXTREME_BIAS);

    if (biased && (!to->seen || (sign > 0 ? value > to->integer : value < to->integer)))
        *to = (struct extreme){ .integer = value, .seen = true };
    *word &= ~EXTREME_FRESH;
}

void group_totals_settle(struct group_totals *totals, size_t state, uint32_t code, char *group)
{
    const struct group_state *kind = &totals->layout->states[state];
    struct total total = totals->total[state];
    uint64_t word = total.words[code], count = word & COUNT_MASK;

    if (extreme_sign(kind)) {
        settle_extreme(&total.words[code], extreme_sign(kind),
                       (struct extreme *)(group + kind->offset));
        return;
    }
    total.words[code] = WORD_EMPTY;
    if (kind->row_count)
        *(uint64_t *)(group + kind->row_count->offset) += count;
    if (kind->accumulator == &count_accumulator) {
        *(uint64_t *)(group + kind->offset) += count;
    } else if (total.reals) {
        struct float_sum *to = (struct float_sum *)(group + kind->offset);
        to->sum += total.reals[code];
        to->tally += count;
        total.reals[code] = 0;
    } else {
        /* As in the accumulator, only a sum that is far out of range can wrap, and it stays so. */
        struct integer_sum *to = (struct integer_sum *)(group + kind->offset);
        to->sum = (int128)((uint128)to->sum + ((int64_t)(word - WORD_EMPTY) >> SUM_SHIFT));
        to->count += count;
    }
}

void group_totals_flush(struct group_totals *totals, char *const *groups)
{
    for (size_t code = 0; code < totals->code_count; code++)
        for (size_t s = 0; groups[code] && s < totals->layout->state_count; s++)
            if (totals->total[s].words)
                group_totals_settle(totals, s, code, groups[code]);
    group_totals_fini(totals);
}

void group_totals_fini(struct group_totals *totals)
{
    memory_free(totals->total);
    totals->total = NULL;
    totals->code_count = 0;
}
