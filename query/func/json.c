/* Reading JSON text. The whole of it is checked, and of two members with one name the last counts.
 */
#include "query/func/function.h"
#include "store/format/json_scan.h"

/* What is wanted of an object or an array, and what was found. */
struct lookup {
    const struct text *key; /* or NULL */
    int64_t index;          /* or negative */
    struct text found;      /* `data` is NULL if nothing was */
    int64_t count;
};

static int invalid(const struct call *call, struct text json, struct json_scanner *scanner)
{
    return call_fail(call, "invalid JSON at byte %td of \"%.*s\": %s", scanner->at - json.data + 1,
                     TEXT_SHOWN(json), scanner->fault ? scanner->fault : "unexpected text");
}

static int string_text(const struct call *call, struct json_string string, struct value *out)
{
    char *data;

    out->text = string.text;
    if (!string.has_escapes)
        return 0;
    TRY(call_create_text(call, string.text.size, &data, out));
    const char *end = json_unescape(data, string.text);
    if (!end)
        return call_fail(call, "the JSON string \"%.*s\" has a character that text cannot hold",
                         TEXT_SHOWN(string.text));
    out->text.size = end - data;
    return 0;
}

static int scan_members(const struct call *call, struct text json, struct json_scanner *scanner,
                        char close, struct lookup *lookup)
{
    if (json_take(scanner, close))
        return 0;
    do {
        bool wanted = close == ']' && lookup->count++ == lookup->index;
        struct json_string key;
        struct value name;

        if (close == '}' && !json_scan_key(scanner, &key))
            return invalid(call, json, scanner);
        if (close == '}' && lookup->key) {
            TRY(string_text(call, key, &name));
            wanted = text_equal(name.text, *lookup->key);
        }
        json_peek(scanner);
        const char *start = scanner->at;
        if (!json_scan_value(scanner))
            return invalid(call, json, scanner);
        if (wanted)
            lookup->found = (struct text){ start, scanner->at - start };
    } while (json_take(scanner, ','));
    return json_take(scanner, close) ? 0 : invalid(call, json, scanner);
}

/* Gives the value's first byte. */
static int look_up(const struct call *call, struct text json, struct lookup *lookup, char *first)
{
    struct json_scanner scanner = { json.data, json.data + json.size };

    *first = json_peek(&scanner);
    if (json_take(&scanner, '{') || json_take(&scanner, '['))
        TRY(scan_members(call, json, &scanner, *first == '{' ? '}' : ']', lookup));
    else if (!json_scan_value(&scanner))
        return invalid(call, json, &scanner);
    json_peek(&scanner);
    return scanner.at == scanner.end ? 0 : invalid(call, json, &scanner);
}

enum { AS_JSON, AS_TEXT };

static int member(const struct call *call, const struct value *args, struct value *out)
{
    bool by_name = call->expr->args[1]->type.id == TYPE_TEXT;
    struct lookup lookup = { by_name ? &args[1].text : NULL,
                             by_name ? -1 : (int64_t)args[1].integer };
    char first;

    TRY(look_up(call, args[0].text, &lookup, &first));
    if (!by_name && lookup.index < 0) {
        lookup = (struct lookup){ .index = lookup.index + lookup.count };
        TRY(look_up(call, args[0].text, &lookup, &first));
    }

    struct text found = out->text = lookup.found;
    bool as_text = call->expr->function->variant == AS_TEXT;
    out->is_null = !found.data || (as_text && *found.data == 'n');
    if (out->is_null || !as_text || *found.data != '"')
        return 0;
    return string_text(call,
                       (struct json_string){ text_slice(found, 1, found.size - 1),
                                             memchr(found.data, '\\', found.size) },
                       out);
}

static int array_length(const struct call *call, const struct value *args, struct value *out)
{
    struct lookup lookup = { .index = -1 };
    char first;

    TRY(look_up(call, args[0].text, &lookup, &first));
    out->integer = lookup.count;
    return first == '[' ? 0
                        : call_fail(call, "\"%.*s\" is not a JSON array", TEXT_SHOWN(args[0].text));
}

static int type_of(const struct call *call, const struct value *args, struct value *out)
{
    char first, *data;

    TRY(look_up(call, args[0].text, &(struct lookup){ .index = -1 }, &first));
    const char *name = first == '{'                   ? "object"
                       : first == '['                 ? "array"
                       : first == '"'                 ? "string"
                       : first == 'n'                 ? "null"
                       : first == 't' || first == 'f' ? "boolean"
                                                      : "number";
    TRY(call_create_text(call, strlen(name), &data, out));
    memcpy(data, name, out->text.size);
    return 0;
}

#define BY(type) { TYPE_TEXT, type }, TYPE_TEXT

/* clang-format off */
const struct function json_functions[] = {
    { "->", BY(TYPE_TEXT), "An object's member, as JSON; NULL if there is none.",
      "'{\"a\": {\"b\": \"x\"}}' -> 'a' -> 'b'", "\"x\"", .row = member, .variant = AS_JSON },
    { "->", BY(TYPE_INTEGER), "An array's element, counting from 0, or from the end if negative.",
      "'[1, [2]]' -> -1", "[2]", .row = member, .variant = AS_JSON },
    { "->>", BY(TYPE_TEXT), "The same, but a string is given as its text and `null` as NULL.",
      "'{\"a\": \"x\"}' ->> 'a'", "x", .row = member, .variant = AS_TEXT },
    { "->>", BY(TYPE_INTEGER), NULL, "'[1.50, 2]' ->> 0", "1.50", .row = member, .variant = AS_TEXT },
    { "json_array_length", { TYPE_TEXT }, TYPE_INTEGER, "The number of elements.",
      "json_array_length('[1, [2, 3]]')", "2", .row = array_length },
    { "json_typeof", { TYPE_TEXT }, TYPE_TEXT, "`object`, `array`, `string`, `number`, `boolean` or `null`.",
      "json_typeof('-1e3')", "number", .row = type_of },
    { 0 },
};
/* clang-format on */
