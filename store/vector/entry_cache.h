/* entry_cache.h: a number for each entry of the dictionary that one thread met last. */
#pragma once

#include "store/vector/vector.h"

/* A longer dictionary is seldom worth working on by entry. */
enum { ENTRY_CACHE_MAX_ENTRIES = 128 << 10 };

/* Zero it to begin. */
struct entry_cache {
    uint64_t dictionary_id;
    size_t capacity;
    uint32_t *numbers;
};

/* The numbers for `vector`'s codes; they are 0 until the caller sets them. NULL if the caller is to
 * do without: the vector has no dictionary or too long a one, or memory is short. */
uint32_t *entry_cache_get(struct entry_cache *cache, const struct vector *vector,
                          struct budget *budget);
void entry_cache_fini(struct entry_cache *cache);
