#include "store/base/heap.h"

#include "config.h"

#ifdef HAVE_LIBJEMALLOC

#include <fcntl.h>
#include <jemalloc/jemalloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define QUOTE(x) #x
#define ARENA_COMMAND(arena, command) "arena." QUOTE(arena) "." command

/* One arena, so that a query reuses what another thread's query freed; the threads' caches keep
 * them off its lock. */
const char *malloc_conf =
    "thp:always,narenas:1,oversize_threshold:0,tcache_max:65536,dirty_decay_ms:20000";

void heap_start_decay(void)
{
    /* The first arena is made before the option is read, and would give back at once whatever lies
     * free in a stretch of 8 MB. */
    mallctl(ARENA_COMMAND(0, "oversize_threshold"), NULL, NULL, &(size_t){ SIZE_MAX },
            sizeof(size_t));
    mallctl("background_thread", NULL, NULL, &(bool){ true }, sizeof(bool));
}

/* By the kernel's count: jemalloc's misses the unused parts of huge pages. */
static size_t resident_bytes(void)
{
    char text[128] = "";
    int fd = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return SIZE_MAX;

    const char *second = read(fd, text, sizeof text - 1) > 0 ? strchr(text, ' ') : NULL;
    close(fd);
    return second ? strtoull(second, NULL, 10) * getpagesize() : SIZE_MAX;
}

void heap_trim_above(size_t size_bytes)
{
    bool is_over = resident_bytes() > size_bytes;

    if (is_over) {
        mallctl(ARENA_COMMAND(MALLCTL_ARENAS_ALL, "purge"), NULL, NULL, NULL, 0);
        is_over = resident_bytes() > size_bytes;
    }
    /* Huge pages fill the holes that purging leaves, and no later purge looks there. */
    prctl(PR_SET_THP_DISABLE, (unsigned long)is_over, 0UL, 0UL, 0UL);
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
