/* harvest.h: the survivors of several blocks of a row group, fetched as one full batch.
 *
 * The operators above then work on few full batches in place of many thin ones. Each column is
 * gathered by position, or decoded a block at a time and compressed, whichever costs less.
 */
#pragma once

#include "query/scan/selector.h"
#include "store/vector/mask_kernels.h"

struct harvest {
    struct arena scratch; /* for one decoded block */
    size_t row_count, block_count;
    bool is_listed;
    uint32_t rows[BATCH_ROWS + MASK_ROWS_SLACK]; /* if it is */
    uint32_t blocks[CHUNK_MAX_BLOCKS];
    uint64_t masks[CHUNK_MAX_BLOCKS][MASK_WORDS];
};

static inline void harvest_clear(struct harvest *harvest)
{
    harvest->row_count = harvest->block_count = 0;
    harvest->is_listed = false;
}

/* Blocks come in order, and their rows must fit a batch. */
static inline void harvest_add(struct harvest *harvest, size_t block, const uint64_t *mask,
                               size_t row_count)
{
    harvest->blocks[harvest->block_count] = block;
    mask_copy(harvest->masks[harvest->block_count++], mask);
    harvest->row_count += row_count;
}

/* Sets the selector's vector at `place` to the rows, of which there must be one. */
int harvest_fetch(struct harvest *harvest, struct selector *selector, size_t place,
                  struct error *err) MUST_CHECK;
