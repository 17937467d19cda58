/* LIKE. A pattern is cut at each % into pieces of a fixed number of characters. The first and the
 * last are anchored. Each of the others is taken where it first fits, which leaves the most text
 * for the rest, so nothing is ever tried again. */
#include "query/func/build.h"
#include "query/func/function.h"
#include "query/func/text_kernels.h"
#include "query/func/utf8.h"

/* Stands for _ in a piece; UTF-8 never uses this byte. */
#define ANY_CHARACTER '\xff'

#define NO_MATCH SIZE_MAX

struct piece {
    struct text text;
    size_t literal_size; /* the bytes before the first _ */
};

struct pattern {
    size_t piece_count;
    struct piece pieces[];
};

static int compile(struct text source, struct arena *arena, const struct pattern **out,
                   struct error *err)
{
    size_t most_pieces = 1;
    for (size_t i = 0; i < source.size; i++)
        most_pieces += source.data[i] == '%';

    struct pattern *pattern =
        arena_alloc(arena, sizeof *pattern + most_pieces * sizeof(struct piece));
    char *bytes = arena_bytes(arena, source.size);
    if (!pattern || !bytes)
        return error_memory(err);

    struct piece *piece = pattern->pieces;
    *piece = (struct piece){ .text = { bytes, 0 } };
    for (size_t i = 0; i < source.size; i++) {
        char c = source.data[i];
        if (c == '%') {
            if (piece == pattern->pieces || piece->text.size)
                *++piece = (struct piece){ .text = { bytes, 0 } };
            continue;
        }
        if (c == '\\' && ++i == source.size)
            return error_set(err, -EINVAL, "LIKE pattern must not end with escape character");
        *bytes++ = c == '_' ? ANY_CHARACTER : source.data[i];
        piece->literal_size += c != '_' && piece->literal_size == piece->text.size;
        piece->text.size++;
    }
    pattern->piece_count = piece - pattern->pieces + 1;
    *out = pattern;
    return 0;
}

static ALWAYS_INLINE bool is_literal(const struct piece *piece)
{
    return piece->literal_size == piece->text.size;
}

/* Where the piece ends if it fits at `at`. */
static ALWAYS_INLINE size_t match_at(const struct piece *piece, struct text text, size_t at)
{
    size_t size = piece->literal_size;

    if (piece->text.size > text.size - at)
        return NO_MATCH;
    if (size && (text_prefix(text_slice(text, at, at + size)) !=
                     text_prefix(text_slice(piece->text, 0, size)) ||
                 (size > sizeof(uint64_t) && memcmp(text.data + at, piece->text.data, size) != 0)))
        return NO_MATCH;

    at += size;
    for (size_t i = size; i < piece->text.size; i++) {
        char c = piece->text.data[i];
        if (at == text.size || (c != ANY_CHARACTER && c != text.data[at]))
            return NO_MATCH;
        at = c == ANY_CHARACTER ? utf8_next(text, at) : at + 1;
    }
    return at;
}

/* Where the piece ends at its first fit from `at` on. */
static ALWAYS_INLINE size_t search(const struct text_kernels *kernels, const struct piece *piece,
                                   struct text text, size_t at)
{
    struct text literal = text_slice(piece->text, 0, piece->literal_size);

    for (; at < text.size; at = utf8_next(text, at)) {
        if (literal.size) {
            const char *found = kernels->find(text_slice(text, at, text.size), literal);
            if (!found)
                break;
            at = found - text.data;
        }
        size_t end = is_literal(piece) ? at + literal.size : match_at(piece, text, at);
        if (end != NO_MATCH)
            return end;
    }
    return NO_MATCH;
}

/* Whether the piece fits at the end of the text, and after `at`. */
static ALWAYS_INLINE bool match_end(const struct piece *piece, struct text text, size_t at)
{
    size_t start = text.size;

    for (size_t i = piece->text.size; i > piece->literal_size; i--) {
        if (start <= at)
            return false;
        start = piece->text.data[i - 1] == ANY_CHARACTER ? utf8_previous(text, start) : start - 1;
    }
    return start >= at + piece->literal_size &&
           match_at(piece, text, start - piece->literal_size) == text.size;
}

static ALWAYS_INLINE bool matches(const struct text_kernels *kernels, const struct pattern *pattern,
                                  struct text text)
{
    const struct piece *piece = pattern->pieces, *last = piece + pattern->piece_count - 1;
    size_t at = match_at(piece, text, 0);

    if (piece == last)
        return at == text.size;
    while (at != NO_MATCH && ++piece < last)
        at = search(kernels, piece, text, at);
    return at != NO_MATCH && match_end(last, text, at);
}

/* The longest literal that a match must have somewhere between its ends. */
static struct text inner_literal(const struct pattern *pattern)
{
    struct text best = text_empty;

    for (size_t i = 1; i + 1 < pattern->piece_count; i++)
        if (pattern->pieces[i].literal_size > best.size)
            best = text_slice(pattern->pieces[i].text, 0, pattern->pieces[i].literal_size);
    return best;
}

/* Texts that were decoded together lie end to end. One search of them all then drops the rows that
 * lack the literal, unless most turn out to have it. */
static void keep_candidates(const struct text_kernels *kernels, const struct text *texts,
                            struct text literal, struct row_list *list)
{
    enum { TRIAL_ROWS = 32 };
    uint32_t *rows = list->rows;
    const char *end = texts[rows[0]].data;
    size_t kept = 0, i = 0;

    for (size_t n = 0; n < list->count; end += texts[rows[n++]].size)
        if (texts[rows[n]].data != end)
            return;
    while (i < list->count && (i < TRIAL_ROWS || 2 * kept < i)) {
        const char *from = texts[rows[i]].data;
        const char *found = kernels->find((struct text){ from, end - from }, literal);
        if (!found) {
            list->count = kept;
            return;
        }
        while (texts[rows[i]].data + texts[rows[i]].size <= found)
            i++;
        rows[kept++] = rows[i++];
    }
    memmove(rows + kept, rows + i, (list->count - i) * sizeof *rows);
    list->count -= i - kept;
}

static int like(const struct call *call, struct result *out)
{
    const struct text_kernels *kernels = text_kernels_for(call->isa);
    const struct pattern *pattern = call->expr->prepared;
    uint64_t *truth = call_create_truth(call, out);
    struct row_list list;

    if (!truth)
        return -ENOMEM;
    call_list_rows(call, &list);
    struct text literal = pattern ? inner_literal(pattern) : text_empty;
    if (literal.size && call->args[0].form == FORM_FLAT)
        keep_candidates(kernels, call->args[0].data, literal, &list);
    for (size_t i = 0; i < list.count; i++) {
        size_t row = list.rows[i];
        if (!call->expr->prepared)
            TRY(compile(vector_text(&call->args[1], row), call->arena, &pattern, call->err));
        truth[row / 64] |= (uint64_t)matches(kernels, pattern, vector_text(&call->args[0], row))
                           << row % 64;
    }
    return 0;
}

/* A bad pattern is left for the rows that reach it. */
static bool resolve_like(struct expr_builder *b, struct expr *call)
{
    const struct expr *source = call->args[1];
    const struct pattern *pattern = NULL;
    struct error err;

    if (expr_is_constant(source) && !source->constant.is_null &&
        compile(source->constant.text, b->arena, &pattern, &err) == -ENOMEM) {
        error_memory(b->err);
        return false;
    }
    call->prepared = pattern;
    call->can_fail = !pattern;
    return true;
}

enum { LIKE_NEGATED = 1, LIKE_ANY_CASE = 2 };

static const struct expr *like_variant(struct expr_builder *b, const struct expr *call)
{
    int variant = call->function->variant;
    const struct expr *args[] = { call->args[0], call->args[1] };

    for (size_t i = 0; (variant & LIKE_ANY_CASE) && i < COUNT_OF(args); i++)
        args[i] = expr_call(b, "lower", &call->args[i], 1);
    const struct expr *test = expr_call(b, "~~", args, COUNT_OF(args));
    return variant & LIKE_NEGATED ? expr_not(b, test) : test;
}

static int like_escape(const struct call *call, const struct value *args, struct value *out)
{
    struct text source = args[0].text, escape = args[1].text;
    bool escaped = false;

    if (utf8_offset(escape, 1) < escape.size)
        return call_fail(call, "invalid escape string: it must be empty or one character");
    char *start = arena_bytes(call->arena, 2 * source.size), *end = start;
    if (!start)
        return error_memory(call->err);

    for (size_t at = 0; at < source.size;) {
        struct text character = text_slice(source, at, utf8_next(source, at));
        bool escapes = !escaped && text_equal(character, escape);
        if (escapes || (!escaped && *character.data == '\\'))
            *end++ = '\\';
        if (!escapes)
            end = mempcpy(end, character.data, character.size);
        escaped = escapes;
        at += character.size;
    }
    out->text = (struct text){ start, end - start };
    return call_check_text_size(call, out->text.size);
}

#define TEXT_TEST { TYPE_TEXT, TYPE_TEXT }, TYPE_BOOLEAN

/* clang-format off */
const struct function like_functions[] = {
    { "~~", TEXT_TEST,
      "LIKE: `%` matches any text, `_` one character, and a backslash makes the next one plain.",
      "'colfs' like 'c_l%'", "true", .kernel = like, .resolve = resolve_like },
    { "!~~", TEXT_TEST, "NOT LIKE.",
      "'colfs' not like 'C%'", "true", .expand = like_variant, .variant = LIKE_NEGATED },
    { "~~*", TEXT_TEST, "ILIKE: LIKE with both sides in lower case.",
      "'Été' ilike 'éT%'", "true", .expand = like_variant, .variant = LIKE_ANY_CASE },
    { "!~~*", TEXT_TEST, "NOT ILIKE.", "'colfs' not ilike 'C%'", "false",
      .expand = like_variant, .variant = LIKE_ANY_CASE | LIKE_NEGATED },
    { "like_escape", { TYPE_TEXT, TYPE_TEXT }, TYPE_TEXT,
      "A pattern with another escape character, rewritten to use the backslash.",
      "'5%' like '_!%' escape '!'", "true", .row = like_escape },
    { 0 },
};
/* clang-format on */
