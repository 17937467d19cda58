#include "store/base/heap.h"

#include "config.h"

#ifdef HAVE_LIBJEMALLOC

#include <jemalloc/jemalloc.h>

#define QUOTE(x) #x
#define ARENA_COMMAND(arena, command) "arena." QUOTE(arena) "." command

/* One arena, so that a query reuses what another thread's query freed; the threads' caches keep
 * them off its lock. */
const char *malloc_conf =
    "thp:always,narenas:1,oversize_threshold:0,tcache_max:65536,dirty_decay_ms:20000";

void heap_start_decay(void)
{
    mallctl("background_thread", NULL, NULL, &(bool){ true }, sizeof(bool));
}

void heap_trim_above(size_t size_bytes)
{
    size_t resident_bytes = 0;

    mallctl("epoch", NULL, NULL, &(uint64_t){ 1 }, sizeof(uint64_t));
    mallctl("stats.resident", &resident_bytes, &(size_t){ sizeof resident_bytes }, NULL, 0);
    if (resident_bytes > size_bytes)
        mallctl(ARENA_COMMAND(MALLCTL_ARENAS_ALL, "purge"), NULL, NULL, NULL, 0);
}

#else

void heap_start_decay(void)
{
}

void heap_trim_above(size_t size_bytes)
{
    (void)size_bytes;
}

#endif
