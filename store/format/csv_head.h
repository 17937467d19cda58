/* csv_head.h: what the start of a CSV file says about the rest: its dialect and its columns. */
#pragma once

#include "store/format/csv_notes.h"

struct csv_head {
    struct csv_dialect dialect;
    size_t size_bytes;   /* before the rows of data */
    uint64_t first_line; /* of those */
    bool declared;
    struct schema schema; /* as declared, or with names but no types yet */
    const int *fields;    /* for each column its field, or CSV_NO_FIELD */
    size_t named_count;   /* later columns, if all NULL, come only of trailing separators */
    struct csv_notes notes;
};

enum { CSV_NO_FIELD = -1 };

/* Reads `text` as if the file ended there, and sets `*settled` if it has seen enough that the
 * outcome, good or bad, should stand whatever follows. Unless it is settled, fewer than
 * CSV_BATCH_ROWS rows follow the head. `declared` is borrowed, and may be NULL; the rest of the
 * head lives in `arena`. */
int csv_head_read(struct text text, const struct schema *declared, enum isa isa,
                  struct arena *arena, struct csv_head *out, bool *settled, struct error *err)
    MUST_CHECK;
