/* Functions that cut, pad and rearrange text. Each knows the size of its result before it
 * allocates. */
#include "query/func/function.h"
#include "query/func/text_kernels.h"

static size_t characters_in(const struct call *call, struct text text)
{
    return text_kernels_for(call->isa)->count_characters(text);
}

enum { AT_START, AT_END };

/* A negative count is of the characters to leave out at the other end. */
static int take_end(const struct call *call, const struct value *args, struct value *out)
{
    struct text text = args[0].text;
    int64_t count = (int64_t)args[1].integer;
    bool start = call->expr->function->variant == AT_START;
    size_t cut = text.size;

    if (start == (count >= 0))
        cut = utf8_offset(text, MAX(count, -count));
    else
        for (count = MAX(count, -count); count > 0 && cut > 0; count--)
            cut = utf8_previous(text, cut);
    out->text = start ? text_slice(text, 0, cut) : text_slice(text, cut, text.size);
    return 0;
}

/* Fills `size` bytes with copies of `unit`, doubling what is there. */
static void fill(char *out, size_t size, struct text unit)
{
    size_t done = MIN(unit.size, size);

    memcpy(out, unit.data, done);
    for (; done < size; done *= 2)
        memcpy(out + done, out, MIN(done, size - done));
}

static int repeat(const struct call *call, const struct value *args, struct value *out)
{
    char *data;

    TRY(call_create_text(call, args[0].text.size * (size_t)MAX(args[1].integer, 0), &data, out));
    fill(data, out->text.size, args[0].text);
    return 0;
}

static int pad(const struct call *call, const struct value *args, struct value *out)
{
    struct text text = args[0].text;
    struct text unit = call->expr->arg_count > 2 ? args[2].text : (struct text){ " ", 1 };
    size_t wanted = MAX(args[1].integer, 0), length = characters_in(call, text);
    size_t unit_length = unit.size > 1 ? characters_in(call, unit) : unit.size;
    bool start = call->expr->function->variant == AT_START;
    char *data;

    if (length >= wanted || !unit_length) {
        out->text = text_slice(text, 0, utf8_offset(text, wanted));
        return 0;
    }
    size_t missing = wanted - length;
    size_t size = missing / unit_length * unit.size + utf8_offset(unit, missing % unit_length);
    TRY(call_create_text(call, size + text.size, &data, out));
    fill(start ? data : data + text.size, size, unit);
    memcpy(start ? data + size : data, text.data, text.size);
    return 0;
}

static int reverse(const struct call *call, const struct value *args, struct value *out)
{
    struct text text = args[0].text;
    char *data;

    TRY(call_create_text(call, text.size, &data, out));
    if (characters_in(call, text) == text.size) {
        for (size_t i = 0; i < text.size; i++)
            data[i] = text.data[text.size - 1 - i];
        return 0;
    }
    for (size_t at = 0, end; at < text.size; at = end) {
        end = utf8_next(text, at);
        memcpy(data + text.size - end, text.data + at, end - at);
    }
    return 0;
}

/* Moves `rest` past up to `most` separators, and returns how many. The last ended `field`. */
static size_t skip_fields(const struct call *call, struct text *rest, struct text separator,
                          size_t most, struct text *field)
{
    uint32_t places[TEXT_PLACES];
    size_t skipped = 0, count = TEXT_PLACES;

    while (count == TEXT_PLACES && skipped < most &&
           (count = text_kernels_for(call->isa)->find_all(*rest, separator, places,
                                                          MIN(most - skipped, TEXT_PLACES)))) {
        *field = text_slice(*rest, count > 1 ? places[count - 2] + separator.size : 0,
                            places[count - 1]);
        *rest = text_slice(*rest, places[count - 1] + separator.size, rest->size);
        skipped += count;
    }
    return skipped;
}

static int split_part(const struct call *call, const struct value *args, struct value *out)
{
    struct text rest = args[0].text, field = text_empty;
    int64_t number = (int64_t)args[2].integer;

    if (number == 0)
        return call_fail(call, "field position must not be zero");
    if (number < 0) {
        number += 2 + (int64_t)skip_fields(call, &rest, args[1].text, SIZE_MAX, &field);
        rest = args[0].text;
    }
    int64_t left = number - (int64_t)skip_fields(call, &rest, args[1].text, MAX(number, 0), &field);
    out->text = number <= 0 || left > 1 ? text_empty : left ? rest : field;
    return 0;
}

/* What translate() makes of one character. */
static struct text counterpart(const struct call *call, struct text character, struct text from,
                               struct text to)
{
    const char *found = text_kernels_for(call->isa)->find(from, character);
    if (!found)
        return character;

    size_t at = utf8_offset(to, characters_in(call, text_slice(from, 0, found - from.data)));
    return at < to.size ? utf8_character(to, at) : text_empty;
}

/* Gives the size of the result, and writes it unless `out` is NULL. */
static size_t translate_all(const struct call *call, const struct value *args, char *out)
{
    struct text text = args[0].text;
    size_t size = 0;

    for (size_t at = 0; at < text.size; at = utf8_next(text, at)) {
        struct text made = counterpart(call, utf8_character(text, at), args[1].text, args[2].text);
        if (out)
            memcpy(out + size, made.data, made.size);
        size += made.size;
    }
    return size;
}

/* Between constant sets of ASCII, translate() is a table of bytes. */
struct byte_map {
    char to[256];
    bool kept[256];
};

static int translate(const struct call *call, const struct value *args, struct value *out)
{
    const struct byte_map *map = call->expr->prepared;
    struct text text = args[0].text;
    size_t size = 0;
    char *data;

    TRY(call_create_text(call, map ? text.size : translate_all(call, args, NULL), &data, out));
    for (size_t i = 0; map && i < text.size; i++) {
        data[size] = map->to[(uint8_t)text.data[i]];
        size += map->kept[(uint8_t)text.data[i]];
    }
    out->text.size = map ? size : translate_all(call, args, data);
    return 0;
}

static bool is_ascii_constant(const struct expr_builder *b, const struct expr *expr)
{
    return expr->kind == EXPR_CONSTANT && !expr->constant.is_null &&
           text_kernels_for(b->isa)->count_characters(expr->constant.text) ==
               expr->constant.text.size;
}

static bool resolve_translate(struct expr_builder *b, struct expr *call)
{
    if (!is_ascii_constant(b, call->args[1]) || !is_ascii_constant(b, call->args[2]))
        return true;

    struct text from = call->args[1]->constant.text, to = call->args[2]->constant.text;
    struct byte_map *map = ARENA_NEW(b->arena, struct byte_map, 1);
    if (!map)
        return !error_memory(b->err);
    for (size_t byte = 0; byte < COUNT_OF(map->to); byte++) {
        map->to[byte] = (char)byte;
        map->kept[byte] = true;
    }
    for (size_t i = from.size; i-- > 0;) { /* the first mention wins */
        map->to[(uint8_t)from.data[i]] = to.data[MIN(i, to.size)];
        map->kept[(uint8_t)from.data[i]] = i < to.size;
    }
    call->prepared = map;
    call->can_fail = false;
    return true;
}

static int overlay(const struct call *call, const struct value *args, struct value *out)
{
    struct text text = args[0].text, with = args[1].text;
    int64_t start = (int64_t)args[2].integer - 1;
    int64_t count = call->expr->arg_count > 3 ? args[3].integer : characters_in(call, with);
    char *data;

    if (start < 0)
        return call_fail(call, "negative substring length not allowed");
    size_t head = utf8_offset(text, start), tail = utf8_offset(text, MAX(start + count, 0));
    TRY(call_create_text(call, head + with.size + text.size - tail, &data, out));
    data = mempcpy(mempcpy(data, text.data, head), with.data, with.size);
    memcpy(data, text.data + tail, text.size - tail);
    return 0;
}

static int starts_with(const struct call *call, const struct value *args, struct value *out)
{
    struct text text = args[0].text, start = args[1].text;

    (void)call;
    out->integer = text_equal(text_slice(text, 0, MIN(text.size, start.size)), start);
    return 0;
}

#define TOTAL .flags = FUNCTION_NEVER_FAILS
#define COUNTED { TYPE_TEXT, TYPE_INTEGER }, TYPE_TEXT
#define PADDED { TYPE_TEXT, TYPE_INTEGER, TYPE_TEXT }, TYPE_TEXT

/* clang-format off */
const struct function string_edit_functions[] = {
    { "left", COUNTED, "The first n characters; if n is negative, all but the last -n.",
      "left('column', 3)", "col", .row = take_end, .variant = AT_START, TOTAL },
    { "right", COUNTED, "The last n characters; if n is negative, all but the first -n.",
      "right('column', -4)", "mn", .row = take_end, .variant = AT_END, TOTAL },
    { "lpad", PADDED, "Filled on the left to that length, with spaces by default, or cut to it.",
      "lpad('7', 3, '0')", "007", .row = pad, .variant = AT_START, .optional = 1 },
    { "rpad", PADDED, "The same, filled on the right.",
      "rpad('a', 4, 'xy')", "axyx", .row = pad, .variant = AT_END, .optional = 1 },
    { "repeat", COUNTED, "That many copies.", "repeat('ab', 3)", "ababab", .row = repeat },
    { "reverse", { TYPE_TEXT }, TYPE_TEXT, "The characters in reverse order.",
      "reverse('café')", "éfac", .row = reverse, TOTAL },
    { "split_part", { TYPE_TEXT, TYPE_TEXT, TYPE_INTEGER }, TYPE_TEXT,
      "The nth field between separators, counting from the end if n is negative.",
      "split_part('a,b,c', ',', 2)", "b", .row = split_part },
    { "translate", { TYPE_TEXT, TYPE_TEXT, TYPE_TEXT }, TYPE_TEXT,
      "With each character of the second replaced by the one at its place in the third, if any.",
      "translate('1.234,5', ',.', '.')", "1234.5", .row = translate, .resolve = resolve_translate },
    { "overlay", { TYPE_TEXT, TYPE_TEXT, TYPE_INTEGER, TYPE_INTEGER }, TYPE_TEXT,
      "With a part replaced, by default as long as its replacement.",
      "overlay('column' placing 'fs' from 4 for 3)", "colfs", .row = overlay, .optional = 1 },
    { "starts_with", { TYPE_TEXT, TYPE_TEXT }, TYPE_BOOLEAN,
      "Whether the first begins with the second.",
      "starts_with('colfs', 'col')", "true", .row = starts_with, TOTAL },
    { "^@", { TYPE_TEXT, TYPE_TEXT }, TYPE_BOOLEAN, NULL,
      "'colfs' ^@ 'fs'", "false", .row = starts_with, TOTAL },
    { 0 },
};
/* clang-format on */
