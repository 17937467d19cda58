/* grouping.h: sorts rows into groups by key and accumulates each group's states, on many workers.
 *
 * Each worker fills a table of its own. Afterwards the tables are merged a few partitions at a
 * time, by whichever worker is about to use those groups.
 */
#pragma once

#include "query/exec/group_table.h"
#include "query/exec/pipeline.h"

/* What one batch brings to one state. */
struct state_input {
    size_t state;
    const struct vector *values;
    const uint64_t
        *rows; /* those that are live, pass the FILTER and have no NULL; NULL if all do */
};

struct grouping {
    struct group_layout layout;
    unsigned worker_count;
    struct grouper **groupers; /* for each worker, once it has had a batch */

    /* Once closed. */
    size_t group_count; /* at most */
    size_t morsel_count, partition_count;
    struct group_partition *partitions;
};

/* Sets the offsets of `states`, which it borrows. */
int grouping_init(struct grouping *grouping, struct execution *execution,
                  const struct key_column *keys, size_t key_count, struct group_state *states,
                  size_t state_count, struct error *err) MUST_CHECK;
/* Accepts a zeroed grouping. */
void grouping_fini(struct grouping *grouping);

int grouping_add(struct grouping *grouping, struct worker *worker, const struct batch *keys,
                 const struct state_input *inputs, size_t input_count) MUST_CHECK;

/* Gives the worker's one group, where there are no keys. */
int grouping_only_group(struct grouping *grouping, struct worker *worker, char **out) MUST_CHECK;

/* Merges into the group of each row of `keys` the states of groups[row], which is from a grouping
 * with the same states. It borrows that one's text, and takes no rows in any other way. */
int grouping_merge(struct grouping *grouping, struct worker *worker, const struct batch *keys,
                   const struct grouping *from, char *const *groups) MUST_CHECK;

/* Ends the adding, and divides the groups into grouping->morsel_count morsels. */
int grouping_close(struct grouping *grouping, struct execution *execution, struct error *err)
    MUST_CHECK;

/* Gets up to BATCH_ROWS groups, and `columns` with their keys and room for `spare_columns` more. */
typedef int group_visitor(void *context, struct worker *worker, char *const *groups, size_t count,
                          struct vector *columns);

/* Merges the groups of a morsel and visits them, until worker->morsel_done. It may be repeated. */
int grouping_visit(struct grouping *grouping, struct worker *worker, size_t morsel,
                   size_t spare_columns, group_visitor *visit, void *context) MUST_CHECK;
