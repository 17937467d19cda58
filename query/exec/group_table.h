/* group_table.h: one worker's groups, found by hashing their keys.
 *
 * A group is a key tuple, then its aggregates' states, then its hash. Groups never move. They are
 * kept apart by partition, so that the tables of several workers merge one partition at a time.
 */
#pragma once

#include "query/exec/tuple.h"

enum { GROUP_PARTITIONS = 64 };

struct group_layout {
    struct tuple_layout keys;
    size_t size_bytes; /* of the keys and the states */
};

/* Open addressing; a slot has a group's address under 16 bits of its hash. */
struct group_index {
    uint64_t *slots;
    size_t capacity;
};

struct group_table {
    const struct group_layout *layout;
    struct arena arena; /* has the groups and their text */
    struct group_index index;
    size_t count;
    struct group_page *pages[GROUP_PARTITIONS];
};

void group_table_init(struct group_table *table, const struct group_layout *layout,
                      struct budget *budget);
void group_table_fini(struct group_table *table);

/* Sets groups[row], for each listed row of the key vectors, adding groups with zeroed states. */
int group_table_find(struct group_table *table, const struct batch *keys, const uint32_t *rows,
                     size_t count, char **groups, enum isa isa, struct arena *scratch,
                     struct error *err) MUST_CHECK;

/* Frees the index: nothing more will be added. */
void group_table_close(struct group_table *table);

/* Takes the states of `other`, a group with the same keys, into `group`. */
typedef int group_merger(void *context, char *group, const char *other, struct error *err);

/* Appends to `out` a pointer to each distinct group that the tables have in a partition. */
int group_tables_merge(struct group_table *const *tables, size_t table_count, size_t partition,
                       group_merger *merge, void *context, struct buffer *out, struct error *err)
    MUST_CHECK;
