/* entry_cache.h: a number for each entry of the dictionary that one thread met last. */
#pragma once

#include "store/vector/vector.h"

/* A longer dictionary is seldom worth working on by entry. */
enum { ENTRY_CACHE_MAX_ENTRIES = 128 << 10 };

/* Entries that rows ask for are met at random and cold, at several times the cost of taking them
 * all in order. That pays if the dictionary will serve as many rows as the last one did. */
static inline bool entries_pay_whole(const struct dictionary *dictionary, size_t last_row_count)
{
    return last_row_count / 2 >= dictionary->count;
}

/* Zero it to begin. */
struct entry_cache {
    uint64_t dictionary_id;
    size_t capacity;
    uint32_t *numbers;
    size_t row_count; /* that it has served */
    bool is_whole;    /* for entry_cache_serve() */
};

/* The numbers for `vector`'s codes; they are 0 until the caller sets them. NULL if the caller is to
 * do without: the vector has no dictionary or too long a one, or memory is short. */
uint32_t *entry_cache_get(struct entry_cache *cache, const struct vector *vector,
                          struct budget *budget);
void entry_cache_fini(struct entry_cache *cache);

/* Optional, after entry_cache_get(): counts a batch's rows. If it returns true the caller is to set
 * all the numbers now, and while `is_whole` holds it need not look for unset ones. */
static inline bool entry_cache_serve(struct entry_cache *cache, size_t row_count)
{
    bool is_due = cache->is_whole && !cache->row_count;

    cache->row_count += MAX(row_count, 1);
    return is_due;
}
