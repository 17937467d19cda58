/* sparse_chunk.h: between a chunk that leaves out most rows, and a vector of them all.
 *
 * A piece may have thousands of such chunks, so each is spread only while it is being stored.
 */
#pragma once

#include "store/format/cell_draft.h"

/* All the rows of any chunk, as a flat vector that borrows from it and from `arena`. */
int sparse_chunk_spread(const struct cell_chunk *chunk, size_t row_count, struct arena *arena,
                        struct vector *out, struct error *err) MUST_CHECK;

/* Undoes that in place, for `values` that were spread from a chunk with no NULL of its own. */
int sparse_chunk_gather(struct cell_chunk *chunk, size_t row_count, struct arena *arena,
                        struct error *err) MUST_CHECK;
