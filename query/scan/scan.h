/* scan.h: reading one table through a condition.
 *
 * A ProjectionScan decodes every column that it needs, then filters. An ImpliedIndexScan tests the
 * filter columns first, on encoded data where it can, and fetches the others for the survivors.
 * Both give the same rows in load order, and both skip blocks by their least and greatest values.
 */
#pragma once

#include "query/scan/cost.h"
#include "query/scan/join_filter.h"
#include "query/scan/predicate.h"
#include "store/table/table.h"

enum scan_path { SCAN_PROJECTION, SCAN_IMPLIED_INDEX };

struct scan_column {
    size_t source; /* its index in the table; COLUMN_ROW_ID for an output that nothing tests */
    struct column_cost cost;
    atomic_uint_fast64_t values_tested, values_fetched;
};

/* The planner fills this in; scanners only read it, and add to its counters when they end. */
struct scan_spec {
    struct table *table;
    const struct row_group *groups;
    size_t group_count;
    uint64_t candidate_rows; /* in the groups that may match */

    size_t column_count, output_count; /* the outputs come first, then those only filtered on */
    struct scan_column *columns;
    const uint32_t *places; /* of each column id among `columns` */

    const struct expr *condition; /* NULL if there is none; then so is `predicate` */
    struct predicate *predicate;
    size_t leaf_count;
    struct predicate **leaves;

    /* Tested after the predicate, at first in this order; only an ImpliedIndexScan has any, and
     * then it need have no condition. Their columns are among `columns`. */
    size_t probe_count;
    struct join_probe *probes;

    bool skip_blocks;
    enum scan_path path;
    double other_path_cost;

    atomic_uint_fast64_t rows_scanned, rows_out;
};

static inline const char *scan_path_name(enum scan_path path)
{
    return path == SCAN_PROJECTION ? "ProjectionScan" : "ImpliedIndexScan";
}

static inline const char *scan_column_name(const struct scan_spec *spec, size_t place)
{
    size_t source = spec->columns[place].source;
    return source == COLUMN_ROW_ID ? "row id" : spec->table->contents.schema.columns[source].name;
}

static inline struct type scan_column_type(const struct scan_spec *spec, size_t place)
{
    size_t source = spec->columns[place].source;
    return source == COLUMN_ROW_ID ? TYPE_OF(TYPE_BIGINT)
                                   : spec->table->contents.schema.columns[source].type;
}

static inline bool scan_has_probe(const struct scan_spec *spec, const struct join_filter *filter)
{
    for (size_t i = 0; i < spec->probe_count; i++)
        if (spec->probes[i].filter == filter)
            return true;
    return false;
}

/* Whether the row group's bounds leave it possible that some row passes. */
bool scan_may_match(const struct scan_spec *spec, const struct row_group *group);

/* One thread's state for a scan. */
struct scanner;

int scanner_create(struct scan_spec *spec, const struct runtime *runtime, struct scanner **out,
                   struct error *err) MUST_CHECK;
void scanner_destroy(struct scanner *scanner);

/* Aims at the blocks from `first_block` up to `end_block` of a row group. */
void scanner_seek(struct scanner *scanner, const struct row_group *group, size_t first_block,
                  size_t end_block);

/* The next batch of output columns, which lasts until the next call; no rows at the end. */
int scanner_next(struct scanner *scanner, struct batch *out, struct error *err) MUST_CHECK;
