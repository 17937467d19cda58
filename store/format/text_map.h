/* text_map.h: where each batch's text lies in a file, and the making of that text.
 *
 * Once built, a map does not change, and any number of threads may write from it.
 */
#pragma once

#include "store/format/format.h"
#include "store/vector/rows.h"

struct text_map {
    struct rows *rows;
    const struct format *format;
    struct file_part part;
    struct runtime runtime;
    struct layout layout;
    bool is_laid_out;
    struct buffer header;
    struct text footer;
    uint64_t *offsets; /* of each batch and then of the footer; NULL until built */
};

/* Takes its own reference to `rows`. */
void text_map_init(struct text_map *map, struct rows *rows, const struct format *format,
                   struct file_part part, const struct runtime *runtime);
void text_map_fini(struct text_map *map);

/* The size of the file. For a format with stored sizes, this does not build the map. */
int text_map_size(struct text_map *map, struct job *job, uint64_t *size_bytes, struct error *err)
    MUST_CHECK;

/* Does nothing if the map is built. The functions below need that. */
int text_map_build(struct text_map *map, struct job *job, struct error *err) MUST_CHECK;

/* The batch that has the byte at `offset`, which is after the header; or else the batch count. */
size_t text_map_find(const struct text_map *map, uint64_t offset);

/* Replaces `out` with the text of the batches from `first` to before `end`. Fails with EIO if one
 * does not have its size, and with ECANCELED once `job` is cancelled. */
int text_map_write(const struct text_map *map, size_t first, size_t end, struct job *job,
                   struct buffer *out, struct error *err) MUST_CHECK;
