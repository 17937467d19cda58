/* Between characters, bytes and their spellings; and digests. */
#include <inttypes.h>
#include <sha2.h>
#include <stdio.h>
#include <utf8proc.h>

#include "query/func/function.h"
#include "query/func/md5_kernels.h"
#include "store/vector/value_text.h"

static const char hex_digits[] = "0123456789abcdef";
static const char base64_digits[] =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

enum { BASE64_LINE_BYTES = 57 }; /* which make 76 digits */

static int code_point(const struct call *call, const struct value *args, struct value *out)
{
    utf8proc_int32_t c = 0;

    (void)call;
    if (args[0].text.size)
        utf8proc_iterate((const uint8_t *)args[0].text.data, args[0].text.size, &c);
    out->integer = c;
    return 0;
}

static int character(const struct call *call, const struct value *args, struct value *out)
{
    utf8proc_int32_t c = (utf8proc_int32_t)args[0].integer;
    char *data;

    if (c <= 0 || !utf8proc_codepoint_valid(c))
        return call_fail(call, "%d is not the number of a character that text can hold", c);
    TRY(call_create_text(call, 4, &data, out));
    out->text.size = utf8proc_encode_char(c, (uint8_t *)data);
    return 0;
}

static int to_hex(const struct call *call, const struct value *args, struct value *out)
{
    uint64_t bits = args[0].integer;
    char *data;

    if (call->expr->args[0]->type.id == TYPE_INTEGER)
        bits &= UINT32_MAX;
    TRY(call_create_text(call, 2 * sizeof bits + 1, &data, out));
    out->text.size = snprintf(data, out->text.size, "%" PRIx64, bits);
    return 0;
}

static int encode_hex(const struct call *call, struct text bytes, struct value *out)
{
    char *data;

    TRY(call_create_text(call, 2 * bytes.size, &data, out));
    for (size_t i = 0; i < bytes.size; i++) {
        *data++ = hex_digits[(uint8_t)bytes.data[i] >> 4];
        *data++ = hex_digits[bytes.data[i] & 15];
    }
    return 0;
}

static int encode_base64(const struct call *call, struct text bytes, struct value *out)
{
    char *data;

    TRY(call_create_text(call, 4 * divide_up(bytes.size, 3) + bytes.size / BASE64_LINE_BYTES, &data,
                         out));
    for (size_t at = 0; at < bytes.size; at += 3) {
        size_t count = MIN(bytes.size - at, 3);
        uint64_t bits = text_prefix(text_slice(bytes, at, at + count));

        for (size_t i = 0; i < 4; i++, bits <<= 6)
            *data++ = i <= count ? base64_digits[bits >> 58] : '=';
        if ((at + count) % BASE64_LINE_BYTES == 0)
            *data++ = '\n';
    }
    return 0;
}

static int encode_escape(const struct call *call, struct text bytes, struct value *out)
{
    char *start = arena_bytes(call->arena, 4 * bytes.size + 1), *end = start;

    if (!start)
        return error_memory(call->err);
    for (size_t i = 0; i < bytes.size; i++) {
        uint8_t byte = bytes.data[i];
        if (byte == '\\')
            end = stpcpy(end, "\\\\");
        else if (byte == 0 || byte >= 0x80)
            end += snprintf(end, sizeof "\\000", "\\%03o", byte);
        else
            *end++ = (char)byte;
    }
    out->text = (struct text){ start, end - start };
    return call_check_text_size(call, out->text.size);
}

static int decode_escape(const struct call *call, struct text text, struct value *out)
{
    if (text.size >= 2 && memcmp(text.data, "\\x", 2) == 0)
        return call_fail(call, "\"%.*s\" is not in the escape encoding", TEXT_SHOWN(text));
    return value_parse(TYPE_OF(TYPE_BYTEA), text, ROUNDING_ALLOWED, call->arena, out, call->err);
}

static int decode_hex(const struct call *call, struct text text, struct value *out)
{
    struct value literal;
    char *data;

    TRY(call_create_text(call, text.size + 2, &data, &literal));
    memcpy(mempcpy(data, "\\x", 2), text.data, text.size);
    return value_parse(TYPE_OF(TYPE_BYTEA), literal.text, ROUNDING_ALLOWED, call->arena, out,
                       call->err);
}

static int decode_base64(const struct call *call, struct text text, struct value *out)
{
    size_t digits = 0, padding = 0, size = 0;
    uint32_t bits = 0;
    char *data;

    TRY(call_create_text(call, text.size, &data, out));
    for (size_t i = 0; i < text.size; i++) {
        const char *digit = memchr(base64_digits, text.data[i], sizeof base64_digits - 1);

        if (text.data[i] == '=') {
            padding++;
        } else if (digit && !padding) {
            bits = bits << 6 | (digit - base64_digits);
            if (digits++ % 4)
                data[size++] = (char)(bits >> (-2 * digits & 6));
        } else if (!is_space(text.data[i])) {
            padding = SIZE_MAX;
            break;
        }
    }
    if (padding > 2 || (digits + padding) % 4)
        return call_fail(call, "\"%.*s\" is not valid base64", TEXT_SHOWN(text));
    out->text.size = size;
    return 0;
}

enum { ENCODE, DECODE };

static int recode(const struct call *call, const struct value *args, struct value *out)
{
    static const struct {
        const char *name;
        int (*ways[2])(const struct call *call, struct text from, struct value *out);
    } encodings[] = {
        { "hex", { encode_hex, decode_hex } },
        { "base64", { encode_base64, decode_base64 } },
        { "escape", { encode_escape, decode_escape } },
    };

    for (size_t i = 0; i < COUNT_OF(encodings); i++)
        if (text_is_word(args[1].text, encodings[i].name))
            return encodings[i].ways[call->expr->function->variant](call, args[0].text, out);
    return call_fail(call, "unrecognized encoding \"%.*s\"; there are hex, base64 and escape",
                     TEXT_SHOWN(args[1].text));
}

static int convert_utf8(const struct call *call, const struct value *args, struct value *out)
{
    struct text text = args[0].text;

    if (!text_is_word(args[1].text, "utf8") && !text_is_word(args[1].text, "utf-8"))
        return call_fail(call, "encoding \"%.*s\" is not supported; there is UTF8",
                         TEXT_SHOWN(args[1].text));
    for (size_t at = 0; at < text.size;) {
        utf8proc_int32_t c;
        utf8proc_ssize_t size =
            utf8proc_iterate((const uint8_t *)text.data + at, text.size - at, &c);
        if (size < 0 || c == 0)
            return call_fail(call, "invalid UTF-8 byte 0x%02x", (uint8_t)text.data[at]);
        at += size;
    }
    out->text = text;
    return 0;
}

static int md5(const struct call *call, struct result *out)
{
    struct text *digests = call_create_vector(call, LANE_TEXT, out), texts[BATCH_ROWS];
    struct row_list list;

    call_list_rows(call, &list);
    char *digits = arena_bytes(call->arena, list.count * MD5_DIGITS);
    if (!digests || !digits)
        return error_memory(call->err);
    for (size_t i = 0; i < list.count; i++) {
        texts[i] = vector_text(call->args, list.rows[i]);
        digests[list.rows[i]] = (struct text){ digits + i * MD5_DIGITS, MD5_DIGITS };
    }
    md5_kernels_for(call->isa)->digest(texts, list.count, digits);
    return 0;
}

static int sha256(const struct call *call, const struct value *args, struct value *out)
{
    SHA2_CTX context;
    char *data;

    TRY(call_create_text(call, SHA256_DIGEST_LENGTH, &data, out));
    SHA256Init(&context);
    SHA256Update(&context, (const uint8_t *)args[0].text.data, args[0].text.size);
    SHA256Final((uint8_t *)data, &context);
    return 0;
}

#define TOTAL .flags = FUNCTION_NEVER_FAILS

/* clang-format off */
const struct function encoding_functions[] = {
    { "ascii", { TYPE_TEXT }, TYPE_INTEGER, "The Unicode number of the first character, or 0.",
      "ascii('é')", "233", .row = code_point, TOTAL },
    { "chr", { TYPE_INTEGER }, TYPE_TEXT, "The character with that Unicode number.",
      "chr(8364)", "€", .row = character },
    { "to_hex", { TYPE_INTEGER }, TYPE_TEXT, "In hexadecimal, as two's complement.",
      "to_hex(-1)", "ffffffff", .row = to_hex, TOTAL },
    { "to_hex", { TYPE_BIGINT }, TYPE_TEXT, NULL,
      "to_hex(4294967296)", "100000000", .row = to_hex, TOTAL },
    { "encode", { TYPE_BYTEA, TYPE_TEXT }, TYPE_TEXT, "Bytes spelled in `hex`, `base64` or `escape`.",
      "encode('colfs', 'base64')", "Y29sZnM=", .row = recode, .variant = ENCODE },
    { "decode", { TYPE_TEXT, TYPE_TEXT }, TYPE_BYTEA, "The bytes that are so spelled.",
      "decode('YWI=', 'base64')", "\\x6162", .row = recode, .variant = DECODE },
    { "convert_to", { TYPE_TEXT, TYPE_TEXT }, TYPE_BYTEA, "The bytes of text, in `UTF8`.",
      "convert_to('é', 'UTF8')", "\\xc3a9", .row = convert_utf8 },
    { "convert_from", { TYPE_BYTEA, TYPE_TEXT }, TYPE_TEXT, "The text of bytes, in `UTF8`.",
      "convert_from('\\xc3a9', 'UTF8')", "é", .row = convert_utf8 },
    { "md5", { TYPE_TEXT }, TYPE_TEXT, "The MD5 digest, in hexadecimal.",
      "md5('abc')", "900150983cd24fb0d6963f7d28e17f72", .kernel = md5, TOTAL },
    { "md5", { TYPE_BYTEA }, TYPE_TEXT, NULL, "left(md5(''::bytea), 4)", "d41d", .kernel = md5, TOTAL },
    { "sha256", { TYPE_BYTEA }, TYPE_BYTEA, "The SHA-256 digest.",
      "substr(sha256('abc'), 1, 4)", "\\xba7816bf", .row = sha256, TOTAL },
    { 0 },
};
/* clang-format on */
