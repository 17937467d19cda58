/* bind_window.h: the window calls of one SELECT. Zero the list to begin. */
#pragma once

#include "query/sql/subquery.h"

struct windows {
    struct name_list names;          /* of the WINDOW clause */
    PgQuery__WindowDef *definitions; /* for each name; none refers to another any more */
    size_t count;
    struct window *items;         /* one for each way to partition and order */
    struct subqueries subqueries; /* of their keys and arguments */
};

int windows_define(struct binder *b, const PgQuery__SelectStmt *select, struct windows *windows)
    MUST_CHECK;

/* The column that holds the result of a call with OVER. */
const struct expr *bind_window_call(const struct clause *clause, const PgQuery__FuncCall *node,
                                    const char *name);

struct plan *windows_attach(struct binder *b, const struct windows *windows, struct plan *input);
