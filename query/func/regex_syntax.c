#include "query/func/regex_syntax.h"

#include <ctype.h>

#include "query/func/utf8.h"

enum { MAX_DEPTH = 100, MAX_BOUND = 255 };

struct translator {
    const char *at, *end;
    bool literal, expanded;
    bool newline_stops, newline_anchors; /* for . and [^], and for ^ and $ */
    unsigned depth, lookarounds;
    enum appetite latest; /* of the last quantifier */
    bool has_greedy, has_lazy, has_choice;
    bool varies; /* the matches from one start may have come to different places by now */
    char loose;  /* or only by how often they have this character, which the next may settle */
    struct buffer *out;
    struct regex_shape *shape;
    struct error *err;
};

/* What a quantifier would apply to. */
struct atom {
    enum appetite appetite;
    bool is_group, is_constraint;
    bool starts_alike; /* in all the matches from one start */
    char literal;      /* if it is one ASCII character */
};

static int invalid(struct translator *t, const char *reason)
{
    return error_set(t->err, -EINVAL, "invalid regular expression: %s", reason);
}

static bool take(struct translator *t, const char *text)
{
    size_t size = strlen(text);
    bool found = size <= (size_t)(t->end - t->at) && memcmp(t->at, text, size) == 0;

    t->at += found ? size : 0;
    return found;
}

static bool comes(const struct translator *t, const char *set)
{
    return t->at < t->end && *t->at && strchr(set, *t->at);
}

#define DIGITS "0123456789"

static int set_option(struct translator *t, char letter)
{
    if (letter == 'c' || letter == 'i') {
        t->shape->any_case = letter == 'i';
    } else if (letter == 't' || letter == 'x') {
        t->expanded = letter == 'x';
    } else if (letter == 'q') {
        t->literal = true;
    } else if (letter && strchr("mnpws", letter)) {
        t->newline_stops = strchr("mnp", letter);
        t->newline_anchors = strchr("mnw", letter);
    } else {
        return error_set(t->err, -EINVAL, "regular expression option \"%c\" is not supported",
                         isgraph((uint8_t)letter) ? letter : '?');
    }
    return 0;
}

static int read_options(struct translator *t, struct text flags)
{
    for (size_t i = 0; i < flags.size; i++) {
        t->shape->global |= flags.data[i] == 'g';
        if (flags.data[i] != 'g')
            TRY(set_option(t, flags.data[i]));
    }
    if (t->literal || (t->literal = take(t, "***=")))
        return 0;
    take(t, "***:");
    if (t->end - t->at < 3 || !isalpha((uint8_t)t->at[2]) || !take(t, "(?"))
        return 0;
    while (!take(t, ")"))
        TRY(t->at < t->end ? set_option(t, *t->at++) : invalid(t, "invalid embedded option"));
    return 0;
}

static void skip_ignored(struct translator *t)
{
    for (;;) {
        char last = take(t, "(?#") ? ')' : t->expanded && take(t, "#") ? '\n' : 0;
        if (last) {
            const char *found = memchr(t->at, last, t->end - t->at);
            t->at = found ? found + 1 : t->end;
        } else if (t->expanded && comes(t, " \t\n\v\f\r")) {
            t->at++;
        } else {
            return;
        }
    }
}

static void put_code(struct translator *t, unsigned code)
{
    buffer_printf(t->out, "\\x{%x}", code);
}

static void copy_character(struct translator *t)
{
    size_t size = utf8_next((struct text){ t->at, t->end - t->at }, 0);

    if (isascii(*t->at) && !isalnum(*t->at))
        put_code(t, *t->at);
    else
        buffer_append(t->out, t->at, size);
    t->at += size;
}

/* False if there are fewer digits than `least`. */
static bool scan_number(struct translator *t, unsigned base, size_t least, size_t most,
                        unsigned *out)
{
    const char *digits = base == 16 ? DIGITS "abcdefABCDEF" : base == 8 ? "01234567" : DIGITS;
    size_t count = 0;

    for (*out = 0; count < most && comes(t, digits); count++, t->at++)
        *out =
            MIN(*out, 1 << 24) * base + (*t->at <= '9' ? *t->at - '0' : (*t->at | 0x20) - 'a' + 10);
    return count >= least;
}

/* After a backslash: the escapes that mean the same inside brackets and out. */
static int character_escape(struct translator *t)
{
    static const char letters[] = "abBefnrtv", meanings[] = "\a\b\\\033\f\n\r\t\v";
    unsigned code = 0;

    if (t->at < t->end && !isalnum((uint8_t)*t->at)) {
        copy_character(t);
        return 0;
    }
    if (comes(t, "dDsSwW")) {
        buffer_printf(t->out, "\\%c", *t->at++);
        return 0;
    }
    if (comes(t, letters))
        code = (uint8_t)meanings[strchr(letters, *t->at++) - letters];
    else if (t->end - t->at > 1 && isascii(t->at[1]) && take(t, "c"))
        code = *t->at++ & 037;
    else if (!(take(t, "x")   ? scan_number(t, 16, 1, SIZE_MAX, &code)
               : take(t, "u") ? scan_number(t, 16, 4, 4, &code)
               : take(t, "U") ? scan_number(t, 16, 8, 8, &code)
                              : take(t, "0") && scan_number(t, 8, 0, 2, &code)))
        return invalid(t, "invalid escape \\ sequence");
    put_code(t, code);
    return 0;
}

static int bracket_item(struct translator *t)
{
    const char *start = t->at;

    if (take(t, "[.") || take(t, "[="))
        return invalid(t, "collating elements and equivalence classes are not supported");
    if (take(t, "[:")) {
        while (t->at < t->end && islower((uint8_t)*t->at))
            t->at++;
        if (!take(t, ":]"))
            return invalid(t, "invalid character class");
        buffer_append(t->out, start, t->at - start);
    } else if (take(t, "\\")) {
        return character_escape(t);
    } else {
        copy_character(t);
    }
    return 0;
}

static int bracket(struct translator *t)
{
    buffer_puts(t->out, !take(t, "^") ? "[" : t->newline_stops ? "[^\\n" : "[^");
    do {
        if (t->at == t->end)
            return invalid(t, "brackets [] not balanced");
        TRY(bracket_item(t));
        if (t->end - t->at > 1 && t->at[1] != ']' && take(t, "-")) {
            buffer_puts(t->out, "-");
            TRY(bracket_item(t));
        }
    } while (!take(t, "]"));
    buffer_puts(t->out, "]");
    return 0;
}

static int back_reference(struct translator *t)
{
    size_t number = *t->at++ - '0';

    if (number > t->shape->group_count || t->lookarounds || comes(t, DIGITS))
        return invalid(t, "invalid backreference number");
    buffer_printf(t->out, "\\g{%zu}", number);
    t->has_choice = true;
    return 0;
}

static int alternatives(struct translator *t, enum appetite *appetite);

static int group(struct translator *t, struct atom *atom)
{
    const char *start = t->at;
    struct regex_group *capture = NULL;
    enum appetite before = t->latest;

    atom->is_group = true;
    t->varies |= t->loose != 0;
    atom->is_constraint = take(t, "?=") || take(t, "?!") || take(t, "?<=") || take(t, "?<!");
    buffer_puts(t->out, "(");
    if (atom->is_constraint)
        buffer_append(t->out, start, t->at - start);
    else if (take(t, "?:") || t->lookarounds)
        buffer_puts(t->out, "?:");
    else if (t->shape->group_count < REGEX_MAX_GROUPS)
        capture = &t->shape->groups[++t->shape->group_count];
    else
        return invalid(t, "it has more than 99 capturing groups");
    if (++t->depth > MAX_DEPTH)
        return invalid(t, "it is nested more than 100 deep");

    t->lookarounds += atom->is_constraint;
    TRY(alternatives(t, &atom->appetite));
    t->lookarounds -= atom->is_constraint;
    t->depth--;
    if (capture)
        *capture = (struct regex_group){ before, atom->appetite };
    if (atom->is_constraint)
        atom->appetite = APPETITE_NONE;
    buffer_puts(t->out, ")");
    return take(t, ")") ? 0 : invalid(t, "parentheses () not balanced");
}

static bool constraint(struct translator *t)
{
    static const struct {
        const char *written, *meaning, *by_line;
    } constraints[] = {
        { "^", "\\A", "(?<![^\\n])" },
        { "$", "\\z", "(?![^\\n])" },
        { "\\A", "\\A" },
        { "\\Z", "\\z" },
        { "\\y", "\\b" },
        { "\\Y", "\\B" },
        { "\\m", "\\b(?=\\w)" },
        { "[[:<:]]", "\\b(?=\\w)" },
        { "\\M", "\\b(?<=\\w)" },
        { "[[:>:]]", "\\b(?<=\\w)" },
    };

    for (size_t i = 0; i < COUNT_OF(constraints); i++) {
        if (!take(t, constraints[i].written))
            continue;
        bool by_line = t->newline_anchors && constraints[i].by_line;
        buffer_puts(t->out, by_line ? constraints[i].by_line : constraints[i].meaning);
        return true;
    }
    return false;
}

static bool quantifier_comes(const struct translator *t)
{
    return comes(t, "*+?") || (t->end - t->at > 1 && *t->at == '{' && isdigit((uint8_t)t->at[1]));
}

static int read_atom(struct translator *t, struct atom *atom)
{
    if (quantifier_comes(t))
        return invalid(t, "quantifier operand invalid");
    if ((atom->is_constraint = constraint(t)))
        return 0;
    if (take(t, "("))
        return group(t, atom);
    if (take(t, "["))
        return bracket(t);
    if (take(t, "\\"))
        return comes(t, "123456789") ? back_reference(t) : character_escape(t);
    if (take(t, "."))
        buffer_puts(t->out, t->newline_stops ? "[^\\n]" : ".");
    else
        copy_character(t);
    return 0;
}

/* The next atom, if it is a letter, a digit or one of a few marks that have no other meaning. */
static char plain_literal(const struct translator *t)
{
    return isalnum((uint8_t)*t->at) || comes(t, ":/-_=,;@") ? *t->at : 0;
}

/* The groups from `first_group` on are inside the atom. */
static int quantifier(struct translator *t, struct atom *atom, size_t first_group)
{
    const char *start = t->at++;
    unsigned least, most = *start == '?' ? 1 : MAX_BOUND;
    bool exact = false;

    if (*start == '{') {
        scan_number(t, 10, 1, SIZE_MAX, &least);
        if ((exact = !take(t, ",")))
            most = least;
        else if (!scan_number(t, 10, 1, SIZE_MAX, &most))
            most = MAX_BOUND;
        if (!take(t, "}") || least > most || most > MAX_BOUND)
            return invalid(t, "invalid repetition count(s)");
    }
    bool lazy = take(t, "?");
    buffer_append(t->out, start, t->at - start);

    for (size_t g = first_group; g <= t->shape->group_count; g++)
        t->shape->groups[g].repeats |= most > 1;
    t->has_choice |= atom->is_group && (*start != '?' || !atom->starts_alike);
    t->varies |= t->loose || !atom->literal;
    t->loose = atom->literal;
    if (!exact) {
        atom->appetite = lazy ? APPETITE_LAZY : APPETITE_GREEDY;
        t->has_lazy |= lazy;
        t->has_greedy |= !lazy;
    }
    return 0;
}

/* A branch has the appetite of its first part that has one; a choice of branches is greedy. */
static int alternatives(struct translator *t, enum appetite *appetite)
{
    for (skip_ignored(t); t->at < t->end && *t->at != ')'; skip_ignored(t)) {
        size_t first_group = t->shape->group_count + 1;
        struct atom atom = { .starts_alike = !t->varies && !t->loose, .literal = plain_literal(t) };

        if (take(t, "|")) {
            buffer_puts(t->out, "|");
            *appetite = APPETITE_GREEDY;
            t->has_choice = true;
            continue;
        }
        TRY(read_atom(t, &atom));
        skip_ignored(t);
        if (!atom.is_constraint && quantifier_comes(t)) {
            TRY(quantifier(t, &atom, first_group));
        } else if (t->loose) {
            t->varies |= !atom.literal || tolower(atom.literal) == tolower(t->loose);
            t->loose = 0;
        }
        if (atom.appetite)
            t->latest = atom.appetite;
        if (!*appetite)
            *appetite = atom.appetite;
    }
    return 0;
}

int regex_translate(struct text pattern, struct text flags, struct buffer *out,
                    struct regex_shape *shape, struct error *err)
{
    struct translator t = { pattern.data, pattern.data + pattern.size, .out = out, .shape = shape,
                            .err = err };

    *shape = (struct regex_shape){ 0 };
    if (pattern.size > REGEX_MAX_BYTES)
        return invalid(&t, "it is longer than 64 KB");
    TRY(read_options(&t, flags));
    while (t.literal && t.at < t.end)
        copy_character(&t);
    TRY(alternatives(&t, &shape->groups[0].own));
    shape->first_is_best = !t.has_choice && !(t.has_greedy && t.has_lazy);
    return t.at < t.end ? invalid(&t, "parentheses () not balanced") : buffer_check(out, err);
}
