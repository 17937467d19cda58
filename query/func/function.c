/* Choosing the function that a call means. */
#include "query/func/function.h"

#include <limits.h>
#include <strings.h>

#include "query/func/suggest.h"
#include "query/func/typing.h"
#include "store/base/sqlstate.h"

const struct function_table function_tables[] = {
    { "Arithmetic", arithmetic_functions },
    { "Numbers", math_functions },
    { "Logarithms and trigonometry", float_functions },
    { "Whole numbers", integer_functions },
    { "Text", string_functions },
    { "Searching and editing text", string_edit_functions },
    { "Joining text", string_join_functions },
    { "Encodings and digests", encoding_functions },
    { "LIKE", like_functions },
    { "Regular expressions", regexp_functions },
    { "Date and time arithmetic", datetime_functions },
    { "Date and time fields", date_field_functions },
    { "Making dates and times", date_make_functions },
    { "Formatting and parsing", template_functions },
    { "JSON", json_functions },
    { "Extremes", extreme_functions },
    { 0 },
};

#define FOR_EACH_FUNCTION(f)                                                                       \
    for (const struct function_table *table = function_tables; table->rows; table++)               \
        for (const struct function *f = table->rows; f->name; f++)

/* What an argument costs to fit a parameter. */
enum { FITS = 0, FITS_LOOSELY = 1, NEEDS_CAST = 4, MISFIT = 1 << 8 };

static size_t function_param_count(const struct function *function)
{
    return strnlen((const char *)function->params, FUNCTION_MAX_PARAMS);
}

static bool has_name(const struct function *function, const char *name)
{
    return *function->name == tolower((unsigned char)*name) && !strcasecmp(function->name, name);
}

int function_param_named(const char *function_name, const char *param_name)
{
    FOR_EACH_FUNCTION(f)
    {
        if (!f->param_names || !has_name(f, function_name))
            continue;
        for (size_t i = 0; i < function_param_count(f); i++)
            if (!strcasecmp(f->param_names[i], param_name))
                return (int)i;
    }
    return -1;
}

static unsigned typed_cost(unsigned param, enum type_id id)
{
    if (param == PARAM_ANY)
        return FITS_LOOSELY;
    if (param == PARAM_EXACT)
        return type_is_exact(id) ? FITS : MISFIT;
    if (param == id)
        return FITS;
    /* A real meets every other number as a double. */
    return param != TYPE_REAL && type_converts(id, param, CAST_IMPLICIT) ? NEEDS_CAST : MISFIT;
}

/* The type that a literal is first assumed to have: that of the other side of an operator, or of
 * any pair of like parameters. 0 if there is none. */
static enum type_id partner_type(const struct function *function, const struct expr *const *args,
                                 size_t arg_count, size_t i)
{
    if (arg_count != 2 || function->params[0] != function->params[1] || args[!i]->untyped)
        return 0;
    return args[!i]->type.id;
}

static unsigned call_cost(const struct function *function, const struct expr *const *args,
                          size_t arg_count)
{
    unsigned cost = 0;

    if (function->flags & FUNCTION_VARIADIC)
        return arg_count ? FITS : MISFIT;
    if (arg_count > function_param_count(function) ||
        arg_count + function->optional < function_param_count(function))
        return MISFIT;
    for (size_t i = 0; i < arg_count; i++) {
        enum type_id partner = partner_type(function, args, arg_count, i);
        unsigned param = function->params[i];

        if (!args[i]->untyped)
            cost += typed_cost(param, args[i]->type.id);
        else if (partner && typed_cost(param, partner) == FITS)
            cost += FITS;
        else if (param == TYPE_TEXT)
            cost += FITS_LOOSELY;
        else if (param == PARAM_EXACT && arg_count == 1)
            cost += MISFIT;
        else
            cost += NEEDS_CAST;
    }
    return cost;
}

static void print_call(const char *name, size_t arg_count, const struct type_name *types,
                       size_t optional, bool more, struct buffer *out)
{
    if (function_is_operator(name) && arg_count == 1) {
        buffer_printf(out, "%s %s", name, types[0].text);
    } else if (function_is_operator(name) && arg_count == 2) {
        buffer_printf(out, "%s %s %s", types[0].text, name, types[1].text);
    } else {
        buffer_printf(out, "%s(", name);
        for (size_t i = 0; i < arg_count; i++)
            buffer_printf(out, "%s%s%s", i + optional == arg_count ? "[" : "", i ? ", " : "",
                          types[i].text);
        buffer_puts(out, optional ? "]" : "");
        buffer_puts(out, more ? ", ...)" : ")");
    }
}

static struct type_name param_name(unsigned param)
{
    if (param == PARAM_EXACT)
        return (struct type_name){ "exact" };
    if (param == PARAM_ANY)
        return (struct type_name){ "any" };
    return param == TYPE_NUMERIC ? (struct type_name){ "numeric" } : type_name(TYPE_OF(param));
}

void function_print(const struct function *function, struct buffer *out)
{
    struct type_name types[FUNCTION_MAX_PARAMS];
    size_t count = function_param_count(function);

    for (size_t i = 0; i < count; i++)
        types[i] = param_name(function->params[i]);
    print_call(function->name, count, types, function->optional,
               function->flags & FUNCTION_VARIADIC, out);
}

/* The forms that the name has, or else the nearest name. */
static void print_advice(const char *name, struct buffer *out)
{
    struct suggestion suggestion = { .wanted = name };
    bool exists = false;

    FOR_EACH_FUNCTION(f)
    {
        if (function_is_operator(f->name) == function_is_operator(name))
            suggestion_offer(&suggestion, f->name);
        if (has_name(f, name) && !function_is_operator(name)) {
            buffer_puts(out, exists ? ", " : "there is ");
            function_print(f, out);
        }
        exists |= has_name(f, name);
    }
    if (exists)
        buffer_puts(out, function_is_operator(name) ? "add an explicit cast" : "");
    else if (suggestion.best)
        buffer_printf(out, "did you mean \"%s\"?", suggestion.best);
}

static void refuse(struct expr_builder *b, const char *name, const struct expr *const *args,
                   size_t arg_count)
{
    struct type_name types[2 * FUNCTION_MAX_PARAMS];
    size_t shown = MIN(arg_count, COUNT_OF(types));
    struct buffer text;

    for (size_t i = 0; i < shown; i++)
        types[i] = expr_type_name(args[i]);
    buffer_init(&text, b->arena->budget);
    print_call(name, shown, types, 0, shown < arg_count, &text);
    int call_size = text.size;
    print_advice(name, &text);

    if (!buffer_check(&text, b->err)) {
        if (function_is_operator(name))
            (void)build_fail(b, "operator does not exist: %.*s", call_size, text.data);
        else
            (void)build_fail(b, "function %.*s does not exist", call_size, text.data);
        error_hint(b->err, "%.*s", (int)text.size - call_size, text.data + call_size);
        error_classify(b->err, STATE_UNDEFINED_FUNCTION);
    }
    buffer_fini(&text);
}

static const struct function *choose(const char *name, const struct expr *const *args,
                                     size_t arg_count)
{
    const struct function *best = NULL;
    unsigned best_cost = MISFIT;

    FOR_EACH_FUNCTION(f)
    {
        unsigned cost = has_name(f, name) ? call_cost(f, args, arg_count) : MISFIT;
        if (cost == FITS)
            return f;
        if (cost < best_cost) {
            best = f;
            best_cost = cost;
        }
    }
    return best;
}

static bool coerce_args(struct expr_builder *b, struct expr *call)
{
    const struct function *function = call->function;
    const struct expr **args = build_args(call);

    for (size_t i = 0; i < MIN(call->arg_count, function_param_count(function)); i++) {
        enum type_id partner = partner_type(function, args, call->arg_count, i);
        unsigned param = function->params[i];

        if (param == PARAM_EXACT && args[i]->untyped)
            args[i] = expr_coerce(b, args[i], type_is_exact(partner) ? partner : TYPE_NUMERIC);
        else if (param != PARAM_EXACT && param != PARAM_ANY)
            args[i] = expr_coerce(b, args[i], param);
        if (!args[i])
            return false;
    }
    return true;
}

const struct expr *expr_call(struct expr_builder *b, const char *name,
                             const struct expr *const *args, size_t arg_count)
{
    struct expr *call = build_node(b, EXPR_CALL, TYPE_OF(TYPE_TEXT), args, arg_count);
    if (!call)
        return NULL;

    const struct function *function = call->function = choose(name, args, arg_count);
    if (!function) {
        refuse(b, name, args, arg_count);
        return NULL;
    }
    bool is_decimal = exprs_are_decimal(args, arg_count);
    if (!coerce_args(b, call))
        return NULL;

    call->type = function->result == RESULT_FIRST ? call->args[0]->type : TYPE_OF(function->result);
    call->type.is_decimal = call->type.id == TYPE_DOUBLE && is_decimal;
    call->can_fail = !(function->flags & FUNCTION_NEVER_FAILS);
    call->is_volatile = function->flags & FUNCTION_VOLATILE;
    b->used_volatile |= call->is_volatile;
    if (function->resolve && !function->resolve(b, call))
        return NULL;
    return function->expand ? function->expand(b, call) : build_finish(b, call);
}
