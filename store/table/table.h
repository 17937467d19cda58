/* table.h: one version of a table. It never changes; a commit makes a new one. */
#pragma once

#include <time.h>

#include "store/table/segment.h"
#include "store/vector/rows.h"

/* Something that loading remembers about a table. The store does not look inside. */
struct table_option {
    const char *key, *value;
};

/* What a commit says that a table is. */
struct table_contents {
    const char *name;
    struct schema schema;
    bool declared; /* its types come from CREATE TABLE, not from inference */
    size_t note_count;
    const char *const *notes; /* what loading guessed or skipped */
    size_t segment_count;
    struct segment *const *segments; /* in load order */
    size_t option_count;
    const struct table_option *options;
};

struct table {
    struct table_contents contents;
    uint64_t id;      /* permanent; a replace keeps it */
    uint64_t version; /* the commit that last changed it */
    struct timespec modified;
    struct rows rows; /* a batch is a block; its reference count is the table's */
};

/* The row groups in load order, borrowed from the table. The first call reads the segments'
 * footers, so a damaged table does not keep the others from opening. */
int table_row_groups(struct table *table, const struct row_group **groups, size_t *group_count,
                     struct error *err) MUST_CHECK;

/* What is known of a column without reading it. */
struct column_summary {
    uint64_t null_count;
    double distinct; /* an estimate; NULL does not count */
    struct zone bounds;
    bool sorted; /* its order keys never descend, and it has no NULL */
    bool unique; /* for certain: it is sorted, and no value is repeated */
};

int table_summarise(struct table *table, size_t column, struct column_summary *out,
                    struct error *err) MUST_CHECK;
