/* runs.h: testing a block that is stored as runs once for each run, and not for each row. */
#pragma once

#include "store/codec/codec.h"

/* The block's runs, or 0 if its values cannot be had that way. */
size_t chunk_run_count(const struct chunk_reader *reader, size_t block);

/* A value for each run of the listed blocks, which have at most BATCH_ROWS together. None is NULL:
 * a NULL row lies in a run of some value. */
int chunk_decode_runs(const struct chunk_reader *reader, const uint32_t *blocks, size_t block_count,
                      struct arena *arena, struct vector *out, struct error *err) MUST_CHECK;

/* Clears from the block's `mask` its NULL rows, and the runs whose bits are clear in `passed`.
 * Their bits start at `first_bit`, and `passed` is readable for a word after them. */
void chunk_keep_runs(const struct chunk_reader *reader, size_t block, const uint64_t *passed,
                     size_t first_bit, uint64_t *mask);
