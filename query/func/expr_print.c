/* Expressions as SQL, for plans and messages. */
#include <ctype.h>

#include "query/func/function.h"
#include "query/func/typing.h"
#include "store/format/escape.h"
#include "store/vector/value_text.h"

enum { PRINTED_LIST_ITEMS = 10 };

static void print_quoted(struct text text, char quote, struct buffer *out)
{
    const char *end = text.data + text.size;

    buffer_append(out, &quote, 1);
    for (const char *at = text.data, *next;; at = next + 1) {
        next = memchr(at, quote, end - at);
        escape_controls(out, at, (next ? next : end) - at);
        buffer_append(out, &quote, 1);
        if (!next)
            return;
        buffer_append(out, &quote, 1);
    }
}

static void print_column(const struct expr *expr, struct buffer *out)
{
    const char *name = expr->column.name ? expr->column.name : "";
    bool plain = *name && !isdigit((unsigned char)*name);

    for (const char *at = name; *at; at++)
        plain &= isalnum((unsigned char)*at) || *at == '_';
    if (plain)
        buffer_puts(out, name);
    else
        print_quoted((struct text){ name, strlen(name) }, '"', out);
}

static void print_constant(const struct expr *expr, struct buffer *out)
{
    enum type_id id = expr->type.id;
    struct arena arena;
    struct error err;
    struct text text;

    arena_init(&arena, out->budget);
    if (expr->constant.is_null) {
        buffer_puts(out, "NULL");
    } else if (value_format(expr->type, &expr->constant, &arena, &text, &err)) {
        out->failed = true;
    } else if (id == TYPE_BOOLEAN || type_is_exact(id) ||
               (type_is_float(id) && isfinite(expr->constant.real))) {
        buffer_append(out, text.data, text.size);
    } else {
        if (id != TYPE_TEXT)
            buffer_printf(out, "%s ", type_name(expr->type).text);
        print_quoted(text, '\'', out);
    }
    arena_fini(&arena);
}

static bool is_operator(const struct expr *expr)
{
    return expr->kind == EXPR_CALL && function_is_operator(expr->function->name);
}

/* How tightly it holds its arguments. Operators are not told apart, so they get parentheses. */
static int tightness(const struct expr *expr)
{
    switch (expr->kind) {
    case EXPR_AND:
    case EXPR_OR:
        return 0;
    case EXPR_NOT:
        return 1;
    case EXPR_COMPARE:
    case EXPR_IS_NULL:
    case EXPR_IN:
        return 2;
    default:
        return is_operator(expr) ? 3 : 4;
    }
}

static void print_operand(const struct expr *parent, const struct expr *arg, struct buffer *out)
{
    bool enclose = tightness(arg) <= MIN(tightness(parent), 3);

    buffer_puts(out, enclose ? "(" : "");
    expr_print(arg, out);
    buffer_puts(out, enclose ? ")" : "");
}

static void print_infix(const struct expr *expr, const char *symbol, struct buffer *out)
{
    for (size_t i = 0; i < expr->arg_count; i++) {
        if (i > 0 || expr->arg_count == 1)
            buffer_printf(out, "%s%s ", i ? " " : "", symbol);
        print_operand(expr, expr->args[i], out);
    }
}

static void print_list(const char *opening, const struct expr *const *items, size_t count,
                       struct buffer *out)
{
    buffer_printf(out, "%s(", opening);
    for (size_t i = 0; i < MIN(count, PRINTED_LIST_ITEMS); i++) {
        buffer_puts(out, i ? ", " : "");
        expr_print(items[i], out);
    }
    if (count > PRINTED_LIST_ITEMS)
        buffer_printf(out, ", ... %zu more", count - PRINTED_LIST_ITEMS);
    buffer_puts(out, ")");
}

static void print_case(const struct expr *expr, struct buffer *out)
{
    buffer_puts(out, "CASE");
    for (size_t i = 0; i < expr->arg_count; i++) {
        buffer_puts(out, i % 2 ? " THEN " : i + 1 < expr->arg_count ? " WHEN " : " ELSE ");
        expr_print(expr->args[i], out);
    }
    buffer_puts(out, " END");
}

static void print_call(const struct expr *expr, struct buffer *out)
{
    const char *name = expr->function->name;

    if (!is_operator(expr))
        print_list(name, expr->args, expr->arg_count, out);
    else
        print_infix(expr, strcmp(name, "~~") == 0 ? "LIKE" : name, out);
}

void expr_print(const struct expr *expr, struct buffer *out)
{
    switch (expr->kind) {
    case EXPR_CONSTANT:
        print_constant(expr, out);
        break;
    case EXPR_COLUMN:
        print_column(expr, out);
        break;
    case EXPR_CALL:
        print_call(expr, out);
        break;
    case EXPR_CAST:
        print_operand(expr, expr->args[0], out);
        buffer_printf(out, expr->cast == CAST_TRY ? "::%s or NULL" : "::%s",
                      type_name(expr->type).text);
        break;
    case EXPR_COMPARE:
        print_infix(expr, comparison_symbol(expr->comparison), out);
        break;
    case EXPR_AND:
    case EXPR_OR:
    case EXPR_NOT:
        print_infix(expr,
                    expr->kind == EXPR_AND  ? "AND"
                    : expr->kind == EXPR_OR ? "OR"
                                            : "NOT",
                    out);
        break;
    case EXPR_IS_NULL:
        print_operand(expr, expr->args[0], out);
        buffer_puts(out, " IS NULL");
        break;
    case EXPR_IN:
        print_operand(expr, expr->args[0], out);
        print_list(" IN ", expr->args + 1, expr->arg_count - 1, out);
        break;
    case EXPR_CASE:
        print_case(expr, out);
        break;
    case EXPR_COALESCE:
        print_list("coalesce", expr->args, expr->arg_count, out);
        break;
    }
}
