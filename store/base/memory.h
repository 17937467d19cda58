/* memory.h: allocations that count against memory_limit.
 *
 * M1. Every block is aligned to MEMORY_ALIGN and followed by MEMORY_SLACK bytes that may be read
 *     or scribbled on, so kernels work in whole registers and need no tail loop.
 * M2. A budget outlives its blocks and its children.
 *
 * All functions are thread-safe.
 */
#pragma once

#include <stdatomic.h>

#include "store/base/common.h"

enum { MEMORY_ALIGN = 64, MEMORY_SLACK = 64 };

struct budget {
    struct budget *parent; /* is charged too */
    atomic_size_t limit_bytes;
    atomic_size_t used_bytes, peak_bytes;
    atomic_size_t unwatched_bytes; /* allocated since the heap was last held to a root's limit */
    /* If set, is asked to free memory before an allocation is refused; says whether it freed any.
     * It runs inside memory_alloc(), so its owner never allocates under a lock that it takes. */
    bool (*reclaim)(void *context, size_t wanted_bytes);
    void *reclaim_context;
    const atomic_size_t *reclaimable_bytes; /* about how much that could free; or NULL */
};

void budget_init(struct budget *budget, struct budget *parent, size_t limit_bytes);
/* The lowest limit of the budget and its ancestors. */
size_t budget_limit(const struct budget *budget);
/* About how much more could be allocated now, counting what can be reclaimed. */
size_t budget_room(const struct budget *budget);

/* These return NULL when the budget or the system has no room. */
void *memory_alloc(struct budget *budget, size_t size) MUST_CHECK;
void *memory_zalloc(struct budget *budget, size_t size) MUST_CHECK;
/* Like realloc(): `block` may be NULL, and stays valid on failure. */
void *memory_resize(struct budget *budget, void *block, size_t size) MUST_CHECK;

void memory_free(void *block);
