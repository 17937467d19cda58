/* footer.h: the directory of a segment: its columns, and each chunk's statistics and extents. */
#pragma once

#include "store/table/segment_file.h"
#include "store/table/sketch.h"
#include "store/table/statistics.h"
#include "store/vector/schema.h"

/* A codebook or a page: its place in the cache and on disk. */
struct chunk_part {
    struct cache_slot slot;
    struct extent extent;
    uint32_t first_row, row_count; /* of a page */
};

struct chunk_pages {
    struct segment_file *file;
    size_t page_count;
    const uint64_t *csv_bytes; /* of each block */
    struct chunk_part codebook;
    uint8_t page_of_block[CHUNK_MAX_BLOCKS];
    struct chunk_part pages[];
};

/* What the manifest knows of a segment's rows. */
struct row_totals {
    uint64_t row_count, block_count, csv_bytes;
};

struct footer {
    struct schema schema; /* only the columns' ids and types */
    size_t group_count;
    struct row_group *groups;
    struct cursor *sketches; /* of each column, for sketch_merge() */
    struct row_totals totals;
    struct arena arena;
};

/* A footer is its columns, each followed by its sketch, then for each row group a heading and that
 * group's chunks. */
void footer_put_columns(struct buffer *out, size_t column_count);
void footer_put_column(struct buffer *out, const struct column *column,
                       const struct sketch *sketch);
void footer_put_group(struct buffer *out, size_t row_count);
/* `extents` are those of the codebook and then of each page. */
void footer_put_chunk(struct buffer *out, size_t row_count, const struct statistics *statistics,
                      const struct encoded_chunk *encoded, const struct extent *extents);

/* These borrow `file`. Malformed bytes are EIO. */
int footer_parse(struct segment_file *file, const void *data, size_t size, struct footer **out,
                 struct error *err) MUST_CHECK;
/* Reads one chunk into `arena`, and adds its CSV length in each block to `csv_bytes`. */
int footer_get_chunk(struct cursor *in, struct segment_file *file, struct type type,
                     size_t row_count, struct arena *arena, struct chunk *out, uint64_t *csv_bytes,
                     struct error *err) MUST_CHECK;

/* These drop what is cached. No reader is open. */
void footer_destroy(struct footer *footer);
void footer_forget_chunk(const struct chunk *chunk);
