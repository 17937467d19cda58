#include "store/base/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Chunks grow with the arena between these sizes, so waste stays in proportion. */
enum { CHUNK_MIN_BYTES = 4 << 10, CHUNK_MAX_BYTES = 8 << 20 };

struct arena_chunk {
    struct arena_chunk *next;
    size_t size_bytes;
    _Alignas(MEMORY_ALIGN) char data[];
};

void arena_init(struct arena *arena, struct budget *budget)
{
    *arena = (struct arena){ .budget = budget };
}

void arena_fini(struct arena *arena)
{
    for (struct arena_chunk *chunk = arena->chunks, *next; chunk; chunk = next) {
        next = chunk->next;
        memory_free(chunk);
    }
    arena_init(arena, arena->budget);
}

static bool add_chunk(struct arena *arena, size_t size)
{
    struct arena_chunk *chunk =
        size <= PTRDIFF_MAX ? memory_alloc(arena->budget, sizeof *chunk + size) : NULL;
    if (!chunk)
        return false;

    chunk->next = arena->chunks;
    chunk->size_bytes = size;
    arena->chunks = chunk;
    arena->next = chunk->data;
    arena->end = chunk->data + size;
    arena->size_bytes += size;
    return true;
}

void arena_reset(struct arena *arena)
{
    if (!arena->chunks)
        return;
    if (!arena->chunks->next) {
        arena->next = arena->chunks->data;
        return;
    }
    /* One chunk takes the place of them all. If there is no room for it, the arena starts small. */
    size_t size = arena->size_bytes;
    arena_fini(arena);
    add_chunk(arena, size);
}

static void *allocate(struct arena *arena, size_t size, size_t alignment)
{
    size_t padding = -(uintptr_t)arena->next & (alignment - 1);
    size_t room = (uintptr_t)arena->end - (uintptr_t)arena->next;

    if (!arena->next || padding > room || size > room - padding) {
        size_t usual = MIN(MAX(arena->size_bytes / 2, CHUNK_MIN_BYTES), CHUNK_MAX_BYTES);
        if (!add_chunk(arena, MAX(size, usual)))
            return NULL;
        padding = 0;
    }
    char *start = arena->next + padding;
    arena->next = start + size;
    return start;
}

void *arena_alloc(struct arena *arena, size_t size)
{
    return allocate(arena, size, size >= 256 ? MEMORY_ALIGN : 16);
}

char *arena_bytes(struct arena *arena, size_t size)
{
    return allocate(arena, size, 1);
}

void *arena_zalloc(struct arena *arena, size_t size)
{
    void *data = arena_alloc(arena, size);

    return data ? memset(data, 0, size) : NULL;
}

void *arena_copy(struct arena *arena, const void *data, size_t size)
{
    void *copy = arena_alloc(arena, size);

    return copy && size ? memcpy(copy, data, size) : copy;
}

char *arena_strndup(struct arena *arena, const char *text, size_t size)
{
    char *copy = arena_bytes(arena, size + 1);
    if (!copy)
        return NULL;

    if (size)
        memcpy(copy, text, size);
    copy[size] = '\0';
    return copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
    return arena_strndup(arena, text, strlen(text));
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, args) + 1;
    va_end(args);

    char *text = arena_bytes(arena, size);
    if (!text)
        return NULL;
    va_start(args, format);
    vsnprintf(text, size, format, args);
    va_end(args);
    return text;
}

void *arena_grow(struct arena *arena, void *array, size_t count, size_t element_size)
{
    enum { FIRST_CAPACITY = 4 };

    /* The capacity is implied: the array doubles whenever its count reaches a power of two. */
    if (array && (count < FIRST_CAPACITY || (count & (count - 1))))
        return array;

    void *grown = arena_alloc(arena, MAX(2 * count, FIRST_CAPACITY) * element_size);
    return grown && array ? memcpy(grown, array, count * element_size) : grown;
}
