#include "store/format/json_write.h"

#include "store/format/csv_kernels.h"
#include "store/format/lines.h"
#include "store/vector/value_text.h"

static ALWAYS_INLINE char *escape_byte(char *out, uint8_t byte)
{
    static const char letters[256] = { ['\b'] = 'b', ['\f'] = 'f', ['\n'] = 'n', ['\r'] = 'r',
                                       ['\t'] = 't', ['"'] = '"',  ['\\'] = '\\' };

    if (letters[byte]) {
        *out++ = '\\';
        *out++ = letters[byte];
    } else if (byte < ' ') {
        out = mempcpy(out, "\\u00", strlen("\\u00"));
        *out++ = (char)('0' + byte / 16);
        *out++ = "0123456789abcdef"[byte % 16];
    } else {
        *out++ = (char)byte;
    }
    return out;
}

static int escape_cells(struct text *cells, size_t count, uint64_t nulls, enum isa isa,
                        struct arena *arena, struct error *err)
{
    uint64_t marked = csv_kernels_for(isa)->find_escapes(cells, count, '"');

    return lines_escape_bytes(cells, marked & ~nulls, escape_byte, arena, err);
}

static uint64_t strings_among(enum type_id id, const struct text *cells, size_t count)
{
    uint64_t words = 0;

    if (id != TYPE_REAL && id != TYPE_DOUBLE)
        return id <= TYPE_NUMERIC ? 0 : UINT64_MAX;
    for (size_t i = 0; i < count; i++)
        words |= (uint64_t)(cells[i].size && !is_digit(cells[i].data[cells[i].size - 1])) << i;
    return words;
}

static const char null_word[sizeof "null" + MEMORY_SLACK] = "null";
static const struct text null = { null_word, sizeof "null" - 1 };
static const struct line_style style = { escape_cells, .escapes_bytea = true, .null = &null,
                                         .quoted = strings_among };

void json_append_string(struct buffer *out, struct text text)
{
    enum { STEP_BYTES = 4096 };

    buffer_puts(out, "\"");
    for (size_t at = 0; at < text.size;) {
        size_t end = MIN(text.size, at + STEP_BYTES);
        char *next = buffer_reserve(out, (end - at) * ESCAPE_MAX_BYTES);
        if (!next)
            return;
        while (at < end)
            next = escape_byte(next, text.data[at++]);
        out->size = next - out->data;
    }
    buffer_puts(out, "\"");
}

int json_append_value(struct buffer *out, struct type type, const struct value *value,
                      struct arena *arena, struct error *err)
{
    char room[PRINT_ROOM];
    struct text text = { room, 0 };

    if (type_lane(type) == LANE_TEXT)
        TRY(value_format(type, value, arena, &text, err));
    else
        text.size = value_print(room, type, value) - room;
    if (strings_among(type.id, &text, 1))
        json_append_string(out, text);
    else
        buffer_append(out, text.data, text.size);
    return 0;
}

/* A line is `start`, then an object, then `end`. */
static int make_leads(struct writer *writer, struct layout *layout, const char *start,
                      const char *end, struct error *err)
{
    size_t count = layout->schema->column_count;
    struct text *leads = ARENA_NEW(&layout->arena, struct text, count + 1);
    struct schema unique;

    if (!leads)
        return error_memory(err);
    TRY(schema_with_unique_names(layout->schema, &layout->arena, &unique, err));
    for (size_t c = 0; c <= count; c++) {
        const char *before = c ? "" : start;
        struct text key;
        if (c < count) {
            TRY(lines_escape_name(writer, escape_cells, unique.columns[c].name, &key, err));
            leads[c].data = arena_printf(&layout->arena, "%s%c\"%.*s\":", before, c ? ',' : '{',
                                         (int)key.size, key.data);
        } else {
            leads[c].data = arena_printf(&layout->arena, "%s%s}%s", before, c ? "" : "{", end);
        }
        if (!leads[c].data)
            return error_memory(err);
        leads[c].size = strlen(leads[c].data);
    }
    layout->leads = leads;
    return 0;
}

int jsonl_write_header(struct writer *writer, struct layout *layout, struct error *err)
{
    return make_leads(writer, layout, "", "\n", err);
}

int jsonl_write_batch(struct writer *writer, const struct batch *batch, struct error *err)
{
    return lines_write(writer, &style, batch, err);
}

int json_write_header(struct writer *writer, struct layout *layout, struct error *err)
{
    buffer_puts(writer->out, "[");
    return make_leads(writer, layout, ",\n", "", err);
}

/* A row brings the comma before it, since a stream cannot know which row is the last. */
int json_write_batch(struct writer *writer, const struct batch *batch, struct error *err)
{
    struct buffer *out = writer->out;
    size_t start = out->size;

    TRY(lines_write(writer, &style, batch, err));
    if (writer->at_first_row && writer->only_measures)
        writer->counted_bytes--;
    else if (writer->at_first_row)
        memmove(out->data + start, out->data + start + 1, --out->size - start);
    return 0;
}
