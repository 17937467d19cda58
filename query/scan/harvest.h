/* harvest.h: the survivors of several blocks of a row group, fetched as one full batch.
 *
 * The operators above then work on few full batches in place of many thin ones. Rows that lie apart
 * are gathered by position, and others picked by their masks.
 */
#pragma once

#include "query/scan/selector.h"
#include "store/codec/pick.h"
#include "store/vector/mask_kernels.h"

struct harvest {
    struct row_masks masks;
    enum { HARVEST_OPEN, HARVEST_PICKED, HARVEST_LISTED } state;
    uint32_t rows[BATCH_ROWS + MASK_ROWS_SLACK]; /* once it is listed */
};

static inline void harvest_clear(struct harvest *harvest)
{
    harvest->masks.row_count = harvest->masks.block_count = 0;
    harvest->state = HARVEST_OPEN;
}

/* Blocks come in order, and their rows must fit a batch. */
static inline void harvest_add(struct harvest *harvest, size_t block, const uint64_t *mask,
                               size_t row_count)
{
    struct block_mask *added = &harvest->masks.blocks[harvest->masks.block_count++];

    added->block = block;
    mask_copy(added->rows, mask);
    harvest->masks.row_count += row_count;
}

/* Before the output columns are fetched, but for those that are `spared`. A few rows of one column
 * would wait for each miss in turn, so all the columns take each step together. */
int harvest_prefetch(struct harvest *harvest, struct selector *selector, const bool *spared,
                     struct error *err) MUST_CHECK;

/* Sets the selector's vector at `place` to the rows, of which there must be one. */
int harvest_fetch(struct harvest *harvest, struct selector *selector, size_t place,
                  struct error *err) MUST_CHECK;
