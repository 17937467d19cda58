/* stash_divide.h: the two ways to divide a plan's rows into the parts of a stash. */
#pragma once

#include "query/exec/stash.h"

enum { HASH_PARTS = 32, SPLITTERS = 31, RANGE_PARTS = 2 * SPLITTERS + 1 };

struct hash_division {
    size_t key_count;
    const struct expr *const *keys;
    unsigned level; /* each divides differently */
};

/* Rows with equal keys go to the same part, whatever their plan. If `one_key` is given, it gets a
 * bit for each part whose rows all have one hash, so that no level could divide them. */
int stash_by_hash(struct execution *execution, const struct plan *plan,
                  const struct hash_division *division, struct stash **out, uint64_t *one_key,
                  struct error *err) MUST_CHECK;

/* Divides the input of a sort, whose rows are also in `rows`, into ranges in the sort's order. An
 * odd part has the rows that tie with one splitter, so it is sorted already. Every splitter is a
 * row, so the other parts are smaller than the whole. */
int stash_by_range(struct execution *execution, const struct plan *sort, struct stash_span rows,
                   struct stash **out, struct error *err) MUST_CHECK;
