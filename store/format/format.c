#include "store/format/format.h"

#include "store/format/csv_write.h"
#include "store/format/render.h"
#include "store/format/txt_write.h"

static const struct format formats[] = {
    { .extension = "csv",
      .has_stored_sizes = true,
      .write_header = csv_write_header,
      .write_batch = csv_write_batch },
    { .extension = "txt",
      .survey = txt_survey,
      .write_header = txt_write_header,
      .write_batch = txt_write_batch },
};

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
