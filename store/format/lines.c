#include "store/format/lines.h"

#include "store/format/line_kernels.h"

/* Another core has read the output's memory last, and small stores that overlap stall on each line
 * of it. So a tile is joined in the cache and then copied, unless it is larger than this. */
enum { STAGED_MAX_BYTES = 256 << 10 };

/* A column of the batch being written. */
struct line_column {
    struct vector vector;
    struct dictionary escaped; /* if used, `vector` points to it */
    bool needs_escapes;
};

int lines_escape_bytes(struct text *cells, uint64_t marked, byte_escaper *escape,
                       struct arena *arena, struct error *err)
{
    for (; marked; marked &= marked - 1) {
        struct text *cell = &cells[__builtin_ctzll(marked)];
        char spelling[ESCAPE_MAX_BYTES];
        size_t size = 0;
        for (size_t i = 0; i < cell->size; i++)
            size += escape(spelling, cell->data[i]) - spelling;

        char *copy = arena_bytes(arena, size), *out = copy;
        if (!copy)
            return error_memory(err);
        for (size_t i = 0; i < cell->size; i++)
            out = escape(out, cell->data[i]);
        *cell = (struct text){ copy, size };
    }
    return 0;
}

static int escape_dictionary(struct writer *writer, cell_escaper *escape,
                             struct line_column *column, struct error *err)
{
    const struct dictionary *plain = column->vector.dictionary;
    struct text *entries =
        arena_copy(&writer->batch_arena, plain->entries, plain->count * sizeof *entries);
    if (!entries)
        return error_memory(err);

    for (size_t i = 0; i < plain->count; i += TILE_ROWS)
        TRY(escape(entries + i, MIN(plain->count - i, TILE_ROWS), 0, writer->layout->isa,
                   &writer->batch_arena, err));
    column->escaped = (struct dictionary){ .count = plain->count, .entries = entries };
    column->vector.dictionary = &column->escaped;
    column->needs_escapes = false;
    return 0;
}

static int spell_cells(struct writer *writer, const struct line_style *style, struct type type,
                       const struct line_column *column, size_t first, size_t count,
                       struct tile_cells *out, struct error *err)
{
    uint64_t present = ~tile_nulls(&column->vector, first) & tile_rows(count);

    TRY(spell_tile(type, &column->vector, first, count, writer->layout->isa, &writer->tile_arena,
                   out->cells, err));
    if (column->needs_escapes)
        TRY(style->escape(out->cells, count, ~present, writer->layout->isa, &writer->tile_arena,
                          err));
    out->quoted = style->quoted ? style->quoted(type.id, out->cells, count) & present : 0;
    if (style->null)
        for (uint64_t nulls = ~present & tile_rows(count); nulls; nulls &= nulls - 1)
            out->cells[__builtin_ctzll(nulls)] = *style->null;
    return 0;
}

static int write_tile(struct writer *writer, const struct line_style *style,
                      const struct line_column *columns, struct tile_cells *tiles, size_t first,
                      size_t count, struct error *err)
{
    const struct schema *schema = writer->layout->schema;
    const struct line_kernels *join = line_kernels_for(writer->layout->isa);
    const struct text *leads = writer->layout->leads;
    size_t size = leads ? count * leads[schema->column_count].size : 0;

    arena_reset(&writer->tile_arena);
    for (size_t c = 0; c < schema->column_count; c++) {
        TRY(spell_cells(writer, style, schema->columns[c].type, &columns[c], first, count,
                        &tiles[c], err));
        size += leads ? count * leads[c].size + 2 * (size_t)__builtin_popcountll(tiles[c].quoted)
                      : count;
        size += join->measure(tiles[c].cells, count);
    }
    if (writer->only_measures) {
        writer->counted_bytes += size;
        return 0;
    }
    bool is_staged = size <= STAGED_MAX_BYTES;
    char *out =
        is_staged ? arena_alloc(&writer->tile_arena, size) : buffer_reserve(writer->out, size);
    if (!out)
        return error_memory(err);
    char *end = leads ? join->led(out, tiles, schema->column_count, count, leads)
                      : join->separated(out, tiles, schema->column_count, count, style->separator);
    if (is_staged)
        buffer_append(writer->out, out, end - out);
    else
        writer->out->size += end - out;
    return 0;
}

/* A result's batches have left the cache, and may be too short for the CPU to see a stream. */
static void prefetch_vector(const struct vector *vector, size_t row_count)
{
    size_t size =
        vector->form == FORM_CONSTANT ? 0 : MIN(row_count, 2 * TILE_ROWS) * vector_stride(vector);

    prefetch_line(vector->nulls);
    for (size_t at = 0; at < size; at += MEMORY_ALIGN)
        prefetch_line((const char *)vector->data + at);
}

int lines_write(struct writer *writer, const struct line_style *style, const struct batch *batch,
                struct error *err)
{
    const struct schema *schema = writer->layout->schema;

    assert(!batch->live && batch->column_count == schema->column_count);
    if (schema->column_count == 0 && !writer->layout->leads)
        return 0;
    arena_reset(&writer->batch_arena);
    struct line_column *columns =
        arena_alloc(&writer->batch_arena, schema->column_count * sizeof *columns);
    struct tile_cells *tiles =
        arena_alloc(&writer->batch_arena, schema->column_count * sizeof *tiles);
    if (!columns || !tiles)
        return error_memory(err);

    for (size_t c = 0; c < schema->column_count; c++) {
        const struct vector *vector = &batch->columns[c];
        enum type_id id = schema->columns[c].type.id;
        columns[c].vector = *vector;
        prefetch_vector(vector, batch->row_count);
        columns[c].needs_escapes = id == TYPE_TEXT || (id == TYPE_BYTEA && style->escapes_bytea);
        if (id == TYPE_TEXT && vector->form == FORM_DICTIONARY &&
            vector->dictionary->count < batch->row_count)
            TRY(escape_dictionary(writer, style->escape, &columns[c], err));
    }
    for (size_t first = 0; first < batch->row_count; first += TILE_ROWS)
        TRY(write_tile(writer, style, columns, tiles, first,
                       MIN(batch->row_count - first, TILE_ROWS), err));
    return 0;
}

int lines_escape_name(struct writer *writer, cell_escaper *escape, const char *name,
                      struct text *out, struct error *err)
{
    /* A name has no slack of its own. */
    arena_reset(&writer->tile_arena);
    *out = (struct text){ arena_strdup(&writer->tile_arena, name), strlen(name) };
    if (!out->data)
        return error_memory(err);
    return escape(out, 1, 0, writer->layout->isa, &writer->tile_arena, err);
}

int lines_write_names(struct writer *writer, const struct line_style *style, struct error *err)
{
    const struct schema *schema = writer->layout->schema;

    for (size_t c = 0; c < schema->column_count; c++) {
        struct text cell;
        TRY(lines_escape_name(writer, style->escape, schema->columns[c].name, &cell, err));
        buffer_append(writer->out, &style->separator, c > 0);
        buffer_append(writer->out, cell.data, cell.size);
    }
    buffer_puts(writer->out, "\n");
    return 0;
}
