/* scheme.h: what the keys of a chunk mean.
 *
 * A chunk has one scheme. Most map values to keys in the same order, so that a range of values is a
 * range of keys and a filter never sees a value. The others keep values in the blocks' tails.
 * NULLs are handled around a scheme, which may give anything safe for those rows.
 */
#pragma once

#include "store/codec/fsst.h"
#include "store/codec/keys.h"
#include "store/codec/page_writer.h"

/* These numbers are stored on disk. Schemes are tried in this order. */
enum scheme_id {
    SCHEME_PLAIN,
    SCHEME_SCALED,
    SCHEME_ALP,
    SCHEME_NUMBER_DICTIONARY,
    SCHEME_TEXT,
    SCHEME_TEXT_DICTIONARY,
    SCHEME_COUNT
};

struct codebook {
    const struct scheme *scheme;
    enum lane lane;
    uint64_t top;
    union {
        struct scale scale;
        struct alp_factors factors;
        const uint64_t *words;       /* of a number dictionary */
        struct fsst_decoder symbols; /* without a table if all is plain */
        struct dictionary dictionary;
    };
};

struct chunk_filter {
    const struct range *range;
    struct key_range keys;
    const struct text_filter *text;
};

/* It has every value, so a filter only drops NULLs. */
static inline bool range_is_whole(const struct range *range)
{
    return range->low.is_null && range->high.is_null && !range->negated;
}

/* The best way found so far to store a chunk. */
struct choice {
    const struct scheme *scheme;
    size_t size_bytes; /* an estimate */
    const void *state; /* the scheme's own, in the source's arena */
};

/* The rows of a gather, with their keys. */
struct gathered {
    const struct chunk_reader *reader;
    struct row_list list;
    const uint64_t *keys;
};

struct scheme {
    unsigned lanes; /* the LANE_BIT of each column lane that it serves */

    /* Replaces the plan if this scheme does better. */
    int (*plan)(const struct source *source, struct choice *best, struct error *err);
    /* Adds the codebook and every block. */
    int (*write)(struct page_writer *writer, const void *state, struct error *err);

    /* Completes a codebook from the bytes after its header. */
    int (*open)(struct codebook *codebook, const void *data, size_t size_bytes, struct arena *arena,
                struct error *err);
    /* Whether the tail is sound and at most `room_bytes` long. NULL if blocks have no tail. */
    bool (*check)(const struct codebook *codebook, const struct block *block, size_t room_bytes);

    /* These two return false when memory is exhausted. */
    bool (*decode)(const struct codebook *codebook, const struct block *block, struct arena *arena,
                   struct vector *out);
    bool (*gather)(const struct codebook *codebook, const struct gathered *gathered,
                   struct arena *arena, struct vector *out);

    /* Of the `count` integers in `mask`. NULL if it serves neither LANE_I32 nor LANE_I64. */
    int128 (*sum)(const struct codebook *codebook, const struct block *block, const uint64_t *mask,
                  size_t count);

    /* Completes a filter that has its range. Returns false when memory is exhausted. */
    bool (*translate)(const struct codebook *codebook, struct arena *arena,
                      struct chunk_filter *filter);
    /* NULL if filtering the keys is all there is to do. Returns false when memory is exhausted. */
    bool (*filter)(const struct codebook *codebook, const struct block *block,
                   const struct chunk_filter *filter, uint64_t *mask, struct arena *scratch);
};

/* If not, a key alone gives its value, and gather() looks at no row's number. */
static inline bool scheme_has_tails(const struct scheme *scheme)
{
    return scheme->check != NULL;
}

#define LANE_BIT(lane) (1U << (lane))
#define INTEGER_LANES (LANE_BIT(LANE_I32) | LANE_BIT(LANE_I64) | LANE_BIT(LANE_I128))

extern const struct scheme scheme_plain, scheme_scaled, scheme_alp, scheme_number_dictionary,
    scheme_text, scheme_text_dictionary;

static inline int error_codebook(struct error *err)
{
    return error_set(err, -EIO, "a column's codebook is malformed");
}

/* How many keys stand for values below `value`, or with `inclusive` not above it. */
typedef uint128 key_rank(const struct codebook *codebook, const struct value *value,
                         bool inclusive);
struct key_range key_range_by_rank(const struct codebook *codebook, const struct range *range,
                                   key_rank *rank);

/* The same by binary search, for a top below UINT64_MAX. */
typedef struct value key_value(const struct codebook *codebook, uint64_t key);
struct key_range key_range_by_search(const struct codebook *codebook, const struct range *range,
                                     key_value *value_of);

/* Like vector_create(), in the narrowest integer lane that holds the bounds. */
static inline void *integers_create(struct vector *out, int64_t min, int64_t max, size_t row_count,
                                    struct arena *arena)
{
    void *values = vector_create(out, lane_holding(min, max), row_count, arena);
    out->min = min;
    out->max = max;
    return values;
}
