/* cache.c: eviction is a clock that throws dice.
 *
 * A plain clock evicts in the order of loading, so a repeated scan a little larger than the cache
 * loses each page just before it is needed, and never hits. Here an unused entry goes with a small
 * chance each time the hand passes, which keeps most of such a scan in memory.
 *
 * A scan that is much larger would only flush the cache, so it spends the pages that it has read.
 * Those go first, and the next pages take their memory while the CPU's caches still hold it.
 */
#include "store/table/cache.h"

/* One pass in 2^DICE_BITS evicts. After FAIR_TURNS turns of the hand, every pass does. */
enum { DICE_BITS = 3, FAIR_TURNS = 2 };

struct cache_entry *cache_entry_create(struct cache *cache, size_t size_bytes)
{
    struct cache_entry *entry = memory_alloc(cache->budget, sizeof *entry + size_bytes);
    if (!entry)
        return NULL;
    arena_init(&entry->arena, cache->budget);
    entry->size_bytes = size_bytes;
    entry->is_spent = false;
    return entry;
}

void cache_entry_destroy(struct cache_entry *entry)
{
    arena_fini(&entry->arena);
    memory_free(entry);
}

static size_t held_bytes(const struct cache_entry *entry)
{
    return sizeof *entry + entry->size_bytes + entry->arena.size_bytes;
}

void cache_fill(struct cache *cache, struct cache_slot *slot, struct cache_entry *entry,
                union cache_value value)
{
    pthread_mutex_lock(&cache->lock);
    bool first = !slot->entry;
    if (first) {
        entry->slot = slot;
        TAILQ_INSERT_TAIL(&cache->entries, entry, link);
        cache->entry_count++;
        cache->size_bytes += held_bytes(entry);
        slot->entry = entry;
        slot->value = value;
        atomic_fetch_or_explicit(&slot->state, CACHE_FILLED, memory_order_release);
    }
    pthread_mutex_unlock(&cache->lock);
    if (!first)
        cache_entry_destroy(entry);
}

/* Returns the bytes freed: none if the slot is empty or pinned. */
static size_t evict(struct cache *cache, struct cache_slot *slot)
{
    unsigned unpinned = CACHE_FILLED;
    if (!atomic_compare_exchange_strong(&slot->state, &unpinned, 0))
        return 0;

    struct cache_entry *entry = slot->entry;
    size_t size_bytes = held_bytes(entry);
    slot->entry = NULL;
    TAILQ_REMOVE(&cache->entries, entry, link);
    cache->entry_count--;
    cache->size_bytes -= size_bytes;
    cache_entry_destroy(entry);
    return size_bytes;
}

void cache_spend(struct cache *cache, struct cache_slot *slot)
{
    pthread_mutex_lock(&cache->lock);
    slot->entry->is_spent = true;
    TAILQ_REMOVE(&cache->entries, slot->entry, link);
    TAILQ_INSERT_HEAD(&cache->entries, slot->entry, link);
    pthread_mutex_unlock(&cache->lock);
}

void cache_forget(struct cache *cache, struct cache_slot *slot)
{
    pthread_mutex_lock(&cache->lock);
    evict(cache, slot);
    assert(!slot->entry);
    pthread_mutex_unlock(&cache->lock);
}

static bool is_spared(struct cache *cache, struct cache_slot *slot)
{
    bool used = atomic_exchange_explicit(&slot->used, false, memory_order_relaxed);

    slot->entry->is_spent &= !used;
    if (used || slot->entry->is_spent)
        return used;
    cache->dice = cache->dice * 6364136223846793005U + 1; /* a linear congruential generator */
    return cache->dice >> (64 - DICE_BITS) != 0;
}

static struct cache_slot *advance_hand(struct cache *cache)
{
    struct cache_entry *entry = TAILQ_FIRST(&cache->entries);
    TAILQ_REMOVE(&cache->entries, entry, link);
    TAILQ_INSERT_TAIL(&cache->entries, entry, link);
    return entry->slot;
}

static bool reclaim(void *context, size_t wanted_bytes)
{
    struct cache *cache = context;
    size_t freed_bytes = 0;

    pthread_mutex_lock(&cache->lock);
    for (int turn = 0; turn <= FAIR_TURNS; turn++) {
        for (size_t left = cache->entry_count; left && freed_bytes < wanted_bytes; left--) {
            struct cache_slot *slot = advance_hand(cache);
            if (turn == FAIR_TURNS || !is_spared(cache, slot))
                freed_bytes += evict(cache, slot);
        }
    }
    pthread_mutex_unlock(&cache->lock);
    return freed_bytes > 0;
}

void cache_init(struct cache *cache, struct budget *budget)
{
    *cache = (struct cache){ .budget = budget, .lock = PTHREAD_MUTEX_INITIALIZER };
    TAILQ_INIT(&cache->entries);
    budget->reclaim = reclaim;
    budget->reclaim_context = cache;
    budget->reclaimable_bytes = &cache->size_bytes;
}

void cache_fini(struct cache *cache)
{
    assert(cache->entry_count == 0);
    cache->budget->reclaim = NULL;
    cache->budget->reclaim_context = NULL;
    cache->budget->reclaimable_bytes = NULL;
}
