/* csv_column.h: turns the cells of one column of a span into a chunk.
 *
 * Cells are as in csv_lexer.h, and text stays borrowed from them.
 */
#pragma once

#include "store/format/csv_draft.h"
#include "store/format/csv_scan_kernels.h"
#include "store/format/csv_value_kernels.h"
#include "store/vector/schema.h"

struct csv_column {
    const struct csv_value_kernels *kernels;
    struct arena *arena;
    size_t max_rows;
    struct csv_evidence known; /* from elsewhere in the file */
    struct csv_evidence seen;  /* in these cells */
    struct csv_draft draft;    /* its rows and NULLs count even when the values are in `values` */
    void *values;              /* of a declared type, or the cells once their kind is CSV_TEXT */
};

/* After a kernel stops, so many cells are read singly before it is tried again. */
enum { CSV_SINGLE_CELLS = 32 };

/* Readies a column whose type is inferred. After any outcome, csv_column_fini() is due. */
int csv_column_init(struct csv_column *column, const struct csv_evidence *known, size_t max_rows,
                    enum isa isa, struct arena *arena, struct error *err) MUST_CHECK;
void csv_column_fini(struct csv_column *column);

/* Takes up to CSV_BATCH_ROWS cells. */
int csv_column_add(struct csv_column *column, const struct text *cells, const uint64_t *lines,
                   size_t count, struct error *err) MUST_CHECK;

/* For a file that may come from where a point separates thousands; due before finishing. */
void csv_column_doubt_points(struct csv_column *column);

/* The chunk has the type of what was known and seen, and lasts until csv_column_fini(). */
int csv_column_finish(struct csv_column *column, struct csv_chunk *out, struct error *err)
    MUST_CHECK;

/* The same for a column of a declared type. A cell that misfits is EINVAL; draft.row_count is then
 * its row. Of the evidence, only the cells that were taken for NULL are kept. */
int csv_declared_init(struct csv_column *column, struct type type, size_t max_rows, enum isa isa,
                      struct arena *arena, struct error *err) MUST_CHECK;
int csv_declared_add(struct csv_column *column, const struct column *declared,
                     const struct text *cells, const uint64_t *lines, size_t count,
                     struct error *err) MUST_CHECK;
struct csv_chunk csv_declared_finish(const struct csv_column *column, struct type type);

/* For both kinds of column: reads some of the first cells if they are dates, and says how many. */
size_t csv_read_dates(const struct csv_column *column, const struct text *cells, size_t count,
                      int32_t *days);
