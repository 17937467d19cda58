/* plain.c: doubles, 128-bit integers and intervals as they are, in the blocks' tails. */
#include "store/codec/scheme.h"

/* Padded as V3 asks, so that a decoded vector can point into the page. */
static size_t tail_bytes(enum lane lane, size_t row_count)
{
    return round_up(row_count, 64) * lane_size(lane);
}

static int plain_plan(const struct source *source, struct choice *best, struct error *err)
{
    (void)err;
    /* Integers that fit 64 bits are always scaled, which lets them decode to a narrow lane. */
    if (!lane_is_integer(source->lane) || !source->has_words)
        *best = (struct choice){ &scheme_plain, source->row_count * lane_size(source->lane) };
    return 0;
}

static int plain_write(struct page_writer *writer, const void *state, struct error *err)
{
    static const uint64_t no_keys[BATCH_ROWS];
    const struct source *source = writer->source;
    size_t size = lane_size(source->lane);

    (void)state;
    if (!page_writer_add_codebook(writer, 0, 0))
        return error_memory(err);
    for (size_t block = 0; block < source->block_count; block++) {
        size_t first = block * BATCH_ROWS, row_count = source_block_rows(source, block);
        char *tail = page_writer_add_block(writer, no_keys, 0, tail_bytes(source->lane, row_count));
        if (!tail)
            return error_memory(err);
        memcpy(tail, (const char *)source->values->data + first * size, row_count * size);
        for (size_t row = 0; row < round_up(row_count, 64); row++)
            if (row >= row_count || vector_is_null(source->values, first + row))
                memset(tail + row * size, 0, size);
    }
    return 0;
}

static int plain_open(struct codebook *codebook, const void *data, size_t size_bytes,
                      struct arena *arena, struct error *err)
{
    (void)data, (void)arena;
    return size_bytes || codebook->top ? error_codebook(err) : 0;
}

static bool plain_check(const struct codebook *codebook, const struct block *block,
                        size_t room_bytes)
{
    return tail_bytes(codebook->lane, block->row_count) <= room_bytes;
}

static struct vector tail_vector(const struct codebook *codebook, const struct block *block)
{
    return (struct vector){ .lane = codebook->lane, .form = FORM_FLAT, .data = block_tail(block) };
}

static bool plain_decode(const struct codebook *codebook, const struct block *block,
                         struct arena *arena, struct vector *out)
{
    (void)arena;
    *out = tail_vector(codebook, block);
    return true;
}

static bool plain_gather(const struct codebook *codebook, const struct gathered *gathered,
                         struct arena *arena, struct vector *out)
{
    struct row_list list = gathered->list;
    size_t size = lane_size(codebook->lane);
    char *values = vector_create(out, codebook->lane, list.count, arena);
    if (!values)
        return false;

    const char *places[BATCH_ROWS];
    for (size_t i = 0; i < list.count; i++) {
        struct block block = reader_block(gathered->reader, list.rows[i] / BATCH_ROWS);
        places[i] = (const char *)block_tail(&block) + list.rows[i] % BATCH_ROWS * size;
        prefetch_line(places[i]);
    }
    for (size_t i = 0; i < list.count; i++) {
        if (size == sizeof(double))
            memcpy(values + i * size, places[i], sizeof(double));
        else
            memcpy(values + i * size, places[i], sizeof(int128));
    }
    return true;
}

static uint128 rank_real(const struct codebook *codebook, const struct value *value, bool inclusive)
{
    (void)codebook;
    return (uint128)(real_order_key(value->real) + KEY_SIGN) + inclusive;
}

static bool plain_translate(const struct codebook *codebook, struct arena *arena,
                            struct chunk_filter *filter)
{
    (void)arena;
    if (codebook->lane == LANE_F64)
        filter->keys = key_range_by_rank(codebook, filter->range, rank_real);
    return true;
}

static void filter_reals(const struct block *block, const struct key_range *range, uint64_t *mask)
{
    const struct key_kernels *kernels = key_kernels_for(block->isa);
    const double *reals = block_tail(block);
    uint64_t keys[64] LINE_ALIGNED;

    for (size_t w = 0; w < mask_words(block->row_count); w++) {
        if (!mask[w])
            continue;
        kernels->order_reals(reals + w * 64, 64, keys);
        kernels->filter(keys, 64, range, mask + w);
    }
}

static bool plain_filter(const struct codebook *codebook, const struct block *block,
                         const struct chunk_filter *filter, uint64_t *mask, struct arena *scratch)
{
    (void)scratch;
    if (codebook->lane == LANE_F64) {
        filter_reals(block, &filter->keys, mask);
        return true;
    }
    struct vector values = tail_vector(codebook, block);
    MASK_FOR_EACH (row, mask) {
        struct value value = vector_value(&values, row);
        if (!range_contains(filter->range, codebook->lane, &value))
            mask_clear(mask, row);
    }
    return true;
}

const struct scheme scheme_plain = {
    .lanes = LANE_BIT(LANE_F64) | LANE_BIT(LANE_I128) | LANE_BIT(LANE_INTERVAL),
    .plan = plain_plan,
    .write = plain_write,
    .open = plain_open,
    .check = plain_check,
    .decode = plain_decode,
    .gather = plain_gather,
    .translate = plain_translate,
    .filter = plain_filter,
};
