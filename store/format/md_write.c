#include "store/format/md_write.h"

#include "store/format/escape.h"
#include "store/format/lines.h"

static const bool markup[256] = {
    ['\\'] = true, ['`'] = true, ['*'] = true, ['_'] = true, ['['] = true, [']'] = true,
    ['<'] = true,  ['>'] = true, ['|'] = true, ['&'] = true, ['~'] = true, ['$'] = true,
};

static char *escape_markup(char *out, uint8_t byte)
{
    if (markup[byte])
        *out++ = '\\';
    *out++ = (char)byte;
    return out;
}

static int show_controls(struct text *cell, struct arena *arena, struct error *err)
{
    struct buffer shown;

    buffer_init(&shown, arena->budget);
    escape_controls(&shown, cell->data, cell->size);
    const char *copy = shown.failed ? NULL : arena_copy(arena, shown.data, shown.size);
    if (copy)
        *cell = (struct text){ copy, shown.size };
    buffer_fini(&shown);
    return copy ? 0 : error_memory(err);
}

static int escape_cells(struct text *cells, size_t count, uint64_t nulls, enum isa isa,
                        struct arena *arena, struct error *err)
{
    (void)nulls, (void)isa;
    for (size_t i = 0; i < count; i++) {
        bool has_markup = false;
        for (size_t at = 0; at < cells[i].size; at++)
            has_markup |= markup[(uint8_t)cells[i].data[at]];
        TRY(lines_escape_bytes(&cells[i], has_markup, escape_markup, arena, err));
        if (!is_plain_text(cells[i].data, cells[i].size))
            TRY(show_controls(&cells[i], arena, err));
    }
    return 0;
}

static const struct line_style style = { escape_cells, .escapes_bytea = true };

int md_write_header(struct writer *writer, struct layout *layout, struct error *err)
{
    static const char between[sizeof " | " + MEMORY_SLACK] = " | ";
    static const char end[sizeof " |\n" + MEMORY_SLACK] = " |\n";
    const struct schema *schema = layout->schema;
    struct buffer *out = writer->out;
    struct text *leads = ARENA_NEW(&layout->arena, struct text, schema->column_count + 1);

    if (!leads)
        return error_memory(err);
    for (size_t c = 0; c < schema->column_count; c++) {
        struct text name;
        TRY(lines_escape_name(writer, escape_cells, schema->columns[c].name, &name, err));
        leads[c] = (struct text){ between + !c, strlen(between) - !c };
        buffer_append(out, leads[c].data, leads[c].size);
        buffer_append(out, name.data, name.size);
    }
    leads[schema->column_count] = (struct text){ end, strlen(end) };
    buffer_puts(out, end);
    for (size_t c = 0; c < schema->column_count; c++)
        buffer_puts(out, type_is_number(schema->columns[c].type.id) ? "|--:" : "|---");
    buffer_puts(out, "|\n");
    layout->leads = leads;
    return 0;
}

int md_write_batch(struct writer *writer, const struct batch *batch, struct error *err)
{
    return lines_write(writer, &style, batch, err);
}
