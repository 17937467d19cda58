/* name_map.h: values by name, in byte order. Zero it to begin. The names are borrowed. */
#pragma once

#include "store/base/memory.h"

struct name_map {
    struct name_slot {
        const char *name;
        void *value;
    } * slots;
    size_t count, capacity;
};

void name_map_fini(struct name_map *map);

void *name_map_get(const struct name_map *map, const char *name);
/* Adds or replaces. Returns false when memory is exhausted. */
bool name_map_put(struct name_map *map, struct budget *budget, const char *name, void *value)
    MUST_CHECK;
void name_map_remove(struct name_map *map, const char *name);
