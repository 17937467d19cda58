#include "store/format/escape.h"

#include <utf8proc.h>

#include "store/vector/number_text.h"

static bool is_plain_ascii(char byte)
{
    return byte >= ' ' && byte <= '~';
}

bool is_plain_text(const char *text, size_t size)
{
    uint64_t others = 0;

    for (size_t at = 0; at < size; at += sizeof others) {
        uint64_t word = word_load(text + at), low = word & EVERY_BYTE(0x7f);
        uint64_t outside = word | (low + EVERY_BYTE(1)) | ~(low + EVERY_BYTE(0x80 - ' '));
        others |= outside & EVERY_BYTE(0x80) >> 8 * (8 - MIN(size - at, 8));
    }
    return !others;
}

/* Besides the C0 and C1 controls, those that break a line or reorder the text after them. */
static bool is_control(int32_t code)
{
    return code < 0xa0 || (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

/* Appends the character at `text`, which is not plain ASCII, and returns its size. */
static size_t append_character(struct buffer *out, const char *text, size_t size, size_t *width)
{
    int32_t code;
    ssize_t length = utf8proc_iterate((const uint8_t *)text, MIN(size, 4), &code);

    if (length > 0 && !is_control(code)) {
        buffer_append(out, text, length);
        *width += utf8proc_charwidth(code);
        return length;
    }
    size_t before = out->size;
    if (length > 1)
        buffer_printf(out, "\\u%04X", code);
    else if (*text == '\n' || *text == '\r' || *text == '\t')
        buffer_puts(out, *text == '\n' ? "\\n" : *text == '\r' ? "\\r" : "\\t");
    else
        buffer_printf(out, "\\x%02X", (uint8_t)*text);
    *width += out->size - before;
    return MAX(length, 1);
}

size_t escape_controls(struct buffer *out, const char *text, size_t size)
{
    size_t width = 0;

    for (size_t at = 0; at < size;) {
        size_t start = at;
        while (at < size && is_plain_ascii(text[at]))
            at++;
        buffer_append(out, text + start, at - start);
        width += at - start;
        if (at < size)
            at += append_character(out, text + at, size - at, &width);
    }
    return width;
}
