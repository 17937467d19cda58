/* format.h: what a text format gives to render.c.
 *
 * A file is its header and then each batch's text. That text depends only on the batch and the
 * layout, so batches can be written in any order, on any thread, and again.
 */
#pragma once

#include "store/base/buffer.h"
#include "store/vector/schema.h"
#include "store/vector/vector.h"

/* What all the batches of a file share. */
struct layout {
    const struct schema *schema;
    enum isa isa;
    atomic_size_t *widths; /* of each column, if the format has a survey; they start at 0 */
};

/* One thread's means of writing. A format resets the arenas as it likes. */
struct writer {
    const struct layout *layout;
    struct buffer *out; /* whoever gave it checks it for failure */
    struct arena batch_arena, tile_arena;
};

/* The batch has no mask. */
typedef int batch_writer(struct writer *writer, const struct batch *batch, struct error *err);

struct format {
    const char *extension;
    bool has_stored_sizes; /* those that struct rows knows; otherwise a size needs the text */
    /* If set, sees every batch before anything is written, to complete the layout. What it leaves
     * in `out` is dropped. */
    batch_writer *survey;
    /* Comes after the survey, and may add to the layout too. */
    int (*write_header)(struct writer *writer, struct error *err);
    batch_writer *write_batch;
};

void writer_init(struct writer *writer, const struct layout *layout, struct buffer *out);
void writer_fini(struct writer *writer);
