/* join_kernels.h: the loops that build and search a join's hash table.
 *
 * A bucket is a cache line of slots, filled in order; a full one overflows into the next. A slot is
 * 0, or has a key's word plus 1 above the number of one build row that has the key.
 */
#pragma once

#include "query/scan/join_keys.h"

enum { BUCKET_SLOTS = 8 };

struct join_table {
    uint64_t *slots;
    size_t bucket_count;
    unsigned row_bits;
    bool exact; /* the words are packed keys; otherwise hashes, and the keys must be compared */
};

/* In both, the rows in `live` have words[row], and ids[row] gets the row of its key's slot. */
struct join_kernels {
    /* The batch is the build rows from `first_row`. Threads may insert at the same time. Returns
     * how many keys were new. */
    size_t (*insert)(const struct join_table *table, const struct key_batch *batch,
                     uint32_t first_row, const uint64_t *words, const uint64_t *live,
                     uint32_t *ids);
    /* Clears the rows that it does not find. The ids of all the batch's other rows become 0. */
    void (*find)(const struct join_table *table, const struct key_batch *batch,
                 const uint64_t *words, uint64_t *live, uint32_t *ids);

    void (*widen_hashes)(const uint32_t *hashes, size_t count, uint64_t *words);
    void (*widen_bounds)(enum lane lane, const void *values, size_t count, int128 *min,
                         int128 *max);
};

DECLARE_KERNELS(join_kernels);
