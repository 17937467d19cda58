#include "query/sql/lookup.h"

enum { FIRST_BUCKET_COUNT = 32 };

struct lookup_entry {
    uint64_t hash;
    int next; /* in the same bucket */
};

static int *bucket_of(const struct lookup *lookup, uint64_t hash)
{
    return &lookup->buckets[(hash * 0x9e3779b97f4a7c15 >> 32) & (lookup->bucket_count - 1)];
}

static void link_item(struct lookup *lookup, size_t item)
{
    int *bucket = bucket_of(lookup, lookup->entries[item].hash);
    lookup->entries[item].next = *bucket;
    *bucket = (int)item;
}

static bool grow_buckets(struct lookup *lookup, struct arena *arena)
{
    size_t count = MAX(4 * lookup->bucket_count, FIRST_BUCKET_COUNT);
    int *buckets = arena_alloc(arena, count * sizeof *buckets);
    if (!buckets)
        return false;

    lookup->buckets = memset(buckets, -1, count * sizeof *buckets);
    lookup->bucket_count = count;
    for (size_t item = 0; item < lookup->count; item++)
        link_item(lookup, item);
    return true;
}

bool lookup_add(struct lookup *lookup, struct arena *arena, uint64_t hash)
{
    if (lookup->count == lookup->bucket_count && !grow_buckets(lookup, arena))
        return false;
    if (!ARENA_PUSH(arena, lookup->entries, lookup->count, (struct lookup_entry){ hash }))
        return false;
    link_item(lookup, lookup->count - 1);
    return true;
}

static int skip_others(const struct lookup *lookup, int item, uint64_t hash)
{
    while (item >= 0 && lookup->entries[item].hash != hash)
        item = lookup->entries[item].next;
    return item;
}

int lookup_first(const struct lookup *lookup, uint64_t hash)
{
    return lookup->count ? skip_others(lookup, *bucket_of(lookup, hash), hash) : -1;
}

int lookup_next(const struct lookup *lookup, int item)
{
    return skip_others(lookup, lookup->entries[item].next, lookup->entries[item].hash);
}

bool name_list_add(struct name_list *list, struct arena *arena, const char *name)
{
    return lookup_add(&list->lookup, arena, name_hash(name)) &&
           ARENA_PUSH(arena, list->names, list->count, name);
}

int name_list_find(const struct name_list *list, const char *name, item_equality *same,
                   const void *context)
{
    int exact = NAME_MISSING, loose = NAME_MISSING;

    for (int item = lookup_first(&list->lookup, name_hash(name)); item >= 0;
         item = lookup_next(&list->lookup, item)) {
        if (!name_matches(list->names[item], name))
            continue;
        int *found = strcmp(list->names[item], name) == 0 ? &exact : &loose;
        bool agrees =
            *found == NAME_MISSING || (*found >= 0 && same && same(context, *found, item));
        *found = agrees ? item : NAME_AMBIGUOUS;
    }
    return exact == NAME_MISSING ? loose : exact;
}

bool name_list_has_exactly(const struct name_list *list, const char *name)
{
    int item = lookup_first(&list->lookup, name_hash(name));

    while (item >= 0 && strcmp(list->names[item], name) != 0)
        item = lookup_next(&list->lookup, item);
    return item >= 0;
}

bool expr_list_add(struct expr_list *list, struct arena *arena, const struct expr *expr)
{
    return lookup_add(&list->lookup, arena, expr->hash) &&
           ARENA_PUSH(arena, list->exprs, list->count, expr);
}

int expr_list_find(const struct expr_list *list, const struct expr *expr)
{
    int item = lookup_first(&list->lookup, expr->hash);

    while (item >= 0 && !expr_equal(list->exprs[item], expr))
        item = lookup_next(&list->lookup, item);
    return item;
}
