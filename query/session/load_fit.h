/* load_fit.h: fits the typed values of a Parquet file to the columns of a table. */
#pragma once

#include "query/session/load_state.h"
#include "store/format/parquet/file.h"

/* The type in which to store `field` for the target's column `index`. In an inferred table it may
 * be one that the append widens that column to. */
int fit_type(struct load *load, size_t index, struct parquet_file *file, const struct field *field,
             struct arena *scratch, struct type *out, struct error *err) MUST_CHECK;

/* A value fits a fixed column when its text would in a CSV file. To fit an inferred column of
 * another kind, it must also keep its spelling. `*row` counts those that have. */
int fit_vector(struct vector *vector, struct type from, struct type to, bool is_fixed,
               uint64_t *row, size_t row_count, struct arena *arena, struct error *err) MUST_CHECK;
