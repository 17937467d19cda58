#include "store/format/csv_write.h"

#include "store/format/csv_kernels.h"
#include "store/format/spell.h"

/* A column of the batch being written. */
struct csv_column {
    struct vector vector;
    struct dictionary quoted; /* if used, `vector` points to it */
    bool may_need_quotes;
    struct text cells[TILE_ROWS];
};

/* A cell up to this long is copied with no test of its size. */
enum { COPY_BYTES = 2 * sizeof(uint128) };

static ALWAYS_INLINE char *copy_cell(char *out, struct text cell)
{
    size_t at = 0;

    do {
        /* Through a copy, as what follows the cell may be `out` itself. */
        uint128 low, high;
        memcpy(&low, cell.data + at, sizeof low);
        memcpy(&high, cell.data + at + sizeof low, sizeof high);
        memcpy(out + at, &low, sizeof low);
        memcpy(out + at + sizeof low, &high, sizeof high);
        at += COPY_BYTES;
    } while (at < cell.size);
    return out + cell.size;
}

/* Writes `text` as the quoted field of `size` bytes that it was measured to be. */
static void write_quoted(char *out, struct text text, size_t size)
{
    *out++ = '"';
    if (size == text.size + 2) {
        out = copy_cell(out, text);
    } else {
        for (size_t i = 0; i < text.size; i++) {
            out[0] = out[1] = text.data[i];
            out += 1 + (text.data[i] == '"');
        }
    }
    *out = '"';
}

/* Replaces those of up to TILE_ROWS cells that need quotes with quoted copies. */
static int quote_cells(struct text *cells, size_t count, uint64_t nulls, enum isa isa,
                       struct arena *arena, struct error *err)
{
    uint32_t sizes[TILE_ROWS];
    uint64_t grown = 0;
    size_t room = COPY_BYTES;

    csv_kernels_for(isa)->field_sizes(cells, count, sizes);
    for (size_t i = 0; i < count; i++) {
        uint64_t grows = sizes[i] != cells[i].size;
        grown |= grows << i;
        room += grows * sizes[i];
    }
    grown &= ~nulls;
    if (!grown)
        return 0;

    char *out = arena_bytes(arena, room);
    if (!out)
        return error_memory(err);
    for (; grown; grown &= grown - 1) {
        size_t i = __builtin_ctzll(grown);
        write_quoted(out, cells[i], sizes[i]);
        cells[i] = (struct text){ out, sizes[i] };
        out += sizes[i];
    }
    return 0;
}

static int quote_dictionary(struct writer *writer, struct csv_column *column, struct error *err)
{
    const struct dictionary *plain = column->vector.dictionary;
    struct text *entries =
        arena_copy(&writer->batch_arena, plain->entries, plain->count * sizeof *entries);
    if (!entries)
        return error_memory(err);

    for (size_t i = 0; i < plain->count; i += TILE_ROWS)
        TRY(quote_cells(entries + i, MIN(plain->count - i, TILE_ROWS), 0, writer->layout->isa,
                        &writer->batch_arena, err));
    column->quoted = (struct dictionary){ .count = plain->count, .entries = entries };
    column->vector.dictionary = &column->quoted;
    column->may_need_quotes = false;
    return 0;
}

static int spell_fields(struct writer *writer, struct type type, struct csv_column *column,
                        size_t first, size_t count, struct error *err)
{
    TRY(spell_tile(type, &column->vector, first, count, &writer->tile_arena, column->cells, err));
    if (!column->may_need_quotes)
        return 0;
    return quote_cells(column->cells, count, tile_nulls(&column->vector, first),
                       writer->layout->isa, &writer->tile_arena, err);
}

static char *join_lines(char *out, const struct csv_column *columns, size_t column_count,
                        size_t row_count)
{
    for (size_t row = 0; row < row_count; row++) {
        for (size_t c = 0; c < column_count; c++) {
            out = copy_cell(out, columns[c].cells[row]);
            *out++ = ',';
        }
        out[-1] = '\n';
    }
    return out;
}

static int write_tile(struct writer *writer, struct csv_column *columns, size_t first, size_t count,
                      struct error *err)
{
    const struct schema *schema = writer->layout->schema;
    size_t size = count * schema->column_count;

    arena_reset(&writer->tile_arena);
    for (size_t c = 0; c < schema->column_count; c++) {
        TRY(spell_fields(writer, schema->columns[c].type, &columns[c], first, count, err));
        for (size_t row = 0; row < count; row++)
            size += columns[c].cells[row].size;
    }
    char *out = buffer_reserve(writer->out, size);
    if (!out)
        return error_memory(err);
    writer->out->size += join_lines(out, columns, schema->column_count, count) - out;
    return 0;
}

int csv_write_batch(struct writer *writer, const struct batch *batch, struct error *err)
{
    const struct schema *schema = writer->layout->schema;

    assert(!batch->live && batch->column_count == schema->column_count);
    if (schema->column_count == 0)
        return 0;
    arena_reset(&writer->batch_arena);
    struct csv_column *columns =
        arena_alloc(&writer->batch_arena, schema->column_count * sizeof *columns);
    if (!columns)
        return error_memory(err);

    for (size_t c = 0; c < schema->column_count; c++) {
        const struct vector *vector = &batch->columns[c];
        columns[c].vector = *vector;
        columns[c].may_need_quotes = schema->columns[c].type.id == TYPE_TEXT;
        if (columns[c].may_need_quotes && vector->form == FORM_DICTIONARY &&
            vector->dictionary->count < batch->row_count)
            TRY(quote_dictionary(writer, &columns[c], err));
    }
    for (size_t first = 0; first < batch->row_count; first += TILE_ROWS)
        TRY(write_tile(writer, columns, first, MIN(batch->row_count - first, TILE_ROWS), err));
    return 0;
}

int csv_write_header(struct writer *writer, struct error *err)
{
    const struct schema *schema = writer->layout->schema;

    for (size_t c = 0; c < schema->column_count; c++) {
        /* A name has no slack of its own. */
        const char *name = schema->columns[c].name;
        arena_reset(&writer->tile_arena);
        struct text cell = { arena_strdup(&writer->tile_arena, name), strlen(name) };
        if (!cell.data)
            return error_memory(err);
        TRY(quote_cells(&cell, 1, 0, writer->layout->isa, &writer->tile_arena, err));
        buffer_puts(writer->out, c ? "," : "");
        buffer_append(writer->out, cell.data, cell.size);
    }
    buffer_puts(writer->out, "\n");
    return 0;
}
