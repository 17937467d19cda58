#include "store/format/tsv_write.h"

#include "store/format/csv_kernels.h"
#include "store/format/lines.h"

static char *escape_byte(char *out, uint8_t byte)
{
    static const char letters[256] = { ['\t'] = 't', ['\n'] = 'n', ['\r'] = 'r', ['\\'] = '\\' };

    if (letters[byte])
        *out++ = '\\';
    *out++ = letters[byte] ? letters[byte] : (char)byte;
    return out;
}

static int escape_cells(struct text *cells, size_t count, uint64_t nulls, enum isa isa,
                        struct arena *arena, struct error *err)
{
    uint64_t marked = csv_kernels_for(isa)->find_escapes(cells, count, '\\');

    return lines_escape_bytes(cells, marked & ~nulls, escape_byte, arena, err);
}

static const struct line_style style = { escape_cells, .escapes_bytea = true, .separator = '\t' };

int tsv_write_header(struct writer *writer, struct layout *layout, struct error *err)
{
    (void)layout;
    return lines_write_names(writer, &style, err);
}

int tsv_write_batch(struct writer *writer, const struct batch *batch, struct error *err)
{
    return lines_write(writer, &style, batch, err);
}
