#include "store/format/lines.h"

/* A column of the batch being written. */
struct line_column {
    struct vector vector;
    struct dictionary escaped; /* if used, `vector` points to it */
    bool needs_escapes;
    uint64_t quoted;
    struct text cells[TILE_ROWS];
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
                       struct line_column *column, size_t first, size_t count, struct error *err)
{
    uint64_t present = ~tile_nulls(&column->vector, first) & tile_rows(count);

    TRY(spell_tile(type, &column->vector, first, count, writer->layout->isa, &writer->tile_arena,
                   column->cells, err));
    if (column->needs_escapes)
        TRY(style->escape(column->cells, count, ~present, writer->layout->isa, &writer->tile_arena,
                          err));
    column->quoted = style->quoted ? style->quoted(type.id, column->cells, count) & present : 0;
    if (style->null)
        for (uint64_t nulls = ~present & tile_rows(count); nulls; nulls &= nulls - 1)
            column->cells[__builtin_ctzll(nulls)] = *style->null;
    return 0;
}

static char *join_separated(char *out, const struct line_column *columns, size_t column_count,
                            size_t row_count, char separator)
{
    for (size_t row = 0; row < row_count; row++) {
        for (size_t c = 0; c < column_count; c++) {
            out = copy_cell(out, columns[c].cells[row]);
            *out++ = separator;
        }
        out[-1] = '\n';
    }
    return out;
}

static char *join_led(char *out, const struct line_column *columns, size_t column_count,
                      size_t row_count, const struct text *leads)
{
    for (size_t row = 0; row < row_count; row++) {
        for (size_t c = 0; c < column_count; c++) {
            size_t quoted = columns[c].quoted >> row & 1;
            out = copy_cell(out, leads[c]);
            *out = '"';
            out = copy_cell(out + quoted, columns[c].cells[row]);
            *out = '"';
            out += quoted;
        }
        out = copy_cell(out, leads[column_count]);
    }
    return out;
}

static int write_tile(struct writer *writer, const struct line_style *style,
                      struct line_column *columns, size_t first, size_t count, struct error *err)
{
    const struct schema *schema = writer->layout->schema;
    const struct text *leads = writer->layout->leads;
    size_t size = leads ? count * leads[schema->column_count].size : 0;

    arena_reset(&writer->tile_arena);
    for (size_t c = 0; c < schema->column_count; c++) {
        TRY(spell_cells(writer, style, schema->columns[c].type, &columns[c], first, count, err));
        size += leads ? count * leads[c].size + 2 * (size_t)__builtin_popcountll(columns[c].quoted)
                      : count;
        for (size_t row = 0; row < count; row++)
            size += columns[c].cells[row].size;
    }
    if (writer->only_measures) {
        writer->counted_bytes += size;
        return 0;
    }
    char *out = buffer_reserve(writer->out, size);
    if (!out)
        return error_memory(err);
    char *end = leads ? join_led(out, columns, schema->column_count, count, leads)
                      : join_separated(out, columns, schema->column_count, count, style->separator);
    writer->out->size += end - out;
    return 0;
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
    if (!columns)
        return error_memory(err);

    for (size_t c = 0; c < schema->column_count; c++) {
        const struct vector *vector = &batch->columns[c];
        enum type_id id = schema->columns[c].type.id;
        columns[c].vector = *vector;
        columns[c].needs_escapes = id == TYPE_TEXT || (id == TYPE_BYTEA && style->escapes_bytea);
        if (id == TYPE_TEXT && vector->form == FORM_DICTIONARY &&
            vector->dictionary->count < batch->row_count)
            TRY(escape_dictionary(writer, style->escape, &columns[c], err));
    }
    for (size_t first = 0; first < batch->row_count; first += TILE_ROWS)
        TRY(write_tile(writer, style, columns, first, MIN(batch->row_count - first, TILE_ROWS),
                       err));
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
