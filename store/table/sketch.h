/* sketch.h: a HyperLogLog count of a column's distinct values, within about 7%.
 *
 * The sketch of two runs of rows is the merge of their sketches. It only guides the planner.
 */
#pragma once

#include "store/table/fields.h"
#include "store/vector/vector.h"

enum { SKETCH_BITS = 8, SKETCH_REGISTERS = 1 << SKETCH_BITS };

/* Zero is the sketch of no values. */
struct sketch {
    uint8_t ranks[SKETCH_REGISTERS];
};

/* `values` is flat. NULLs are not counted, and an integer counts alike in every lane. */
void sketch_add(struct sketch *sketch, const struct vector *values, size_t row_count);

/* Takes a byte or two for each register in use, so the sketch of a few rows is small. */
void sketch_put(struct buffer *out, const struct sketch *sketch);
/* Reads what sketch_put() wrote, and merges it into `sketch`. */
void sketch_merge(struct cursor *in, struct sketch *sketch);

double sketch_count(const struct sketch *sketch);
