/* stash.h: a plan's rows in a temporary file, perhaps divided into parts.
 *
 * Once made it never changes, and any number of threads may read it.
 */
#pragma once

#include "query/exec/pipeline.h"
#include "query/exec/spill_file.h"

enum { STASH_MAX_PARTS = 64 };

/* Says which part each row goes to. */
struct router {
    /* Sets parts[i] for each listed row. */
    int (*route)(struct router *router, struct worker *worker, const struct batch *batch,
                 const uint32_t *rows, size_t count, uint8_t *parts);
    bool keeps_order; /* otherwise a part's rows are only roughly in the plan's order */
};

struct stash_batch {
    struct batch_place place;
    uint32_t part, row_count;
    struct spilled spilled;
};

/* Consecutive batches of a stash. */
struct stash_span {
    const struct stash *stash;
    size_t first, end;
};

struct stash {
    struct spill_file file;
    struct stash_batch *batches; /* by part, then by place */
    size_t part_starts[STASH_MAX_PARTS + 1];
};

/* Runs `plan`. With no router, all its rows go to part 0, in order. */
int stash_create(struct execution *execution, const struct plan *plan, struct router *router,
                 struct stash **out, struct error *err) MUST_CHECK;
void stash_destroy(struct stash *stash);

static inline struct stash_span stash_part(const struct stash *stash, size_t part)
{
    return (struct stash_span){ stash, stash->part_starts[part], stash->part_starts[part + 1] };
}

uint64_t stash_row_count(struct stash_span span);

/* Gives the listed columns or, with no list, all. With `by_batch`, morsel N is the span's batch N.
 */
int stash_source_create(struct execution *execution, struct stash_span span,
                        const uint32_t *columns, size_t column_count, bool by_batch,
                        struct source **out, struct error *err) MUST_CHECK;
