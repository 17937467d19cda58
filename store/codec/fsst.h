/* fsst.h: text as one-byte codes for frequent strings of up to eight bytes, after Boncz, Neumann
 * and Leis, "FSST: Fast Random Access String Compression". Each value is compressed alone.
 *
 * A byte that no symbol covers is written as FSST_ESCAPE and then itself.
 */
#pragma once

#include "store/vector/vector.h"

enum {
    FSST_ESCAPE = 255,
    FSST_SYMBOL_BYTES = 8, /* the longest symbol */
    FSST_SLACK = 64,       /* how far a decoder may write past the end */
    FSST_HASH_BITS = 11,
    FSST_NO_MATCH = UINT16_MAX, /* in a free slot */
};

/* Stored on disk as it is. Unused codes and bytes are zero. */
struct fsst_table {
    uint64_t symbols[256];
    uint8_t sizes[256];
};

/* A code in the low byte, and above it how many bytes of text it covers. */
typedef uint16_t fsst_match;

struct fsst_encoder {
    struct fsst_table table;
    size_t symbol_count;
    /* Symbols of three bytes or more, one to a slot, by a hash of their first three. */
    struct fsst_slot {
        uint64_t symbol;
        uint16_t unused_bits;
        fsst_match match;
    } slots[1 << FSST_HASH_BITS];
    /* The best shorter match for each pair of bytes, and then for each last byte of a text. */
    fsst_match shorts[(1 << 16) + 256];
};

/* The multiplier ends in a zero byte, which drops the fourth byte of the word. */
static inline size_t fsst_slot_of(uint64_t word)
{
    return (uint32_t)word * UINT32_C(0x9e377900) >> (32 - FSST_HASH_BITS);
}

/* The longest match for text that starts with `word` and has `size` bytes left, at least one. */
static ALWAYS_INLINE unsigned fsst_find(const struct fsst_encoder *encoder, uint64_t word,
                                        size_t size)
{
    const struct fsst_slot *slot = &encoder->slots[fsst_slot_of(word)];
    unsigned shorter = encoder->shorts[size > 1 ? word & 0xffff : (1 << 16) + (word & 0xff)];
    unsigned longer = slot->match;
    unsigned fitting = longer <= (MIN(size, FSST_SYMBOL_BYTES) << 8 | 0xff) ? longer : shorter;
    return (word ^ slot->symbol) << slot->unused_bits ? shorter : fitting;
}

/* Learns symbols from a sample of the `size_bytes` of text in a flat vector. Gives NULL if they
 * would save too little. */
int fsst_train(const struct vector *values, size_t row_count, size_t size_bytes,
               struct arena *arena, const struct fsst_encoder **out, struct error *err) MUST_CHECK;

/* Compresses up to BATCH_ROWS values, one after another, into `codes`, which has room for twice
 * their bytes. Gives the size of each, and returns the sum. */
size_t fsst_compress(const struct fsst_encoder *encoder, const struct text *texts, size_t count,
                     uint8_t *codes, uint64_t *sizes);

/* The codes of one value or of several in a row. Decoders need them to be whole. */
struct fsst_codes {
    const uint8_t *data;
    size_t size;
};

/* False if the codes end between an escape and its byte. */
bool fsst_is_whole(struct fsst_codes codes);

struct fsst_decoder {
    const struct fsst_table *table;
    const struct fsst_planes *planes; /* for fsst_wide.h, or NULL */
};

/* Borrows the table, whose sizes have been checked. Returns false when memory is exhausted. */
bool fsst_decoder_init(struct fsst_decoder *decoder, const struct fsst_table *table,
                       struct arena *arena) MUST_CHECK;

static inline struct fsst_decoder fsst_decoder_for(struct fsst_decoder decoder, enum isa isa)
{
    return (struct fsst_decoder){ decoder.table, isa == ISA_AVX512 ? decoder.planes : NULL };
}

size_t fsst_decoded_size(struct fsst_decoder decoder, struct fsst_codes codes);

/* Decodes until the codes end or `enough` bytes are out, and returns how many are. */
size_t fsst_decode(const struct fsst_table *table, struct fsst_codes codes, size_t enough,
                   char *out);

/* Decodes `count` values that lie in a row and have `sizes` bytes of codes. */
void fsst_decode_all(struct fsst_decoder decoder, const uint8_t *codes, const uint32_t *sizes,
                     size_t count, char *out, struct text *texts);
