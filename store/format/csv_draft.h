/* csv_draft.h: values of one kind before their type is known, and the way back to their text.
 *
 * D1. A draft, or a chunk made of it, gives back every cell exactly as it was written.
 *
 * Each row has an integer and a shape:
 *
 *     a number              its digits      how many of them are decimals
 *     a date or timestamp   microseconds    CSV_SHAPE_DATE if no time was written, else 0
 *     a time                microseconds    0
 *     a boolean             0 or 1          its letter case, as an index of csv_boolean_words
 *
 * A cell that these would not print as (`+5`, `1e3`, `NA`) is kept as a literal besides. A
 * literal number's integer is 0. So is every cell that was respelled or unescaped.
 */
#pragma once

#include "store/base/buffer.h"
#include "store/format/csv_verdict.h"
#include "store/vector/vector.h"

enum { CSV_SHAPE_DATE = 1, CSV_BOOLEAN_SHAPES = 3 };

extern const char *const csv_boolean_words[CSV_BOOLEAN_SHAPES][2];

struct csv_draft {
    enum csv_kind kind; /* CSV_EMPTY while every row is NULL */
    size_t row_count;
    int64_t *integers; /* 0 where NULL */
    uint8_t *shapes;
    uint64_t *nulls;
    struct buffer literals;
};

/* What a typed vector has lost of its cells. Both runs of bytes are usually empty. */
struct csv_spellings {
    uint8_t shape;      /* of every row, if `shapes` is empty */
    struct text shapes; /* one for each row */
    struct text literals;
};

/* One column of a span, ready for the store. */
struct csv_chunk {
    struct type type;
    enum csv_reading reading;
    struct vector values; /* flat */
    struct csv_spellings spellings;
    bool rounded; /* some value had digits that are not those of its double */
};

/* A failure is reported by the next function that reads the draft. */
void csv_draft_keep_literal(struct csv_draft *draft, size_t row, struct text cell);
struct text csv_draft_literals(const struct csv_draft *draft);

/* Makes a chunk of a type that is not text and holds every value. It borrows from the draft, which
 * is of no further use. */
int csv_draft_convert(struct csv_draft *draft, struct type type, struct arena *arena,
                      struct csv_chunk *out, struct error *err) MUST_CHECK;

/* These give the cells again, with their text in `arena`; a text chunk's stays borrowed. */
int csv_draft_cells(const struct csv_draft *draft, struct arena *arena, struct text *cells,
                    struct error *err) MUST_CHECK;
int csv_chunk_cells(const struct csv_chunk *chunk, size_t row_count, struct arena *arena,
                    struct text *cells, struct error *err) MUST_CHECK;

/* A flat vector of `values`, whose `nulls` are left out if none is set. */
struct vector csv_vector(enum lane lane, const void *values, const uint64_t *nulls,
                         size_t row_count);
