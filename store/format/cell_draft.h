/* cell_draft.h: values of one kind before their type is known, and the way back to their text.
 *
 * D1. A draft, or a chunk made of it, gives back every cell exactly as it was written.
 *
 * Each row has an integer and a shape:
 *
 *     a number              its digits      how many of them are decimals
 *     a date or timestamp   microseconds    CELL_SHAPE_DATE if no time was written, else 0
 *     a time                microseconds    0
 *     a boolean             0 or 1          its letter case, as an index of cell_boolean_words
 *
 * A cell that these would not print as (`+5`, `1e3`, `NA`) is kept as a literal besides. A
 * literal number's integer is 0. So is every cell that was respelled or unescaped.
 */
#pragma once

#include "store/base/buffer.h"
#include "store/format/cell_verdict.h"
#include "store/vector/vector.h"

enum { CELL_SHAPE_DATE = 1, CELL_BOOLEAN_SHAPES = 3 };

extern const char *const cell_boolean_words[CELL_BOOLEAN_SHAPES][2];

struct cell_draft {
    enum cell_kind kind; /* CELL_EMPTY while every row is NULL */
    size_t row_count;
    int64_t *integers; /* 0 where NULL */
    uint8_t *shapes;
    uint64_t *nulls;
    struct buffer literals;
};

/* What a typed vector has lost of its cells. Both runs of bytes are usually empty. */
struct cell_spellings {
    uint8_t shape;      /* of every row, if `shapes` is empty */
    struct text shapes; /* one for each row */
    struct text literals;
};

/* If set, there are cells for these rows alone, and the others are NULL. */
struct sparse_rows {
    bool is_set;
    size_t count;
    const uint32_t *rows;
};

/* One column of a span, ready for the store. */
struct cell_chunk {
    struct type type;
    enum cell_reading reading;
    struct vector values; /* flat */
    struct cell_spellings spellings;
    struct sparse_rows sparse;
    bool rounded; /* some value had digits that are not those of its double */
};

/* A failure is reported by the next function that reads the draft. */
void cell_draft_keep_literal(struct cell_draft *draft, size_t row, struct text cell);
struct text cell_draft_literals(const struct cell_draft *draft);

/* Makes a chunk of a type that is not text and holds every value. It borrows from the draft, which
 * is of no further use. */
int cell_draft_convert(struct cell_draft *draft, struct type type, struct arena *arena,
                       struct cell_chunk *out, struct error *err) MUST_CHECK;

/* These give the cells again, with their text in `arena`; a text chunk's stays borrowed. */
int cell_draft_cells(const struct cell_draft *draft, struct arena *arena, struct text *cells,
                     struct error *err) MUST_CHECK;
int cell_chunk_cells(const struct cell_chunk *chunk, size_t row_count, struct arena *arena,
                     struct text *cells, struct error *err) MUST_CHECK;

/* A flat vector of `values`, whose `nulls` are left out if none is set. */
struct vector cell_vector(enum lane lane, const void *values, const uint64_t *nulls,
                          size_t row_count);
