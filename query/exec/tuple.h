/* tuple.h: rows laid out side by side, for operators that visit them out of order.
 *
 * A tuple has a cell for each column and a bit for each NULL, and is aligned to 8 bytes. A NULL's
 * cell is zero. Text that is read from a tuple may be borrowed from the tuple itself.
 */
#pragma once

#include "query/exec/text_cell.h"
#include "query/plan/plan.h"

struct cell {
    enum lane lane;
    uint32_t offset;
};

struct tuple_layout {
    size_t column_count;
    struct cell *cells;
    size_t nulls_offset; /* of a bit for each column */
    size_t size_bytes;
};

int tuple_layout_init(struct tuple_layout *layout, const struct plan_column *columns,
                      size_t column_count, struct arena *arena, struct error *err) MUST_CHECK;

/* Writes the listed rows as consecutive tuples. Long text is copied into `arena`. */
int tuples_write(const struct tuple_layout *layout, const struct vector *columns, size_t batch_rows,
                 const uint32_t *rows, size_t count, char *tuples, enum isa isa,
                 struct arena *arena, struct arena *scratch, struct error *err) MUST_CHECK;

/* Copies a tuple's long text into `arena`. */
int tuple_own(const struct tuple_layout *layout, char *tuple, struct arena *arena,
              struct error *err) MUST_CHECK;

/* Reads the first `column_count` columns of up to BATCH_ROWS tuples. Text stays borrowed. */
int tuples_read(const struct tuple_layout *layout, size_t column_count, char *const *tuples,
                size_t count, struct arena *arena, struct vector *out, struct error *err)
    MUST_CHECK;
/* The same for one cell, without its NULLs. */
int tuples_read_values(struct cell cell, char *const *tuples, size_t count, struct arena *arena,
                       struct vector *out, struct error *err) MUST_CHECK;

static inline bool tuple_is_null(const struct tuple_layout *layout, const char *tuple,
                                 size_t column)
{
    return tuple[layout->nulls_offset + column / 8] >> (column % 8) & 1;
}

static ALWAYS_INLINE struct value cell_value(struct cell cell, const char *tuple)
{
    const char *at = tuple + cell.offset;
    struct value value = { 0 };

    if (cell.lane < LANE_I128)
        value.integer = lane_load(cell.lane, at, 0);
    else if (cell.lane == LANE_F64)
        value.real = *(const double *)at;
    else if (cell.lane == LANE_TEXT)
        value.text = text_cell_read((const uint64_t *)at);
    else
        memcpy(&value, at, sizeof(int128));
    return value;
}

static ALWAYS_INLINE struct value tuple_value(const struct tuple_layout *layout, const char *tuple,
                                              size_t column)
{
    struct value value = cell_value(layout->cells[column], tuple);

    value.is_null = tuple_is_null(layout, tuple, column);
    return value;
}

/* Without `from`, clears them. The empty asm keeps these short loops from becoming calls of
 * memcpy() and memset(). */
static ALWAYS_INLINE void copy_words(uint64_t *to, const uint64_t *from, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        to[i] = from ? from[i] : 0;
        __asm__("");
    }
}

/* The same for a tuple, in fewer steps. */
static ALWAYS_INLINE void tuple_copy(char *to, const char *from, size_t size)
{
    if (size < sizeof(text_piece)) {
        memcpy(to, from, sizeof(uint64_t));
        return;
    }
    size_t last = size - sizeof(text_piece);
    for (size_t at = 0; at < last; at += sizeof(text_piece)) {
        *(text_piece *)(to + at) = *(const text_piece *)(from + at);
        __asm__("");
    }
    *(text_piece *)(to + last) = *(const text_piece *)(from + last);
}
