/* Functions of text. Positions and lengths count characters, or bytes in a bytea. */
#include <utf8proc.h>

#include "query/func/function.h"
#include "query/func/string_join.h"
#include "query/func/text_kernels.h"
#include "query/func/typing.h"
#include "query/func/utf8.h"

static bool is_bytea(const struct call *call)
{
    return call->expr->args[0]->type.id == TYPE_BYTEA;
}

static const struct expr *concatenate_as_text(struct expr_builder *b, const struct expr *call)
{
    const struct expr *args[2];

    for (size_t i = 0; i < COUNT_OF(args); i++)
        args[i] = expr_cast(b, call->args[i], TYPE_OF(TYPE_TEXT), CAST_EXPLICIT);
    return expr_call(b, "||", args, COUNT_OF(args));
}

static size_t length_of(const struct call *call, struct text text)
{
    return is_bytea(call) ? text.size : text_kernels_for(call->isa)->count_characters(text);
}

static int length(const struct call *call, struct result *out)
{
    int32_t *lengths = call_create_vector(call, LANE_I32, out);
    struct row_list list;
    if (!lengths)
        return -ENOMEM;

    call_list_rows(call, &list);
    out->vector.min = 0;
    out->vector.max = (int64_t)text_kernels_for(call->isa)->count_each(call->args, list.rows,
                                                                       list.count, lengths);
    return 0;
}

/* The variant is the units in a byte. */
static int stored_length(const struct call *call, const struct value *args, struct value *out)
{
    out->integer = (int128)args[0].text.size * call->expr->function->variant;
    return 0;
}

static int position(const struct call *call, const struct value *args, struct value *out)
{
    struct text text = args[0].text, part = args[1].text;
    const char *found = part.size ? text_kernels_for(call->isa)->find(text, part) : text.data;

    out->integer = found ? length_of(call, text_slice(text, 0, found - text.data)) + 1 : 0;
    return 0;
}

enum letter_case { CASE_LOWER, CASE_UPPER, CASE_TITLE };

static bool is_alphanumeric(utf8proc_int32_t c)
{
    utf8proc_category_t category = utf8proc_category(c);

    return (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LO) ||
           category == UTF8PROC_CATEGORY_ND;
}

/* Maps each character to one other, and returns the end. A stray byte stays as it is. */
static char *change_unicode_case(struct text text, enum letter_case wanted, char *out)
{
    enum { SHARP_S = 0xdf }; /* its usual capital is two letters */
    bool upper = wanted != CASE_LOWER;

    for (size_t at = 0; at < text.size;) {
        utf8proc_int32_t c;
        utf8proc_ssize_t size =
            utf8proc_iterate((const uint8_t *)text.data + at, text.size - at, &c);
        if (size < 0) {
            *out++ = text.data[at++];
            continue;
        }
        if (c != SHARP_S)
            c = upper ? utf8proc_toupper(c) : utf8proc_tolower(c);
        if (wanted == CASE_TITLE)
            upper = !is_alphanumeric(c);
        out += utf8proc_encode_char(c, (uint8_t *)out);
        at += size;
    }
    return out;
}

static int change_case(const struct call *call, const struct value *args, struct value *out)
{
    enum letter_case wanted = call->expr->function->variant;
    struct text text = args[0].text;
    char *data;

    /* The kernel scribbles past the end, where nothing has been allocated yet. */
    TRY(call_create_text(call, text.size, &data, out));
    if (wanted != CASE_TITLE &&
        text_kernels_for(call->isa)->change_ascii_case(text, wanted == CASE_UPPER, data))
        return 0;

    if (!(data = arena_bytes(call->arena, 2 * text.size))) /* two bytes can become three */
        return error_memory(call->err);
    out->text = (struct text){ data, change_unicode_case(text, wanted, data) - data };
    return call_check_text_size(call, out->text.size);
}

static size_t offset_of(const struct call *call, struct text text, int64_t count)
{
    return is_bytea(call) ? MIN((size_t)count, text.size) : utf8_offset(text, count);
}

static int substring(const struct call *call, const struct value *args, struct value *out)
{
    struct text text = args[0].text;
    int64_t start = (int64_t)args[1].integer, first = MAX(start, 1);

    out->text = text = text_slice(text, offset_of(call, text, first - 1), text.size);
    if (call->expr->arg_count < 3)
        return 0;
    if (args[2].integer < 0)
        return call_fail(call, "negative substring length not allowed");
    out->text.size = offset_of(call, text, MAX(start + (int64_t)args[2].integer - first, 0));
    return 0;
}

enum { TRIM_START = 1, TRIM_END = 2 };

static bool contains(struct text set, struct text character)
{
    if (set.size == 1)
        return character.size == 1 && *character.data == *set.data;
    return memmem(set.data, set.size, character.data, character.size);
}

static int trim(const struct call *call, const struct value *args, struct value *out)
{
    struct text text = args[0].text;
    struct text set = call->expr->arg_count > 1 ? args[1].text : (struct text){ " ", 1 };
    int sides = call->expr->function->variant;

    while ((sides & TRIM_START) && text.size &&
           contains(set, text_slice(text, 0, utf8_next(text, 0))))
        text = text_slice(text, utf8_next(text, 0), text.size);
    while ((sides & TRIM_END) && text.size &&
           contains(set, text_slice(text, utf8_previous(text, text.size), text.size)))
        text.size = utf8_previous(text, text.size);
    out->text = text;
    return 0;
}

/* Gives the size of the result, and writes it unless `out` is NULL. */
static size_t replace_all(const struct call *call, struct text text, struct text from,
                          struct text to, char *out)
{
    uint32_t places[TEXT_PLACES];
    size_t size = 0, count = TEXT_PLACES;

    while (count == TEXT_PLACES) {
        size_t done = 0;
        count = text_kernels_for(call->isa)->find_all(text, from, places, TEXT_PLACES);
        for (size_t i = 0; i < count; done = places[i++] + from.size) {
            if (out)
                text_put_small(text_put_small(out + size, text_slice(text, done, places[i])), to);
            size += places[i] - done + to.size;
        }
        text = text_slice(text, done, text.size);
    }
    if (out)
        text_put(out + size, text);
    return size + text.size;
}

static int replace(const struct call *call, const struct value *args, struct value *out)
{
    struct text text = args[0].text, from = args[1].text, to = args[2].text;
    size_t room = to.size > from.size ? replace_all(call, text, from, to, NULL) : text.size;
    char *data;

    TRY(call_create_text(call, room, &data, out));
    out->text.size = replace_all(call, text, from, to, data);
    return 0;
}

#define TOTAL .flags = FUNCTION_NEVER_FAILS
#define FROM(type) { type, TYPE_INTEGER }, type
#define FROM_FOR(type) { type, TYPE_INTEGER, TYPE_INTEGER }, type
#define TRIM(sides) .row = trim, .variant = (sides), TOTAL

/* clang-format off */
const struct function string_functions[] = {
    { "||", { TYPE_TEXT, TYPE_TEXT }, TYPE_TEXT, "One after the other.",
      "'col' || 'fs'", "colfs", .kernel = string_join },
    { "||", { TYPE_BYTEA, TYPE_BYTEA }, TYPE_BYTEA, NULL,
      "'a'::bytea || 'b'", "\\x6162", .kernel = string_join },
    { "||", { TYPE_TEXT, PARAM_ANY }, TYPE_TEXT, "The same, after a cast to text.",
      "'no. ' || 7", "no. 7", .expand = concatenate_as_text },
    { "||", { PARAM_ANY, TYPE_TEXT }, TYPE_TEXT, NULL,
      "1.50 || ' kg'", "1.50 kg", .expand = concatenate_as_text },
    { "length", { TYPE_TEXT }, TYPE_INTEGER, "The number of characters.",
      "length('naïve')", "5", .kernel = length, TOTAL },
    { "char_length", { TYPE_TEXT }, TYPE_INTEGER, NULL, "char_length('é')", "1", .kernel = length, TOTAL },
    { "character_length", { TYPE_TEXT }, TYPE_INTEGER, NULL,
      "character_length('')", "0", .kernel = length, TOTAL },
    { "length", { TYPE_BYTEA }, TYPE_INTEGER, "The number of bytes.",
      "length('naïve'::bytea)", "6", .row = stored_length, .variant = 1, TOTAL },
    { "octet_length", { TYPE_TEXT }, TYPE_INTEGER, NULL,
      "octet_length('é')", "2", .row = stored_length, .variant = 1, TOTAL },
    { "octet_length", { TYPE_BYTEA }, TYPE_INTEGER, NULL,
      "octet_length('ab'::bytea)", "2", .row = stored_length, .variant = 1, TOTAL },
    { "bit_length", { TYPE_TEXT }, TYPE_INTEGER, "The number of bits.",
      "bit_length('é')", "16", .row = stored_length, .variant = 8, TOTAL },
    { "lower", { TYPE_TEXT }, TYPE_TEXT, "In lower case.",
      "lower('ÉTÉ')", "été", .row = change_case, .variant = CASE_LOWER },
    { "upper", { TYPE_TEXT }, TYPE_TEXT, "In upper case.",
      "upper('été')", "ÉTÉ", .row = change_case, .variant = CASE_UPPER },
    { "initcap", { TYPE_TEXT }, TYPE_TEXT, "With a capital at the start of each word only.",
      "initcap('new YORK-city')", "New York-City", .row = change_case, .variant = CASE_TITLE },
    { "position", { TYPE_TEXT, TYPE_TEXT }, TYPE_INTEGER,
      "Where a part first occurs, counting from 1; or 0.",
      "position('um' in 'column')", "4", .row = position, TOTAL },
    { "position", { TYPE_BYTEA, TYPE_BYTEA }, TYPE_INTEGER, NULL,
      "position('b' in 'éb'::bytea)", "3", .row = position, TOTAL },
    { "strpos", { TYPE_TEXT, TYPE_TEXT }, TYPE_INTEGER, NULL,
      "strpos('column', 'x')", "0", .row = position, TOTAL },
    { "substring", FROM(TYPE_TEXT), "The part from a position on, counting from 1.",
      "substring('column' from 4)", "umn", .row = substring },
    { "substring", FROM(TYPE_BYTEA), NULL, "substring('abc'::bytea from 3)", "\\x63", .row = substring },
    { "substr", FROM(TYPE_TEXT), NULL, "substr('column', 2)", "olumn", .row = substring },
    { "substr", FROM(TYPE_BYTEA), NULL, "substr('abc'::bytea, 2)", "\\x6263", .row = substring },
    { "substring", FROM_FOR(TYPE_TEXT), "The part from a position, of at most that length.",
      "substring('column' from 2 for 3)", "olu", .row = substring },
    { "substring", FROM_FOR(TYPE_BYTEA), NULL,
      "substring('abc'::bytea for 1)", "\\x61", .row = substring },
    { "substr", FROM_FOR(TYPE_TEXT), NULL, "substr('column', 0, 3)", "co", .row = substring },
    { "substr", FROM_FOR(TYPE_BYTEA), NULL,
      "substr('abc'::bytea, 2, 1)", "\\x62", .row = substring },
    { "btrim", { TYPE_TEXT }, TYPE_TEXT,
      "Without spaces, or any of the given characters, at both ends.",
      "trim('  a b ')", "a b", TRIM(TRIM_START | TRIM_END) },
    { "btrim", { TYPE_TEXT, TYPE_TEXT }, TYPE_TEXT, NULL,
      "btrim('<<a>', '<>')", "a", TRIM(TRIM_START | TRIM_END) },
    { "ltrim", { TYPE_TEXT }, TYPE_TEXT, "The same, at the start only.",
      "ltrim('  a')", "a", TRIM(TRIM_START) },
    { "ltrim", { TYPE_TEXT, TYPE_TEXT }, TYPE_TEXT, NULL,
      "trim(leading '0' from '0070')", "70", TRIM(TRIM_START) },
    { "rtrim", { TYPE_TEXT }, TYPE_TEXT, "The same, at the end only.",
      "rtrim('a  ') || '.'", "a.", TRIM(TRIM_END) },
    { "rtrim", { TYPE_TEXT, TYPE_TEXT }, TYPE_TEXT, NULL,
      "rtrim('0070', '0')", "007", TRIM(TRIM_END) },
    { "replace", { TYPE_TEXT, TYPE_TEXT, TYPE_TEXT }, TYPE_TEXT,
      "With each occurrence of the second replaced by the third.",
      "replace('a-b-c', '-', ', ')", "a, b, c", .row = replace },
    { 0 },
};
/* clang-format on */
