#include "fs/tree/file_name.h"

#include <stdio.h>
#include <string.h>

static const char hex_digits[] = "0123456789ABCDEF";

static bool needs_encoding(unsigned char byte, bool is_first)
{
    return byte == '/' || byte == '%' || byte < ' ' || byte == 0x7f || (is_first && byte == '.');
}

bool file_name_encode(const char *name, struct file_name *out)
{
    size_t size = 0;

    for (const char *at = name; *at; at++) {
        unsigned char byte = *at;
        const char *format = needs_encoding(byte, at == name) ? "%%%02X" : "%c";
        size += snprintf(out->text + size, sizeof out->text - size, format, byte);
        if (size > FILE_NAME_MAX_BYTES)
            return false;
    }
    return size > 0;
}

/* The byte that `%XX` at `at` stands for, or 0. */
static unsigned char escaped_byte(const char *at)
{
    if (at[0] != '%' || strspn(at + 1, hex_digits) < 2)
        return 0;
    return 16 * (strchr(hex_digits, at[1]) - hex_digits) + (strchr(hex_digits, at[2]) - hex_digits);
}

struct file_name file_name_decode(const char *encoded)
{
    struct file_name name;
    size_t size = 0;

    for (const char *at = encoded; *at && size < FILE_NAME_MAX_BYTES; size++) {
        unsigned char byte = escaped_byte(at);
        bool is_escape = byte && needs_encoding(byte, at == encoded);
        name.text[size] = is_escape ? (char)byte : *at;
        at += is_escape ? 3 : 1;
    }
    name.text[size] = '\0';
    return name;
}

const char *file_name_split(const char *name, struct file_name *stem)
{
    const char *dot = strrchr(name, '.');

    if (!dot || dot == name || !dot[1])
        return NULL;
    snprintf(stem->text, sizeof stem->text, "%.*s", (int)(dot - name), name);
    return dot + 1;
}
