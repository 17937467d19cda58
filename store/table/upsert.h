/* upsert.h: telling the rows that a table's keys admit from those that they do not. */
#pragma once

#include "store/table/table.h"

/* Tables with the definition of the one that the rows are for. The caller releases their `rows`. */
struct upsert {
    struct table *admitted;
    struct table *rejected; /* for the key of an old row, or of an earlier admitted one */
    bool has_repeats;       /* two of the new rows have the same key */
};

/* `segment` has the table's columns. `arbiters` says which of its indexes count. */
int upsert_split(struct table *table, struct segment *segment, const bool *arbiters,
                 const struct runtime *runtime, struct job *job, struct upsert *out,
                 struct error *err) MUST_CHECK;
