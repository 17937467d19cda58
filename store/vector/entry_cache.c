#include "store/vector/entry_cache.h"

uint32_t *entry_cache_get(struct entry_cache *cache, const struct vector *vector,
                          struct budget *budget)
{
    if (vector->form != FORM_DICTIONARY || vector->dictionary->count > ENTRY_CACHE_MAX_ENTRIES)
        return NULL;

    const struct dictionary *dictionary = vector->dictionary;
    if (cache->numbers && cache->dictionary_id == dictionary->id)
        return cache->numbers;
    if (!cache->numbers || cache->capacity < dictionary->count) {
        memory_free(cache->numbers);
        cache->capacity = dictionary->count;
        if (!(cache->numbers = memory_alloc(budget, cache->capacity * sizeof *cache->numbers)))
            return NULL;
    }
    cache->dictionary_id = dictionary->id;
    cache->is_whole = entries_pay_whole(dictionary, cache->row_count);
    cache->row_count = 0;
    return memset(cache->numbers, 0, dictionary->count * sizeof *cache->numbers);
}

void entry_cache_fini(struct entry_cache *cache)
{
    memory_free(cache->numbers);
    cache->numbers = NULL;
}
