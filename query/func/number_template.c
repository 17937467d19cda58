#include "query/func/number_template.h"

#include <float.h>
#include <stdio.h>

#include "query/func/numeric.h"
#include "query/func/typing.h"
#include "store/vector/value_text.h"

enum {
    MAX_PATTERN_BYTES = 200,
    MAX_NUMBER_BYTES = DBL_MAX_10_EXP + MAX_PATTERN_BYTES + PRINT_ROOM
};

enum mark {
    MARK_TEXT,
    MARK_DIGIT,
    MARK_POINT,
    MARK_GROUP,
    MARK_MINUS,    /* MI */
    MARK_PLUS,     /* PL */
    MARK_SIGN,     /* SG */
    MARK_FLOATING, /* S: next to the digits */
    MARK_BRACKETS, /* PR */
    MARK_TRIM,     /* FM */
    MARK_CURRENCY,
    MARK_UNSUPPORTED,
};

struct template
{
    size_t count;
    struct {
        uint8_t mark;
        char byte;
    } items[MAX_PATTERN_BYTES];
    int whole, decimals;       /* places for digits */
    int first_zero, zeros_end; /* the places between these are never blank */
    unsigned marks;            /* a bit for each that occurs */
    bool sign_trails;
};

static bool has(const struct template *t, enum mark mark)
{
    return t->marks >> mark & 1;
}

static enum mark take_mark(struct text *rest)
{
    static const struct {
        const char *name;
        enum mark mark;
    } keywords[] = {
        { "9", MARK_DIGIT },        { "0", MARK_DIGIT },        { ".", MARK_POINT },
        { "D", MARK_POINT },        { ",", MARK_GROUP },        { "G", MARK_GROUP },
        { "MI", MARK_MINUS },       { "PL", MARK_PLUS },        { "SG", MARK_SIGN },
        { "SP", MARK_UNSUPPORTED }, { "S", MARK_FLOATING },     { "PR", MARK_BRACKETS },
        { "FM", MARK_TRIM },        { "L", MARK_CURRENCY },     { "EEEE", MARK_UNSUPPORTED },
        { "RN", MARK_UNSUPPORTED }, { "TH", MARK_UNSUPPORTED }, { "V", MARK_UNSUPPORTED },
        { "B", MARK_UNSUPPORTED },  { "C", MARK_UNSUPPORTED },  { "\\", MARK_UNSUPPORTED },
    };

    for (size_t i = 0; i < COUNT_OF(keywords); i++) {
        size_t size = strlen(keywords[i].name);
        if (size <= rest->size && text_is_word(text_slice(*rest, 0, size), keywords[i].name)) {
            *rest = text_slice(*rest, size, rest->size);
            return keywords[i].mark;
        }
    }
    return MARK_TEXT;
}

static void count_place(struct template *t, char digit)
{
    if (digit == '0') {
        t->first_zero = MIN(t->first_zero, t->whole + t->decimals);
        t->zeros_end = t->whole + t->decimals + 1;
    }
    ++*(has(t, MARK_POINT) ? &t->decimals : &t->whole);
    t->sign_trails = false;
}

static int read_template(struct text pattern, struct template *t, struct error *err)
{
    bool quoted = false;

    if (pattern.size > MAX_PATTERN_BYTES)
        return error_set(err, -EINVAL, "the pattern is longer than %d bytes", MAX_PATTERN_BYTES);
    *t = (struct template){ .first_zero = MAX_PATTERN_BYTES };
    for (struct text rest = pattern; rest.size;) {
        struct text from = rest;
        enum mark mark = quoted ? MARK_TEXT : take_mark(&rest);

        if (mark == MARK_UNSUPPORTED || (mark == MARK_POINT && has(t, mark)))
            return error_set(err, -EINVAL, "\"%.*s\" is not supported in the pattern \"%.*s\"",
                             (int)(rest.data - from.data), from.data, TEXT_SHOWN(pattern));
        if (mark == MARK_TEXT)
            rest = text_slice(rest, 1, rest.size);
        if (mark == MARK_DIGIT)
            count_place(t, *from.data);
        t->sign_trails |= mark == MARK_FLOATING;
        t->marks |= 1U << mark;
        if (*from.data == '"') {
            quoted = !quoted;
        } else {
            t->items[t->count].mark = mark;
            t->items[t->count++].byte = *from.data;
        }
    }
    return 0;
}

static int call_template(const struct call *call, struct text pattern, const struct template **out)
{
    bool known = call->memory->state && expr_is_constant(call->expr->args[1]);
    struct template *t = call_state(call, sizeof *t);

    *out = t;
    return !t ? -ENOMEM : known ? 0 : read_template(pattern, t, call->err);
}

/* A number, rounded, with a digit for each place of the template. */
struct digits {
    char places[MAX_PATTERN_BYTES]; /* # if it does not fit */
    int first, end;                 /* the places that are shown */
    bool negative;
};

/* Writes the magnitude with a point, and with at most `decimals` digits after it. */
static char *spell(struct type type, const struct value *value, int *decimals, char *text)
{
    if (type_is_exact(type.id)) {
        int scale = MIN(type.scale, *decimals);
        return decimal_print_wide(
            text, numeric_rescale(MAX(value->integer, -value->integer), type.scale, scale), scale);
    }
    int whole = snprintf(text, MAX_NUMBER_BYTES, "%.0f", fabs(value->real));
    *decimals = MIN(*decimals, MAX((type.id == TYPE_REAL ? FLT_DIG : DBL_DIG) - whole, 0));
    return text + snprintf(text, MAX_NUMBER_BYTES, "%.*f", *decimals, fabs(value->real));
}

static void lay_out(const struct template *t, struct type type, const struct value *value,
                    struct digits *d)
{
    char text[MAX_NUMBER_BYTES];
    int decimals = t->decimals;
    char *end = spell(type, value, &decimals, text);

    *end = '\0';
    const char *point = strchrnul(text, '.');
    bool exact = type_is_exact(type.id);
    int whole = *text == '0' ? 0 : point - text;

    d->negative = exact ? value->integer < 0 && strpbrk(text, "123456789") : signbit(value->real);
    d->end = t->whole + decimals;
    d->first = 0;
    if (whole > t->whole || !is_digit(*text)) {
        memset(d->places, '#', d->end);
        return;
    }
    memset(d->places, '0', d->end);
    memcpy(d->places + t->whole - whole, point - whole, whole);
    if (*point)
        memcpy(d->places + t->whole, point + 1, end - point - 1);
    while (has(t, MARK_TRIM) && d->end > MAX(t->whole, t->zeros_end) &&
           d->places[d->end - 1] == '0')
        d->end--;
    /* A lone zero before the point is left out, unless nothing would follow. */
    d->first = MIN(t->whole - MAX(whole, d->end == t->whole && t->whole), t->first_zero);
}

static char *print_sign(char *out, const struct template *t, const char *signs, bool negative)
{
    *out = signs[negative];
    return out + (*out != ' ' || !has(t, MARK_TRIM));
}

static char *print_leading_sign(char *out, const struct template *t, bool negative)
{
    if (has(t, MARK_FLOATING))
        return t->sign_trails ? out : print_sign(out, t, "+-", negative);
    if (has(t, MARK_MINUS) || has(t, MARK_SIGN))
        return out;
    return print_sign(out, t, has(t, MARK_BRACKETS) ? " <" : " -", negative);
}

static char *print_place(char *out, const struct template *t, const struct digits *d, int place)
{
    if (place < d->first)
        return print_sign(out, t, " ", false);
    if (place == d->first && place < t->whole)
        out = print_leading_sign(out, t, d->negative);
    if (place < d->end)
        *out++ = d->places[place];
    return out;
}

int number_template_print(const struct call *call, const struct value *args, struct value *out)
{
    static const char *const signs[] = {
        [MARK_MINUS] = " -", [MARK_PLUS] = "+ ", [MARK_SIGN] = "+-"
    };
    const struct template *t;
    struct digits d;
    int place = 0;
    char *end;

    TRY(call_template(call, args[1].text, &t));
    TRY(call_create_text(call, t->count + 3, &end, out));
    lay_out(t, call->expr->args[0]->type, &args[0], &d);
    for (size_t i = 0; i < t->count; i++) {
        enum mark mark = t->items[i].mark;

        if (mark == MARK_TEXT || mark == MARK_CURRENCY) {
            *end++ = mark == MARK_TEXT ? t->items[i].byte : ' ';
        } else if (mark == MARK_GROUP) {
            end = print_sign(end, t, " ,", place > d.first);
        } else if (mark == MARK_POINT) {
            end = d.first >= t->whole ? print_leading_sign(end, t, d.negative) : end;
            d.first = MIN(d.first, t->whole);
            *end = '.';
            end += t->decimals || *d.places == '#';
        } else if (mark == MARK_DIGIT) {
            end = print_place(end, t, &d, place++);
            if (place == t->whole + t->decimals && (t->sign_trails || has(t, MARK_BRACKETS)))
                end = print_sign(end, t, t->sign_trails ? "+-" : " >", d.negative);
        } else if (mark <= MARK_SIGN) {
            end = print_sign(end, t, signs[mark], d.negative);
        }
    }
    out->text.size = end - out->text.data;
    return 0;
}

/* PostgreSQL drops whatever its pattern has no place for. Here a digit before the point that has no
 * place is an error, and so is any other character that the pattern does not account for. */
int number_template_scan(const struct call *call, const struct value *args, struct value *out)
{
    char number[2 + MAX_PATTERN_BYTES + MEMORY_SLACK] = "+", *end = number + 1;
    struct text text = args[0].text;
    const struct template *t;
    int whole = 0, decimals = -1; /* until the point */
    bool fits = true;

    TRY(call_template(call, args[1].text, &t));
    for (size_t i = 0; fits && i < text.size; i++) {
        char c = text.data[i];

        if (is_digit(c) && decimals < 0) {
            fits = ++whole <= t->whole;
            *end++ = c;
        } else if (is_digit(c)) {
            if (++decimals <= t->decimals)
                *end++ = c;
        } else if (c == '.') {
            fits = decimals < 0 && has(t, MARK_POINT);
            decimals = 0;
            *end++ = c;
        } else if (c == '-' || c == '<') {
            fits = end == number + 1 ||
                   t->marks & (1U << MARK_MINUS | 1U << MARK_SIGN | 1U << MARK_FLOATING);
            *number = '-';
        } else if (c == ',') {
            fits = has(t, MARK_GROUP) && decimals < 0;
        } else {
            fits = strchr(" +>", c) || has(t, MARK_CURRENCY) ||
                   memchr(args[1].text.data, c, args[1].text.size);
        }
    }
    if (!fits || whole + MAX(decimals, 0) == 0)
        return call_fail(call, "\"%.*s\" does not fit the pattern \"%.*s\"", TEXT_SHOWN(text),
                         TEXT_SHOWN(args[1].text));
    return value_parse(call->expr->type, (struct text){ number, end - number }, ROUNDING_REFUSED,
                       call->arena, out, call->err);
}

bool number_template_resolve(struct expr_builder *b, struct expr *call)
{
    struct template t = { .decimals = NUMERIC_DEFAULT_SCALE };
    const struct expr *pattern = call->args[1];

    if (expr_is_constant(pattern) && !pattern->constant.is_null &&
        read_template(pattern->constant.text, &t, b->err))
        return false;
    call->type = type_numeric(NUMERIC_MAX_DIGITS, MIN(t.decimals, NUMERIC_MAX_DIGITS));
    return true;
}
