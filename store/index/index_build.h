/* index_build.h: keeping the indexes of a table's segments as its definition lists them. */
#pragma once

#include "store/base/runtime.h"
#include "store/table/table.h"

/* An append of fewer rows goes without, until compaction has merged it with others. */
enum { INDEX_MIN_APPENDED_ROWS = BATCH_ROWS };

struct indexing {
    struct store *store;
    const struct runtime *runtime;
    struct job *job;
    uint64_t min_rows; /* no index is built for a smaller segment */
    /* Tables whose indexes are taken over, where they have the same segments. */
    size_t donor_count;
    struct table *const *donors;
};

/* Builds the indexes that are missing, in parallel, and drops those that are no longer listed. If
 * that changes anything, replaces `*table` with one of the same rows and versions. On failure it
 * releases `*table` and sets it to NULL. */
int table_reindex(struct table **table, const struct indexing *indexing, struct error *err)
    MUST_CHECK;
