/* zone_kernels.h: the loops behind a chunk's statistics, for the lanes I32, I64 and F64. */
#pragma once

#include "store/table/row_group.h"

struct zone_kernels {
    /* The zone of up to ZONE_ROWS values. Adds them to `*sum` if they are integers. */
    struct zone (*summarise)(enum lane lane, const void *values, const uint64_t *nulls,
                             size_t row_count, int128 *sum);
    /* Whether values with no NULL never descend. */
    bool (*is_sorted)(enum lane lane, const void *values, size_t row_count);
};

DECLARE_KERNELS(zone_kernels);
