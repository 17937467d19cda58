#include "store/format/json_cells.h"

enum {
    BATCH_CELLS = 16 << 10,
    BATCH_MIN_ROWS = 16,
};

/* A cell of a sparse column. */
struct json_listed_cell {
    struct text text;
    struct json_listed_cell *next;
    uint32_t row : 31, is_string : 1;
    uint32_t line; /* after the span's first */
};

int json_cells_add_members(struct json_cells *cells, struct error *err)
{
    struct arena *arena = cells->piece->arena;

    while (cells->member_count < cells->piece->column_count) {
        struct json_member *member = ARENA_NEW(arena, struct json_member, 1);
        if (!member)
            return error_memory(err);
        member->column = cells->member_count;
        member->end = &member->first;
        if (!ARENA_PUSH(arena, cells->members, cells->member_count, member))
            return error_memory(err);
        if (cells->piece->columns[member->column].sparse.is_set)
            continue;
        member->batch.cells = ARENA_NEW(arena, struct text, cells->max_rows);
        if (!member->batch.cells || !ARENA_PUSH(arena, cells->dense, cells->dense_count, member))
            return error_memory(err);
    }
    return 0;
}

int json_cells_list(struct json_cells *cells, struct json_member *member, struct text text,
                    bool is_string, struct error *err)
{
    struct json_listed_cell *cell = arena_alloc(cells->piece->arena, sizeof *cell);
    if (!cell)
        return error_memory(err);

    uint64_t line = cells->lines[cells->row_count] - cells->piece->span->first_line;
    size_t row = cells->piece->row_count + cells->row_count;
    *cell = (struct json_listed_cell){ text, NULL, row, is_string, line };
    *member->end = cell;
    member->end = &cell->next;
    member->listed_count++;
    return 0;
}

/* Hands over each run of strings apart from each run of other values, and empties the batch. NULLs
 * go with either. After a misfit, `*count` is its index. */
static int add_cells(struct text_piece *piece, size_t index, struct json_batch *batch,
                     const uint64_t *lines, size_t *count, struct error *err)
{
    struct cell_column *column = &piece->columns[index];

    for (size_t start = 0, end; start < *count; start = end) {
        column->takes_strings = mask_test(batch->strings, start);
        for (end = start + 1; end < *count; end++)
            if (mask_test(batch->strings, end) != column->takes_strings && batch->cells[end].data)
                break;
        size_t run = end - start;
        int rc = text_piece_add_cells(piece, index, batch->cells + start, lines + start, &run, err);
        if (rc) {
            *count = start + run;
            return rc;
        }
    }
    memset(batch->cells, 0, *count * sizeof *batch->cells);
    memset(batch->strings, 0, sizeof batch->strings);
    return 0;
}

/* After a misfit, later columns are read only as far as its row, to find the first in the file. */
int json_cells_flush(struct json_cells *cells, struct error *err)
{
    int outcome = 0;

    for (size_t i = 0; i < cells->dense_count; i++) {
        struct json_member *member = cells->dense[i];
        int rc = add_cells(cells->piece, member->column, &member->batch, cells->lines,
                           &cells->row_count, err);
        if (rc && rc != -EINVAL)
            return rc;
        outcome = rc ? rc : outcome;
    }
    cells->piece->is_beyond_repair |= outcome != 0;
    cells->piece->row_count += cells->row_count;
    cells->row_count = 0;
    return outcome;
}

/* Takes the cells of the piece's rows. A misfit leaves it only the rows before its own. */
static int add_listed(struct text_piece *piece, const struct json_member *member, struct error *err)
{
    struct text cells[TEXT_BATCH_ROWS];
    uint64_t lines[TEXT_BATCH_ROWS];
    struct json_batch batch = { cells };
    uint32_t *rows = arena_alloc(piece->arena, member->listed_count * sizeof *rows);
    if (!rows)
        return error_memory(err);

    TRY(text_piece_set_rows(piece, member->column, rows, member->listed_count, err));
    for (const struct json_listed_cell *cell = member->first;
         cell && cell->row < piece->row_count;) {
        size_t count = 0;
        for (; cell && cell->row < piece->row_count && count < TEXT_BATCH_ROWS; cell = cell->next) {
            if (cell->is_string)
                mask_set(batch.strings, count);
            cells[count] = cell->text;
            lines[count] = piece->span->first_line + cell->line;
            rows[count++] = cell->row;
        }
        int rc = add_cells(piece, member->column, &batch, lines, &count, err);
        if (rc == -EINVAL) {
            piece->row_count = rows[count];
            piece->is_beyond_repair = true;
        }
        TRY(rc);
        rows += count;
    }
    return 0;
}

int json_cells_finish(struct json_cells *cells, int outcome, struct error *err)
{
    int rc = json_cells_flush(cells, err);

    for (size_t i = 0; (!rc || rc == -EINVAL) && i < cells->member_count; i++) {
        outcome = rc ? rc : outcome;
        rc = cells->members[i]->first ? add_listed(cells->piece, cells->members[i], err) : 0;
    }
    return rc ? rc : outcome;
}

int json_cells_init(struct json_cells *cells, struct text_piece *piece, struct error *err)
{
    size_t width = piece->column_count ? piece->column_count : piece->dense_count;
    size_t affordable = MAX(BATCH_CELLS / MAX(width, 1), BATCH_MIN_ROWS);

    *cells = (struct json_cells){ piece, .max_rows = MIN(MIN(affordable, TEXT_BATCH_ROWS),
                                                         piece->span->max_rows + 1) };
    return json_cells_add_members(cells, err);
}
