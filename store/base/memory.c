#include "store/base/memory.h"

#include <stdlib.h>
#include <string.h>

#include "store/base/heap.h"

enum { SMALL_MAX_BYTES = 14 << 10, PAD_BYTES = 4 << 10, HUGE_PAGE_BYTES = 2 << 20 };
enum { WATCH_MIN_BYTES = 8 << 20 };

/* Stands just before each block. */
struct header {
    struct budget *budget;
    void *allocation;
    size_t size_bytes;
};

enum { OVERHEAD_BYTES = sizeof(struct header) + MEMORY_ALIGN + MEMORY_SLACK };

void budget_init(struct budget *budget, struct budget *parent, size_t limit_bytes)
{
    *budget = (struct budget){ .parent = parent, .limit_bytes = limit_bytes };
}

size_t budget_limit(const struct budget *budget)
{
    size_t limit = SIZE_MAX;

    for (; budget; budget = budget->parent)
        limit = MIN(limit, budget->limit_bytes);
    return limit;
}

size_t budget_room(const struct budget *budget)
{
    size_t room = SIZE_MAX;

    for (; budget; budget = budget->parent) {
        size_t limit = budget->limit_bytes, used = budget->used_bytes;
        size_t reclaimable = budget->reclaimable_bytes ? *budget->reclaimable_bytes : 0;
        used -= MIN(used, reclaimable);
        room = MIN(room, limit - MIN(limit, used));
    }
    return room;
}

static void budget_release(struct budget *budget, const struct budget *until, size_t size)
{
    for (; budget != until; budget = budget->parent)
        atomic_fetch_sub_explicit(&budget->used_bytes, size, memory_order_relaxed);
}

static bool budget_take(struct budget *budget, size_t size)
{
    size_t used = atomic_load_explicit(&budget->used_bytes, memory_order_relaxed);

    for (;;) {
        size_t limit = budget->limit_bytes;
        if (size > limit)
            return false;
        if (used <= limit - size) {
            if (!atomic_compare_exchange_weak(&budget->used_bytes, &used, used + size))
                continue;
            if (used + size > atomic_load_explicit(&budget->peak_bytes, memory_order_relaxed))
                atomic_store_explicit(&budget->peak_bytes, used + size, memory_order_relaxed);
            return true;
        }
        size_t before = used;
        bool freed =
            budget->reclaim && budget->reclaim(budget->reclaim_context, used + size - limit);
        used = budget->used_bytes;
        if (!freed && used >= before)
            return false;
    }
}

static bool budget_charge(struct budget *budget, size_t size)
{
    for (struct budget *level = budget; level; level = level->parent) {
        if (!budget_take(level, size)) {
            budget_release(budget, level, size);
            return false;
        }
    }
    return true;
}

/* What the heap takes for a block: it has four size classes to each doubling, pads large blocks by
 * a page, and touches the largest by the huge page. */
static size_t footprint(size_t size)
{
    size += OVERHEAD_BYTES;
    size_t step = MIN((size_t)1 << (61 - __builtin_clzll(size - 1)), HUGE_PAGE_BYTES);
    return ((size + step - 1) & -step) + (size > SMALL_MAX_BYTES ? PAD_BYTES : 0);
}

/* The heap can only have grown by what was allocated, so it is looked at once for each 32nd of the
 * limit. */
static void watch_heap(struct budget *budget, size_t size)
{
    while (budget->parent)
        budget = budget->parent;

    size_t limit = budget->limit_bytes;
    if (limit == SIZE_MAX ||
        atomic_fetch_add(&budget->unwatched_bytes, size) + size < MAX(limit / 32, WATCH_MIN_BYTES))
        return;
    budget->unwatched_bytes = 0;
    heap_trim_above(limit + MAX(limit / 16, WATCH_MIN_BYTES));
}

void *memory_alloc(struct budget *budget, size_t size)
{
    if (size > PTRDIFF_MAX || !budget_charge(budget, footprint(size)))
        return NULL;

    char *allocation = malloc(size + OVERHEAD_BYTES);
    if (!allocation) {
        budget_release(budget, NULL, footprint(size));
        return NULL;
    }
    char *block = allocation + sizeof(struct header);
    block += -(uintptr_t)block % MEMORY_ALIGN;
    ((struct header *)block)[-1] = (struct header){ budget, allocation, size };
    watch_heap(budget, size);
    return block;
}

void *memory_zalloc(struct budget *budget, size_t size)
{
    void *block = memory_alloc(budget, size);

    return block ? memset(block, 0, size) : NULL;
}

void *memory_resize(struct budget *budget, void *block, size_t size)
{
    void *resized = memory_alloc(budget, size);

    if (resized && block) {
        memcpy(resized, block, MIN(size, ((struct header *)block)[-1].size_bytes));
        memory_free(block);
    }
    return resized;
}

void memory_free(void *block)
{
    if (!block)
        return;

    struct header header = ((struct header *)block)[-1];
    free(header.allocation);
    budget_release(header.budget, NULL, footprint(header.size_bytes));
}
