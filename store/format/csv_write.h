/* csv_write.h: batches as RFC 4180 text with LF. NULL is an empty field, and empty text is "". */
#pragma once

#include "store/vector/vector.h"

/* The bytes that rows `first` to `first + row_count` of the vector take in CSV, each with the
 * separator or line end after it. `first` is a multiple of BATCH_ROWS. */
uint64_t csv_measure(struct type type, const struct vector *vector, size_t first, size_t row_count,
                     enum isa isa);
