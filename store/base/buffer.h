/* buffer.h: a growing run of bytes.
 *
 * A failed append is remembered and later ones do nothing, so a writer checks once, at the end.
 */
#pragma once

#include "store/base/error.h"
#include "store/base/memory.h"

struct buffer {
    struct budget *budget;
    char *data; /* NULL until something is reserved; followed by MEMORY_SLACK */
    size_t size, capacity;
    bool failed;
};

void buffer_init(struct buffer *buffer, struct budget *budget);
void buffer_fini(struct buffer *buffer);

/* Room for `size` more bytes at the end, or NULL. The caller adds what it wrote to buffer->size. */
char *buffer_reserve(struct buffer *buffer, size_t size) MUST_CHECK;
void buffer_append(struct buffer *buffer, const void *data, size_t size);
void buffer_puts(struct buffer *buffer, const char *text);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);
/* Removes the first `size` bytes. */
void buffer_consume(struct buffer *buffer, size_t size);

int buffer_check(const struct buffer *buffer, struct error *err) MUST_CHECK;
