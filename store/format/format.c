#include "store/format/format.h"

#include "store/format/chart/svg_write.h"
#include "store/format/csv_write.h"
#include "store/format/json_write.h"
#include "store/format/md_write.h"
#include "store/format/parquet/write.h"
#include "store/format/tsv_write.h"
#include "store/format/txt_write.h"
#include "store/format/xlsx_write.h"

static const struct format formats[] = {
    { "csv", .has_stored_sizes = true, .write_header = csv_write_header,
      .write_batch = csv_write_batch },
    { "tsv", .write_header = tsv_write_header, .write_batch = tsv_write_batch },
    { "json", .write_header = json_write_header, .write_batch = json_write_batch,
      .footer = JSON_FOOTER },
    { "jsonl", .write_header = jsonl_write_header, .write_batch = jsonl_write_batch },
    { "md", .write_header = md_write_header, .write_batch = md_write_batch },
    { "txt", .survey = txt_survey, .write_header = txt_write_header,
      .write_batch = txt_write_batch },
    { "parquet", parquet_write },
    { "xlsx", xlsx_write },
    { "svg", svg_write },
};

const struct format format_column = { "", .write_batch = tsv_write_batch };

bool format_is_spooled(const struct format *format)
{
    return format->write_file;
}

bool format_is_line_based(const struct format *format)
{
    return !format->write_file && !format->survey && !format->footer;
}

bool format_has_stored_sizes(const struct format *format)
{
    return format->has_stored_sizes;
}

const struct format *format_find(const char *extension)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (strcmp(formats[i].extension, extension) == 0)
            return &formats[i];
    return NULL;
}

void writer_init(struct writer *writer, const struct layout *layout, struct buffer *out)
{
    *writer = (struct writer){ .layout = layout, .out = out };
    arena_init(&writer->batch_arena, out->budget);
    arena_init(&writer->tile_arena, out->budget);
}

void writer_fini(struct writer *writer)
{
    arena_fini(&writer->batch_arena);
    arena_fini(&writer->tile_arena);
}
