/* scan.h: reading one table through a condition.
 *
 * A ProjectionScan decodes every column that it needs, then filters. An ImpliedIndexScan tests the
 * filter columns first, on encoded data where it can, and fetches the others for the survivors.
 * Both give the same rows in load order, and both skip blocks by their least and greatest values.
 *
 * A MultiIndexScan is the second kind, over only the rows that its indexes have selected. A
 * MetadataScan is either, over only the row groups that their statistics do not answer for.
 */
#pragma once

#include "query/scan/cost.h"
#include "query/scan/join_filter.h"
#include "query/scan/predicate.h"
#include "query/scan/selection.h"
#include "store/index/column_index.h"

enum scan_path { SCAN_PROJECTION, SCAN_IMPLIED_INDEX };

#define NO_PLACE SIZE_MAX

struct scan_column {
    size_t source; /* its index in the table; COLUMN_ROW_ID for an output that nothing tests */
    struct column_cost cost;
    double run_share; /* its runs over its rows, if a sampled block is stored as runs; else 0 */
    bool counts_up;   /* by one, through the table */
    atomic_uint_fast64_t values_tested, values_fetched;

    bool wants_index; /* the scan could use one; then the rest is set, if it has one */
    size_t run_count;
    struct index_run *runs;
    uint64_t indexed_rows;
};

/* The first key of a TopN above the scan. */
struct scan_order {
    size_t place; /* NO_PLACE if there is none */
    bool descending, nulls_first, has_more_keys;
    const struct index_test *test; /* the postings to take the rows from; else zones bound them */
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

    uint64_t limit;  /* only so many first rows are wanted, by `order` or as loaded; 0 for all */
    uint64_t offset; /* so many are passed over before those; only if nothing filters them */
    struct scan_order order;
    const bool *beaten; /* for each group, or NULL: a TopN above wants none of its rows */
    const struct scan_summary *summary; /* of the aggregate above, or NULL */
    const char *not_pushed;             /* why the operator above was not pushed down, or NULL */

    bool may_use_indexes;
    bool forces_indexes; /* whatever they cost: by the setting, or to stay within the quota */
    const struct index_lookup *lookup; /* NULL if no index answers any of the predicate */
    bool uses_lookup;
    bool is_pinpointed; /* the lookup finds too few rows for a look at each row group to pay */
    double lookup_cost, cost_without_lookup;

    bool skip_blocks;
    bool thin_batches_do; /* the operator above costs too little for a harvest to pay */
    enum scan_path path;
    double other_path_cost;

    struct scan_quota *quota;          /* NULL if there is none */
    uint64_t rows_refunded;            /* those of rows_scanned that no longer count against it */
    atomic_uint_fast64_t loaded_bytes; /* of the pages that were not in the cache */
    atomic_uint_fast64_t rows_scanned, rows_out, rows_summarised, postings_read;
};

/* Whether an index selects its rows. */
static inline bool scan_selects_by_index(const struct scan_spec *spec)
{
    bool selects = spec->uses_lookup || spec->order.test;

    for (size_t i = 0; i < spec->probe_count; i++)
        selects |= spec->probes[i].uses_index;
    return selects;
}

const char *scan_path_name(const struct scan_spec *spec);

static inline bool scan_column_is_indexed(const struct scan_spec *spec, size_t place)
{
    const struct table_contents *contents = &spec->table->contents;
    return table_lists_column(contents, contents->schema.columns[spec->columns[place].source].id);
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

/* Aims at the blocks from `first_block` up to `end_block` of a row group. Borrows `rows`. */
void scanner_seek(struct scanner *scanner, const struct row_group *group,
                  const struct group_selection *rows, size_t first_block, size_t end_block);

/* Whether it has had to read much of this column of its row group from the file. */
bool scanner_is_cold(const struct scanner *scanner, size_t place);

/* The next batch of output columns, which lasts until the next call; no rows at the end. */
int scanner_next(struct scanner *scanner, struct batch *out, struct error *err) MUST_CHECK;

/* Rows that were added up instead of being given out. */
struct scan_totals {
    uint64_t row_count;
    struct integer_sum columns[];
};

/* From now on, adds up the blocks that have more than a few survivors, if the output columns and
 * the path allow. It takes a window of each column in turn, so memory is read in long runs. */
int scanner_keep_totals(struct scanner *scanner, struct error *err) MUST_CHECK;
/* Those since the last seek; NULL if there are none. */
const struct scan_totals *scanner_totals(const struct scanner *scanner);

/* Instead of batches: the rows that pass in the next window of blocks, and one column of a block.
 */
struct window;
int scanner_filter(struct scanner *scanner, const struct window **out, struct error *err)
    MUST_CHECK;
int scanner_peek(struct scanner *scanner, size_t place, size_t block, const struct vector **out,
                 struct error *err) MUST_CHECK;
