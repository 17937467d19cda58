/* json_scan.h: finds where the parts of JSON text (RFC 8259) end, without copying them.
 *
 * A scanner starts on the first byte of its part and moves past it. On a fault it returns false,
 * with `at` on the byte to blame, or at `end` if the text merely stops short. It may load
 * MEMORY_SLACK bytes past `end`, and does not check for UTF-8.
 */
#pragma once

#include "store/vector/value.h"

enum { JSON_MAX_DEPTH = 1000 };

struct json_scanner {
    const char *at, *end;
    const char *fault; /* after a failure: a phrase such as "expected a value" */
};

static inline bool json_fail(struct json_scanner *scanner, const char *fault)
{
    scanner->fault = fault;
    return false;
}

static inline bool json_is_space(char c)
{
    return (uint8_t)c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t');
}

/* Skips white space, and returns the byte after it, or 0 at the end. */
static inline char json_peek(struct json_scanner *scanner)
{
    for (; scanner->at < scanner->end; scanner->at++)
        if (!json_is_space(*scanner->at))
            return *scanner->at;
    return '\0';
}

/* Skips white space, and then `wanted` if that comes next. */
static inline bool json_take(struct json_scanner *scanner, char wanted)
{
    bool found = json_peek(scanner) == wanted;

    scanner->at += found;
    return found;
}

struct json_string {
    struct text text; /* between the quotes */
    bool has_escapes;
};

bool json_scan_string(struct json_scanner *scanner, struct json_string *out) MUST_CHECK;
/* A member's name and its colon, with any white space before either. */
bool json_scan_key(struct json_scanner *scanner, struct json_string *out) MUST_CHECK;
/* A value of any kind, checked throughout. */
bool json_scan_value(struct json_scanner *scanner) MUST_CHECK;

/* Writes the text that a scanned string stands for, which is no longer than it, and returns its
 * end. NULL if it has \u0000 or half of a surrogate pair, which text cannot hold. */
char *json_unescape(char *out, struct text string) MUST_CHECK;
