/* binder.h: the state that the binding of one statement shares.
 *
 * A function that returns a pointer returns NULL with `err` filled.
 */
#pragma once

#include "query/sql/parse.h"
#include "query/sql/statement.h"

struct binder {
    struct arena *arena;   /* for the statement */
    struct arena *scratch; /* for the parse tree and whatever else ends with the binding */
    struct error *err;
    struct source source;
    const struct snapshot *snapshot;
    struct statement *statement;
    struct expr_builder exprs;
    column_id next_column;
    size_t plan_size;           /* the operators made so far, and their columns */
    uint64_t read_count;        /* of columns by name; see struct scope */
    const struct clause *outer; /* where the query that is being bound stands, or NULL */
    struct with_query *with;    /* the nearest one that is in sight, or NULL */
    struct plan_node *last_node; /* the newest operator */
    unsigned depth;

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

/* Counts one more level of recursion, which the caller takes off b->depth again. The text's own
 * nesting is bounded already, but named queries lead from one piece of text into another. */
static inline bool bind_descend(struct binder *b)
{
    enum { BIND_MAX_DEPTH = 2000 };

    if (++b->depth <= BIND_MAX_DEPTH)
        return true;
    return bind_failure(b, b->exprs.position - 1,
                        "with the queries that it names, the query is nested more than %d deep",
                        BIND_MAX_DEPTH);
}
