#include "store/format/txt_write.h"

#include "store/format/escape.h"
#include "store/format/spell.h"

enum alignment { ALIGN_LEFT, ALIGN_CENTRE, ALIGN_RIGHT };

/* Appends the cell, and returns its width. */
static size_t append_cell(struct buffer *out, struct text cell, enum type_id id)
{
    if (id == TYPE_TEXT)
        return escape_controls(out, cell.data, cell.size);
    buffer_append(out, cell.data, cell.size);
    return cell.size;
}

static size_t cell_width(struct buffer *out, struct text cell, enum type_id id)
{
    if (id != TYPE_TEXT || is_plain_text(cell.data, cell.size))
        return cell.size;
    size_t size = out->size, width = escape_controls(out, cell.data, cell.size);
    out->size = size;
    return width;
}

static void widen(atomic_size_t *column_width, size_t width)
{
    size_t seen = atomic_load(column_width);

    width = MIN(width, TXT_MAX_WIDTH);
    while (seen < width && !atomic_compare_exchange_weak(column_width, &seen, width))
        continue;
}

int txt_survey(struct writer *writer, const struct batch *batch, struct error *err)
{
    struct text cells[TILE_ROWS];

    for (size_t c = 0; c < batch->column_count; c++) {
        struct type type = writer->layout->schema->columns[c].type;
        for (size_t first = 0; first < batch->row_count; first += TILE_ROWS) {
            size_t count = MIN(batch->row_count - first, TILE_ROWS);
            arena_reset(&writer->tile_arena);
            TRY(spell_tile(type, &batch->columns[c], first, count, writer->layout->isa,
                           &writer->tile_arena, cells, err));
            size_t width = 0;
            for (size_t row = 0; row < count; row++) {
                size_t this_width = cell_width(writer->out, cells[row], type.id);
                width = MAX(width, this_width);
            }
            widen(&writer->layout->widths[c], width);
        }
    }
    return 0;
}

static void append_repeated(struct buffer *out, char byte, size_t count)
{
    char *end = buffer_reserve(out, count);

    if (end) {
        memset(end, byte, count);
        out->size += count;
    }
}

/* No line ends in padding. */
static void write_cell(struct writer *writer, size_t column, struct text cell, enum type_id id,
                       enum alignment alignment)
{
    struct buffer *out = writer->out;
    size_t column_width = atomic_load(&writer->layout->widths[column]), used = 0;
    bool last = column + 1 == writer->layout->schema->column_count;

    if (last && cell.size == 0)
        return;
    if (alignment != ALIGN_LEFT) {
        size_t spare = column_width - MIN(cell_width(out, cell, id), column_width);
        used = alignment == ALIGN_RIGHT ? spare : spare / 2;
    }
    append_repeated(out, ' ', 1 + used);
    used += append_cell(out, cell, id);
    if (!last) {
        append_repeated(out, ' ', 1 + column_width - MIN(used, column_width));
        buffer_puts(out, "|");
    }
}

int txt_write_header(struct writer *writer, struct layout *layout, struct error *err)
{
    struct buffer *out = writer->out;

    for (size_t c = 0; c < layout->schema->column_count; c++) {
        /* A name has no slack of its own. */
        const char *name = arena_strdup(&writer->tile_arena, layout->schema->columns[c].name);
        if (!name)
            return error_memory(err);
        struct text cell = { name, strlen(name) };
        widen(&layout->widths[c], cell_width(out, cell, TYPE_TEXT));
        write_cell(writer, c, cell, TYPE_TEXT, ALIGN_CENTRE);
    }
    buffer_puts(out, "\n");
    for (size_t c = 0; c < layout->schema->column_count; c++) {
        buffer_puts(out, c ? "+" : "");
        append_repeated(out, '-', atomic_load(&layout->widths[c]) + 2);
    }
    buffer_puts(out, "\n");
    return buffer_check(out, err);
}

int txt_write_batch(struct writer *writer, const struct batch *batch, struct error *err)
{
    const struct column *columns = writer->layout->schema->columns;

    for (size_t first = 0; first < batch->row_count; first += TILE_ROWS) {
        size_t count = MIN(batch->row_count - first, TILE_ROWS);
        arena_reset(&writer->tile_arena);
        struct text *cells =
            arena_alloc(&writer->tile_arena, batch->column_count * count * sizeof *cells);
        if (!cells)
            return error_memory(err);

        for (size_t c = 0; c < batch->column_count; c++)
            TRY(spell_tile(columns[c].type, &batch->columns[c], first, count, writer->layout->isa,
                           &writer->tile_arena, cells + c * count, err));
        for (size_t row = 0; row < count; row++) {
            for (size_t c = 0; c < batch->column_count; c++)
                write_cell(writer, c, cells[c * count + row], columns[c].type.id,
                           type_is_number(columns[c].type.id) ? ALIGN_RIGHT : ALIGN_LEFT);
            buffer_puts(writer->out, "\n");
        }
    }
    return 0;
}
