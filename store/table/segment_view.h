/* segment_view.h: a segment's rows in the columns of a table, less those that are deleted.
 *
 * Columns are matched by id. One that the segment lacks, or has only NULLs for, reads as NULL in
 * the table's type. Any other has a type that type_is_stored_alike() accepts.
 */
#pragma once

#include "store/base/runtime.h"
#include "store/table/segment_state.h"
#include "store/table/widen.h"

/* Fills in the footer's group_count row groups, and counts them. What they need is in `arena`. */
int segment_view(struct segment *segment, const struct schema *schema, struct arena *arena,
                 struct row_group *groups, struct row_totals *totals, struct error *err) MUST_CHECK;

/* The segment without more of its rows: `masks` has, for each row group, NULL or a mask in whole
 * blocks. Reads those rows, to keep sizes exact. */
int segment_delete(struct segment *segment, const struct schema *schema,
                   const uint64_t *const *masks, const struct runtime *runtime,
                   struct segment **out, struct error *err) MUST_CHECK;

/* The segment for a table whose columns are now `schema`. */
int segment_refit(struct segment *segment, const struct schema *schema,
                  const struct runtime *runtime, struct segment **out, struct error *err)
    MUST_CHECK;

/* Whether they have the same ids and types, in the same order. */
bool schema_is_laid_out_alike(const struct schema *a, const struct schema *b);
