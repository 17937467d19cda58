/* row_group.h: up to CHUNK_MAX_ROWS stored rows, and what is known of them without reading them. */
#pragma once

#include "store/codec/codec.h"

enum { ZONE_BLOCKS = 8, ZONE_ROWS = ZONE_BLOCKS * BATCH_ROWS };

/* The least and greatest value_order_key() among ZONE_ROWS rows; min > max if all are NULL. */
struct zone {
    int64_t min, max;
};

#define ZONE_EMPTY ((struct zone){ .min = INT64_MAX, .max = INT64_MIN })

/* One column of a row group. Deleted rows still count in all of this, so in a group that has any
 * the bounds need not be tight, null_count is only an upper bound, and has_sum is false. */
struct chunk {
    struct type type; /* may be narrower than the column's, with the same scale */
    uint32_t null_count;
    uint64_t encoded_bytes; /* as cached, before zstd */
    struct zone bounds;     /* of the whole chunk */
    const struct zone *zones;
    bool sorted;  /* never descends, and has no NULL */
    bool rising;  /* sorted integers, none of them repeated */
    bool has_sum; /* in LANE_I32 and LANE_I64 */
    int128 sum;
    struct chunk_pages *pages; /* the store's own */
};

struct row_group {
    struct segment *segment;
    uint32_t row_count; /* with the deleted ones */
    uint32_t deleted_count;
    const uint64_t *deleted;    /* MASK_WORDS for each block; NULL if no row is deleted */
    uint64_t first_row_id;      /* CHUNK_MAX_ROWS times its number; holds in one table version */
    const struct chunk *chunks; /* in the order of the table's columns */
    const uint64_t *csv_bytes;  /* of each block's live rows, over all columns */
};

static inline size_t row_group_blocks(const struct row_group *group)
{
    return divide_up(group->row_count, BATCH_ROWS);
}

static inline size_t row_group_block_rows(const struct row_group *group, size_t block)
{
    return MIN(group->row_count - block * BATCH_ROWS, BATCH_ROWS);
}

/* Sets `mask` to the block's rows that are not deleted, and says whether there are any. */
static inline bool row_group_live(const struct row_group *group, size_t block, uint64_t *mask)
{
    mask_fill(mask, row_group_block_rows(group, block));
    if (!group->deleted)
        return true;
    mask_and_not(mask, group->deleted + block * MASK_WORDS);
    return group->csv_bytes[block] != 0;
}
