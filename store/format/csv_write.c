#include "store/format/csv_write.h"

#include "store/format/csv_kernels.h"
#include "store/format/lines.h"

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

static const struct line_style style = { quote_cells, .separator = ',' };

int csv_write_header(struct writer *writer, struct layout *layout, struct error *err)
{
    (void)layout;
    return lines_write_names(writer, &style, err);
}

int csv_write_batch(struct writer *writer, const struct batch *batch, struct error *err)
{
    return lines_write(writer, &style, batch, err);
}
