#include "store/base/wire.h"

#include <string.h>

enum { VARINT_MAX_BYTES = 10 };

void wire_put(struct buffer *out, uint64_t number)
{
    uint8_t bytes[VARINT_MAX_BYTES];
    size_t size = 0;
    for (; number >= 0x80; number >>= 7)
        bytes[size++] = number | 0x80;
    bytes[size++] = number;
    buffer_append(out, bytes, size);
}

uint64_t wire_get(struct cursor *in)
{
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 64 && wire_has_more(in); shift += 7) {
        uint8_t byte = *in->at++;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
    in->failed = true;
    return 0;
}

uint64_t wire_get_up_to(struct cursor *in, uint64_t max)
{
    uint64_t number = wire_get(in);
    return wire_expect(in, number <= max) ? number : 0;
}

size_t wire_get_count(struct cursor *in)
{
    return wire_get_up_to(in, in->end - in->at);
}

void wire_put_signed(struct buffer *out, int64_t number)
{
    wire_put(out, (uint64_t)number << 1 ^ (uint64_t)(number >> 63));
}

int64_t wire_get_signed(struct cursor *in)
{
    uint64_t zigzag = wire_get(in);
    return (int64_t)(zigzag >> 1 ^ -(zigzag & 1));
}

void wire_put_fixed(struct buffer *out, uint64_t number)
{
    buffer_append(out, &number, sizeof number);
}

uint64_t wire_get_fixed(struct cursor *in)
{
    uint64_t number = 0;
    if (wire_expect(in, (size_t)(in->end - in->at) >= sizeof number)) {
        memcpy(&number, in->at, sizeof number);
        in->at += sizeof number;
    }
    return number;
}

void wire_put_string(struct buffer *out, const char *text)
{
    buffer_append(out, text, strlen(text) + 1);
}

const char *wire_get_string(struct cursor *in)
{
    const char *text = in->at;
    const char *terminator = memchr(text, 0, in->end - text);
    if (!wire_expect(in, terminator != NULL))
        return "";
    in->at = terminator + 1;
    return text;
}
