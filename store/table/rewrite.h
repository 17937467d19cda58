/* rewrite.h: writing some segments' live rows again as one, perhaps in other columns. */
#pragma once

#include "store/table/table.h"

struct rewrite {
    struct table_contents from; /* a name for messages, a schema, and the segments */
    const struct schema *to;
    const int *sources; /* for each column of `to`, its index in `from` or -1; NULL if the same */
};

/* A column's new type is a wider one, or its values are all NULL. A value that would change is
 * EINVAL. */
int rewrite_segments(struct store *store, const struct rewrite *rewrite,
                     const struct runtime *runtime, struct job *job, struct segment **out,
                     struct error *err) MUST_CHECK;
