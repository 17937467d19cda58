/* codec.h: the encodings of one column in one row group, which is called a chunk.
 *
 * C1. A chunk is a codebook, which may be empty, and pages of whole blocks. A block has BATCH_ROWS
 *     values; the chunk's last may have fewer.
 * C2. Every encoding can decode a block, filter it to a mask, and gather from it by position. Those
 *     of integers can also add it up.
 * C3. The bytes are the same whichever instruction set wrote them.
 * C4. Whatever bytes pass codebook_open() and page_check() are read without leaving them.
 *
 * Codebook and page bytes must be aligned and followed by slack as from memory_alloc(). `lane` is
 * always the type_lane() of the column; decoded integers may come in a narrower one.
 */
#pragma once

#include "store/vector/vector.h"

enum {
    CHUNK_MAX_BLOCKS = 128,
    CHUNK_AHEAD_BLOCKS = 8,
    CHUNK_MAX_ROWS = CHUNK_MAX_BLOCKS * BATCH_ROWS,
    PAGE_TARGET_BYTES = 447 << 10, /* at most */
};

/* Each jump to another page costs a scan as much as reading 32 KB, but one row needs a page of
 * every column in memory. With its cache entry, a page stays within one of the heap's size classes.
 */
static inline size_t page_target_bytes(size_t column_count)
{
    return column_count <= 20   ? PAGE_TARGET_BYTES
           : column_count <= 40 ? 223 << 10
           : column_count <= 80 ? 111 << 10
                                : 63 << 10;
}

struct page {
    const void *data;
    size_t size_bytes;
    uint32_t first_row, row_count; /* within the chunk */
};

struct encoded_chunk {
    const void *codebook;
    size_t codebook_bytes;
    size_t page_count;
    const struct page *pages;
    struct vector
        values; /* those given; text may have become a dictionary, with ascending entries */
};

/* Chooses encodings for a flat vector of 1 to CHUNK_MAX_ROWS rows; its bounds are not trusted.
 * Everything goes in `arena`. */
int chunk_encode(enum lane lane, const struct vector *values, size_t row_count, size_t page_bytes,
                 enum isa isa, struct arena *arena, struct encoded_chunk *out, struct error *err)
    MUST_CHECK;

/* What a chunk's blocks share, such as a dictionary, ready for use by any number of threads. */
struct codebook;

/* Borrows `data`; the codebook lives in `arena`. Malformed bytes are EIO. */
int codebook_open(enum lane lane, const void *data, size_t size_bytes, struct arena *arena,
                  const struct codebook **out, struct error *err) MUST_CHECK;

/* If it is a dictionary of text or integers, gives its ascending values, for vector_value() alone,
 * and returns how many. Otherwise returns 0. A chunk of NULLs has one value that no row has. */
size_t codebook_values(const struct codebook *codebook, struct vector *out);

/* What the chunk's encoding is called. */
const char *codebook_encoding(const struct codebook *codebook);

/* Malformed bytes are EIO. */
int page_check(const struct codebook *codebook, const struct page *page, enum isa isa,
               struct error *err) MUST_CHECK;

/* Before a page is read from its start: asks memory for its headers and its first codes. */
void page_prefetch_start(const struct page *page);

/* One thread's state for reading one chunk. What it gives out lives in the caller's arena, the
 * pages and the codebook. Blocks and rows are numbered within the chunk. */
struct chunk_reader {
    const struct codebook *codebook;
    enum isa isa;
    uint128 few; /* the blocks that chunk_screen() has left, if they are few */
    /* For each block, its checked page. Those that a call does not need may be NULL, but it
     * prefetches from up to CHUNK_AHEAD_BLOCKS later. */
    const struct page *pages[CHUNK_MAX_BLOCKS];
};

/* A whole block, with tight enough bounds to choose lanes by. A text dictionary stays one. */
int chunk_decode(const struct chunk_reader *reader, size_t block, struct arena *arena,
                 struct vector *out, struct error *err) MUST_CHECK;

/* The values of 1 to BATCH_ROWS ascending rows, from any of the chunk's blocks. */
int chunk_gather(const struct chunk_reader *reader, const uint32_t *rows, size_t row_count,
                 struct arena *arena, struct vector *out, struct error *err) MUST_CHECK;

/* Adds to `total` the values of the rows in `mask`, for a chunk in LANE_I32 or LANE_I64. Packed
 * values are added where they lie. */
void chunk_sum(const struct chunk_reader *reader, size_t block, const uint64_t *mask,
               struct integer_sum *total);

struct sieve;
struct sieved;

/* Appends the rows of the block's `mask` that pass a sieve of 32-bit integers, each its own hash.
 * Returns false, and does nothing, unless the values are of that size and packed as they are. */
bool chunk_sieve(const struct chunk_reader *reader, size_t block, const struct sieve *sieve,
                 const uint64_t *mask, struct sieved *out);

/* A range, translated once for one codebook. */
struct chunk_filter;

/* Borrows `range`; the filter lives in `arena`. Integer bounds may lie outside the lane. */
int chunk_filter_create(const struct codebook *codebook, const struct range *range,
                        struct arena *arena, const struct chunk_filter **out, struct error *err)
    MUST_CHECK;

/* Clears from the block's `mask` the rows that are not in the range, working on encoded values
 * where it can, and on the set rows alone where they are few. */
int chunk_filter(const struct chunk_reader *reader, size_t block, const struct chunk_filter *filter,
                 uint64_t *mask, struct arena *scratch, struct error *err) MUST_CHECK;
