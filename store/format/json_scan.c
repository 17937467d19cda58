#include "store/format/json_scan.h"

#include <ctype.h>
#include <utf8proc.h>

#include "store/base/simd.h"
#include "store/vector/number_text.h"

enum { UNIT_DIGITS = 4, HIGH_SURROGATE = 0xd800, LOW_SURROGATE = 0xdc00, SURROGATE_COUNT = 0x400 };

static const char escape_letters[] = "\"\\/bfnrt", escaped_bytes[] = "\"\\/\b\f\n\r\t";

/* The first quote, backslash or control character, or `end`. */
static const char *find_special(const char *at, const char *end)
{
    for (; at < end; at += SIMD_BYTES) {
        simd_i8 bytes = *(const simd_i8 *)at;
        uint64_t bits = simd_bits8((bytes == '"') | (bytes == '\\') | ((bytes & ~0x1f) == 0));
        if (bits)
            return MIN(at + __builtin_ctzll(bits), end);
    }
    return end;
}

/* What follows a backslash. */
static bool scan_escape(struct json_scanner *s)
{
    if (s->at < s->end && *s->at == 'u') {
        s->at++;
        for (int i = 0; i < UNIT_DIGITS; i++, s->at++)
            if (s->at == s->end || !isxdigit((uint8_t)*s->at))
                return json_fail(s, "expected four hex digits after \\u");
        return true;
    }
    if (s->at == s->end || !*s->at || !strchr(escape_letters, *s->at))
        return json_fail(s, "a backslash starts no escape");
    s->at++;
    return true;
}

bool json_scan_string(struct json_scanner *s, struct json_string *out)
{
    const char *start = ++s->at;

    out->has_escapes = false;
    while ((s->at = find_special(s->at, s->end)) < s->end && *s->at == '\\') {
        out->has_escapes = true;
        s->at++;
        if (!scan_escape(s))
            return false;
    }
    if (s->at == s->end || *s->at == '\n' || *s->at == '\r')
        return json_fail(s, "a string is not closed");
    if (*s->at != '"')
        return json_fail(s, "a control character in a string is not escaped");
    out->text = (struct text){ start, s->at++ - start };
    return true;
}

bool json_scan_key(struct json_scanner *s, struct json_string *out)
{
    char first = json_peek(s);

    if (first != '"')
        return json_fail(s, first == '}' ? "a comma stands before }"
                                         : "expected a key in double quotes");
    return json_scan_string(s, out) && (json_take(s, ':') || json_fail(s, "expected a colon"));
}

static bool take_byte(struct json_scanner *s, char one, char other)
{
    bool found = s->at < s->end && (*s->at == one || *s->at == other);

    s->at += found;
    return found;
}

static ALWAYS_INLINE bool scan_digits(struct json_scanner *s)
{
    const char *start = s->at;
    uint64_t unused = 0;

    s->at = digits_scan(start, s->end, &unused);
    return s->at > start || json_fail(s, "expected a digit");
}

/* Python writes these words unless it is told not to. */
static bool refuse_special(struct json_scanner *s)
{
    return json_fail(s, "NaN and Infinity are not allowed; write null");
}

static bool scan_number(struct json_scanner *s)
{
    s->at += *s->at == '-';
    const char *first = s->at;
    if (!scan_digits(s))
        return first < s->end && *first == 'I' && refuse_special(s);
    if (*first == '0' && s->at > first + 1) {
        s->at = first;
        return json_fail(s, "a number has a leading zero");
    }
    if (take_byte(s, '.', '.') && !scan_digits(s))
        return false;
    if (!take_byte(s, 'e', 'E'))
        return true;
    take_byte(s, '+', '-');
    return scan_digits(s);
}

static bool scan_word(struct json_scanner *s, const char *word)
{
    for (; *word; word++, s->at++)
        if (s->at == s->end || *s->at != *word)
            return json_fail(s, "expected a value");
    return true;
}

static bool scan_value(struct json_scanner *s, unsigned depth);

static bool scan_container(struct json_scanner *s, char closer, unsigned depth)
{
    struct json_string key;

    if (depth == JSON_MAX_DEPTH)
        return json_fail(s, "values are nested more than 1000 deep");
    s->at++;
    if (json_take(s, closer))
        return true;
    do {
        if ((closer == '}' && !json_scan_key(s, &key)) || !scan_value(s, depth + 1))
            return false;
    } while (json_take(s, ','));
    return json_take(s, closer) ||
           json_fail(s, closer == '}' ? "expected a comma or }" : "expected a comma or ]");
}

static bool scan_value(struct json_scanner *s, unsigned depth)
{
    struct json_string string;
    char first = json_peek(s);

    if (is_digit(first) || first == '-')
        return scan_number(s);
    if (first == '"')
        return json_scan_string(s, &string);
    if (first == '{' || first == '[')
        return scan_container(s, first == '{' ? '}' : ']', depth);
    if (first == 'N' || first == 'I')
        return refuse_special(s);
    return scan_word(s, first == 't' ? "true" : first == 'f' ? "false" : "null");
}

bool json_scan_value(struct json_scanner *scanner)
{
    return scan_value(scanner, 0);
}

/* Reads the digits of \uXXXX. */
static uint32_t take_unit(const char **at)
{
    uint32_t unit = 0;

    for (int i = 0; i < UNIT_DIGITS; i++, ++*at)
        unit = 16 * unit + (is_digit(**at) ? **at - '0' : (**at | 0x20) - 'a' + 10);
    return unit;
}

/* 0 if there is none. */
static uint32_t take_character(const char **at, const char *end)
{
    uint32_t high = take_unit(at) - HIGH_SURROGATE;

    if (high >= 2 * SURROGATE_COUNT)
        return high + HIGH_SURROGATE;
    if (high >= SURROGATE_COUNT || end - *at < 2 || memcmp(*at, "\\u", 2) != 0)
        return 0;
    *at += 2;
    uint32_t low = take_unit(at) - LOW_SURROGATE;
    return low < SURROGATE_COUNT ? 0x10000 + high * SURROGATE_COUNT + low : 0;
}

char *json_unescape(char *out, struct text string)
{
    const char *at = string.data, *end = at + string.size;

    for (const char *escape; (escape = memchr(at, '\\', end - at));) {
        out = mempcpy(out, at, escape - at);
        at = escape + 2;
        if (escape[1] != 'u') {
            *out++ = escaped_bytes[strchr(escape_letters, escape[1]) - escape_letters];
            continue;
        }
        uint32_t character = take_character(&at, end);
        if (!character)
            return NULL;
        out += utf8proc_encode_char((int32_t)character, (uint8_t *)out);
    }
    return mempcpy(out, at, end - at);
}
