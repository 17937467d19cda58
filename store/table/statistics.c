#include "store/table/statistics.h"

#include "store/format/csv_write.h"
#include "store/table/zone_kernels.h"

enum { PREFETCH_ROWS = 32 };

static uint32_t count_nulls(const uint64_t *nulls, size_t row_count)
{
    if (!nulls)
        return 0;
    uint32_t count = 0;
    for (size_t word = 0; word < row_count / 64; word++)
        count += __builtin_popcountll(nulls[word]);
    for (size_t row = row_count / 64 * 64; row < row_count; row++)
        count += mask_test(nulls, row);
    return count;
}

static bool has_kernels(enum lane lane)
{
    return lane == LANE_I32 || lane == LANE_I64 || lane == LANE_F64;
}

/* Orders the rows of the other lanes at least as finely as value_order_key() does. */
static ALWAYS_INLINE int128 rank_at(enum lane lane, const void *values, size_t row)
{
    if (lane == LANE_TEXT)
        return text_prefix(((const struct text *)values)[row]);
    if (lane == LANE_INTERVAL)
        return interval_length(((const struct interval *)values)[row]);
    return ((const int128 *)values)[row];
}

static int64_t key_at(const struct vector *values, size_t row)
{
    struct value value = vector_value(values, row);
    return value_order_key(values->lane, &value);
}

/* Finds the two extreme rows first, since a key is dearer than a rank. */
static struct zone zone_by_rank(const struct vector *values, size_t first, size_t end)
{
    while (first < end && vector_is_null(values, first))
        first++;
    if (first == end)
        return ZONE_EMPTY;

    size_t min_row = first, max_row = first;
    int128 min = rank_at(values->lane, values->data, first), max = min;
    for (size_t row = first + 1; row < end; row++) {
        if (values->lane == LANE_TEXT && row + PREFETCH_ROWS < end)
            prefetch_line(((const struct text *)values->data)[row + PREFETCH_ROWS].data);
        if (vector_is_null(values, row))
            continue;
        int128 rank = rank_at(values->lane, values->data, row);
        if (rank < min)
            min = rank, min_row = row;
        else if (rank > max)
            max = rank, max_row = row;
    }
    return (struct zone){ key_at(values, min_row), key_at(values, max_row) };
}

static struct zone summarise_numbers(enum lane lane, const struct vector *values, size_t first,
                                     size_t end, enum isa isa, int128 *sum)
{
    struct vector rest = vector_from(values, first);

    return zone_kernels_for(isa)->summarise(lane, rest.data, rest.nulls, end - first, sum);
}

static struct vector entries_of(const struct vector *values)
{
    return (struct vector){ LANE_TEXT, .data = values->dictionary->entries };
}

static struct zone summarise(const struct vector *values, size_t first, size_t end, enum isa isa,
                             int128 *sum)
{
    if (has_kernels(values->lane))
        return summarise_numbers(values->lane, values, first, end, isa, sum);
    if (values->form != FORM_DICTIONARY)
        return zone_by_rank(values, first, end);

    struct zone codes = summarise_numbers(LANE_I32, values, first, end, isa, &(int128){ 0 });
    struct vector entries = entries_of(values);
    return codes.min > codes.max
               ? ZONE_EMPTY
               : (struct zone){ key_at(&entries, codes.min), key_at(&entries, codes.max) };
}

static bool descends_at(const struct vector *values, size_t row)
{
    if (values->lane == LANE_TEXT) {
        const struct text *texts = values->data;
        return text_compare(texts[row], texts[row - 1]) < 0;
    }
    return rank_at(values->lane, values->data, row) < rank_at(values->lane, values->data, row - 1);
}

static bool is_sorted(const struct vector *values, size_t row_count, enum isa isa)
{
    if (values->form == FORM_DICTIONARY)
        return zone_kernels_for(isa)->is_sorted(LANE_I32, values->data, row_count);
    if (has_kernels(values->lane))
        return zone_kernels_for(isa)->is_sorted(values->lane, values->data, row_count);
    for (size_t row = 1; row < row_count; row++)
        if (descends_at(values, row))
            return false;
    return true;
}

static bool sorted_integers_rise(const struct vector *values, size_t row_count)
{
    const int32_t *narrow = values->data;
    const int64_t *wide = values->data;

    if (values->lane != LANE_I32 && values->lane != LANE_I64)
        return false;
    for (size_t row = 1; row < row_count; row++)
        if (values->lane == LANE_I32 ? narrow[row] == narrow[row - 1] : wide[row] == wide[row - 1])
            return false;
    return true;
}

void statistics_compute(struct type type, const struct vector *values, size_t row_count,
                        enum isa isa, struct statistics *out)
{
    struct vector vector = *values;
    out->null_count = count_nulls(vector.nulls, row_count);
    if (out->null_count == 0)
        vector.nulls = NULL;
    out->sorted = out->null_count == 0 && is_sorted(&vector, row_count, isa);
    out->rising = out->sorted && sorted_integers_rise(&vector, row_count);
    out->sum = 0;
    out->sketch = (struct sketch){ 0 };

    /* A zone at a time, so that its values are fetched from memory once. */
    for (size_t first = 0; first < row_count; first += ZONE_ROWS) {
        size_t end = MIN(row_count, first + ZONE_ROWS);
        struct vector rest = vector_from(&vector, first);
        out->zones[first / ZONE_ROWS] = summarise(&vector, first, end, isa, &out->sum);
        if (vector.form == FORM_FLAT)
            sketch_add(&out->sketch, &rest, end - first);
        for (size_t row = first; row < end; row += BATCH_ROWS)
            out->csv_bytes[row / BATCH_ROWS] =
                csv_measure(type, &vector, row, MIN(BATCH_ROWS, end - row), isa);
    }
    if (type_lane(type) == LANE_I128)
        out->sum = 0; /* whichever lane the values came in */
    if (vector.form == FORM_DICTIONARY && out->null_count < row_count) {
        struct vector entries = entries_of(&vector);
        sketch_add(&out->sketch, &entries, vector.dictionary->count);
    }
}
