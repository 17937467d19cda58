/* read.h: the top fields of a Parquet file as vectors. docs/formats.md gives their types. */
#pragma once

#include "store/base/runtime.h"
#include "store/format/parquet/file.h"
#include "store/vector/vector.h"

/* Reads each leaf whose type is a guess, and gives it its fallback if any value needs that. */
int parquet_settle(struct parquet_file *file, const struct runtime *runtime, struct job *job,
                   struct error *err) MUST_CHECK;

/* Of a settled file. A nested field is text. */
struct type parquet_field_type(const struct parquet_file *file, const struct field *field);

/* One field, over some consecutive row groups of a settled file. */
struct field_reader;

int field_reader_create(struct parquet_file *file, const struct field *field, size_t first_group,
                        size_t end_group, const struct runtime *runtime, struct field_reader **out,
                        struct error *err) MUST_CHECK;
void field_reader_destroy(struct field_reader *reader);

/* The next `row_count` rows, which the groups have, as a flat vector. It lasts as long as both
 * `arena` and the reader. */
int field_reader_get(struct field_reader *reader, size_t row_count, struct arena *arena,
                     struct vector *out, struct error *err) MUST_CHECK;
