/* row_group.h: up to CHUNK_MAX_ROWS stored rows, and what is known of them without reading them. */
#pragma once

#include "store/codec/codec.h"

enum { ZONE_BLOCKS = 8, ZONE_ROWS = ZONE_BLOCKS * BATCH_ROWS };

/* The least and greatest value_order_key() among ZONE_ROWS rows; min > max if all are NULL. */
struct zone {
    int64_t min, max;
};

#define ZONE_EMPTY ((struct zone){ .min = INT64_MAX, .max = INT64_MIN })

/* One column of a row group. */
struct chunk {
    struct type type;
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
    uint32_t row_count;
    const struct chunk *chunks; /* in the order of the table's columns */
    const uint64_t *csv_bytes;  /* of each block, over all columns */
};
