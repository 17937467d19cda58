/* rows.h: a table or a result, as its readers see it: numbered batches with a schema.
 *
 * It never changes, so any number of threads may read it while they hold a reference.
 */
#pragma once

#include "store/base/runtime.h"
#include "store/vector/schema.h"
#include "store/vector/vector.h"

struct rows {
    const struct rows_ops *ops;
    atomic_size_t references;
    struct schema schema;
    uint64_t row_count;
    size_t batch_count;
    uint64_t csv_bytes; /* of all the rows, without the header */
};

/* The batch has at least one row and no mask, and lasts for the call. */
typedef int rows_visitor(void *context, const struct batch *batch, struct error *err);

struct rows_ops {
    /* Visits `count` batches from number `first`, and stops at the visitor's first failure. */
    int (*read)(struct rows *rows, size_t first, size_t count, const struct runtime *runtime,
                rows_visitor *visit, void *context, struct error *err);
    /* Gives the CSV size of each of the batch_count batches, without reading them. */
    int (*csv_sizes)(struct rows *rows, uint64_t *sizes, struct error *err);
    void (*destroy)(struct rows *rows);
    /* If one column costs less than all: read(), with batches of that column alone. */
    int (*read_column)(struct rows *rows, size_t column, size_t first, size_t count,
                       const struct runtime *runtime, rows_visitor *visit, void *context,
                       struct error *err);
    /* If the rows are elsewhere: brings them here, once. Until then only the schema is known. */
    int (*fetch)(struct rows *rows, struct job *job, struct error *err);
};

struct rows *rows_ref(struct rows *rows);
void rows_unref(struct rows *rows);

#define ALL_COLUMNS SIZE_MAX

/* Some batches of other rows, with one of their columns or all. */
struct rows_window {
    size_t column;
    size_t first_batch, batch_count;
};

/* Takes its own reference to `rows`. The window knows neither its row count nor its CSV sizes. */
int rows_open_window(struct rows *rows, struct rows_window window, struct budget *budget,
                     struct rows **out, struct error *err) MUST_CHECK;
