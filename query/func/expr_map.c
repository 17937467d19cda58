#include "query/func/expr_map.h"

/* Sizes are upper bounds, and far too high where much is shared. */
enum { MAP_MAX_BUCKETS = 1 << 16 };

int expr_map_init(struct expr_map *map, size_t size, bool merge_equal, struct arena *arena,
                  struct error *err)
{
    map->merge_equal = merge_equal;
    map->bucket_count = MIN(size + 1, MAP_MAX_BUCKETS);
    map->buckets = ARENA_NEW(arena, struct expr_entry *, map->bucket_count);
    return map->buckets ? 0 : error_memory(err);
}

static bool by_structure(const struct expr_map *map, const struct expr *expr)
{
    return map->merge_equal && !expr->is_volatile;
}

static struct expr_entry **bucket(const struct expr_map *map, const struct expr *expr)
{
    uint64_t hash =
        by_structure(map, expr) ? expr->hash : (uintptr_t)expr * 0x9e3779b97f4a7c15 >> 32;

    return &map->buckets[hash * map->bucket_count >> 32];
}

struct expr_entry *expr_map_find(const struct expr_map *map, const struct expr *expr)
{
    struct expr_entry *entry = *bucket(map, expr);

    while (entry && entry->expr != expr &&
           !(by_structure(map, expr) && expr_equal(entry->expr, expr)))
        entry = entry->next;
    return entry;
}

void expr_map_add(struct expr_map *map, struct expr_entry *entry, const struct expr *expr)
{
    struct expr_entry **first = bucket(map, expr);

    *entry = (struct expr_entry){ expr, *first };
    *first = entry;
}
