/* cell_column.h: turns the cells of one column of a span into a chunk.
 *
 * Cells are as in csv_lexer.h, and text may stay borrowed from them.
 */
#pragma once

#include "store/format/cell_draft.h"
#include "store/format/cell_kernels.h"
#include "store/format/csv_scan_kernels.h"

struct cell_column {
    const char *name;
    uint64_t first_line; /* of the row that added it, if one did */
    struct cell_rule rule;
    const struct cell_styles *styles;
    enum isa isa;
    struct arena *arena;
    size_t max_rows;
    struct sparse_rows sparse;
    bool takes_strings; /* the next cells are JSON's strings, which are text or moments */
    bool is_judged;     /* more cells of text need no look */

    struct cell_evidence known; /* from elsewhere in the file */
    struct cell_evidence seen;  /* in these cells; if it is declared, only those taken for NULL */
    struct cell_draft draft;    /* its rows and NULLs count even when the values are in `values` */
    void *values;               /* of a declared type, or the cells once their kind is CELL_TEXT */
};

/* After a kernel stops, so many cells are read singly before it is tried again. */
enum { SINGLE_CELLS = 32 };

/* Borrows `styles`. After any outcome, cell_column_fini() is due. */
int cell_column_init(struct cell_column *column, struct cell_rule rule,
                     const struct cell_styles *styles, const struct cell_evidence *known,
                     size_t max_rows, enum isa isa, struct arena *arena, struct error *err)
    MUST_CHECK;
void cell_column_fini(struct cell_column *column);

/* Takes up to TEXT_BATCH_ROWS cells. One that misfits is EINVAL; `*count` is then its index. */
int cell_column_add(struct cell_column *column, const struct text *cells, const uint64_t *lines,
                    size_t *count, struct error *err) MUST_CHECK;

/* What was known and seen. */
struct cell_evidence cell_column_evidence(const struct cell_column *column);

/* The verdict is on at least that evidence. The chunk lasts until cell_column_fini(). */
int cell_column_finish(struct cell_column *column, struct cell_verdict verdict,
                       struct cell_chunk *out, struct error *err) MUST_CHECK;

/* Shared with cell_declared.c. */

int cell_declared_add(struct cell_column *column, const struct text *cells, const uint64_t *lines,
                      size_t *count, struct error *err) MUST_CHECK;

/* Reads some of the first cells if they are dates, and says how many. */
size_t cell_read_dates(const struct cell_column *column, const struct text *cells, size_t count,
                       int32_t *days);

/* Some cells as a style reads them. Those that it has nothing to say about stay as they are. */
struct cell_respelled_cells {
    size_t count;
    struct text cells[2 * SINGLE_CELLS];
    struct cell_respelling respellings[2 * SINGLE_CELLS];
};
void cell_respell_cells(const struct text *cells, size_t count, struct cell_style style,
                        struct cell_respelled_cells *out);
