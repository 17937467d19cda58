/* pick.h: fetching rows that masks name, for rows that lie too close together to be gathered one by
 * one. A step, the 16 rows that one shift unpacks, is read whole or not at all. */
#pragma once

#include "store/codec/codec.h"

/* From 1 to BATCH_ROWS rows, in ascending blocks that each have one. */
struct row_masks {
    size_t row_count, block_count;
    struct block_mask {
        size_t block;
        uint64_t steps; /* a bit for each step that has a row */
        uint64_t rows[MASK_WORDS];
    } blocks[CHUNK_MAX_BLOCKS];
};

/* Sets each block's `steps`, and returns how many there are in all. */
size_t row_masks_find_steps(struct row_masks *masks);
/* Lists the rows; `rows` needs room for MASK_ROWS_SLACK more. */
void row_masks_list(const struct row_masks *masks, enum isa isa, uint32_t *rows);

/* Start the misses that fetching the rows will have, in this order. The first header goes alone,
 * since the others would fill the CPU's queue while their shared address is translated. The steps
 * must have been found. */
void chunk_prefetch_start(const struct chunk_reader *reader, const struct row_masks *masks);
void chunk_prefetch_headers(const struct chunk_reader *reader, const struct row_masks *masks);
void chunk_prefetch_steps(const struct chunk_reader *reader, const struct row_masks *masks);

/* As chunk_gather(). The steps must have been found. */
int chunk_pick(const struct chunk_reader *reader, const struct row_masks *masks,
               struct arena *arena, struct vector *out, struct error *err) MUST_CHECK;
