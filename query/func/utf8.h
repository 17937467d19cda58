/* utf8.h: stepping through characters. Bytes that are not UTF-8 never lead outside the text. */
#pragma once

#include "store/vector/value.h"

static inline bool utf8_continues(char byte)
{
    return (byte & 0xc0) == 0x80;
}

/* The end of the character that starts at `at`, which is before the end of the text. */
static inline size_t utf8_next(struct text text, size_t at)
{
    do
        at++;
    while (at < text.size && utf8_continues(text.data[at]));
    return at;
}

/* The start of the character that ends at `at`, which is not 0. */
static inline size_t utf8_previous(struct text text, size_t at)
{
    do
        at--;
    while (at > 0 && utf8_continues(text.data[at]));
    return at;
}

/* The bytes in the first `count` characters, or in all if there are fewer. */
static inline size_t utf8_offset(struct text text, uint64_t count)
{
    size_t at = 0;

    if (count >= text.size)
        return text.size;
    for (; count > 0 && at < text.size; count--)
        at = utf8_next(text, at);
    return at;
}

static inline struct text text_slice(struct text text, size_t start, size_t end)
{
    return (struct text){ text.data + start, end - start };
}
