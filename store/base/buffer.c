#include "store/base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void buffer_init(struct buffer *buffer, struct budget *budget)
{
    *buffer = (struct buffer){ .budget = budget };
}

void buffer_fini(struct buffer *buffer)
{
    memory_free(buffer->data);
    buffer_init(buffer, buffer->budget);
}

char *buffer_reserve(struct buffer *buffer, size_t size)
{
    enum { FIRST_CAPACITY = 256 };

    if (buffer->failed)
        return NULL;
    if (buffer->data && size <= buffer->capacity - buffer->size)
        return buffer->data + buffer->size;

    size_t capacity = MAX(buffer->size + size, MAX(2 * buffer->capacity, FIRST_CAPACITY));
    char *data = size <= PTRDIFF_MAX ? memory_resize(buffer->budget, buffer->data, capacity) : NULL;
    if (!data) {
        buffer->failed = true;
        return NULL;
    }
    buffer->data = data;
    buffer->capacity = capacity;
    return data + buffer->size;
}

void buffer_append(struct buffer *buffer, const void *data, size_t size)
{
    char *end = buffer_reserve(buffer, size);

    if (end && size) {
        memcpy(end, data, size);
        buffer->size += size;
    }
}

void buffer_puts(struct buffer *buffer, const char *text)
{
    buffer_append(buffer, text, strlen(text));
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    size_t size = vsnprintf(NULL, 0, format, args);
    va_end(args);

    char *end = buffer_reserve(buffer, size + 1);
    if (!end)
        return;
    va_start(args, format);
    vsnprintf(end, size + 1, format, args);
    va_end(args);
    buffer->size += size;
}

void buffer_consume(struct buffer *buffer, size_t size)
{
    assert(size <= buffer->size);
    if (!size)
        return;
    buffer->size -= size;
    memmove(buffer->data, buffer->data + size, buffer->size);
}

int buffer_check(const struct buffer *buffer, struct error *err)
{
    return buffer->failed ? error_memory(err) : 0;
}
