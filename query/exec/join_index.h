/* join_index.h: finds the build rows that have a key.
 *
 * A key leads to an id: if the keys are dense, its bit's number or rank in a bitmap, or else what a
 * hash table says.
 * An id leads to a run of positions, and a position to a row. Either step is left out where it
 * would change nothing, as for a table loaded in the order of its unique key. A key's rows are in
 * their own order. With no keys, all rows have id 0.
 */
#pragma once

#include "query/exec/join_kernels.h"
#include "store/vector/mask_kernels.h"

struct join_index {
    struct build_keys keys;
    struct key_bitmap bitmap; /* if it has bits; otherwise the table serves */
    uint32_t *ranks;          /* NULL if arrays over the whole bitmap are small enough */
    struct join_table table;
    bool unique;      /* no two rows have one key */
    bool has_ids;     /* otherwise it says only whether a key is there */
    size_t key_count; /* the distinct ones */
    size_t id_count;  /* above every id */
    uint32_t *starts; /* the first position of each id, and the end; NULL if unique */
    uint32_t *rows;   /* the row at each position; NULL if that is the position */
};

enum index_use {
    INDEX_PRESENCE,
    INDEX_COUNTS, /* presence will do if the keys are unique */
    INDEX_ROWS,
};

/* Borrows the keys, which have a row; the index lives in `arena`. */
int join_index_build(struct join_index *index, const struct build_keys *keys, enum index_use use,
                     const struct runtime *runtime, struct job *job, struct arena *arena,
                     struct error *err) MUST_CHECK;

/* One thread's lookups in one index. Zero it to begin; the caller frees its caches. */
struct index_cursor {
    struct entry_cache entry_ids;
    struct entry_cache *entry_hashes; /* one for each key; NULL to cache nothing */
    /* If the index has ids: that of each row that was found last, and 0 for the other rows. */
    uint32_t ids[BATCH_ROWS];
};

/* Clears from `live` the rows whose keys are not there. */
void join_index_find(const struct join_index *index, const struct vector *keys, size_t row_count,
                     const struct runtime *runtime, uint64_t *live, struct index_cursor *cursor);
