#include "fs/tree/name_map.h"

#include <string.h>

void name_map_fini(struct name_map *map)
{
    memory_free(map->slots);
    *map = (struct name_map){ 0 };
}

/* Gives the place where the name is, or else belongs. */
static bool find(const struct name_map *map, const char *name, size_t *place)
{
    size_t low = 0, high = map->count;

    while (low < high) {
        *place = low + (high - low) / 2;
        int order = strcmp(name, map->slots[*place].name);
        if (order == 0)
            return true;
        if (order < 0)
            high = *place;
        else
            low = *place + 1;
    }
    *place = low;
    return false;
}

void *name_map_get(const struct name_map *map, const char *name)
{
    size_t place;

    return find(map, name, &place) ? map->slots[place].value : NULL;
}

static bool make_room(struct name_map *map, struct budget *budget)
{
    if (map->count < map->capacity)
        return true;

    size_t capacity = MAX(2 * map->capacity, 8);
    struct name_slot *slots = memory_resize(budget, map->slots, capacity * sizeof *slots);
    if (!slots)
        return false;
    map->slots = slots;
    map->capacity = capacity;
    return true;
}

bool name_map_put(struct name_map *map, struct budget *budget, const char *name, void *value)
{
    size_t place;

    if (!find(map, name, &place)) {
        if (!make_room(map, budget))
            return false;
        memmove(map->slots + place + 1, map->slots + place,
                (map->count++ - place) * sizeof *map->slots);
    }
    map->slots[place] = (struct name_slot){ name, value };
    return true;
}

void name_map_remove(struct name_map *map, const char *name)
{
    size_t place;

    if (find(map, name, &place))
        memmove(map->slots + place, map->slots + place + 1,
                (--map->count - place) * sizeof *map->slots);
}
