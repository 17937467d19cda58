/* concat, concat_ws and format: any number of arguments, cast to text, which may be NULL. */
#include "query/func/function.h"
#include "query/func/text_kernels.h"
#include "query/func/typing.h"
#include "store/vector/number_text.h"

/* Each result is written twice: with no `data`, to learn its size, and then for real. */
struct writer {
    char *data;
    size_t size;
};

static void put(struct writer *w, struct text text)
{
    if (w->data)
        memcpy(w->data + w->size, text.data, text.size);
    w->size += text.size;
}

static void put_repeated(struct writer *w, char c, size_t count)
{
    if (w->data)
        memset(w->data + w->size, c, count);
    w->size += count;
}

enum { JOIN_PLAIN, JOIN_SEPARATED, JOIN_FORMATTED };

static void write_joined(const struct call *call, size_t row, bool separated, struct writer *w)
{
    bool first = true;

    for (size_t a = separated; a < call->expr->arg_count; a++) {
        if (vector_is_null(&call->args[a], row))
            continue;
        if (separated && !first)
            put(w, vector_text(&call->args[0], row));
        put(w, vector_text(&call->args[a], row));
        first = false;
    }
}

static void write_literal(struct text text, struct writer *w)
{
    put_repeated(w, 'E', memchr(text.data, '\\', text.size) != NULL);
    put_repeated(w, '\'', 1);
    for (size_t i = 0; i < text.size; i++)
        put_repeated(w, text.data[i], 1 + (text.data[i] == '\'' || text.data[i] == '\\'));
    put_repeated(w, '\'', 1);
}

/* %[position$][-][width]type */
struct conversion {
    size_t position, width;
    bool left;
    char type;
};

static size_t scan_count(struct text format, size_t *at)
{
    size_t count = 0;

    for (; *at < format.size && is_digit(format.data[*at]); ++*at)
        count = MIN(10 * count + (format.data[*at] - '0'), INT32_MAX);
    return count;
}

static int scan_conversion(const struct call *call, struct text format, size_t *at,
                           struct conversion *c)
{
    size_t after = *at, position = scan_count(format, &after);

    *c = (struct conversion){ .position = c->position + 1 };
    if (after < format.size && format.data[after] == '$') {
        c->position = position;
        *at = after + 1;
    }
    for (; *at < format.size && format.data[*at] == '-'; ++*at)
        c->left = true;
    c->width = scan_count(format, at);
    if (*at == format.size)
        return call_fail(call, "unterminated format() type specifier");

    c->type = format.data[*at];
    if (c->type != 's' && c->type != 'L')
        return call_fail(call,
                         "format() specifier \"%.*s\" is not supported; there are %%s and %%L",
                         TEXT_SHOWN(utf8_character(format, *at)));
    ++*at;
    if (c->position == 0)
        return call_fail(call, "the arguments of format() are numbered from 1");
    return c->position < call->expr->arg_count ? 0
                                               : call_fail(call, "too few arguments for format()");
}

static void write_conversion(const struct call *call, size_t row, struct conversion c,
                             struct writer *w)
{
    const struct vector *arg = &call->args[c.position];
    bool is_null = vector_is_null(arg, row), quoted = c.type == 'L' && !is_null;
    struct text text =
        is_null ? (struct text){ "NULL", c.type == 'L' ? 4 : 0 } : vector_text(arg, row);
    struct writer measure = { .size = quoted ? 0 : text.size };

    if (quoted)
        write_literal(text, &measure);
    if (!is_null)
        measure.size -= text.size - text_kernels_for(call->isa)->count_characters(text);

    size_t padding = c.width - MIN(measure.size, c.width);
    put_repeated(w, ' ', c.left ? 0 : padding);
    if (quoted)
        write_literal(text, w);
    else
        put(w, text);
    put_repeated(w, ' ', c.left ? padding : 0);
}

static int write_formatted(const struct call *call, size_t row, struct writer *w)
{
    struct text format = vector_text(&call->args[0], row);
    struct conversion conversion = { 0 };

    for (size_t at = 0; at < format.size && w->size <= TEXT_MAX_BYTES;) {
        char c = format.data[at++];
        if (c != '%' || (at < format.size && format.data[at] == '%')) {
            put_repeated(w, c, 1);
            at += c == '%';
            continue;
        }
        TRY(scan_conversion(call, format, &at, &conversion));
        write_conversion(call, row, conversion, w);
    }
    return 0;
}

static int write_row(const struct call *call, size_t row, struct writer *w)
{
    int variant = call->expr->function->variant;

    if (variant == JOIN_FORMATTED)
        return write_formatted(call, row, w);
    write_joined(call, row, variant == JOIN_SEPARATED, w);
    return 0;
}

static int join(const struct call *call, struct result *out)
{
    struct text *texts = call_create_vector(call, LANE_TEXT, out);

    if (!texts)
        return -ENOMEM;
    if (call->expr->function->variant != JOIN_PLAIN)
        out->vector.nulls = call->args[0].nulls;
    MASK_FOR_EACH (row, call->rows) {
        struct writer measure = { 0 }, writer = { 0 };
        struct value value;

        if (vector_is_null(&out->vector, row))
            continue;
        TRY(write_row(call, row, &measure));
        TRY(call_create_text(call, measure.size, &writer.data, &value));
        TRY(write_row(call, row, &writer));
        texts[row] = value.text;
    }
    return 0;
}

static bool cast_to_text(struct expr_builder *b, struct expr *call)
{
    for (size_t i = 0; i < call->arg_count; i++)
        if (!(build_args(call)[i] = expr_cast(b, call->args[i], TYPE_OF(TYPE_TEXT), CAST_EXPLICIT)))
            return false;
    return true;
}

#define JOIN(how)                                                                                  \
    .kernel = join, .resolve = cast_to_text, .variant = (how),                                     \
    .flags = FUNCTION_VARIADIC | FUNCTION_SEES_NULL

/* clang-format off */
const struct function string_join_functions[] = {
    { "concat", { PARAM_ANY }, TYPE_TEXT, "The arguments that are not NULL, one after the other.",
      "concat('a', null, 1)", "a1", JOIN(JOIN_PLAIN) },
    { "concat_ws", { PARAM_ANY }, TYPE_TEXT, "The same, with the first between the others.",
      "concat_ws('-', 'a', null, 1)", "a-1", JOIN(JOIN_SEPARATED) },
    { "format", { PARAM_ANY }, TYPE_TEXT,
      "The first, with the others in place of `%[n$][-][width]s`, or quoted in place of `%L`.",
      "format('%s is %L', 'x', 7)", "x is '7'", JOIN(JOIN_FORMATTED) },
    { 0 },
};
/* clang-format on */
