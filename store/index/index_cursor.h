/* index_cursor.h: one thread's access to the postings of a run, which are numbered from 0. */
#pragma once

#include "store/index/column_index.h"
#include "store/table/column_reader.h"

/* The postings from `first` up to `end`. */
struct span {
    uint32_t first, end;
};

struct index_cursor {
    const struct index_run *run;
    enum isa isa;
    struct cursor_column {
        struct column_reader reader;
        struct arena arena;
        size_t block; /* the one in `vector`, or SIZE_MAX */
        struct vector vector;
    } columns[2];
};

void index_cursor_init(struct index_cursor *cursor, const struct runtime *runtime);
void index_cursor_fini(struct index_cursor *cursor);
void index_cursor_move(struct index_cursor *cursor, const struct index_run *run);

/* These two give the block that has a posting, until the cursor next reads that column. The values
 * are flat or a dictionary. Each row lies in one of the run's groups. */
int index_cursor_values(struct index_cursor *cursor, uint32_t posting, const struct vector **out,
                        struct error *err) MUST_CHECK;
int index_cursor_rows(struct index_cursor *cursor, uint32_t posting, const uint32_t **out,
                      struct error *err) MUST_CHECK;

/* The postings whose values lie between the range's bounds, whether or not it is negated. */
int index_cursor_find(struct index_cursor *cursor, const struct range *range, struct span *out,
                      struct error *err) MUST_CHECK;

/* The posting list that has this posting. */
int index_cursor_list(struct index_cursor *cursor, uint32_t posting, struct arena *scratch,
                      struct span *out, struct error *err) MUST_CHECK;

/* The part of `span` that lies in its first block. */
static inline struct span span_head(struct span span)
{
    return (struct span){ span.first, MIN(span.end, (span.first / BATCH_ROWS + 1) * BATCH_ROWS) };
}
