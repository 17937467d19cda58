/* Reading JSON text. The whole of it is checked, and of two members with one name the last counts.
 */
#include <stdlib.h>

#include "query/func/build.h"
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

/* Narrows `*json` to the member that is wanted; `data` becomes NULL if there is none. */
static int descend(const struct call *call, struct lookup lookup, bool from_end, struct text *json)
{
    char first;

    TRY(look_up(call, *json, &lookup, &first));
    if (from_end && first == '[') {
        lookup = (struct lookup){ .index = lookup.index + lookup.count };
        TRY(look_up(call, *json, &lookup, &first));
    }
    *json = lookup.found;
    return 0;
}

/* A step of a path names a member of an object, or numbers one of an array. */
static int follow(const struct call *call, struct text step, struct text *json)
{
    char digits[16] = "", *end;

    memcpy(digits, step.data, step.size < sizeof digits ? step.size : 0);
    long index = strtol(digits, &end, 10);
    bool is_index = end > digits && !*end;
    return descend(call, (struct lookup){ &step, is_index ? index : -1 }, is_index && index < 0,
                   json);
}

static int give(const struct call *call, struct text found, struct value *out)
{
    bool as_text = call->expr->function->variant == AS_TEXT;

    out->text = found;
    out->is_null = !found.data || (as_text && *found.data == 'n');
    if (out->is_null || !as_text || *found.data != '"')
        return 0;
    return string_text(call,
                       (struct json_string){ text_slice(found, 1, found.size - 1),
                                             memchr(found.data, '\\', found.size) },
                       out);
}

static int member(const struct call *call, const struct value *args, struct value *out)
{
    bool by_name = call->expr->args[1]->type.id == TYPE_TEXT;
    struct lookup lookup = { by_name ? &args[1].text : NULL,
                             by_name ? -1 : (int64_t)args[1].integer };
    struct text json = args[0].text;

    TRY(descend(call, lookup, !by_name && lookup.index < 0, &json));
    return give(call, json, out);
}

static int by_arguments(const struct call *call, const struct value *args, struct value *out)
{
    struct text json = args[0].text;

    for (size_t i = 1; json.data && i < call->expr->arg_count; i++)
        TRY(follow(call, args[i].text, &json));
    return give(call, json, out);
}

/* Takes the next element, and the comma or the brace after it, off the text of an array. */
static bool take_step(struct text *path, struct text *step)
{
    const char *at = path->data, *end = at + path->size;

    while (at < end && *at == ' ')
        at++;
    bool quoted = at < end && *at == '"';
    const char *start = at += quoted;
    while (at < end && !strchr(quoted ? "\"\\" : "\"\\,{}", *at))
        at++;
    *step = (struct text){ start, at - start };
    while (!quoted && step->size && start[step->size - 1] == ' ')
        step->size--;
    if (quoted && (at == end || *at++ != '"'))
        return false;
    while (at < end && *at == ' ')
        at++;
    if (at == end || *at != (at + 1 == end ? '}' : ',') || (!quoted && !step->size))
        return false;
    *path = (struct text){ at + 1, end - at - 1 };
    return true;
}

static int by_path(const struct call *call, const struct value *args, struct value *out)
{
    struct text json = args[0].text, path = args[1].text, step;
    bool is_sound = path.size > 1 && *path.data == '{';

    if (text_equal(path, (struct text){ "{}", 2 })) {
        char first;
        TRY(look_up(call, json, &(struct lookup){ .index = -1 }, &first));
        while (json.data[json.size - 1] <= ' ')
            json.size--;
        while (*json.data <= ' ')
            json = text_slice(json, 1, json.size);
        return give(call, json, out);
    }
    path = text_slice(path, is_sound, path.size);
    while (is_sound && path.size && (is_sound = take_step(&path, &step)))
        if (json.data)
            TRY(follow(call, step, &json));
    if (!is_sound)
        return call_fail(call, "the path \"%.*s\" is not supported; write it like {a,0,\"b c\"}",
                         TEXT_SHOWN(args[1].text));
    return give(call, json, out);
}

enum { INVALID_FAILS, INVALID_IS_NULL };

static int check(const struct call *call, const struct value *args, struct value *out)
{
    char first;
    int rc = look_up(call, args[0].text, &(struct lookup){ .index = -1 }, &first);

    out->text = args[0].text;
    out->is_null = rc != 0;
    return call->expr->function->variant == INVALID_IS_NULL ? 0 : rc;
}

/* Whatever reads JSON checks all of it, so a cast need not do so first. */
static bool drop_cast(struct expr_builder *b, struct expr *call)
{
    const struct expr *json = call->args[0];

    (void)b;
    if (json->kind == EXPR_CALL && json->function->row == check &&
        json->function->variant == INVALID_FAILS)
        build_args(call)[0] = json->args[0];
    return true;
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
#define BY_STEPS                                                                                   \
    { TYPE_TEXT, TYPE_TEXT, TYPE_TEXT, TYPE_TEXT, TYPE_TEXT, TYPE_TEXT, TYPE_TEXT }, TYPE_TEXT
#define READS(callback) .row = (callback), .resolve = drop_cast
#define STEPS(how) READS(by_arguments), .variant = (how), .optional = 5

/* clang-format off */
const struct function json_functions[] = {
    { "json", { TYPE_TEXT }, TYPE_TEXT, "A cast to `json` or `jsonb`: the text as it is, if it is valid.",
      "'{\"a\": 1}'::jsonb", "{\"a\": 1}", .row = check, .variant = INVALID_FAILS },
    { "try_json", { TYPE_TEXT }, TYPE_TEXT, "The same with `try_cast`, which gives NULL if it is not.",
      "try_cast('{' as json) is null", "true", .row = check, .variant = INVALID_IS_NULL, .flags = FUNCTION_NEVER_FAILS },
    { "->", BY(TYPE_TEXT), "An object's member, as JSON; NULL if there is none.",
      "'{\"a\": {\"b\": \"x\"}}' -> 'a' -> 'b'", "\"x\"", READS(member), .variant = AS_JSON },
    { "->", BY(TYPE_INTEGER), "An array's element, counting from 0, or from the end if negative.",
      "'[1, [2]]' -> -1", "[2]", READS(member), .variant = AS_JSON },
    { "->>", BY(TYPE_TEXT), "The same, but a string is given as its text and `null` as NULL.",
      "'{\"a\": \"x\"}' ->> 'a'", "x", READS(member), .variant = AS_TEXT },
    { "->>", BY(TYPE_INTEGER), NULL, "'[1.50, 2]' ->> 0", "1.50", READS(member), .variant = AS_TEXT },
    { "#>", BY(TYPE_TEXT), "What a path of names and numbers leads to, as JSON or as text.",
      "'{\"a\": [\"x\"]}' #> '{a,0}'", "\"x\"", READS(by_path), .variant = AS_JSON },
    { "#>>", BY(TYPE_TEXT), NULL, "'{\"a\": [\"x\"]}' #>> '{a,0}'", "x", READS(by_path), .variant = AS_TEXT },
    { "json_extract_path_text", BY_STEPS, "The same as `#>>`, with up to six steps.",
      "json_extract_path_text('{\"a\": [\"x\"]}', 'a', '0')", "x", STEPS(AS_TEXT) },
    { "jsonb_extract_path_text", BY_STEPS, NULL, "jsonb_extract_path_text('{\"a\": 1}', 'a')", "1", STEPS(AS_TEXT) },
    { "json_array_length", { TYPE_TEXT }, TYPE_INTEGER, "The number of elements.",
      "json_array_length('[1, [2, 3]]')", "2", READS(array_length) },
    { "jsonb_array_length", { TYPE_TEXT }, TYPE_INTEGER, NULL, "jsonb_array_length('[]')", "0", READS(array_length) },
    { "json_typeof", { TYPE_TEXT }, TYPE_TEXT, "`object`, `array`, `string`, `number`, `boolean` or `null`.",
      "json_typeof('-1e3')", "number", READS(type_of) },
    { "jsonb_typeof", { TYPE_TEXT }, TYPE_TEXT, NULL, "jsonb_typeof('{}')", "object", READS(type_of) },
    { 0 },
};
/* clang-format on */
