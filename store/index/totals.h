/* totals.h: for each value of an indexed column, what its rows add up to in the other columns.
 *
 * It is a segment with a row group for each run of the index, and a row for each posting list, in
 * their order. A row has the value and its number of rows. Then come, for each of the indexed
 * segment's first columns of exact numbers, four that all have that column's id.
 *
 * T1. Deleted rows count too, so totals answer only for a run that has none.
 */
#pragma once

#include "store/index/postings.h"
#include "store/table/footer.h"
#include "store/table/segment.h"

enum { TOTALS_VALUE, TOTALS_ROWS, TOTALS_LEADING_COLUMNS };
enum total { TOTAL_COUNT, TOTAL_SUM, TOTAL_MIN, TOTAL_MAX, TOTAL_KINDS };

/* A shorter segment is soon scanned, and values with fewer rows on average would save little. */
enum { TOTALS_MIN_ROWS = 32 << 10, TOTALS_MIN_ROWS_PER_VALUE = 64 };

/* The columns of the totals by `key` of a segment that has the `stored` ones. None if there is
 * nothing to add up, or if equal keys may differ, as 0 and -0 do. */
int totals_schema(struct type key, const struct schema *stored, struct arena *arena,
                  struct schema *out, struct error *err) MUST_CHECK;
/* Whether totals_schema() could have given it. */
bool totals_schema_is_sound(const struct schema *schema);
/* Where the four columns for one of the table's start; 0 if there are none. */
size_t totals_find(const struct schema *schema, const struct column *column);

struct totals_run {
    const struct postings *postings; /* sorted */
    const struct footer *indexed;
    size_t first_group, group_count; /* of that segment */
    const struct schema *schema;
    struct segment_writer *writer;
    size_t number;
};

/* Writes the run's row group. Sets `*list_count` to its rows, or to 0 if they would be too many. */
int totals_write(const struct totals_run *run, struct job *job, struct budget *budget,
                 uint32_t *list_count, struct error *err) MUST_CHECK;
