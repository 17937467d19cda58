/* function.h: scalar functions and operators, as rows of constant tables.
 *
 * A new function is a row in its subject's table and a `row` callback of a few lines; the
 * row also makes its line in docs/functions.md. Of the rows with the name called, the one that
 * needs the fewest implicit casts is chosen, and of those the first: list the preferred types
 * first.
 */
#pragma once

#include <ctype.h>

#include "query/func/call.h"

enum { FUNCTION_MAX_PARAMS = 7 };

/* A parameter or a result is an enum type_id, or one of these. */
enum {
    PARAM_EXACT = 64, /* any integer or numeric, not cast */
    PARAM_ANY,
    RESULT_FIRST, /* the type of the first argument */
};

enum {
    FUNCTION_NEVER_FAILS = 1 << 0,
    FUNCTION_SEES_NULL = 1 << 1, /* without this, a NULL argument gives NULL */
    FUNCTION_VOLATILE = 1 << 2,
    FUNCTION_VARIADIC = 1 << 3, /* its one parameter repeats */
};

struct function {
    const char *name;
    uint8_t params[FUNCTION_MAX_PARAMS];
    uint8_t result;
    const char *summary; /* NULL for the same as in the row above */
    const char *example, *expect;

    /* It has one of these three. */
    row_function *row;
    int (*kernel)(const struct call *call, struct result *out);
    const struct expr *(*expand)(struct expr_builder *b, const struct expr *call);

    /* If set, completes an unfinished call whose arguments have the parameters' types: it may
     * replace them, and set `type`, `can_fail` and `prepared`. Returns false with an error. */
    bool (*resolve)(struct expr_builder *b, struct expr *call);
    /* If set, tells the calls for which the kernel falls back on working a row at a time. */
    bool (*by_row)(const struct expr *call);
    unsigned flags;
    int variant;       /* tells apart the rows that share callbacks */
    unsigned optional; /* how many of the last parameters a call may leave out */
    /* For a function that takes `name => value`: the names. A parameter left out is 0. */
    const char *const *param_names;
};

/* Each ends with a row that has no name. */
extern const struct function arithmetic_functions[], math_functions[], string_functions[],
    like_functions[], datetime_functions[], date_field_functions[], extreme_functions[],
    json_functions[], template_functions[], date_make_functions[], regexp_functions[],
    string_edit_functions[], string_join_functions[], encoding_functions[], float_functions[],
    integer_functions[];

struct function_table {
    const char *title;
    const struct function *rows;
};

/* All of them, then one with no rows. */
extern const struct function_table function_tables[];

static inline bool function_is_operator(const char *name)
{
    return ispunct((unsigned char)*name) && *name != '_';
}

/* The place of the parameter with that name, or -1. */
int function_param_named(const char *function_name, const char *param_name);

/* Appends how it is called, such as "round(numeric, integer)" or "date - date". */
void function_print(const struct function *function, struct buffer *out);
