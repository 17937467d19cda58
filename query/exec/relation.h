/* relation.h: rows kept in memory as whole columns, in the order of the pipeline that gave them.
 *
 * Integers are in the narrowest lane that holds them, with exact bounds. Text is in one dictionary
 * for each column. Once finished it never changes, and any number of threads may read it.
 */
#pragma once

#include "query/exec/pipeline.h"

struct relation {
    const struct runtime *runtime;
    struct arena arena;
    size_t column_count, row_count;
    struct vector *columns;          /* each of row_count rows; not set if that is 0 */
    struct relation_shelf **shelves; /* for each worker, once it has had a batch */
};

int relation_init(struct relation *relation, size_t column_count, const struct runtime *runtime,
                  struct error *err) MUST_CHECK;
/* Accepts a zeroed relation. */
void relation_fini(struct relation *relation);

/* Copies the live rows. Workers may add at the same time. */
int relation_add(struct relation *relation, struct worker *worker, const struct batch *batch)
    MUST_CHECK;
/* What a worker's rows take so far; it has added some. */
size_t relation_added_bytes(const struct relation *relation, const struct worker *worker);

/* While it joins the rows into columns, it has them this many times. */
enum { RELATION_PEAK_FACTOR = 2 };
int relation_finish(struct relation *relation, struct job *job, struct error *err) MUST_CHECK;

/* A column's values in up to BATCH_ROWS rows: those listed, or with no list those from `first_row`,
 * a multiple of BATCH_ROWS. */
int relation_read(const struct relation *relation, size_t column, size_t first_row,
                  const uint32_t *rows, size_t count, struct arena *arena, struct vector *out,
                  struct error *err) MUST_CHECK;

/* As a source, it has morsels of this many rows. */
enum { RELATION_MORSEL_ROWS = 8 * BATCH_ROWS };

static inline size_t relation_morsels(const struct relation *relation)
{
    return divide_up(relation->row_count, RELATION_MORSEL_ROWS);
}

/* Emits worker->morsel, with the listed columns or, given no list, the first `count`. */
int relation_produce(const struct relation *relation, const uint32_t *columns, size_t count,
                     struct worker *worker) MUST_CHECK;
