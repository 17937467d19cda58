/* group_table.h: one worker's groups, found by hashing their keys.
 *
 * A group is a key, then its aggregates' states, in a page of groups. A table that would outgrow
 * the CPU's cache moves its groups to partitions and starts again, and if it seldom found a row's
 * group, for a while it does not even look. So a partition may hold a key many times. Merging makes
 * them one, a partition at a time, which again fits the cache.
 */
#pragma once

#include "query/exec/group_key.h"

enum { GROUP_PARTITIONS = 256 };

struct group_state {
    const struct accumulator *accumulator;
    enum lane lane; /* of its argument's type */
    size_t offset;  /* within a group */
    const struct group_state
        *row_count; /* for at most one sum: a count(*) that gets every batch that it does */
};

struct group_layout {
    struct key_layout keys;
    size_t state_count;
    struct group_state *states;
    size_t size_bytes;
    double worker_rows; /* those that each worker can expect; 0 if not known */
};

/* Sets the offsets of `states`, which it borrows. */
int group_layout_init(struct group_layout *layout, const struct key_column *keys, size_t key_count,
                      struct group_state *states, size_t state_count, struct arena *arena,
                      struct error *err) MUST_CHECK;

struct group_page {
    struct group_page *next;
    char *end; /* of its groups; the last page of a list that is being filled has none yet */
    char groups[];
};

/* Oldest first. */
struct page_list {
    char *next, *end; /* the room in the last page */
    struct group_page *first, *last;
};

/* Open addressing; a slot has a group's address under 16 bits of its hash. */
struct group_index {
    uint64_t *slots;
    size_t capacity;
};

struct group_table {
    const struct group_layout *layout;
    struct arena arena; /* has the groups' text, and what their states keep */
    bool input_lasts;   /* set by the caller if long text outlives the groups, and needs no copy */
    struct key_encoder encoder;
    struct group_index index;
    struct page_list indexed;
    size_t indexed_count, lookup_count, row_count; /* since the index was last empty */
    size_t rows_at_half;                           /* the row_count when it was half full */
    size_t limit_bytes;                            /* of the indexed groups and their slots */
    size_t blind_rows; /* still to be given a new group without a lookup */

    struct page_list *partitions; /* NULL until needed */
    size_t partitioned_count, next_merge_bytes;
    struct arena page_arena;
    struct group_page *free_pages;
};

void group_table_init(struct group_table *table, const struct group_layout *layout,
                      struct budget *budget);
void group_table_fini(struct group_table *table);

/* Sets groups[row], for each listed row of the keys, adding groups with zeroed states.
 * A table that is never tidied has one group for each key, which never moves. */
int group_table_find(struct group_table *table, const struct batch *keys, const uint32_t *rows,
                     size_t count, char **groups, struct arena *scratch, struct error *err)
    MUST_CHECK;

/* Counts the rows of the next batch, also those that will not be looked up, and says whether
 * tidying is due first. That moves groups. */
bool group_table_expect(struct group_table *table, size_t row_count);
int group_table_tidy(struct group_table *table, const struct accumulation *a) MUST_CHECK;

/* Frees the index: nothing more will be added, and no tidying is due. */
void group_table_close(struct group_table *table);

/* Moves the indexed groups to their partitions. */
int group_table_partition(struct group_table *table, struct error *err) MUST_CHECK;

/* Moves the pages of `from` to the end of `to`, after which neither takes new groups. */
void page_list_join(struct page_list *to, struct page_list *from);

/* Merges the groups that have the same key. Pages that this empties go to `*free_pages`, if given.
 */
int page_list_merge(struct page_list *list, const struct group_layout *layout,
                    struct group_page **free_pages, const struct accumulation *a) MUST_CHECK;
