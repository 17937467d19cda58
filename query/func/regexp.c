/* The functions and operators of regular expressions, and SIMILAR TO. */
#include "query/func/build.h"
#include "query/func/function.h"
#include "query/func/regex.h"
#include "query/func/text_kernels.h"

/* The last pattern stays compiled, so a constant one is compiled once. */
struct matcher {
    struct regex *regex;
    struct buffer source; /* its pattern, then its flags */
    size_t pattern_size;
    bool constant;
    const struct regex_shape *shape;
    struct buffer output;
};

static void release_matcher(void *state)
{
    struct matcher *m = state;

    regex_destroy(m->regex);
    buffer_fini(&m->source);
    buffer_fini(&m->output);
}

static bool is_compiled(const struct matcher *m, struct text pattern, struct text flags)
{
    struct text source = { m->source.data, m->source.size };

    return m->regex && text_equal(text_slice(source, 0, m->pattern_size), pattern) &&
           text_equal(text_slice(source, m->pattern_size, source.size), flags);
}

static int replace_kernel(const struct call *call, struct result *out);

/* The variant is the place of the flags among the arguments, or one of these. */
enum { NO_FLAGS = FUNCTION_MAX_PARAMS, ANY_CASE };

static int compile(const struct call *call, const struct value *args, struct matcher *m)
{
    size_t place = call->expr->function->variant;
    bool has_flags = place < call->expr->arg_count;
    struct text pattern = args[1].text;
    struct text flags = has_flags ? args[place].text : (struct text){ "i", place == ANY_CASE };
    struct budget *budget = call->arena->budget;

    if (is_compiled(m, pattern, flags))
        return 0;
    release_matcher(m);
    *m = (struct matcher){ .pattern_size = pattern.size };
    buffer_init(&m->source, budget);
    buffer_init(&m->output, budget);
    call->memory->release = release_matcher;
    if (!buffer_reserve(&m->source, pattern.size + flags.size + 1) ||
        !buffer_reserve(&m->output, 1))
        return error_memory(call->err);
    buffer_append(&m->source, pattern.data, pattern.size);
    buffer_append(&m->source, flags.data, flags.size);

    bool constant = expr_is_constant(call->expr->args[1]) &&
                    (!has_flags || expr_is_constant(call->expr->args[place]));
    TRY(regex_create(pattern, flags, constant, budget, &m->regex, call->err));
    m->constant = constant;
    m->shape = regex_shape(m->regex);
    if (m->shape->global && call->expr->function->kernel != replace_kernel)
        return call_fail(call, "%s() does not support the \"global\" option",
                         call->expr->function->name);
    return 0;
}

static ALWAYS_INLINE int matcher_for(const struct call *call, const struct value *args,
                                     struct matcher **out)
{
    if (!(*out = call_state(call, sizeof **out)))
        return -ENOMEM;
    return (*out)->constant ? 0 : compile(call, args, *out);
}

static void load_args(const struct call *call, size_t row, struct value *args)
{
    for (size_t a = 0; a < call->expr->arg_count; a++)
        args[a] = vector_value(&call->args[a], row);
}

static int test(const struct call *call, struct result *out)
{
    uint64_t *truth = call_create_truth(call, out);
    struct value args[FUNCTION_MAX_PARAMS];
    struct row_list list;
    struct matcher *m;
    if (!truth)
        return -ENOMEM;

    call_list_rows(call, &list);
    for (size_t first = 0, count; first < list.count; first += count) {
        load_args(call, list.rows[first], args);
        TRY(matcher_for(call, args, &m));
        count = m->constant ? list.count : 1;
        TRY(regex_test(m->regex, call->args, list.rows + first, count, truth, call->err));
    }
    return 0;
}

static const struct expr *negated(struct expr_builder *b, const struct expr *call)
{
    return expr_not(b, expr_call(b, call->function->name + 1, call->args, 2));
}

/* An argument that is at least `least`, and is that if left out. */
static ALWAYS_INLINE int number_arg(const struct call *call, const struct value *args, size_t place,
                                    const char *name, int least, size_t *out)
{
    int value = place < call->expr->arg_count ? (int)args[place].integer : least;

    *out = value;
    return value < least ? call_fail(call, "invalid value for parameter \"%s\": %d", name, value)
                         : 0;
}

/* Goes through the matches in one text. */
struct search {
    struct matcher *matcher;
    struct text text;
    size_t from; /* beyond the text when there can be no more */
    bool with_groups;
    const struct span *match;
};

static ALWAYS_INLINE int search_begin(const struct call *call, const struct value *args,
                                      size_t start_place, struct search *s)
{
    size_t start;

    *s = (struct search){ .text = args[0].text };
    TRY(number_arg(call, args, start_place, "start", 1, &start));
    if (start > 1)
        s->from =
            utf8_offset(s->text, start - 1) + (utf8_offset(s->text, start - 2) == s->text.size);
    return matcher_for(call, args, &s->matcher);
}

/* Moves on by `count` matches, and leaves `match` NULL if there are fewer. */
static ALWAYS_INLINE int search_advance(const struct call *call, struct search *s, size_t count)
{
    do {
        s->match = NULL;
        if (s->from <= s->text.size)
            TRY(regex_find(s->matcher->regex, s->text, s->from, s->with_groups, &s->match,
                           call->err));
        if (s->match)
            s->from =
                s->match->start < s->match->end ? s->match->end : utf8_next(s->text, s->match->end);
    } while (s->match && --count);
    return 0;
}

static size_t group_count(const struct search *s)
{
    return s->matcher->shape->group_count;
}

static struct span group_span(const struct search *s, size_t group)
{
    return s->match && group <= group_count(s) ? s->match[group]
                                               : (struct span){ REGEX_UNSET, REGEX_UNSET };
}

static int count_matches(const struct call *call, const struct value *args, struct value *out)
{
    struct search s;

    TRY(search_begin(call, args, 2, &s));
    do {
        TRY(search_advance(call, &s, 1));
        out->integer += s.match != NULL;
    } while (s.match);
    return 0;
}

/* For the functions that take a start, an n, and after their flags a group. A pattern with no
 * groups is its own group 1. */
static int locate(const struct call *call, const struct value *args, struct span *out)
{
    size_t number, group = 1, place = call->expr->function->variant;
    struct search s;

    TRY(search_begin(call, args, 2, &s));
    TRY(number_arg(call, args, 3, "n", 1, &number));
    if (place != NO_FLAGS)
        TRY(number_arg(call, args, place + 1, "subexpr", 0, &group));
    if (group == 1 && group_count(&s) == 0)
        group = 0;
    s.with_groups = group > 0;
    TRY(search_advance(call, &s, number));
    *out = group_span(&s, group);
    return 0;
}

static int matched_text(const struct call *call, const struct value *args, struct value *out)
{
    struct span span;

    TRY(locate(call, args, &span));
    if (!(out->is_null = span.start == REGEX_UNSET))
        out->text = text_slice(args[0].text, span.start, span.end);
    return 0;
}

static int matched_position(const struct call *call, const struct value *args, struct value *out)
{
    struct span span;
    size_t at_end;

    TRY(number_arg(call, args, 4, "endoption", 0, &at_end));
    if (at_end > 1)
        return call_fail(call, "invalid value for parameter \"endoption\": %zu", at_end);
    TRY(locate(call, args, &span));
    if (span.start != REGEX_UNSET)
        out->integer = 1 + text_kernels_for(call->isa)->count_characters(
                               text_slice(args[0].text, 0, at_end ? span.end : span.start));
    return 0;
}

static bool names_a_group(struct text with)
{
    for (size_t i = 0; i + 1 < with.size; i++)
        if (with.data[i] == '\\' && with.data[++i] >= '1' && with.data[i] <= '9')
            return true;
    return false;
}

static int append_replacement(const struct call *call, const struct search *s, struct text with)
{
    struct buffer *out = &s->matcher->output;

    for (size_t i = 0; i < with.size && out->size <= TEXT_MAX_BYTES; i++) {
        char escaped = with.data[i] == '\\' && i + 1 < with.size ? with.data[i + 1] : 0;

        if (escaped == '&' || (escaped >= '1' && escaped <= '9')) {
            struct span span = group_span(s, escaped == '&' ? 0 : escaped - '0');
            if (span.start != REGEX_UNSET)
                buffer_append(out, s->text.data + span.start, span.end - span.start);
            i++;
        } else {
            buffer_append(out, with.data + i, 1);
            i += escaped == '\\';
        }
    }
    return call_check_text_size(call, out->size);
}

/* Replaces the search's match, and maybe all later ones. */
static __attribute__((noinline)) int replace_from(const struct call *call, struct search s,
                                                  struct text with, bool all, struct value *out)
{
    struct buffer *output = &s.matcher->output;
    size_t copied = 0;
    char *data;

    for (output->size = 0; s.match;) {
        buffer_append(output, s.text.data + copied, s.match->start - copied);
        TRY(append_replacement(call, &s, with));
        copied = s.match->end;
        if (!all)
            break;
        TRY(search_advance(call, &s, 1));
    }
    TRY(buffer_check(output, call->err));
    TRY(call_create_text(call, output->size + s.text.size - copied, &data, out));
    memcpy(mempcpy(data, output->data, output->size), s.text.data + copied, s.text.size - copied);
    return 0;
}

static int replace(const struct call *call, const struct value *args, struct value *out)
{
    bool has_start = call->expr->function->params[3] == TYPE_INTEGER;
    size_t number; /* the match to replace, or 0 for all */
    struct search s;

    TRY(search_begin(call, args, has_start ? 3 : FUNCTION_MAX_PARAMS, &s));
    number = !s.matcher->shape->global;
    if (call->expr->arg_count > 4)
        TRY(number_arg(call, args, 4, "n", 0, &number));
    s.with_groups = names_a_group(args[2].text);
    TRY(search_advance(call, &s, MAX(number, 1)));
    out->text = s.text;
    return s.match ? replace_from(call, s, args[2].text, !number, out) : 0;
}

/* The usual way to extract a group: the first match, mostly all of the text, is replaced by it. */
static int replace_by_group(const struct call *call, struct regex *regex, size_t group,
                            struct result *out)
{
    struct text *results = call_create_vector(call, LANE_TEXT, out);
    struct capture found[BATCH_ROWS];
    struct row_list list;
    if (!results)
        return -ENOMEM;

    call_list_rows(call, &list);
    TRY(regex_capture(regex, call->args, list.rows, list.count, group, found, call->err));
    for (size_t i = 0; i < list.count; i++) {
        struct text text = vector_text(call->args, list.rows[i]), *result = &results[list.rows[i]];
        struct span match = found[i].match, part = found[i].group;
        struct value joined;
        char *data;

        *result = match.start == REGEX_UNSET  ? text
                  : part.start == REGEX_UNSET ? text_empty
                                              : text_slice(text, part.start, part.end);
        if (match.start == REGEX_UNSET || match.end - match.start == text.size)
            continue;
        TRY(call_create_text(call, text.size - (match.end - match.start) + result->size, &data,
                             &joined));
        data = mempcpy(mempcpy(data, text.data, match.start), result->data, result->size);
        memcpy(data, text.data + match.end, text.size - match.end);
        *result = joined.text;
    }
    return 0;
}

static int replace_kernel(const struct call *call, struct result *out)
{
    struct value args[FUNCTION_MAX_PARAMS];
    struct matcher *m;

    assert(call->expr->arg_count >= 3);
    if (call->expr->function->params[3] == TYPE_INTEGER || call->args[2].form != FORM_CONSTANT)
        return call_each_row(call, replace, out);
    load_args(call, mask_next(call->rows, 0), args);
    TRY(matcher_for(call, args, &m));

    struct text with = args[2].text;
    if (m->constant && !m->shape->global && with.size == 2 && names_a_group(with) &&
        (size_t)(with.data[1] - '0') <= m->shape->group_count)
        return replace_by_group(call, m->regex, with.data[1] - '0', out);
    return call_each_row(call, replace, out);
}

/* An escaped double quote starts or ends the part that substring() gives. */
static const char *const similar_quotes[] = { "){1,1}?(", "){1,1}(?:" };

static char *similar_character(char *end, struct text character, bool in_brackets)
{
    char c = *character.data;

    if (c == '\\' || (!in_brackets && c && strchr(".^$", c)))
        *end++ = '\\';
    else if (!in_brackets && c && strchr("%_(", c))
        return stpcpy(end, c == '%' ? ".*" : c == '_' ? "." : "(?:");
    return mempcpy(end, character.data, character.size);
}

static int similar_to_escape(const struct call *call, const struct value *args, struct value *out)
{
    struct text source = args[0].text;
    struct text escape = call->expr->arg_count > 1 ? args[1].text : (struct text){ "\\", 1 };
    size_t quotes = 0, brackets = 0;
    bool escaped = false;
    char *end;

    if (utf8_offset(escape, 1) < escape.size)
        return call_fail(call, "invalid escape string: it must be empty or one character");
    TRY(call_create_text(call, 3 * source.size + 32, &end, out));
    end = stpcpy(end, "^(?:");
    for (size_t at = 0; at < source.size; at = utf8_next(source, at)) {
        struct text character = utf8_character(source, at);
        char c = *character.data;

        if (escaped && c == '"' && !brackets) {
            if (quotes == COUNT_OF(similar_quotes))
                return call_fail(call,
                                 "a SIMILAR pattern may have at most two escaped double quotes");
            end = stpcpy(end, similar_quotes[quotes++]);
        } else if (escaped) {
            end = mempcpy(stpcpy(end, "\\"), character.data, character.size);
        } else if (!text_equal(character, escape)) {
            end = similar_character(end, character, brackets);
            brackets += (c == '[') - (c == ']' && brackets);
        }
        escaped = !escaped && text_equal(character, escape);
    }
    out->text.size = stpcpy(end, ")$") - out->text.data;
    return 0;
}

static const struct expr *substring_similar(struct expr_builder *b, const struct expr *call)
{
    const struct expr *args[] = { call->args[0],
                                  expr_call(b, "similar_to_escape", call->args + 1, 2) };

    return expr_call(b, "substring", args, COUNT_OF(args));
}

#define TEXT TYPE_TEXT
#define INT TYPE_INTEGER

/* clang-format off */
const struct function regexp_functions[] = {
    { "~", { TEXT, TEXT }, TYPE_BOOLEAN, "Whether the pattern matches anywhere in the text.",
      "'colfs 1.0' ~ '\\m\\d'", "true", .kernel = test, .variant = NO_FLAGS },
    { "~*", { TEXT, TEXT }, TYPE_BOOLEAN, "The same, in any letter case.",
      "'Colfs' ~* '^c'", "true", .kernel = test, .variant = ANY_CASE },
    { "!~", { TEXT, TEXT }, TYPE_BOOLEAN, "Their opposites.", "'Colfs' !~ '^c'", "true", .expand = negated },
    { "!~*", { TEXT, TEXT }, TYPE_BOOLEAN, NULL, "'Colfs' !~* '^c'", "false", .expand = negated },
    { "regexp_like", { TEXT, TEXT, TEXT }, TYPE_BOOLEAN, "Whether it matches: text, pattern, flags.",
      "regexp_like('Colfs', '^c', 'i')", "true", .kernel = test, .variant = 2, .optional = 1 },
    { "regexp_count", { TEXT, TEXT, INT, TEXT }, INT,
      "The number of matches: text, pattern, start, flags.",
      "regexp_count('a1b22', '\\d+')", "2", .row = count_matches, .variant = 3, .optional = 2 },
    { "regexp_substr", { TEXT, TEXT, INT, INT, TEXT, INT }, TEXT,
      "The nth match, or NULL: text, pattern, start, n, flags, group.",
      "regexp_substr('a1b22', '\\d+', 1, 2)", "22", .row = matched_text, .variant = 4, .optional = 4 },
    { "regexp_instr", { TEXT, TEXT, INT, INT, INT, TEXT, INT }, INT,
      "Its position, or 0: text, pattern, start, n, 1 for the position after it, flags, group.",
      "regexp_instr('a1b22', '\\d+', 1, 2)", "4",
      .row = matched_position, .variant = 5, .optional = 5 },
    { "regexp_replace", { TEXT, TEXT, TEXT, TEXT }, TEXT,
      "With the first match replaced, or all with the flag `g`. `\\1` is a group and `\\&` the match.",
      "regexp_replace('a1b22', '(\\d+)', '<\\1>', 'g')", "a<1>b<22>",
      .kernel = replace_kernel, .variant = 3, .optional = 1 },
    { "regexp_replace", { TEXT, TEXT, TEXT, INT, INT, TEXT }, TEXT,
      "With the nth match replaced, or all for 0: text, pattern, replacement, start, n, flags.",
      "regexp_replace('a1b22', '\\d', '_', 1, 2)", "a1b_2", .kernel = replace_kernel, .variant = 5, .optional = 2 },
    { "substring", { TEXT, TEXT }, TEXT, "The first match, or its first group if it has one.",
      "substring('id=42;' from '=(\\d+)')", "42", .row = matched_text, .variant = NO_FLAGS },
    { "substring", { TEXT, TEXT, TEXT }, TEXT,
      "The part of a SIMILAR TO match that is between escaped double quotes.",
      "substring('colfs' similar '%#\"o_#\"%' escape '#')", "ol", .expand = substring_similar },
    { "similar_to_escape", { TEXT, TEXT }, TEXT, "A pattern of SIMILAR TO, as a regular expression.",
      "'colfs' similar to '_[aeiou]l%'", "true", .row = similar_to_escape, .optional = 1 },
    { 0 },
};
/* clang-format on */
