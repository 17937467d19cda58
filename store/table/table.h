/* table.h: one version of a table. It never changes; a commit makes a new one. */
#pragma once

#include <time.h>

#include "store/table/column_runs.h"
#include "store/table/segment.h"
#include "store/vector/rows.h"

/* Something that loading remembers about a table. The store does not look inside. */
struct table_option {
    const char *key, *value;
};

/* The SQL expression that fills a column which an INSERT leaves out. */
struct table_default {
    uint32_t column_id;
    const char *sql;
};

/* These numbers are stored on disk. No two rows have the same key in the first two kinds, unless it
 * has a NULL. */
enum index_kind { INDEX_PRIMARY_KEY = 1, INDEX_UNIQUE, INDEX_PLAIN };

struct table_index {
    const char *name;
    enum index_kind kind;
    size_t column_count;
    const uint32_t *column_ids;
    bool has_postings; /* CREATE INDEX made it; a constraint is only checked */
};

static inline bool index_has_column(const struct table_index *index, uint32_t id)
{
    for (size_t i = 0; i < index->column_count; i++)
        if (index->column_ids[i] == id)
            return true;
    return false;
}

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
    size_t default_count, index_count;
    const struct table_default *defaults;
    const struct table_index *indexes;
    uint32_t last_column_id; /* no id is used twice; the store raises this to the schema's */
};

struct table {
    struct table_contents contents;
    uint64_t id;      /* permanent; a replace keeps it */
    uint64_t version; /* rises with each change; compaction is none */
    uint64_t origin;  /* the version since which it has only had rows added at its end */
    struct timespec modified;
    struct rows rows; /* a batch is a block's live rows; its reference count is the table's */
};

/* The row groups in load order, borrowed from the table. The first call reads the segments'
 * footers, so a damaged table does not keep the others from opening. */
int table_row_groups(struct table *table, const struct row_group **groups, size_t *group_count,
                     struct error *err) MUST_CHECK;

/* In place of a column's index: the bigint that row_group.first_row_id starts. */
#define COLUMN_ROW_ID SIZE_MAX

/* What is known of a column without reading it. If rows are deleted, the bounds need not be tight
 * and null_count is an estimate, though never 0 if there is a NULL. */
struct column_summary {
    uint64_t null_count;
    double distinct; /* an estimate; NULL does not count */
    struct zone bounds;
    bool sorted; /* its order keys never descend, and it has no NULL */
    bool unique; /* for certain: it is sorted, and no value is repeated */
};

int table_summarise(struct table *table, size_t column, struct column_summary *out,
                    struct error *err) MUST_CHECK;

/* The column_sample_runs() of the middle row group, which must exist. It is read only once. */
int table_sample_runs(struct table *table, size_t column, enum isa isa, struct column_runs *out,
                      struct error *err) MUST_CHECK;
