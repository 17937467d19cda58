/* tuple.h: rows laid out side by side, for operators that visit them out of order.
 *
 * A tuple starts with its integers and NULL flags, whose bytes are equal exactly when the values
 * are. Floats, text and intervals follow, and need their own comparisons. A NULL's cell is zero,
 * or the empty text. Tuples are aligned to 8 bytes.
 */
#pragma once

#include "query/plan/plan.h"

struct cell {
    enum lane lane;
    uint32_t offset;
};

struct tuple_layout {
    size_t column_count;
    struct cell *cells;
    size_t nulls_offset; /* of a bit for each column */
    size_t plain_bytes;  /* of the part that compares by bytes; a multiple of 8 */
    size_t other_count;
    struct cell *others; /* the cells after that part */
    size_t size_bytes;
};

int tuple_layout_init(struct tuple_layout *layout, const struct plan_column *columns,
                      size_t column_count, struct arena *arena, struct error *err) MUST_CHECK;

/* Writes the listed rows as consecutive tuples. Their text stays borrowed. */
int tuples_write(const struct tuple_layout *layout, const struct vector *columns, size_t batch_rows,
                 const uint32_t *rows, size_t count, char *tuples, enum isa isa,
                 struct arena *scratch, struct error *err) MUST_CHECK;

/* Copies a tuple's text into `arena`. */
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

/* Spares a call of memcpy(). */
static ALWAYS_INLINE void cell_copy(void *to, const void *from, size_t size)
{
    if (size == 4)
        memcpy(to, from, 4);
    else if (size == 8)
        memcpy(to, from, 8);
    else
        memcpy(to, from, 16);
}
