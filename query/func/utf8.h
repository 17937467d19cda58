/* utf8.h: stepping through characters. Bytes that are not UTF-8 never lead outside the text. */
#pragma once

#include "store/base/memory.h"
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

static inline bool utf8_word_is_ascii(const char *at)
{
    uint64_t word;

    memcpy(&word, at, sizeof word);
    return !(word & UINT64_C(0x8080808080808080));
}

/* The bytes in the first `count` characters, or in all if there are fewer. */
static inline size_t utf8_offset(struct text text, uint64_t count)
{
    size_t at = 0;

    if (count >= text.size)
        return text.size;
    while (count > 0 && at + sizeof(uint64_t) <= text.size && utf8_word_is_ascii(text.data + at)) {
        size_t step = MIN(count, sizeof(uint64_t));
        at += step;
        count -= step;
    }
    for (; count > 0 && at < text.size; count--)
        at = utf8_next(text, at);
    return at;
}

static inline struct text text_slice(struct text text, size_t start, size_t end)
{
    return (struct text){ text.data + start, end - start };
}

/* Whether it is `word`, with its ASCII letters in any case. */
static inline bool text_is_word(struct text text, const char *word)
{
    return text.size == strlen(word) && strncasecmp(text.data, word, text.size) == 0;
}

static inline struct text utf8_character(struct text text, size_t at)
{
    return text_slice(text, at, utf8_next(text, at));
}
