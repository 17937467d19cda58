/* file.h: what the footer of a Parquet file says, checked.
 *
 * F1. Nothing in a file is trusted. What is wrong with one is EINVAL, with its offset.
 * F2. The work that a file can cause is bounded by its size: see parquet_spend().
 *
 * Once its leaves are settled, any number of threads may read a file.
 */
#pragma once

#include <inttypes.h>

#include "store/base/compressor.h"
#include "store/format/parquet/spec.h"
#include "store/format/spool.h"
#include "store/vector/schema.h"
#include "store/vector/value.h"

enum { PARQUET_MAX_DEPTH = 64 };

/* A leaf's type, as the file has it. */
struct annotation {
    enum physical_type physical;
    uint32_t fixed_bytes;
    enum logical_type logical;
    int precision, scale; /* of a decimal */
    int bits;             /* of an integer */
    enum time_unit unit;
    bool is_unsigned, is_utc;
};

/* A column of the file. */
struct leaf {
    struct annotation stored;
    const char *field_name; /* of the top field that it is, or is in */
    uint32_t max_definition, max_repetition;
    struct type type; /* that its values are given in */
    /* If set, `type` is a guess that some value may not fit, and this type fits them all. */
    enum type_id fallback;
};

/* What a node's value is in JSON, once it is known to be present. */
enum shape {
    SHAPE_LEAF,
    SHAPE_OBJECT,  /* of its children */
    SHAPE_WRAPPER, /* that of its only child */
    SHAPE_ENTRY,   /* a key and its value; the repeats make an object */
};

/* A field, or a field within one. */
struct field {
    const char *name;
    enum repetition repetition;
    enum shape shape;
    uint32_t definition, repeats; /* the levels at which it is present, and repeats */
    size_t first_leaf, leaf_count;
    size_t child_count;
    struct field *children;
};

static inline bool field_is_nested(const struct field *field)
{
    return field->shape != SHAPE_LEAF || field->repetition == REPETITION_REPEATED;
}

struct column_chunk {
    enum page_codec codec;
    uint64_t offset, value_count;
    uint64_t stored_bytes, uncompressed_bytes; /* some writers get these wrong */
};

struct parquet_group {
    uint64_t row_count;
    struct column_chunk *chunks; /* one for each leaf */
};

struct parquet_file {
    const struct spool *spool;
    uint64_t footer_offset;
    struct field root;
    size_t leaf_count, group_count;
    struct leaf *leaves;
    struct parquet_group *groups; /* none is empty */
    uint64_t row_count;
    struct compressor compressor;
    atomic_uint_fast64_t spent_bytes;
};

/* Checks the first PARQUET_MAGIC_BYTES of a file. */
int parquet_check_start(const char *bytes, struct error *err) MUST_CHECK;

/* Borrows the spool, and keeps what it learns in `arena`. Sets `*is_cut_short` if more bytes might
 * mend the failure. After any outcome, parquet_close() is due. */
int parquet_open(struct parquet_file *file, const struct spool *spool, struct arena *arena,
                 bool *is_cut_short, struct error *err) MUST_CHECK;
void parquet_close(struct parquet_file *file);

/* Counts bytes that decoding is about to make, and fails once they are absurd for the file's size.
 */
int parquet_spend(struct parquet_file *file, uint128 size_bytes, struct error *err) MUST_CHECK;

#define parquet_refuse(err, offset, format, ...)                                                   \
    error_set(err, -EINVAL, "offset %" PRIu64 ": " format, (uint64_t)(offset), ##__VA_ARGS__)
