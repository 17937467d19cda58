/* statistics.h: what a footer records about a chunk's values. */
#pragma once

#include "store/table/row_group.h"
#include "store/table/sketch.h"

struct statistics {
    uint32_t null_count;
    bool sorted, rising;
    int128 sum; /* 0 unless the type has one */
    struct zone zones[CHUNK_MAX_ROWS / ZONE_ROWS];
    uint64_t csv_bytes[CHUNK_MAX_BLOCKS];
    struct sketch sketch;
};

/* `values` is flat, or has a dictionary of its distinct values in ascending order. */
void statistics_compute(struct type type, const struct vector *values, size_t row_count,
                        enum isa isa, struct statistics *out);
