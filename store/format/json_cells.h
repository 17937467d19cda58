/* json_cells.h: holds the cells of JSON's rows until their columns take them.
 *
 * A dense column takes a batch of rows at a time. A sparse one takes all of its cells at the end,
 * when it is known how many there are.
 */
#pragma once

#include "store/format/text_piece.h"

struct json_batch {
    struct text *cells;
    uint64_t strings[TEXT_BATCH_ROWS / 64];
};

struct json_member {
    size_t column;
    struct json_batch batch; /* has no cells if the column is sparse */
    struct json_listed_cell *first, **end;
    size_t listed_count;

    /* These are the reader's own. */
    size_t filled;            /* rows of the span up to the last that had it */
    struct text spelling;     /* of its key when last seen, from the quote to the colon */
    struct json_member *next; /* that followed it then */
};

struct json_cells {
    struct text_piece *piece;
    size_t member_count, dense_count;
    struct json_member **members, **dense;
    size_t row_count, max_rows;      /* of the batch */
    uint64_t lines[TEXT_BATCH_ROWS]; /* the reader sets that of each row as it begins */
};

int json_cells_init(struct json_cells *cells, struct text_piece *piece, struct error *err)
    MUST_CHECK;

/* Gives a member to each of the piece's new columns. */
int json_cells_add_members(struct json_cells *cells, struct error *err) MUST_CHECK;

/* For json_cells_put(). */
int json_cells_list(struct json_cells *cells, struct json_member *member, struct text text,
                    bool is_string, struct error *err) MUST_CHECK;

/* Gives the row that is being read a cell that is not NULL. */
static inline int json_cells_put(struct json_cells *cells, struct json_member *member,
                                 struct text text, bool is_string, struct error *err)
{
    if (!member->batch.cells)
        return json_cells_list(cells, member, text, is_string, err);
    member->batch.cells[cells->row_count] = text;
    if (is_string)
        mask_set(member->batch.strings, cells->row_count);
    return 0;
}

/* Gives the piece the batch's whole rows; due once there are `max_rows`. */
int json_cells_flush(struct json_cells *cells, struct error *err) MUST_CHECK;

/* Gives it all that still waits. `outcome` is 0, or EINVAL for the row after those; a misfit in one
 * of them comes first. */
int json_cells_finish(struct json_cells *cells, int outcome, struct error *err) MUST_CHECK;
