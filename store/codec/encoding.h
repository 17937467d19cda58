/* encoding.h: the ways to store a block's BATCH_ROWS codes. */
#pragma once

#include "store/codec/key_kernels.h"

struct encoding {
    /* The header's parameter for such codes; above `max_parameter` if they do not suit. */
    unsigned (*parameter)(const struct code_survey *survey);
    unsigned max_parameter;
    /* The size is fixed_bytes + parameter * unit_bytes, rounded up to whole lines. */
    unsigned fixed_bytes, unit_bytes;
    /* The percentage at which its size counts: what is slower to read has to save more. */
    unsigned weight;
    /* `out` is zeroed. NULL if there is nothing to write. */
    void (*write)(const uint32_t *codes, const struct code_survey *survey, enum isa isa, void *out);
    /* Whether expand() is safe. NULL if it is for any bytes. */
    bool (*check)(const struct block *block);
    /* Gives every code plus `offset`. */
    void (*expand)(const struct block *block, uint32_t offset, uint32_t *codes);
    /* If set, gives one code, for a tenth of the cost of all or less, up to this parameter. */
    uint32_t (*pick)(const struct block *block, size_t row);
    unsigned max_picked_parameter;
};

/* By encoding_id. */
extern const struct encoding encodings[BLOCK_ENCODING + 1];

/* Adds the best encoding to the header's flags, and sets its parameter and span. */
void encoding_choose(const struct code_survey *survey, struct block_header *header);

static inline const struct encoding *encoding_of(const struct block_header *header)
{
    return &encodings[header->flags & BLOCK_ENCODING];
}

static inline size_t encoding_bytes(const struct block_header *header)
{
    const struct encoding *encoding = encoding_of(header);
    return round_up(encoding->fixed_bytes + header->parameter * encoding->unit_bytes, LINE_BYTES);
}

/* What the scheme stores after the codes. */
static inline const void *block_tail(const struct block *block)
{
    return block->codes + encoding_bytes(block->header);
}

static inline void block_prefetch_codes(struct block block)
{
    for (const char *at = block.codes, *end = block_tail(&block); at < end; at += LINE_BYTES)
        prefetch_line(at);
}

/* Whether its keys are stored as runs, whole. */
static inline bool block_has_runs(const struct block_header *header)
{
    return (header->flags & (BLOCK_ENCODING | BLOCK_WIDE)) == ENCODING_RUNS;
}

static inline struct code_runs block_runs(const struct block *block)
{
    const uint32_t *codes = (const uint32_t *)block->codes;
    size_t count = block->header->parameter;

    return (struct code_runs){ count, codes, (const uint16_t *)(codes + count) };
}

/* The run that a row lies in. */
static inline size_t runs_find(struct code_runs runs, size_t row)
{
    size_t run = 0;

    for (size_t count = runs.count; count > 1; count -= count / 2)
        run += count / 2 & -(size_t)(runs.ends[run + count / 2 - 1] <= row);
    return run;
}

/* Runs are read in an order that no prefetcher sees, so each block asks for as much as it has, some
 * way on. One is tested in a fraction of the time that memory takes. */
static inline void runs_prefetch_later(const struct block *block)
{
    enum { AHEAD_BYTES = 3 << 10 };
    size_t size = block_lead_bytes(block->header->flags) + encoding_bytes(block->header);

    for (size_t at = 0; at < size; at += LINE_BYTES)
        prefetch_line(block->codes + AHEAD_BYTES + at);
}
