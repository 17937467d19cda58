#include "query/exec/tuple.h"

#include "query/func/utf8.h"
#include "store/vector/mask_kernels.h"
#include "store/vector/vector_kernels.h"

int tuple_layout_init(struct tuple_layout *layout, const struct plan_column *columns,
                      size_t column_count, struct arena *arena, struct error *err)
{
    *layout = (struct tuple_layout){ column_count, ARENA_NEW(arena, struct cell, column_count) };
    if (!layout->cells)
        return error_memory(err);

    for (size_t size = 16; size >= 4; size /= 2) {
        for (size_t i = 0; i < column_count; i++) {
            enum lane lane = type_lane(columns[i].type);
            if (lane_size(lane) != size)
                continue;
            layout->cells[i] = (struct cell){ lane, layout->size_bytes };
            layout->size_bytes += size;
        }
    }
    layout->nulls_offset = layout->size_bytes;
    layout->size_bytes = round_up(layout->size_bytes + column_count / 8 + 1, 8);
    return 0;
}

static ALWAYS_INLINE void write_sized(size_t size, const char *values, const uint32_t *rows,
                                      size_t count, char *cells, size_t stride)
{
    for (size_t i = 0; i < count; i++)
        memcpy(cells + i * stride, values + rows[i] * size, size);
}

static bool write_texts(struct vector vector, const uint32_t *rows, size_t count, char *cells,
                        size_t stride, struct arena *arena)
{
    size_t long_bytes = 0;

    for (size_t i = 0; i < count; i++) {
        struct text text =
            vector_is_null(&vector, rows[i]) ? text_empty : vector_text(&vector, rows[i]);
        prefetch_line(text.data);
        long_bytes += text.size > TEXT_CELL_SHORT_BYTES ? text.size : 0;
    }
    char *next = arena_bytes(arena, long_bytes);
    if (!next)
        return false;
    for (size_t i = 0; i < count; i++, cells += stride) {
        if (vector_is_null(&vector, rows[i]))
            continue;
        struct text text = vector_text(&vector, rows[i]);
        if (text.size > TEXT_CELL_SHORT_BYTES) {
            next = text_put(next, text);
            text.data = next - text.size;
        }
        text_cell_write((uint64_t *)cells, text);
    }
    return true;
}

static ALWAYS_INLINE void write_null(const struct tuple_layout *layout, size_t column, char *tuple)
{
    struct cell cell = layout->cells[column];

    if (cell.lane == LANE_I32)
        *(int32_t *)(tuple + cell.offset) = 0;
    else
        copy_words((uint64_t *)(tuple + cell.offset), NULL, lane_size(cell.lane) / 8);
    ((uint8_t *)tuple)[layout->nulls_offset + column / 8] |= 1 << (column % 8);
}

static void write_nulls(const struct tuple_layout *layout, size_t column, const uint64_t *nulls,
                        const uint32_t *rows, size_t count, char *tuples, enum isa isa)
{
    uint64_t listed[MASK_WORDS] = { 0 };
    uint32_t null_rows[BATCH_ROWS + MASK_ROWS_SLACK];

    vector_kernels_for(isa)->take_bits(nulls, rows, count, listed);
    for (size_t i = 0, null_count = mask_rows(isa, listed, 0, null_rows); i < null_count; i++)
        write_null(layout, column, tuples + null_rows[i] * layout->size_bytes);
}

int tuples_write(const struct tuple_layout *layout, const struct vector *columns, size_t batch_rows,
                 const uint32_t *rows, size_t count, char *tuples, enum isa isa,
                 struct arena *arena, struct arena *scratch, struct error *err)
{
    size_t stride = layout->size_bytes;

    memset(tuples, 0, count * stride);
    for (size_t i = 0; i < layout->column_count; i++) {
        struct cell cell = layout->cells[i];
        struct vector vector = columns[i];
        if (cell.lane != LANE_TEXT)
            TRY(vector_flatten(&vector, cell.lane, batch_rows, isa, scratch, err));
        else if (!write_texts(vector, rows, count, tuples + cell.offset, stride, arena))
            return error_memory(err);
        if (lane_size(cell.lane) == 4)
            write_sized(4, vector.data, rows, count, tuples + cell.offset, stride);
        else if (lane_size(cell.lane) == 8)
            write_sized(8, vector.data, rows, count, tuples + cell.offset, stride);
        else if (cell.lane != LANE_TEXT)
            write_sized(16, vector.data, rows, count, tuples + cell.offset, stride);
        if (vector.nulls)
            write_nulls(layout, i, vector.nulls, rows, count, tuples, isa);
    }
    return 0;
}

int tuple_own(const struct tuple_layout *layout, char *tuple, struct arena *arena,
              struct error *err)
{
    for (const struct cell *cell = layout->cells; cell < layout->cells + layout->column_count;
         cell++)
        if (cell->lane == LANE_TEXT && !text_cell_own((uint64_t *)(tuple + cell->offset), arena))
            return error_memory(err);
    return 0;
}

static void read_texts(char *const *tuples, size_t offset, size_t count, struct text *texts)
{
    for (size_t i = 0; i < count; i++) {
        texts[i] = text_cell_read((const uint64_t *)(tuples[i] + offset));
        prefetch_line(texts[i].data);
    }
}

static ALWAYS_INLINE void read_sized(size_t size, char *const *tuples, size_t offset, size_t count,
                                     char *values)
{
    for (size_t i = 0; i < count; i++)
        memcpy(values + i * size, tuples[i] + offset, size);
}

static ALWAYS_INLINE void read_integers(enum lane lane, char *const *tuples, size_t offset,
                                        size_t count, void *values, struct vector *out)
{
    int64_t min = INT64_MAX, max = INT64_MIN;

    for (size_t i = 0; i < count; i++) {
        int64_t value = (int64_t)lane_load(lane, tuples[i] + offset, 0);
        lane_store(lane, values, i, value);
        min = MIN(min, value);
        max = MAX(max, value);
    }
    out->min = min;
    out->max = max;
}

int tuples_read_values(struct cell cell, char *const *tuples, size_t count, struct arena *arena,
                       struct vector *out, struct error *err)
{
    char *values = vector_create(out, cell.lane, count, arena);
    if (!values)
        return error_memory(err);

    if (cell.lane == LANE_I32)
        read_integers(LANE_I32, tuples, cell.offset, count, values, out);
    else if (cell.lane == LANE_I64)
        read_integers(LANE_I64, tuples, cell.offset, count, values, out);
    else if (cell.lane == LANE_F64)
        read_sized(8, tuples, cell.offset, count, values);
    else if (cell.lane == LANE_TEXT)
        read_texts(tuples, cell.offset, count, (struct text *)values);
    else
        read_sized(16, tuples, cell.offset, count, values);
    return 0;
}

int tuples_read(const struct tuple_layout *layout, size_t column_count, char *const *tuples,
                size_t count, struct arena *arena, struct vector *out, struct error *err)
{
    unsigned any_null = 0;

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
        for (size_t first = 0; first < count; first += 64) {
            uint64_t word = 0;
            for (size_t i = MIN(count, first + 64); i-- > first;)
                word = 2 * word + tuple_is_null(layout, tuples[i], column);
            nulls[first / 64] = word;
        }
    }
    return 0;
}
