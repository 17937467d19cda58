#include "query/exec/tuple.h"

static void place_cells(struct tuple_layout *layout, enum lane lane)
{
    for (size_t i = 0; i < layout->column_count; i++) {
        if (layout->cells[i].lane != lane)
            continue;
        layout->cells[i].offset = layout->size_bytes;
        layout->size_bytes += lane_size(lane);
        if (!lane_is_integer(lane))
            layout->others[layout->other_count++] = layout->cells[i];
    }
}

int tuple_layout_init(struct tuple_layout *layout, const struct plan_column *columns,
                      size_t column_count, struct arena *arena, struct error *err)
{
    *layout = (struct tuple_layout){ .column_count = column_count,
                                     .cells = ARENA_NEW(arena, struct cell, column_count),
                                     .others = ARENA_NEW(arena, struct cell, column_count) };
    if (!layout->cells || !layout->others)
        return error_memory(err);

    for (size_t i = 0; i < column_count; i++)
        layout->cells[i].lane = type_lane(columns[i].type);
    place_cells(layout, LANE_I128);
    place_cells(layout, LANE_I64);
    place_cells(layout, LANE_I32);
    layout->nulls_offset = layout->size_bytes;
    layout->size_bytes = round_up(layout->size_bytes + divide_up(column_count, 8), 8);
    layout->plain_bytes = layout->size_bytes;
    place_cells(layout, LANE_F64);
    place_cells(layout, LANE_TEXT);
    place_cells(layout, LANE_INTERVAL);
    return 0;
}

static ALWAYS_INLINE void write_sized(size_t size, const char *values, const uint32_t *rows,
                                      size_t count, char *cells, size_t stride)
{
    for (size_t i = 0; i < count; i++)
        memcpy(cells + i * stride, values + rows[i] * size, size);
}

static void write_nulls(const struct tuple_layout *layout, size_t column, const uint64_t *nulls,
                        const uint32_t *rows, size_t count, char *tuples)
{
    struct cell cell = layout->cells[column];
    struct text blank = cell.lane == LANE_TEXT ? text_empty : (struct text){ 0 };

    for (size_t i = 0; i < count; i++, tuples += layout->size_bytes) {
        if (!mask_test(nulls, rows[i]))
            continue;
        memcpy(tuples + cell.offset, &blank, lane_size(cell.lane));
        ((uint8_t *)tuples)[layout->nulls_offset + column / 8] |= 1 << (column % 8);
    }
}

int tuples_write(const struct tuple_layout *layout, const struct vector *columns, size_t batch_rows,
                 const uint32_t *rows, size_t count, char *tuples, enum isa isa,
                 struct arena *scratch, struct error *err)
{
    size_t stride = layout->size_bytes;

    memset(tuples, 0, count * stride);
    for (size_t i = 0; i < layout->column_count; i++) {
        struct cell cell = layout->cells[i];
        struct vector vector = columns[i];
        TRY(vector_flatten(&vector, cell.lane, batch_rows, isa, scratch, err));
        if (lane_size(cell.lane) == 4)
            write_sized(4, vector.data, rows, count, tuples + cell.offset, stride);
        else if (lane_size(cell.lane) == 8)
            write_sized(8, vector.data, rows, count, tuples + cell.offset, stride);
        else
            write_sized(16, vector.data, rows, count, tuples + cell.offset, stride);
        if (vector.nulls)
            write_nulls(layout, i, vector.nulls, rows, count, tuples);
    }
    return 0;
}

int tuple_own(const struct tuple_layout *layout, char *tuple, struct arena *arena,
              struct error *err)
{
    for (size_t i = 0; i < layout->other_count; i++) {
        if (layout->others[i].lane != LANE_TEXT)
            continue;
        struct text *text = (struct text *)(tuple + layout->others[i].offset);
        char *copy = arena_bytes(arena, text->size);
        if (!copy)
            return error_memory(err);
        text->data = memcpy(copy, text->data, text->size);
    }
    return 0;
}

static ALWAYS_INLINE void read_sized(size_t size, char *const *tuples, size_t offset, size_t count,
                                     char *values)
{
    for (size_t i = 0; i < count; i++)
        memcpy(values + i * size, tuples[i] + offset, size);
}

int tuples_read_values(struct cell cell, char *const *tuples, size_t count, struct arena *arena,
                       struct vector *out, struct error *err)
{
    char *values = vector_create(out, cell.lane, count, arena);
    if (!values)
        return error_memory(err);

    if (lane_size(cell.lane) == 4)
        read_sized(4, tuples, cell.offset, count, values);
    else if (lane_size(cell.lane) == 8)
        read_sized(8, tuples, cell.offset, count, values);
    else
        read_sized(16, tuples, cell.offset, count, values);

    vector_measure(out, count);
    for (size_t i = 0; cell.lane == LANE_TEXT && i < count; i++)
        __builtin_prefetch(((const struct text *)values)[i].data);
    return 0;
}

int tuples_read(const struct tuple_layout *layout, size_t column_count, char *const *tuples,
                size_t count, struct arena *arena, struct vector *out, struct error *err)
{
    unsigned any_null = 0;

    for (size_t i = 0; i < count; i++)
        for (size_t offset = 0; offset < layout->size_bytes + 56; offset += 64)
            __builtin_prefetch(tuples[i] + offset);

    for (size_t column = 0; column < column_count; column++) {
        TRY(tuples_read_values(layout->cells[column], tuples, count, arena, &out[column], err));
        if (column % 8 == 0) {
            any_null = 0;
            for (size_t i = 0; i < count; i++)
                any_null |= (uint8_t)tuples[i][layout->nulls_offset + column / 8];
        }
        if (!(any_null >> (column % 8) & 1))
            continue;
        uint64_t *nulls = vector_create_nulls(&out[column], count, arena);
        if (!nulls)
            return error_memory(err);
        for (size_t i = 0; i < count; i++)
            nulls[i / 64] |= (uint64_t)tuple_is_null(layout, tuples[i], column) << (i % 64);
    }
    return 0;
}
