/* csv_write.h: batches as RFC 4180 text with LF. NULL is an empty field, and empty text is "".
 *
 * Text is quoted if it has a quote, a comma or a line end, and also if it would not load back equal
 * otherwise: if it starts or ends with a space or a tab, or starts with a byte-order mark.
 */
#pragma once

#include "store/format/format.h"

/* The bytes that rows `first` to `first + row_count` of the vector take in CSV, each with the
 * separator or line end after it. `first` is a multiple of BATCH_ROWS. */
uint64_t csv_measure(struct type type, const struct vector *vector, size_t first, size_t row_count,
                     enum isa isa);

int csv_write_header(struct writer *writer, struct layout *layout, struct error *err) MUST_CHECK;
int csv_write_batch(struct writer *writer, const struct batch *batch, struct error *err) MUST_CHECK;
