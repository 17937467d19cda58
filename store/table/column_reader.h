/* column_reader.h: one thread's access to one chunk, through the page cache.
 *
 * A page is read, verified and pinned when a call first needs it and stays pinned until the reader
 * is closed; a page that no call needs is never read. Vectors last until then, or until their
 * arena is reset. Damage is EIO.
 */
#pragma once

#include "store/codec/block_set.h"
#include "store/codec/pick.h"
#include "store/table/row_group.h"

struct column_reader {
    const struct row_group *group; /* NULL while closed */
    const struct chunk *chunk;
    block_set pinned; /* a bit for each page */
    block_set loaded; /* those of them that were not in the cache */
    struct chunk_reader codec;
};

/* Does no I/O and allocates nothing. */
void column_reader_open(struct column_reader *reader, const struct row_group *group, size_t column,
                        enum isa isa);
/* Accepts a reader that is zeroed or closed. */
void column_reader_close(struct column_reader *reader);

/* These are their namesakes in store/codec, fetching the codebook and pages as needed. */
int column_decode(struct column_reader *reader, size_t block, struct arena *arena,
                  struct vector *out, struct error *err) MUST_CHECK;
int column_gather(struct column_reader *reader, const uint32_t *rows, size_t row_count,
                  struct arena *arena, struct vector *out, struct error *err) MUST_CHECK;
int column_pick(struct column_reader *reader, const struct row_masks *masks, struct arena *arena,
                struct vector *out, struct error *err) MUST_CHECK;
int column_sum(struct column_reader *reader, size_t block, const uint64_t *mask,
               struct integer_sum *total, struct error *err) MUST_CHECK;
int column_sieve(struct column_reader *reader, size_t block, const struct sieve *sieve,
                 const uint64_t *mask, struct sieved *out, bool *is_done, struct error *err)
    MUST_CHECK;
int column_filter_create(struct column_reader *reader, const struct range *range,
                         struct arena *arena, const struct chunk_filter **out, struct error *err)
    MUST_CHECK;
int column_screen(struct column_reader *reader, const struct chunk_filter *filter,
                  block_set *blocks, struct error *err) MUST_CHECK;
int column_filter(struct column_reader *reader, size_t block, const struct chunk_filter *filter,
                  uint64_t *mask, struct arena *scratch, struct error *err) MUST_CHECK;

/* Fetches the pages of the rows, so that the prefetches of pick.h work on `codec`. */
int column_need_rows(struct column_reader *reader, const struct row_masks *masks, struct error *err)
    MUST_CHECK;

/* Its chunk_run_count(). The rest of runs.h then works on `codec` for this block. */
int column_run_count(struct column_reader *reader, size_t block, size_t *out, struct error *err)
    MUST_CHECK;

/* The chunk's values, each once and without NULL, as codebook_values() gives them; a `*count` of 0
 * if it has no dictionary of them. */
int column_distinct(struct column_reader *reader, struct vector *out, size_t *count,
                    struct error *err) MUST_CHECK;

/* The codebook_encoding() of the chunk. */
int column_encoding(struct column_reader *reader, const char **out, struct error *err) MUST_CHECK;
/* Whether it has had to read a good part of its chunk from the file. */
bool column_reader_is_cold(const struct column_reader *reader);
/* The bytes of the pages that it has read from the file; and lets those leave the cache first. */
size_t column_reader_loaded_bytes(const struct column_reader *reader);
void column_reader_spend(const struct column_reader *reader);
/* Has the disk start on the parts of a chunk that are not in the cache. The kernel's own read-ahead
 * would run on into the next column instead. */
void chunk_read_ahead(const struct chunk *chunk);

/* What its codebook and pages take on disk. */
uint64_t chunk_stored_bytes(const struct chunk *chunk);
