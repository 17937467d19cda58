/* format.h: what an output format gives to render.c.
 *
 * A text file is its header, each batch's text and its footer. A batch's text depends only on the
 * batch and the layout, so batches can be written in any order, on any thread, and again.
 * Other files cannot be cut up like that, and are spooled whole.
 */
#pragma once

#include "store/base/buffer.h"
#include "store/format/render.h"
#include "store/format/spool.h"

/* What all the batches of a file share. */
struct layout {
    const struct schema *schema;
    enum isa isa;
    atomic_size_t *widths;    /* of each column, if the format has a survey; they start at 0 */
    const struct text *leads; /* if set, what precedes each cell of a line, and then its end */
    struct arena arena;       /* for those */
};

/* One thread's means of writing. A format resets the arenas as it likes. */
struct writer {
    const struct layout *layout;
    struct buffer *out; /* whoever gave it checks it for failure */
    struct arena batch_arena, tile_arena;
    bool at_first_row;    /* the batch is the first of the whole file */
    bool only_measures;   /* a format may then count text instead of writing it */
    size_t counted_bytes; /* what it has so left out */
};

/* The batch has no mask. */
typedef int batch_writer(struct writer *writer, const struct batch *batch, struct error *err);

/* Appends a whole file to `spool`. The same rows always give the same bytes. */
typedef int file_writer(struct rows *rows, const struct runtime *runtime, struct job *job,
                        struct spool *spool, struct error *err);

struct format {
    const char *extension;
    file_writer *write_file; /* if set, nothing below is */

    bool has_stored_sizes; /* those that struct rows knows; otherwise a size needs the text */
    /* If set, sees every batch before anything is written, to complete the layout. What it leaves
     * in `out` is dropped. */
    batch_writer *survey;
    /* If set, comes after the survey, and may add to the layout too. */
    int (*write_header)(struct writer *writer, struct layout *layout, struct error *err);
    batch_writer *write_batch;
    const char *footer; /* may be NULL */
};

void writer_init(struct writer *writer, const struct layout *layout, struct buffer *out);
void writer_fini(struct writer *writer);
