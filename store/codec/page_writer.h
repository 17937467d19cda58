/* page_writer.h: a chunk on its way in: the values, and the pages that its blocks are added to. */
#pragma once

#include "store/base/buffer.h"
#include "store/codec/encoding.h"

struct source {
    enum lane lane; /* the column's; integers may come in a narrower one */
    const struct vector *values;
    size_t row_count, block_count;
    bool has_words; /* every value is a double or an integer that fits 64 bits */
    size_t longest; /* of text, in bytes */
    size_t text_bytes[CHUNK_MAX_BLOCKS];
    enum isa isa;
    struct arena *arena;
};

void source_init(struct source *source, enum lane lane, const struct vector *values,
                 size_t row_count, enum isa isa, struct arena *arena);

static inline size_t source_block_rows(const struct source *source, size_t block)
{
    return MIN(source->row_count - block * BATCH_ROWS, BATCH_ROWS);
}

/* The rows from 64 * `word` on that exist and are not NULL, as one word of a mask. */
static inline uint64_t source_present_word(const struct source *source, size_t word)
{
    if (word * 64 >= source->row_count)
        return 0;
    uint64_t rows = UINT64_MAX >> (64 - MIN(source->row_count - word * 64, 64));
    return source->values->nulls ? rows & ~source->values->nulls[word] : rows;
}

/* The same for a block. */
void source_present(const struct source *source, size_t block, uint64_t *mask);

/* The 64 bits of a value, given `has_words`. */
static inline uint64_t source_word(const struct source *source, size_t row)
{
    const void *data = source->values->data;
    switch (source->values->lane) {
    case LANE_I32:
        return (int64_t)((const int32_t *)data)[row];
    case LANE_I64:
        return ((const int64_t *)data)[row];
    case LANE_F64:
        return real_bits(((const double *)data)[row]);
    default:
        return ((const int128 *)data)[row];
    }
}

/* Gives each of the BATCH_ROWS rows that is not `present` a neighbour's key, or 0 if none is. That
 * widens no bound and ends no run. */
void fill_gaps(uint64_t *keys, const uint64_t *present);

/* What every codebook starts with, on disk. */
struct codebook_header {
    uint64_t scheme;
    uint64_t top; /* no key is greater */
};

struct page_writer {
    const struct source *source;
    struct vector values; /* as in struct encoded_chunk */
    size_t page_bytes;
    struct codebook_header *codebook;
    size_t codebook_bytes;
    struct page *pages;
    size_t page_count;
    /* The open page holds the blocks from `first_block` up to `block_count`. */
    size_t first_block, block_count;
    struct block_header headers[CHUNK_MAX_BLOCKS];
    struct buffer body;
};

void page_writer_init(struct page_writer *writer, const struct source *source, size_t page_bytes);
void page_writer_fini(struct page_writer *writer);

/* Returns the scheme's part of the codebook for the caller to fill, or NULL without memory. */
void *page_writer_add_codebook(struct page_writer *writer, uint64_t top, size_t size_bytes)
    MUST_CHECK;

/* Adds the next block, with the source's NULLs and the scheme's own `flags`. Returns its tail for
 * the caller to fill at once, or NULL without memory. */
void *page_writer_add_block(struct page_writer *writer, const uint64_t *keys, unsigned flags,
                            size_t tail_bytes) MUST_CHECK;

int page_writer_finish(struct page_writer *writer, unsigned scheme, struct encoded_chunk *out,
                       struct error *err) MUST_CHECK;
