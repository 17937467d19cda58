#include "query/func/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

/* One search may take this many steps, and more for each byte of its text. */
enum { BASE_STEPS = 10 * 1000 * 1000, STEPS_PER_BYTE = 16, SHORT_TEXT_BYTES = 1024 };

static_assert(sizeof(struct span) == 2 * sizeof(PCRE2_SIZE) && REGEX_UNSET == PCRE2_UNSET,
              "the library's offsets are spans");

struct regex {
    struct regex_shape shape;
    pcre2_general_context *memory;
    pcre2_match_context *context;
    pcre2_match_data *data;
    const struct span *spans; /* in `data` */
    pcre2_code *first;
    pcre2_code *every; /* anchored, and calls visit() at each match; NULL if the first is best */
    bool jitted;

    size_t span_count; /* that the search wants */
    size_t visits_left, step_limit;
    bool ambiguous;
    struct span best[REGEX_MAX_GROUPS + 1];
};

static void *allocate(size_t size, void *budget)
{
    return memory_alloc(budget, size);
}

static void release(void *block, void *budget)
{
    (void)budget;
    memory_free(block);
}

static int library_error(int code, const char *what, struct error *err)
{
    PCRE2_UCHAR reason[128];

    if (code == PCRE2_ERROR_NOMEMORY || code == PCRE2_ERROR_HEAP_FAILED)
        return error_memory(err);
    pcre2_get_error_message(code, reason, sizeof reason);
    return error_set(err, -EINVAL, "%s: %s", what, (const char *)reason);
}

/* Positive if offset `a` suits the appetite better than `b`. */
static int prefer(enum appetite appetite, size_t a, size_t b)
{
    return ((a > b) - (a < b)) * (appetite == APPETITE_LAZY ? -1 : 1);
}

/* Of two matches that differ first in which groups take part, the one found first stands. */
static bool is_better(struct regex *regex, const struct span *match)
{
    const struct regex_group *groups = regex->shape.groups;
    const struct span *best = regex->best;
    int order = prefer(groups[0].own, match[0].end, best[0].end);

    if (order > 0)
        regex->ambiguous = false;
    for (size_t g = 1; !order && g < regex->span_count; g++) {
        if (match[g].start == best[g].start && match[g].end == best[g].end)
            continue;
        regex->ambiguous |= groups[g].repeats;
        if (match[g].start == REGEX_UNSET || best[g].start == REGEX_UNSET)
            break;
        order = match[g].start != best[g].start
                    ? prefer(groups[g].before, match[g].start, best[g].start)
                    : prefer(groups[g].own, match[g].end, best[g].end);
    }
    return order > 0;
}

/* A positive result makes PCRE2 backtrack. */
static int visit(pcre2_callout_block *block, void *context)
{
    struct regex *regex = context;
    struct span match[REGEX_MAX_GROUPS + 1];

    match[0] = (struct span){ block->start_match, block->current_position };
    for (size_t g = 1; g < regex->span_count; g++)
        match[g] = g < block->capture_top ? (struct span){ block->offset_vector[2 * g],
                                                           block->offset_vector[2 * g + 1] }
                                          : (struct span){ REGEX_UNSET, REGEX_UNSET };
    if (is_better(regex, match))
        memcpy(regex->best, match, regex->span_count * sizeof *match);
    return --regex->visits_left ? 1 : PCRE2_ERROR_MATCHLIMIT;
}

static int compile(struct regex *regex, struct text source, uint32_t options, pcre2_code **out,
                   struct error *err)
{
    pcre2_compile_context *context = pcre2_compile_context_create(regex->memory);
    PCRE2_SIZE offset;
    int code;

    if (!context)
        return error_memory(err);
    options |= PCRE2_UTF | PCRE2_DOTALL | (regex->shape.any_case ? PCRE2_CASELESS : 0);
    *out = pcre2_compile((PCRE2_SPTR)source.data, source.size, options, &code, &offset, context);
    pcre2_compile_context_free(context);
    if (!*out)
        return library_error(code, "invalid regular expression", err);
    regex->jitted = regex->jitted && pcre2_jit_compile(*out, PCRE2_JIT_COMPLETE) == 0;
    return 0;
}

static int build(struct regex *regex, struct text pattern, struct text flags, struct buffer *source,
                 struct error *err)
{
    static const char callout[] = "(?C1)";

    buffer_puts(source, "(?:");
    TRY(regex_translate(pattern, flags, source, &regex->shape, err));
    buffer_printf(source, ")%s", callout);
    TRY(buffer_check(source, err));

    if (!(regex->memory = pcre2_general_context_create(allocate, release, source->budget)) ||
        !(regex->context = pcre2_match_context_create(regex->memory)) ||
        !(regex->data = pcre2_match_data_create(regex->shape.group_count + 1, regex->memory)))
        return error_memory(err);
    regex->spans = (const struct span *)pcre2_get_ovector_pointer(regex->data);
    pcre2_set_callout(regex->context, visit, regex);

    TRY(compile(regex, (struct text){ source->data, source->size - strlen(callout) }, 0,
                &regex->first, err));
    if (regex->shape.first_is_best)
        return 0;
    return compile(regex, (struct text){ source->data, source->size },
                   PCRE2_ANCHORED | PCRE2_NO_AUTO_POSSESS, &regex->every, err);
}

int regex_create(struct text pattern, struct text flags, bool jit, struct budget *budget,
                 struct regex **out, struct error *err)
{
    struct regex *regex = memory_zalloc(budget, sizeof *regex);
    struct buffer source;

    if (!regex)
        return error_memory(err);
    regex->jitted = jit;
    buffer_init(&source, budget);
    int rc = build(regex, pattern, flags, &source, err);
    buffer_fini(&source);
    if (rc)
        regex_destroy(regex);
    else
        *out = regex;
    return rc;
}

void regex_destroy(struct regex *regex)
{
    if (!regex)
        return;
    pcre2_code_free(regex->first);
    pcre2_code_free(regex->every);
    pcre2_match_data_free(regex->data);
    pcre2_match_context_free(regex->context);
    pcre2_general_context_free(regex->memory);
    memory_free(regex);
}

const struct regex_shape *regex_shape(const struct regex *regex)
{
    return &regex->shape;
}

static ALWAYS_INLINE void limit_steps(struct regex *regex, size_t text_size)
{
    size_t steps = BASE_STEPS + STEPS_PER_BYTE * MAX(text_size, SHORT_TEXT_BYTES);

    regex->visits_left = steps;
    if (steps != regex->step_limit)
        pcre2_set_match_limit(regex->context, regex->step_limit = steps);
}

/* What is too deep for the compiled code's stack goes to the interpreter, which uses the budget. */
static ALWAYS_INLINE int run(struct regex *regex, const pcre2_code *code, struct text text,
                             size_t from, bool *found, struct error *err)
{
    PCRE2_SPTR subject = (PCRE2_SPTR)text.data;
    int rc = PCRE2_ERROR_JIT_STACKLIMIT;

    if (regex->jitted)
        rc = pcre2_jit_match(code, subject, text.size, from, 0, regex->data, regex->context);
    if (rc == PCRE2_ERROR_JIT_STACKLIMIT)
        rc = pcre2_match(code, subject, text.size, from, PCRE2_NO_JIT | PCRE2_NO_UTF_CHECK,
                         regex->data, regex->context);
    *found = rc > 0;
    if (*found | (rc == PCRE2_ERROR_NOMATCH))
        return 0;
    return library_error(rc, "the regular expression can match in too many ways", err);
}

int regex_test(struct regex *regex, const struct vector *texts, const uint32_t *rows, size_t count,
               uint64_t *truth, struct error *err)
{
    for (size_t i = 0; i < count; i++) {
        struct text text = vector_text(texts, rows[i]);
        bool found;
        limit_steps(regex, text.size);
        TRY(run(regex, regex->first, text, 0, &found, err));
        truth[rows[i] / 64] |= (uint64_t)found << rows[i] % 64;
    }
    return 0;
}

/* Among the matches that start where the one just found does. */
static __attribute__((noinline)) int find_best(struct regex *regex, struct text text,
                                               bool with_groups, struct error *err)
{
    bool found;

    regex->span_count = with_groups ? regex->shape.group_count + 1 : 1;
    memcpy(regex->best, regex->spans, regex->span_count * sizeof *regex->best);
    if (regex->span_count == 1 && regex->best->end == text.size &&
        regex->shape.groups[0].own != APPETITE_LAZY)
        return 0;

    regex->ambiguous = false;
    TRY(run(regex, regex->every, text, regex->best->start, &found, err));
    if (!regex->ambiguous)
        return 0;
    error_format(err, -EINVAL,
                 "capturing a repeated group that can match in several ways is not supported");
    error_hint(err, "write the repeated group as (?:...)");
    return -EINVAL;
}

static ALWAYS_INLINE int find(struct regex *regex, struct text text, size_t from, bool with_groups,
                              const struct span **out, struct error *err)
{
    bool found;

    limit_steps(regex, text.size);
    TRY(run(regex, regex->first, text, from, &found, err));
    *out = found ? regex->spans : NULL;
    if (!found || !regex->every)
        return 0;
    *out = regex->best;
    return find_best(regex, text, with_groups, err);
}

int regex_find(struct regex *regex, struct text text, size_t from, bool with_groups,
               const struct span **out, struct error *err)
{
    return find(regex, text, from, with_groups, out, err);
}

int regex_capture(struct regex *regex, const struct vector *texts, const uint32_t *rows,
                  size_t count, size_t group, struct capture *out, struct error *err)
{
    static const struct span unset = { REGEX_UNSET, REGEX_UNSET };

    for (size_t i = 0; i < count; i++) {
        const struct span *spans;
        TRY(find(regex, vector_text(texts, rows[i]), 0, group > 0, &spans, err));
        out[i] =
            spans ? (struct capture){ spans[0], spans[group] } : (struct capture){ unset, unset };
    }
    return 0;
}
