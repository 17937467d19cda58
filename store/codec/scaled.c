/* scaled.c: integers as origin + step * key, where the origin is the chunk's least value and the
 * step divides every difference. The codebook is a struct scale. */
#include "store/codec/scheme.h"

/* Exact division by multiplication: an odd number has an inverse modulo 2^64. */
struct divisor {
    uint64_t inverse, max_quotient;
    unsigned twos;
};

static struct divisor divisor_of(uint64_t step)
{
    unsigned twos = __builtin_ctzll(step);
    uint64_t odd = step >> twos, inverse = odd;
    for (unsigned right_bits = 3; right_bits < 64; right_bits *= 2)
        inverse *= 2 - odd * inverse;
    return (struct divisor){ inverse, UINT64_MAX / step, twos };
}

/* Above max_quotient if there is a remainder. */
static uint64_t divide(uint64_t number, struct divisor divisor)
{
    uint64_t product = number * divisor.inverse;
    return product >> divisor.twos | product << (-divisor.twos & 63);
}

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
    while (b) {
        uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* The greatest divisor of `step` that divides each key less `min`. 0 stands for any step. */
static uint64_t refine_step(uint64_t step, const uint64_t *keys, uint64_t min)
{
    struct divisor divisor = step ? divisor_of(step) : (struct divisor){ .inverse = 1 };
    for (size_t i = 0; i < BATCH_ROWS && step != 1; i++) {
        if (divide(keys[i] - min, divisor) > divisor.max_quotient) {
            step = common_divisor(keys[i] - min, step);
            divisor = divisor_of(step);
        }
    }
    return step;
}

/* Gives value - origin for the block's rows, and a filler for the others. Says whether any row
 * has a value. */
static bool load_block(const struct source *source, size_t block, uint64_t origin, uint64_t *keys)
{
    const struct key_kernels *kernels = key_kernels_for(source->isa);
    const struct vector *values = source->values;
    size_t first = block * BATCH_ROWS, row_count = source_block_rows(source, block);

    if (values->lane == LANE_I128) {
        for (size_t i = 0; i < row_count; i++)
            keys[i] = source_word(source, first + i) - origin;
    } else {
        const char *data = (const char *)values->data + first * lane_size(values->lane);
        kernels->subtract(data, values->lane, row_count, origin, keys);
    }
    uint64_t present[MASK_WORDS];
    source_present(source, block, present);
    fill_gaps(keys, present);
    return mask_any(present);
}

struct scaled_plan {
    struct scale scale;
    uint64_t top;
};

static int scaled_plan(const struct source *source, struct choice *best, struct error *err)
{
    if (!source->has_words)
        return 0;

    struct key_bounds all = { UINT64_MAX, 0 };
    uint64_t keys[BATCH_ROWS] LINE_ALIGNED, spans[CHUNK_MAX_BLOCKS] = { 0 }, step = 0;
    for (size_t block = 0; block < source->block_count; block++) {
        if (!load_block(source, block, KEY_SIGN, keys))
            continue;
        struct key_bounds bounds = key_kernels_for(source->isa)->bounds(keys);
        if (all.min <= all.max)
            step = common_divisor(MAX(bounds.min, all.min) - MIN(bounds.min, all.min), step);
        step = refine_step(step, keys, bounds.min);
        spans[block] = bounds.max - bounds.min;
        all = (struct key_bounds){ MIN(all.min, bounds.min), MAX(all.max, bounds.max) };
    }
    if (all.min > all.max)
        all.min = all.max = KEY_SIGN;
    step = MAX(step, 1);

    size_t bits = 0;
    for (size_t block = 0; block < source->block_count; block++)
        bits += bit_width(spans[block] / step) * source_block_rows(source, block);

    struct scaled_plan plan = { { all.min - KEY_SIGN, step }, (all.max - all.min) / step };
    *best =
        (struct choice){ &scheme_scaled, bits / 8, arena_copy(source->arena, &plan, sizeof plan) };
    return best->state ? 0 : error_memory(err);
}

static int scaled_write(struct page_writer *writer, const void *state, struct error *err)
{
    const struct scaled_plan *plan = state;
    struct scale *stored = page_writer_add_codebook(writer, plan->top, sizeof *stored);
    if (!stored)
        return error_memory(err);
    *stored = plan->scale;

    struct divisor divisor = divisor_of(plan->scale.step);
    uint64_t keys[BATCH_ROWS] LINE_ALIGNED;
    for (size_t block = 0; block < writer->source->block_count; block++) {
        load_block(writer->source, block, plan->scale.origin, keys);
        if (plan->scale.step != 1)
            for (size_t i = 0; i < BATCH_ROWS; i++)
                keys[i] = divide(keys[i], divisor);
        if (!page_writer_add_block(writer, keys, 0, 0))
            return error_memory(err);
    }
    return 0;
}

static int64_t value_of(const struct codebook *codebook, uint64_t key)
{
    return (int64_t)(codebook->scale.origin + codebook->scale.step * key);
}

static int scaled_open(struct codebook *codebook, const void *data, size_t size_bytes,
                       struct arena *arena, struct error *err)
{
    (void)arena;
    if (size_bytes != sizeof codebook->scale)
        return error_codebook(err);
    codebook->scale = *(const struct scale *)data;

    int128 min = value_of(codebook, 0);
    uint128 span = (uint128)codebook->scale.step * codebook->top;
    if (codebook->scale.step == 0 || span > UINT64_MAX ||
        lane_holding(min, min + (int128)span) > MIN(codebook->lane, LANE_I64))
        return error_codebook(err);
    return 0;
}

static bool scaled_decode(const struct codebook *codebook, const struct block *block,
                          struct arena *arena, struct vector *out)
{
    int64_t min = value_of(codebook, block->header->base);
    int64_t max = value_of(codebook, header_top(block->header, codebook->top));
    bool is_constant = min == max && !block_nulls(block);

    void *values = integers_create(out, min, max, is_constant ? 1 : BATCH_ROWS, arena);
    if (!values)
        return false;
    if (is_constant) {
        out->form = FORM_CONSTANT;
        vector_store(out->lane, values, 0, &(struct value){ .integer = min });
    } else {
        keys_decode(block, codebook->scale, out->lane, values);
    }
    return true;
}

static bool scaled_gather(const struct codebook *codebook, const struct gathered *gathered,
                          struct arena *arena, struct vector *out)
{
    size_t count = gathered->list.count;
    void *values = integers_create(out, value_of(codebook, 0), value_of(codebook, codebook->top),
                                   count, arena);
    if (!values)
        return false;
    key_kernels_for(gathered->reader->isa)
        ->scale_keys(gathered->keys, count, codebook->scale, out->lane, values);
    return true;
}

static int128 scaled_sum(const struct codebook *codebook, const struct block *block,
                         const uint64_t *mask, size_t count)
{
    return (int128)value_of(codebook, block->header->base) * count +
           (int128)(codebook->scale.step * keys_sum(block, mask));
}

static uint128 scaled_rank(const struct codebook *codebook, const struct value *value,
                           bool inclusive)
{
    if (value->integer < value_of(codebook, 0))
        return 0;
    if (value->integer > value_of(codebook, codebook->top))
        return (uint128)codebook->top + 1;
    uint64_t offset = (uint64_t)value->integer - codebook->scale.origin;
    return (uint128)(offset / codebook->scale.step) + (inclusive || offset % codebook->scale.step);
}

static bool scaled_translate(const struct codebook *codebook, struct arena *arena,
                             struct chunk_filter *filter)
{
    (void)arena;
    filter->keys = key_range_by_rank(codebook, filter->range, scaled_rank);
    return true;
}

const struct scheme scheme_scaled = {
    .lanes = INTEGER_LANES,
    .plan = scaled_plan,
    .write = scaled_write,
    .open = scaled_open,
    .decode = scaled_decode,
    .gather = scaled_gather,
    .sum = scaled_sum,
    .translate = scaled_translate,
};
