/* cache.h: the verified pages and open codebooks that are in memory.
 *
 * Each page or codebook of an open segment has a slot, so finding it needs no search.
 *
 * K1. A slot's value stays while the slot is pinned. Pinning and unpinning take no lock.
 * K2. Entries come and go only under the cache's lock, and nothing is allocated under it.
 * K3. A slot is forgotten before its memory goes.
 */
#pragma once

#include <pthread.h>
#include <sys/queue.h>

#include "store/codec/codec.h"

/* The memory behind one slot's value. */
struct cache_entry {
    TAILQ_ENTRY(cache_entry) link;
    struct cache_slot *slot;
    struct arena arena; /* for whatever is derived from the bytes */
    size_t size_bytes;
    bool is_spent; /* it goes without a throw of the dice, unless it is used again */
    _Alignas(MEMORY_ALIGN) char bytes[];
};

union cache_value {
    struct page page;
    const struct codebook *codebook;
};

enum { CACHE_FILLED = 1, CACHE_PIN = 2 };

/* Zero it to begin. */
struct cache_slot {
    atomic_uint state; /* CACHE_FILLED or not, plus CACHE_PIN for each pin */
    atomic_bool used;  /* since eviction last looked at it */
    struct cache_entry *entry;
    union cache_value value;
};

struct cache {
    struct budget *budget;
    pthread_mutex_t lock;
    TAILQ_HEAD(, cache_entry) entries; /* in the order that eviction looks at them */
    size_t entry_count;
    atomic_size_t size_bytes;
    uint64_t dice;
};

/* Becomes the budget's source of memory to reclaim. */
void cache_init(struct cache *cache, struct budget *budget);
void cache_fini(struct cache *cache);

/* Pins the slot, and says whether it has a value. If not, the caller fills or unpins it. */
static inline bool cache_pin(struct cache_slot *slot)
{
    if (!(atomic_fetch_add_explicit(&slot->state, CACHE_PIN, memory_order_acquire) & CACHE_FILLED))
        return false;
    atomic_store_explicit(&slot->used, true, memory_order_relaxed);
    return true;
}

static inline void cache_unpin(struct cache_slot *slot)
{
    atomic_fetch_sub_explicit(&slot->state, CACHE_PIN, memory_order_release);
}

/* NULL when memory is exhausted. */
struct cache_entry *cache_entry_create(struct cache *cache, size_t size_bytes) MUST_CHECK;
void cache_entry_destroy(struct cache_entry *entry);

/* Gives a pinned slot its value and takes over `entry`, which is dropped if another thread was
 * first. */
void cache_fill(struct cache *cache, struct cache_slot *slot, struct cache_entry *entry,
                union cache_value value);

/* Makes a pinned slot's entry the next to go. */
void cache_spend(struct cache *cache, struct cache_slot *slot);

/* Empties a slot that nobody will pin again. */
void cache_forget(struct cache *cache, struct cache_slot *slot);
