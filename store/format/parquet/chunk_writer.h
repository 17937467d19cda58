/* chunk_writer.h: one column of a row group, from vectors to pages.
 *
 * Values are kept as codes into a dictionary while that stays small, and in PLAIN form after that.
 */
#pragma once

#include "store/base/compressor.h"
#include "store/format/parquet/spec.h"
#include "store/format/parquet/thrift.h"
#include "store/vector/vector.h"

/* What the column writers of one thread share. */
struct chunk_output {
    struct compressor *compressor;
    enum isa isa;
    struct arena scratch;
    struct buffer page, frame;
    struct buffer bytes; /* the pages of the row group so far */
};

enum { BOUND_MAX_BYTES = 128 };

/* A least or greatest value, in PLAIN form but with no length. */
struct bound {
    uint8_t size;
    char bytes[BOUND_MAX_BYTES];
};

struct chunk_writer {
    struct type type;
    enum physical_type physical;
    size_t expected_rows, row_count, value_count;
    struct buffer levels; /* a uint16_t for each row; empty while none is NULL */
    struct buffer plain;  /* the values, or the dictionary's */

    bool has_dictionary;
    size_t entry_count, entry_limit;
    struct buffer codes;   /* a uint16_t for each value */
    struct buffer entries; /* a uint64_t for each: its bits, or for text its place in `plain` */
    struct buffer slots;   /* a hash table of 1 + code, as uint16_t */
    uint64_t known_id;     /* of the vectors' dictionary that `known` translates */
    struct buffer known;   /* 1 + code or 0, as uint16_t, for each of its entries */

    /* Once it is finished. Offsets are in the output's bytes. */
    uint64_t start, data_start, end, uncompressed_bytes;
    bool has_bounds;
    struct bound min, max;
};

/* A numeric of over 18 digits takes this many bytes. */
enum { WIDE_DECIMAL_BYTES = 16 };

enum physical_type physical_type_of(struct type type);

void chunk_writer_init(struct chunk_writer *writer, struct type type, struct budget *budget);
void chunk_writer_fini(struct chunk_writer *writer);

/* Starts a chunk of about so many rows. */
int chunk_writer_begin(struct chunk_writer *writer, size_t row_count, struct error *err) MUST_CHECK;
int chunk_writer_add(struct chunk_writer *writer, const struct vector *vector, size_t row_count,
                     struct chunk_output *output, struct error *err) MUST_CHECK;
/* Appends the pages to the output. */
int chunk_writer_finish(struct chunk_writer *writer, struct chunk_output *output, struct error *err)
    MUST_CHECK;

/* Appends a ColumnChunk for a finished chunk, whose output lies at `offset` in the file. */
void chunk_writer_describe(const struct chunk_writer *writer, const char *name, uint64_t offset,
                           struct buffer *out);

/* For chunk_pages.c: the bytes of a value in `plain`, or 0 if each has its length before it. A
 * boolean is a uint16_t there. */
size_t chunk_value_size(const struct chunk_writer *writer);

/* The value with a length before it at `at`. */
static inline struct text plain_text_at(const char *at)
{
    uint32_t size;

    memcpy(&size, at, sizeof size);
    return (struct text){ at + sizeof size, size };
}
