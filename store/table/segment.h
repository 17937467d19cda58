/* segment.h: an immutable run of row groups in one file, and how one is written.
 *
 * S1. A segment is synced before any manifest names it.
 * S2. Sealed bytes never change, so readers take no lock.
 * S3. A file is removed once no manifest names it and nothing refers to it.
 */
#pragma once

#include "store/table/row_group.h"
#include "store/vector/schema.h"

struct store;
struct segment;

struct segment *segment_ref(struct segment *segment);
void segment_unref(struct segment *segment);
/* Deleted rows do not count. */
uint64_t segment_row_count(const struct segment *segment);

struct segment_writer;

/* `column_count` is a first estimate, and at least 1. */
int segment_writer_create(struct store *store, size_t column_count, struct segment_writer **out,
                          struct error *err) MUST_CHECK;
void segment_writer_destroy(struct segment_writer *writer);

/* Encodes and writes one chunk: a flat vector of 1 to CHUNK_MAX_ROWS rows. Threads may put
 * different chunks at once, in any order. Putting a chunk again replaces it, and leaves the old
 * bytes unused in the file. `scratch` is the caller's to reset. */
int segment_writer_put(struct segment_writer *writer, size_t group, size_t column, struct type type,
                       const struct vector *values, size_t row_count, enum isa isa,
                       struct arena *scratch, struct error *err) MUST_CHECK;

/* Reads a chunk back as one flat vector in its type's lane, all in `arena`. */
int segment_writer_get(struct segment_writer *writer, size_t group, size_t column, enum isa isa,
                       struct arena *arena, struct vector *out, struct error *err) MUST_CHECK;

/* Makes a durable segment of the first `group_count` groups, at least one, whose chunks have all
 * been put with the schema's types; it may leave out the last columns. The writer may go on and
 * seal again: the segments then share a file, and the earlier ones stay as they were. */
int segment_writer_seal(struct segment_writer *writer, const struct schema *schema,
                        size_t group_count, struct segment **out, struct error *err) MUST_CHECK;
