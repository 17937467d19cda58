/* group_map.h: finds groups by array lookup while the keys have small domains.
 *
 * Dictionary codes and whole numbers within narrow bounds combine into one code for each row, and
 * an array remembers each code's group. It is only a cache over the group table: it starts afresh
 * when a dictionary changes or a key leaves its domain, and stands aside when that would cost more
 * than it saves.
 */
#pragma once

#include "query/exec/group_totals.h"

struct group_map {
    struct arena *arena;
    size_t key_count;
    struct key_domain *domains, *proposed;
    size_t code_count; /* 0 while there is no map */
    char **groups;     /* for each code; NULL where the caller has not yet filled it in */
    size_t capacity, max_codes;
    size_t credit;     /* the entries that the rows seen so far have paid for clearing */
    size_t row_count;  /* those that it has served since it started afresh */
    bool is_scattered; /* the last batch may have any code, and codes are likely to come again */
    struct group_totals totals; /* flushed before the map forgets its groups */
};

int group_map_init(struct group_map *map, const struct group_layout *layout, struct arena *arena,
                   struct error *err) MUST_CHECK;
void group_map_fini(struct group_map *map);

/* Forgets the groups, which are about to move, and from now on has at most `max_codes`, unless
 * totals keep the rows from the groups. */
void group_map_reset(struct group_map *map, size_t max_codes);

/* If the map can serve the batch, sets the code of each live row and returns true. With no keys it
 * sets none. */
bool group_map_encode(struct group_map *map, const struct batch *keys, enum isa isa,
                      struct arena *scratch, uint32_t *codes);
