#include "store/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Formats into a field of an error. What does not fit is cut between characters. */
static void format_field(char *field, size_t capacity, const char *format, va_list args)
{
    static const char ellipsis[] = "...";

    if ((size_t)vsnprintf(field, capacity, format, args) < capacity)
        return;
    size_t end = capacity - sizeof ellipsis;
    while (end > 0 && (field[end] & 0xc0) == 0x80)
        end--;
    memcpy(field + end, ellipsis, sizeof ellipsis);
}

void error_format(struct error *err, int code, const char *format, ...)
{
    struct error fresh = { .code = code }; /* an argument may point into *err */
    va_list args;

    assert(code < 0);
    va_start(args, format);
    format_field(fresh.message, sizeof fresh.message, format, args);
    va_end(args);
    *err = fresh;
}

void error_prefix(struct error *err, const char *format, ...)
{
    char context[sizeof err->message / 3]; /* a long name must not push out the cause */
    struct error joined;
    va_list args;

    va_start(args, format);
    format_field(context, sizeof context, format, args);
    va_end(args);
    error_format(&joined, err->code, "%s: %s", context, err->message);
    memcpy(err->message, joined.message, sizeof err->message);
}

void error_hint(struct error *err, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    format_field(err->hint, sizeof err->hint, format, args);
    va_end(args);
}

void error_from_errno(struct error *err)
{
    error_format(err, errno > 0 ? -errno : -EIO, "%m");
}
