/* spell.h: a column's values as text, before any format's quoting.
 *
 * Writers work on a tile of rows: each column is spelled by a loop for its type, and the cells are
 * then joined into lines while they are still in the cache.
 */
#pragma once

#include "store/vector/vector.h"

enum { TILE_ROWS = 64 };

/* Bit i is set if row `first + i` is NULL. `first` is a multiple of TILE_ROWS. */
static inline uint64_t tile_nulls(const struct vector *vector, size_t first)
{
    return vector->nulls ? vector->nulls[first / TILE_ROWS] : 0;
}

/* The low `count` bits, for a count from 1 to TILE_ROWS. */
static inline uint64_t tile_rows(size_t count)
{
    return UINT64_MAX >> (TILE_ROWS - count);
}

/* Fills `count` <= TILE_ROWS cells with what value_format() gives for the rows from `first`, and
 * with the empty text for NULL. */
int spell_tile(struct type type, const struct vector *vector, size_t first, size_t count,
               enum isa isa, struct arena *arena, struct text *cells, struct error *err) MUST_CHECK;
