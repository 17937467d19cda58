/* csv_column.h: turns the cells of one column of a span into a chunk.
 *
 * Cells are as in csv_lexer.h, and text stays borrowed from them.
 */
#pragma once

#include "store/format/csv_draft.h"
#include "store/format/csv_scan_kernels.h"
#include "store/format/csv_value_kernels.h"

struct csv_column {
    const char *name;
    uint64_t first_line; /* of the row that added it, if one did */
    struct csv_rule rule;
    const struct csv_styles *styles;
    enum isa isa;
    struct arena *arena;
    size_t max_rows;
    bool takes_strings; /* the next cells are JSON's strings, which are text or moments */
    bool is_judged;     /* more cells of text need no look */

    struct csv_evidence known; /* from elsewhere in the file */
    struct csv_evidence seen;  /* in these cells; if it is declared, only those taken for NULL */
    struct csv_draft draft;    /* its rows and NULLs count even when the values are in `values` */
    void *values;              /* of a declared type, or the cells once their kind is CSV_TEXT */
};

/* After a kernel stops, so many cells are read singly before it is tried again. */
enum { CSV_SINGLE_CELLS = 32 };

/* Borrows `styles`. After any outcome, csv_column_fini() is due. */
int csv_column_init(struct csv_column *column, struct csv_rule rule,
                    const struct csv_styles *styles, const struct csv_evidence *known,
                    size_t max_rows, enum isa isa, struct arena *arena, struct error *err)
    MUST_CHECK;
void csv_column_fini(struct csv_column *column);

/* Takes up to CSV_BATCH_ROWS cells. One that misfits is EINVAL; `*count` is then its index. */
int csv_column_add(struct csv_column *column, const struct text *cells, const uint64_t *lines,
                   size_t *count, struct error *err) MUST_CHECK;

/* What was known and seen. */
struct csv_evidence csv_column_evidence(const struct csv_column *column);

/* The verdict is on at least that evidence. The chunk lasts until csv_column_fini(). */
int csv_column_finish(struct csv_column *column, struct csv_verdict verdict, struct csv_chunk *out,
                      struct error *err) MUST_CHECK;

/* Shared with csv_declared.c. */

int csv_declared_add(struct csv_column *column, const struct text *cells, const uint64_t *lines,
                     size_t *count, struct error *err) MUST_CHECK;

/* Reads some of the first cells if they are dates, and says how many. */
size_t csv_read_dates(const struct csv_column *column, const struct text *cells, size_t count,
                      int32_t *days);

/* Some cells as a style reads them. Those that it has nothing to say about stay as they are. */
struct csv_respelled_cells {
    size_t count;
    struct text cells[2 * CSV_SINGLE_CELLS];
    struct csv_respelling respellings[2 * CSV_SINGLE_CELLS];
};
void csv_respell_cells(const struct text *cells, size_t count, struct csv_style style,
                       struct csv_respelled_cells *out);
