/* delta.h: integers in DELTA_BINARY_PACKED, which leaves zstd a fraction of the work of PLAIN. */
#pragma once

#include "store/base/buffer.h"
#include "store/vector/type.h"

/* Appends at least one value, from LANE_I32 or LANE_I64. */
void delta_put(struct buffer *out, enum lane lane, const void *values, size_t count);
