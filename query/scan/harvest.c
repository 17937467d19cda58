#include "query/scan/harvest.h"

#include "store/vector/vector_kernels.h"

static int gather(struct harvest *h, struct selector *s, size_t place, struct error *err)
{
    for (size_t i = 0, count = 0; !h->is_listed && i < h->block_count; i++)
        count +=
            mask_rows(s->runtime->isa, h->masks[i], h->blocks[i] * BATCH_ROWS, h->rows + count);
    h->is_listed = true;
    s->columns[place].values_fetched += h->row_count;
    return selector_read(s, place, 0, h->rows, h->row_count, err);
}

/* Whether a block's values can be added to `packed`, as they are or made flat. */
static bool fits(const struct vector *packed, const struct vector *block)
{
    if (block->lane == LANE_TEXT)
        return block->form == FORM_DICTIONARY;
    return lane_size(block->lane) <= sizeof(int64_t) && block->lane <= packed->lane;
}

/* Clears `*done` if the column's values are of a kind that only a gather can bring together. */
static int compress(struct harvest *h, struct selector *s, size_t place, bool *done,
                    struct error *err)
{
    enum isa isa = s->runtime->isa;
    const struct vector_kernels *kernels = vector_kernels_for(isa);
    struct vector block, *packed = &s->vectors[place];
    char *values = arena_alloc(&s->batch_arena, (h->row_count + 64) * sizeof(int64_t));
    uint64_t *nulls = ARENA_NEW(&s->batch_arena, uint64_t, MASK_WORDS + 1);
    if (!values || !nulls)
        return error_memory(err);

    for (size_t i = 0, count = 0; i < h->block_count; i++) {
        size_t rows = selector_block_rows(s, h->blocks[i]);
        arena_reset(&h->scratch);
        TRY(column_decode(selector_reader(s, place), h->blocks[i], &h->scratch, &block, err));
        if (i == 0)
            *packed = block;
        if (!(*done = fits(packed, &block)))
            return 0;
        if (block.form != FORM_DICTIONARY)
            TRY(vector_flatten(&block, packed->lane, rows, isa, &h->scratch, err));
        if (block.nulls)
            kernels->compress_bits(block.nulls, h->masks[i], nulls, count);
        size_t stride = vector_stride(&block);
        count += kernels->compress(stride, block.data, h->masks[i], rows, values + count * stride);
        packed->form = block.form;
        packed->min = MIN(packed->min, block.min);
        packed->max = MAX(packed->max, block.max);
        s->columns[place].values_fetched += rows;
    }
    memset(values + h->row_count * vector_stride(packed), 0, 64 * sizeof(int32_t)); /* V4 */
    packed->data = values;
    packed->nulls = mask_any(nulls) ? nulls : NULL;
    return 0;
}

int harvest_fetch(struct harvest *h, struct selector *s, size_t place, struct error *err)
{
    const struct scan_column *column = &s->spec->columns[place];
    double decoded = (double)(h->block_count * BATCH_ROWS);
    bool done = false;

    if (column->source != COLUMN_ROW_ID && decoded * (column->cost.decode + COST_COMPRESS) <
                                               (double)h->row_count * column->cost.gather)
        TRY(compress(h, s, place, &done, err));
    return done ? 0 : gather(h, s, place, err);
}
