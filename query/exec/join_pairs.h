/* join_pairs.h: one worker's probing of a join, and what it does with rows whose keys match. */
#pragma once

#include "query/exec/join_band.h"

/* Up to a batch of pairs of a left row and a build row. */
struct pairs {
    size_t count;
    uint64_t live[MASK_WORDS];
    const uint32_t *left;  /* NULL if pair i has left row i; its vectors then go on untouched */
    const uint32_t *right; /* NULL if all have `right_row`; its vectors are then constants */
    uint32_t right_row;
};

/* As `right_row`, a row of NULLs. */
#define NO_RIGHT_ROW UINT32_MAX

/* Pairs are compacted once fewer than one in this many is live. */
enum { SPARSE_SHARE = 3 };

/* Runs of positions are written this many at a time. */
enum { PAIRS_SLACK = 8 };

struct prober {
    struct join *join;
    struct worker *worker;
    struct arena arena, scratch;
    struct program *keys, *condition, *test, *bounds;
    struct vector *key_vectors, *slot_vectors, *given_vectors;
    struct index_cursor cursor;
    struct entry_cache *entry_hashes;

    /* The batch in hand; which of its rows have a match, or for a mark a true and a NULL test. */
    const struct batch *batch;
    uint64_t matched[MASK_WORDS], unknown[MASK_WORDS];

    struct runs runs;
    uint32_t left[BATCH_ROWS + PAIRS_SLACK], positions[BATCH_ROWS + PAIRS_SLACK];
    uint32_t right[BATCH_ROWS];
    uint32_t kept_left[BATCH_ROWS + MASK_ROWS_SLACK], kept_right[BATCH_ROWS];
};

/* Keeps the pairs that meet the condition, and notes what they say about their rows. */
int pairs_match(struct prober *p, struct pairs *pairs) MUST_CHECK;

/* Gives the live pairs as the join's rows. Those in `no_right`, if given, lack a build row. */
int pairs_emit(struct prober *p, struct pairs *pairs, const uint64_t *no_right) MUST_CHECK;
