/* block.h: where a block's parts lie in its page. docs/encodings.md has the whole layout.
 *
 * Each row of a block has a key: an unsigned 64-bit number, to which the chunk's scheme gives a
 * meaning. A key is the block's base plus the row's 32-bit code. In a wide block the code gives
 * only the upper half of that difference, and the lower half is stored plainly.
 *
 * B1. All BATCH_ROWS codes exist and are at most the span, for NULL rows and past the end too.
 * B2. No key is above the codebook's top.
 *
 * page_check() proves both, so readers index by keys without testing them.
 */
#pragma once

#include "store/codec/codec.h"

enum {
    LINE_BYTES = 64, /* a cache line; each part of a page starts on one */
    NULLS_BYTES = BATCH_ROWS / 8,
    LOW_HALVES_BYTES = BATCH_ROWS * 4,
};

#define LINE_ALIGNED __attribute__((aligned(LINE_BYTES)))

/* These numbers and the header are stored on disk. */
enum encoding_id { ENCODING_CONSTANT, ENCODING_PACKED, ENCODING_RUNS, ENCODING_DELTA };

enum {
    BLOCK_ENCODING = 3, /* the bits that hold an encoding_id */
    BLOCK_WIDE = 4,
    BLOCK_NULLS = 8,
    BLOCK_EXCEPTIONS = 16, /* ALP only */
    BLOCK_FSST = 32,       /* text only */
};

struct block_header {
    uint64_t base;
    uint32_t span;
    uint16_t codes_line; /* where the codes start, in lines from the start of the page */
    uint8_t flags;
    uint8_t parameter; /* the bits in a packed number, or the number of runs */
};

struct block {
    const struct block_header *header;
    const char *codes;
    size_t row_count;
    enum isa isa;
    const char *ahead; /* the codes of a later block, which is likely to be read too */
};

/* `row` is any of the block's rows, numbered within the chunk. */
static inline const struct block_header *page_header(const struct page *page, size_t row)
{
    return (const struct block_header *)page->data + (row - page->first_row) / BATCH_ROWS;
}

static inline const char *page_codes(const struct page *page, const struct block_header *header)
{
    return (const char *)page->data + (size_t)header->codes_line * LINE_BYTES;
}

static inline struct block page_block(const struct page *page, size_t block, enum isa isa)
{
    size_t first_row = block * BATCH_ROWS;
    const struct block_header *header = page_header(page, first_row);
    size_t rows_left = page->first_row + page->row_count - first_row;
    const char *codes = page_codes(page, header);
    return (struct block){ header, codes, MIN(rows_left, BATCH_ROWS), isa, codes };
}

static inline struct block reader_block(const struct chunk_reader *reader, size_t block)
{
    return page_block(reader->pages[block], block, reader->isa);
}

/* The bytes that precede the codes: the NULL mask, then the low halves. */
static inline size_t block_lead_bytes(unsigned flags)
{
    return (flags & BLOCK_NULLS ? NULLS_BYTES : 0) + (flags & BLOCK_WIDE ? LOW_HALVES_BYTES : 0);
}

static inline const uint64_t *block_nulls(const struct block *block)
{
    unsigned flags = block->header->flags;
    return flags & BLOCK_NULLS ? (const uint64_t *)(block->codes - block_lead_bytes(flags)) : NULL;
}

static inline const uint32_t *block_low_halves(const struct block *block)
{
    return (const uint32_t *)(block->codes - LOW_HALVES_BYTES);
}

/* A bound on the block's keys, in a chunk whose keys go up to `top`. */
static inline uint64_t header_top(const struct block_header *header, uint64_t top)
{
    uint64_t span = header->span;
    if (header->flags & BLOCK_WIDE)
        span = span << 32 | UINT32_MAX;
    return header->base + MIN(span, top - header->base);
}

/* Ascending rows of a chunk. */
struct row_list {
    const uint32_t *rows;
    size_t count;
};

/* The index after the last listed row that shares a block with the one at index `first`. */
static inline size_t row_list_block_end(struct row_list list, size_t first)
{
    size_t end = first + 1;
    while (end < list.count && list.rows[end] / BATCH_ROWS == list.rows[first] / BATCH_ROWS)
        end++;
    return end;
}

/* Memory gives its full speed to a tight loop only if it is asked this many bytes early. Between
 * two blocks that are decoded comes other work. */
enum { AHEAD_OF_LOOP = 12 << 10, AHEAD_OF_DECODING = 4 << 10 };

/* A block that is read as one of a run, which may go on in the next page. */
static inline struct block streamed_block(const struct chunk_reader *reader, size_t number,
                                          size_t ahead_bytes)
{
    struct block block = reader_block(reader, number);
    size_t later =
        number + MIN(divide_up(ahead_bytes * 8 / BATCH_ROWS, MAX(block.header->parameter, 1)),
                     CHUNK_AHEAD_BLOCKS);

    if (later < CHUNK_MAX_BLOCKS && reader->pages[later]) {
        const struct block_header *header = page_header(reader->pages[later], later * BATCH_ROWS);
        block.ahead = page_codes(reader->pages[later], header);
        prefetch_line((const char *)header + LINE_BYTES);
        for (size_t at = 0; header->flags & BLOCK_NULLS && at < NULLS_BYTES; at += LINE_BYTES)
            prefetch_line(block.ahead - block_lead_bytes(header->flags) + at);
    }
    return block;
}

/* The bits that `number` needs; none for 0. */
static inline unsigned bit_width(uint64_t number)
{
    return number ? 64 - __builtin_clzll(number) : 0;
}
