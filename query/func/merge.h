/* merge.h: one vector made of rows from several. */
#pragma once

#include "query/func/call.h"

/* Zero it to begin. */
struct merge {
    struct merge_part *parts; /* the newest first */
};

/* Takes `rows` from `vector`. Parts do not overlap, and all have the same kind of lane. */
int merge_add(struct merge *merge, const struct vector *vector, const uint64_t *rows,
              const struct call *call) MUST_CHECK;

/* At least one part was added. A lone one is handed on as it is. Of 32-bit parts, the rows that
 * none gave are zero. */
int merge_finish(const struct merge *merge, const struct call *call, struct vector *out) MUST_CHECK;
