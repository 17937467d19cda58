/* collector.h: runs a plan and keeps its rows in order, whole or a part at a time. It applies the
 * plan's top LIMIT and OFFSET, and stops the work as soon as it has enough. */
#pragma once

#include "query/exec/pipeline.h"

struct collector {
    struct execution *execution;
    const struct plan *plan;
    struct pipeline *pipeline;
    uint64_t to_skip, to_give; /* rows */
    bool done;
};

void collector_init(struct collector *collector, struct execution *execution,
                    const struct plan *plan);
void collector_fini(struct collector *collector);

/* The next rows, about `size_bytes` of them or with SIZE_MAX all. They are charged to the parent of
 * the execution's budget, under its limit, so that they can outlive it. Sets collector->done with
 * the last. `schema` names the columns; without it the rows have no CSV sizes. */
int collector_fetch(struct collector *collector, const struct schema *schema, size_t size_bytes,
                    struct rows **out, struct error *err) MUST_CHECK;

/* One batch of such rows. If it has spilled, it is read into `arena`. */
size_t collected_batch_rows(const struct rows *rows, size_t number);
int collected_batch(const struct rows *rows, size_t number, struct arena *arena, struct batch *out,
                    struct error *err) MUST_CHECK;
