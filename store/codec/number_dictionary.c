/* number_dictionary.c: a few integers or doubles that lie far apart. The codebook has their 64-bit
 * words in order, and a key is a place in it. */
#include "store/codec/distinct.h"
#include "store/codec/scheme.h"

enum {
    MAX_KEY_BITS = 12,     /* the words then fit the L1 cache */
    MIN_SAVED_BITS = 4,    /* a row, to pay for the look-up */
    MIN_ROWS_A_VALUE = 32, /* the words then cost at most two bits a row */
};

static int numbers_plan(const struct source *source, struct choice *best, struct error *err)
{
    size_t bits = best->size_bytes * 8 / source->row_count;
    if (!source->has_words || bits <= MIN_SAVED_BITS || source->row_count < MIN_ROWS_A_VALUE)
        return 0;

    size_t key_bits = MIN(MIN(bits - MIN_SAVED_BITS, bits / 2), MAX_KEY_BITS);
    size_t limit = MIN((size_t)1 << key_bits, source->row_count / MIN_ROWS_A_VALUE);
    const struct distinct *distinct;
    TRY(distinct_find(source, limit, &distinct, err));
    if (distinct && distinct->count > 0) {
        size_t key_bytes = source->row_count * bit_width(distinct->count - 1) / 8;
        *best = (struct choice){ &scheme_number_dictionary,
                                 key_bytes + distinct->count * sizeof(uint64_t), distinct };
    }
    return 0;
}

static int numbers_write(struct page_writer *writer, const void *state, struct error *err)
{
    const struct distinct *distinct = state;
    uint64_t *words =
        page_writer_add_codebook(writer, distinct->count - 1, distinct->count * sizeof *words);
    if (!words)
        return error_memory(err);
    for (size_t key = 0; key < distinct->count; key++)
        words[key] = distinct->values[key].word;
    return distinct_write_blocks(distinct, writer, err);
}

static struct value value_of(const struct codebook *codebook, uint64_t key)
{
    if (codebook->lane == LANE_F64)
        return (struct value){ .real = real_from_bits(codebook->words[key]) };
    return (struct value){ .integer = (int64_t)codebook->words[key] };
}

static int numbers_open(struct codebook *codebook, const void *data, size_t size_bytes,
                        struct arena *arena, struct error *err)
{
    (void)arena;
    uint64_t top = codebook->top;
    if (top >= DISTINCT_MAX_COUNT || size_bytes != (top + 1) * sizeof(uint64_t))
        return error_codebook(err);
    codebook->words = data;
    if (codebook->lane == LANE_F64)
        return 0;

    /* The bounds of decoded integers rest on the order. */
    const int64_t *integers = data;
    for (size_t key = 0; key < top; key++)
        if (integers[key] >= integers[key + 1])
            return error_codebook(err);
    return lane_holding(integers[0], integers[top]) > codebook->lane ? error_codebook(err) : 0;
}

/* The keys lie within `bounds`. */
static bool look_up(const struct codebook *codebook, const uint64_t *keys, size_t count,
                    struct key_bounds bounds, struct arena *arena, struct vector *out)
{
    const uint64_t *words = codebook->words;
    void *values = codebook->lane == LANE_F64
                       ? vector_create(out, LANE_F64, count, arena)
                       : integers_create(out, (int64_t)words[bounds.min],
                                         (int64_t)words[bounds.max], count, arena);
    if (!values)
        return false;
    if (out->lane == LANE_I32) {
        for (size_t i = 0; i < count; i++)
            ((uint32_t *)values)[i] = words[keys[i]];
    } else {
        for (size_t i = 0; i < count; i++)
            memcpy((uint64_t *)values + i, &words[keys[i]], sizeof *words);
    }
    return true;
}

static bool numbers_decode(const struct codebook *codebook, const struct block *block,
                           struct arena *arena, struct vector *out)
{
    uint64_t keys[BATCH_ROWS] LINE_ALIGNED;
    keys_decode(block, SCALE_NONE, LANE_I64, keys);
    struct key_bounds bounds = { block->header->base, header_top(block->header, codebook->top) };
    return look_up(codebook, keys, block->row_count, bounds, arena, out);
}

static bool numbers_gather(const struct codebook *codebook, const struct gathered *gathered,
                           struct arena *arena, struct vector *out)
{
    struct key_bounds bounds = { 0, codebook->top };
    return look_up(codebook, gathered->keys, gathered->list.count, bounds, arena, out);
}

static int128 numbers_sum(const struct codebook *codebook, const struct block *block,
                          const uint64_t *mask, size_t count)
{
    uint32_t keys[BATCH_ROWS] LINE_ALIGNED;
    int128 sum = 0;

    (void)count;
    keys_decode(block, SCALE_NONE, LANE_I32, keys);
    MASK_FOR_EACH (row, mask)
        sum += (int64_t)codebook->words[keys[row]];
    return sum;
}

static bool numbers_translate(const struct codebook *codebook, struct arena *arena,
                              struct chunk_filter *filter)
{
    (void)arena;
    filter->keys = key_range_by_search(codebook, filter->range, value_of);
    return true;
}

const struct scheme scheme_number_dictionary = {
    .lanes = INTEGER_LANES | LANE_BIT(LANE_F64),
    .plan = numbers_plan,
    .write = numbers_write,
    .open = numbers_open,
    .decode = numbers_decode,
    .gather = numbers_gather,
    .sum = numbers_sum,
    .translate = numbers_translate,
};
