/* arena.h: many small allocations with one lifetime. One thread at a time uses an arena.
 *
 * MEMORY_SLACK bytes after any allocation may be read; they may belong to the next one.
 * Every allocator returns NULL when memory is exhausted, and only then.
 */
#pragma once

#include "store/base/memory.h"

struct arena {
    struct budget *budget;
    struct arena_chunk *chunks;
    char *next, *end;
    size_t size_bytes; /* held from the budget */
};

void arena_init(struct arena *arena, struct budget *budget);
void arena_fini(struct arena *arena);
/* Ends every allocation but keeps the memory, so that a steady loop allocates nothing. */
void arena_reset(struct arena *arena);

/* Uninitialised, aligned to 16 bytes; from 256 bytes on, to MEMORY_ALIGN. */
void *arena_alloc(struct arena *arena, size_t size) MUST_CHECK;
void *arena_zalloc(struct arena *arena, size_t size) MUST_CHECK;
void *arena_copy(struct arena *arena, const void *data, size_t size) MUST_CHECK;
/* Uninitialised and unaligned, for text. */
char *arena_bytes(struct arena *arena, size_t size) MUST_CHECK;
char *arena_strndup(struct arena *arena, const char *text, size_t size) MUST_CHECK;
char *arena_strdup(struct arena *arena, const char *text) MUST_CHECK;
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2) MUST_CHECK;

/* A zeroed array of `count` elements. */
#define ARENA_NEW(arena, type, count) ((type *)arena_zalloc(arena, sizeof(type) * (count)))

/* Makes room for element `count` of an array that only this function has allocated (NULL while
 * empty), and returns the array, which may have moved. */
void *arena_grow(struct arena *arena, void *array, size_t count, size_t element_size) MUST_CHECK;

/* Appends to such an array; evaluates to false when memory is exhausted. */
#define ARENA_PUSH(arena, array, count, ...)                                                       \
    ({                                                                                             \
        void *grown = arena_grow(arena, (void *)(array), count, sizeof *(array));                  \
        if (grown) {                                                                               \
            (array) = grown;                                                                       \
            (array)[count] = (__VA_ARGS__);                                                        \
            (count)++;                                                                             \
        }                                                                                          \
        grown != NULL;                                                                             \
    })
