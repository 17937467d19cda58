/* table_state.h: how the rest of store/table makes and holds tables. */
#pragma once

#include "store/table/segment_view.h"
#include "store/table/table.h"

/* Copies `contents` and takes references to its segments, which have been measured in its columns.
 * The caller fills in the id, versions and time before it shares the table. */
int table_create(struct budget *budget, const struct table_contents *contents, struct table **out,
                 struct error *err) MUST_CHECK;

/* The same, with the id, versions and time of `like`. */
int table_derive(const struct table *like, const struct table_contents *contents,
                 struct table **out, struct error *err) MUST_CHECK;

/* Set on a stage that the next commit is to leave out. */
atomic_bool *table_withdrawn(struct table *table);

static inline struct table_contents contents_with(const struct table_contents *contents,
                                                  struct segment *const *segments, size_t count)
{
    struct table_contents changed = *contents;
    changed.segments = segments;
    changed.segment_count = count;
    return changed;
}

static inline struct table *table_ref(struct table *table)
{
    if (table)
        rows_ref(&table->rows);
    return table;
}

static inline void table_unref(struct table *table)
{
    if (table)
        rows_unref(&table->rows);
}
