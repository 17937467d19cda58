/* row_set.h: some rows of one version of a table, by row id. */
#pragma once

#include "store/table/table.h"

struct row_set {
    struct table *table; /* borrowed */
    const struct row_group *groups;
    size_t group_count;
    uint64_t **masks; /* of each row group, or NULL */
    uint64_t row_count;
    struct arena arena;
};

/* The set is to be finished even if this fails. */
int row_set_init(struct row_set *set, struct table *table, struct budget *budget, struct error *err)
    MUST_CHECK;
void row_set_fini(struct row_set *set);

/* A row that is in the set already does not count again. */
int row_set_add(struct row_set *set, uint64_t row_id, struct error *err) MUST_CHECK;

/* A table like the set's, with the same versions, but without these rows. */
int row_set_subtract(const struct row_set *set, const struct runtime *runtime, struct table **out,
                     struct error *err) MUST_CHECK;

/* A table like `table` without its first `row_count` rows. */
int table_skip_rows(struct table *table, uint64_t row_count, const struct runtime *runtime,
                    struct table **out, struct error *err) MUST_CHECK;
