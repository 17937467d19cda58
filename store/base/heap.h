/* heap.h: the process's allocator, which is jemalloc unless a sanitizer brings its own.
 *
 * A page fault costs as much as scanning ten pages, so the heap lies on huge pages and keeps freed
 * memory for the next query. These calls bound what it keeps.
 */
#pragma once

#include <stddef.h>

/* From now on, memory that has been free for some seconds goes back to the system even while the
 * process is idle. It starts a thread, so a daemon calls it after forking. */
void heap_start_decay(void);

/* Gives all free memory back if the process holds more than `size_bytes`. If that is not enough, it
 * takes no more huge pages until the next call. */
void heap_trim_above(size_t size_bytes);
