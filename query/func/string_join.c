/* concat, concat_ws and format: any number of arguments, cast to text, which may be NULL. */
#include "query/func/string_join.h"

#include "query/func/function.h"
#include "query/func/text_kernels.h"
#include "query/func/typing.h"
#include "store/vector/number_text.h"

enum { JOIN_PLAIN, JOIN_SEPARATED };
enum { SMALL_PART_BYTES = 6 }; /* on average */

/* Lists an argument's text for each of the rows, with the empty text for NULL. */
static void list_part(const struct vector *arg, const struct row_list *list,
                      struct text *restrict out)
{
    for (size_t i = 0; i < list->count; i++) {
        out[i] = vector_is_null(arg, list->rows[i]) ? text_empty : vector_text(arg, list->rows[i]);
        prefetch_line(out[i].data);
    }
}

/* Gives a column of parts for each argument or, with a separator, one before each too. */
static struct text *list_parts(const struct call *call, const struct row_list *list,
                               size_t *part_count)
{
    size_t arg_count = call->expr->arg_count, count = list->count;
    bool separated = call->expr->function->variant == JOIN_SEPARATED, begun[BATCH_ROWS] = { 0 };

    *part_count = separated ? 2 * (arg_count - 1) : arg_count;
    struct text *parts = arena_alloc(call->arena, *part_count * count * sizeof *parts);
    struct text *next = parts;
    for (size_t a = separated; parts && a < arg_count; a++, next += count) {
        if (separated) {
            list_part(call->args, list, next);
            for (size_t i = 0; i < count; i++, next++) {
                bool is_there = !vector_is_null(&call->args[a], list->rows[i]);
                next->size *= is_there && begun[i];
                begun[i] |= is_there;
            }
        }
        list_part(&call->args[a], list, next);
    }
    return parts;
}

int string_join(const struct call *call, struct result *out)
{
    struct text *texts = call_create_vector(call, LANE_TEXT, out);
    size_t part_count, total = 0, longest = 0;
    uint64_t wanted[MASK_WORDS];
    struct row_list list;

    mask_copy(wanted, call->rows);
    if (call->expr->function->variant == JOIN_SEPARATED && (out->vector.nulls = call->args->nulls))
        mask_and_not(wanted, out->vector.nulls);
    list.count = mask_rows(call->isa, wanted, 0, list.rows);
    const struct text *parts = list_parts(call, &list, &part_count);
    if (!texts || !parts)
        return error_memory(call->err);

    for (size_t i = 0; i < list.count; i++) {
        size_t size = 0;
        for (size_t p = 0; p < part_count; p++)
            size += parts[p * list.count + i].size;
        total += size;
        longest = MAX(longest, size);
    }
    TRY(call_check_text_size(call, longest));
    char *next = arena_bytes(call->arena, total);
    if (!next)
        return error_memory(call->err);
    for (size_t i = 0; i < list.count; i++) {
        const char *start = next;
        for (size_t p = 0; p < part_count; p++)
            next = total <= list.count * part_count * SMALL_PART_BYTES
                       ? text_put_small(next, parts[p * list.count + i])
                       : text_put(next, parts[p * list.count + i]);
        texts[list.rows[i]] = (struct text){ start, next - start };
    }
    return 0;
}

/* Each result of format() is written twice: with no `data`, to learn its size, and then for real.
 */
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

static int format_rows(const struct call *call, struct result *out)
{
    struct text *texts = call_create_vector(call, LANE_TEXT, out);

    if (!texts)
        return -ENOMEM;
    out->vector.nulls = call->args[0].nulls;
    MASK_FOR_EACH (row, call->rows) {
        struct writer measure = { 0 }, writer = { 0 };
        struct value value;

        if (vector_is_null(&out->vector, row))
            continue;
        TRY(write_formatted(call, row, &measure));
        TRY(call_create_text(call, measure.size, &writer.data, &value));
        TRY(write_formatted(call, row, &writer));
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

#define OF_ANY .resolve = cast_to_text, .flags = FUNCTION_VARIADIC | FUNCTION_SEES_NULL

/* clang-format off */
const struct function string_join_functions[] = {
    { "concat", { PARAM_ANY }, TYPE_TEXT, "The arguments that are not NULL, one after the other.",
      "concat('a', null, 1)", "a1", .kernel = string_join, OF_ANY },
    { "concat_ws", { PARAM_ANY }, TYPE_TEXT, "The same, with the first between the others.",
      "concat_ws('-', 'a', null, 1)", "a-1", .kernel = string_join, .variant = JOIN_SEPARATED, OF_ANY },
    { "format", { PARAM_ANY }, TYPE_TEXT,
      "The first, with the others in place of `%[n$][-][width]s`, or quoted in place of `%L`.",
      "format('%s is %L', 'x', 7)", "x is '7'", .kernel = format_rows, OF_ANY },
    { 0 },
};
/* clang-format on */
