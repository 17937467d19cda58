/* column_index.h: the inverted index of one column of one segment.
 *
 * It is itself a segment, of two columns: every value in order, and the row that has it. A value's
 * posting list is thus a stretch of the second column, in which the rows ascend. The block
 * encodings make runs of the first and deltas of the second; the checksums and the cache are any
 * segment's.
 *
 * I1. The indexed row groups are divided into runs, each sorted alone, with its NULLs last. A run
 *     starts a new row group of the index, and fills all of its groups but the last.
 * I2. A row is CHUNK_MAX_ROWS times the number of its group within the run, plus its place there.
 * I3. Deleted rows are listed too, so an index holds for as long as the segment's body does.
 *
 * A column with few values also has totals (totals.h), which are listed as one more index.
 */
#pragma once

#include "store/table/table.h"

enum { INDEX_VALUES, INDEX_ROWS };

/* These numbers are stored on disk. */
enum index_part { PART_POSTINGS, PART_TOTALS, PART_COUNT };

struct run_size {
    uint32_t group_count, row_count, null_count; /* of totals, the rows are the posting lists */
};

/* One of a list that never changes once a segment has it. */
struct column_index {
    atomic_size_t references;
    struct column_index *next;
    uint32_t column_id;
    enum index_part part;
    struct segment *segment;
    size_t run_count;
    struct run_size runs[];
};

/* Puts an index before `*list`, for the caller to fill in its runs. Takes its own reference to
 * `segment`. NULL when memory is exhausted. */
struct column_index *column_index_push(struct column_index **list, uint32_t column_id,
                                       enum index_part part, struct segment *segment,
                                       size_t run_count) MUST_CHECK;
struct column_index *column_index_ref(struct column_index *list);
void column_index_unref(struct column_index *list);

/* NULL if the segment has none for that column. */
const struct column_index *segment_find_index(const struct segment *segment, uint32_t column_id,
                                              enum index_part part);

/* Whether CREATE INDEX has listed the column. Small segments may lack its index all the same. */
bool table_lists_column(const struct table_contents *contents, uint32_t column_id);

/* On disk, of all its columns; two indexes that list one column share those bytes. */
uint64_t table_index_bytes(const struct table_contents *contents, const struct table_index *index);

/* A run as one version of a table has it. */
struct index_run {
    const struct row_group *postings;
    size_t first_group, group_count; /* among the table's */
    uint32_t value_count, row_count;
    const struct row_group *totals; /* or NULL */
    const struct schema *totals_schema;
};

/* The runs of a column, in load order and in `arena`. */
int table_index_runs(struct table *table, size_t column, struct arena *arena,
                     struct index_run **runs, size_t *run_count, struct error *err) MUST_CHECK;
