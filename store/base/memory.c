#include "store/base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { HUGE_PAGE_BYTES = 2 << 20 };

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
            if (atomic_compare_exchange_weak(&budget->used_bytes, &used, used + size))
                return true;
            continue;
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

/* Large blocks are hash tables and sort runs: huge pages spare them most faults and TLB misses. */
static void advise_huge_pages(char *block, size_t size)
{
    size_t skip = -(uintptr_t)block % HUGE_PAGE_BYTES;

    if (size >= skip + HUGE_PAGE_BYTES)
        madvise(block + skip, (size - skip) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES, MADV_HUGEPAGE);
}

void *memory_alloc(struct budget *budget, size_t size)
{
    if (size > PTRDIFF_MAX || !budget_charge(budget, size + OVERHEAD_BYTES))
        return NULL;

    char *allocation = malloc(size + OVERHEAD_BYTES);
    if (!allocation) {
        budget_release(budget, NULL, size + OVERHEAD_BYTES);
        return NULL;
    }
    char *block = allocation + sizeof(struct header);
    block += -(uintptr_t)block % MEMORY_ALIGN;
    ((struct header *)block)[-1] = (struct header){ budget, allocation, size };
    advise_huge_pages(block, size);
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
    budget_release(header.budget, NULL, header.size_bytes + OVERHEAD_BYTES);
}
