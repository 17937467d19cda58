#include "store/format/csv_kernels.h"
#include "store/format/csv_write.h"
#include "store/format/spell_kernels.h"
#include "store/vector/float_text.h"
#include "store/vector/interval_text.h"
#include "store/vector/mask_kernels.h"
#include "store/vector/time_text.h"
#include "store/vector/value_text.h"
#include "store/vector/vector_kernels.h"

/* Up to BATCH_ROWS of a vector's values or codes, side by side, none of them NULL. */
struct run {
    const struct vector *vector;
    const void *data;
    size_t count;
    enum isa isa;
};

static size_t decimal_sizes(struct run run, unsigned scale)
{
    if (run.vector->lane == LANE_I32)
        return csv_kernels_for(run.isa)->decimals32(run.data, run.count, scale);
    if (run.vector->lane == LANE_I64)
        return csv_kernels_for(run.isa)->decimals64(run.data, run.count, scale);

    size_t size = 0;
    for (size_t i = 0; i < run.count; i++)
        size += decimal_text_size(((const int128 *)run.data)[i], scale);
    return size;
}

static size_t boolean_sizes(struct run run)
{
    size_t size = run.count * strlen("false");

    for (size_t i = 0; i < run.count; i++)
        size -= lane_load(run.vector->lane, run.data, i);
    return size;
}

/* `whole_size` is that of a value without decimals. */
static size_t clock_sizes(struct run run, size_t whole_size)
{
    size_t size = run.count * whole_size;

    for (size_t i = 0; i < run.count; i++) {
        uint64_t micros = timestamp_unsigned(lane_load(run.vector->lane, run.data, i));
        if (micros % MICROS_PER_SECOND)
            size += fraction_text_size(micros % MICROS_PER_SECOND);
    }
    return size;
}

static size_t real_sizes(struct run run)
{
    size_t size = 0;

    for (size_t i = 0; i < run.count; i++)
        size += real_text_size(((const double *)run.data)[i]);
    return size;
}

/* Unlike the others, this passes over NULLs itself. */
static size_t double_sizes(struct run run, const uint64_t *nulls)
{
    size_t size = 0;

    for (size_t first = 0; first < run.count; first += TILE_ROWS) {
        const double *values = (const double *)run.data + first;
        size_t count = MIN(run.count - first, TILE_ROWS);
        uint64_t wanted = tile_rows(count) & ~(nulls ? nulls[first / TILE_ROWS] : 0);
        uint64_t left = spell_kernels_for(run.isa)->double_sizes(values, count, wanted, &size);
        for (; left; left &= left - 1)
            size += double_text_size(values[__builtin_ctzll(left)]);
    }
    return size;
}

static size_t interval_sizes(struct run run)
{
    char spelling[PRINT_ROOM];
    size_t size = 0;

    for (size_t i = 0; i < run.count; i++)
        size += interval_print(spelling, ((const struct interval *)run.data)[i]) - spelling;
    return size;
}

static void field_sizes(enum type_id id, struct run run, uint32_t *sizes)
{
    const struct text *texts = run.data;

    if (id == TYPE_TEXT) {
        csv_kernels_for(run.isa)->field_sizes(texts, run.count, sizes);
        return;
    }
    for (size_t i = 0; i < run.count; i++)
        sizes[i] = bytea_text_size(texts[i].size);
}

static uint64_t flat_text_sizes(enum type_id id, struct run run)
{
    uint32_t sizes[BATCH_ROWS];
    uint64_t size = 0;

    field_sizes(id, run, sizes);
    for (size_t i = 0; i < run.count; i++)
        size += sizes[i];
    return size;
}

/* Scans the entries or the rows, whichever are fewer. */
static uint64_t dictionary_sizes(enum type_id id, struct run run)
{
    const struct dictionary *dictionary = run.vector->dictionary;
    const uint32_t *codes = run.data;

    if (dictionary->count >= run.count) {
        struct text texts[BATCH_ROWS];
        vector_kernels_for(run.isa)->take(sizeof *texts, dictionary->entries, codes, run.count,
                                          texts);
        run.data = texts;
        return flat_text_sizes(id, run);
    }
    uint32_t sizes[BATCH_ROWS];
    uint64_t size = 0;
    field_sizes(id, (struct run){ NULL, dictionary->entries, dictionary->count, run.isa }, sizes);
    for (size_t i = 0; i < run.count; i++)
        size += sizes[codes[i]];
    return size;
}

static uint64_t run_size(struct type type, struct run run)
{
    switch (type.id) {
    case TYPE_BOOLEAN:
        return boolean_sizes(run);
    case TYPE_REAL:
        return real_sizes(run);
    case TYPE_DOUBLE:
        return double_sizes(run, NULL);
    case TYPE_TEXT:
    case TYPE_BYTEA:
        return run.vector->form == FORM_DICTIONARY ? dictionary_sizes(type.id, run)
                                                   : flat_text_sizes(type.id, run);
    case TYPE_DATE:
        return run.count * DATE_TEXT_SIZE;
    case TYPE_TIME:
        return clock_sizes(run, CLOCK_TEXT_SIZE);
    case TYPE_TIMESTAMP:
        return clock_sizes(run, TIMESTAMP_TEXT_SIZE);
    case TYPE_TIMESTAMPTZ:
        return clock_sizes(run, TIMESTAMP_TEXT_SIZE + strlen(UTC_SUFFIX));
    case TYPE_INTERVAL:
        return interval_sizes(run);
    default:
        return decimal_sizes(run, type.scale);
    }
}

/* Packs the values that are not NULL, so that no other loop has to know of them. */
static uint64_t nullable_size(struct type type, struct run run, size_t value_size,
                              const uint64_t *nulls)
{
    _Alignas(int128) char packed[BATCH_ROWS * sizeof(int128)];
    uint32_t rows[BATCH_ROWS + MASK_ROWS_SLACK];
    uint64_t present[MASK_WORDS];

    if (type.id == TYPE_DOUBLE)
        return double_sizes(run, nulls);
    mask_fill(present, run.count);
    for (size_t w = 0; w < mask_words(run.count); w++)
        present[w] &= ~nulls[w];
    run.count = mask_rows(run.isa, present, 0, rows);
    vector_kernels_for(run.isa)->take(value_size, run.data, rows, run.count, packed);
    run.data = packed;
    return run_size(type, run);
}

uint64_t csv_measure(struct type type, const struct vector *vector, size_t first, size_t row_count,
                     enum isa isa)
{
    struct run run = { vector, vector->data, 1, isa };

    assert(first % BATCH_ROWS == 0);
    if (vector->form == FORM_CONSTANT)
        return row_count * (1 + (vector->nulls ? 0 : run_size(type, run)));

    size_t value_size = vector_stride(vector);
    uint64_t size = row_count;
    for (size_t row = first, end = first + row_count; row < end; row += BATCH_ROWS) {
        run.data = (const char *)vector->data + row * value_size;
        run.count = MIN(end - row, BATCH_ROWS);
        size += vector->nulls ? nullable_size(type, run, value_size, vector->nulls + row / 64)
                              : run_size(type, run);
    }
    return size;
}
