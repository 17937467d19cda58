/* binder.h: the state that the binding of one statement shares.
 *
 * A function that returns a pointer returns NULL with `err` filled.
 */
#pragma once

#include "query/sql/parse.h"
#include "query/sql/statement.h"
#include "store/base/sqlstate.h"

struct binder {
    struct arena *arena;   /* for the statement */
    struct arena *scratch; /* for the parse tree and whatever else ends with the binding */
    struct error *err;
    struct source source;
    const struct snapshot *snapshot;
    struct table *excluded;              /* see struct bind_options */
    const struct table_contents *target; /* the table whose defaults DEFAULT means, or NULL */
    const struct settings *settings;
    size_t parameter_count;
    struct parameter *parameters;
    struct statement *statement;
    struct expr_builder exprs;
    column_id next_column;
    size_t plan_size;            /* the operators made so far, and their columns */
    uint64_t read_count;         /* of columns by name; see struct scope */
    const struct clause *outer;  /* where the query that is being bound stands, or NULL */
    struct with_query *with;     /* the nearest one that is in sight, or NULL */
    struct plan_node *last_node; /* the newest operator */
    uintptr_t stack_top;

    struct views *views;
    struct bound_view *bound_views;
    unsigned view_depth;
    bool error_names_view;
};

/* For functions that return a pointer: these fill the error and evaluate to NULL. */
#define bind_failure(b, location, ...) ((void)sql_error((b)->err, location, __VA_ARGS__), NULL)
#define bind_no_memory(b) ((void)error_memory((b)->err), NULL)

/* Turns a pointer's failure into a code, as in TRY(bind_status(b, pointer)). */
static inline int bind_status(const struct binder *b, const void *result)
{
    return result ? 0 : error_code(b->err->code);
}

/* Fails at `location` if the binding may not go on into the text of a named query. The nesting of
 * each text is bounded, but names lead from one text into another. */
static inline int bind_check_stack(struct binder *b, int location)
{
    enum { BIND_STACK_BYTES = 1 << 20 };

    if (b->stack_top - (uintptr_t)__builtin_frame_address(0) > BIND_STACK_BYTES)
        return sql_error(b->err, location, "views and WITH queries are nested too deeply");
    return 0;
}
