/* table_state.h: how the rest of store/table makes and holds tables. */
#pragma once

#include "store/table/table.h"

/* Copies `contents` and takes references to its segments. The caller fills in the id, version and
 * time before it shares the table. EINVAL if a segment is known to have other columns. */
int table_create(struct budget *budget, const struct table_contents *contents, struct table **out,
                 struct error *err) MUST_CHECK;

static inline void table_unref(struct table *table)
{
    rows_unref(&table->rows);
}
