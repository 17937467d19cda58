/* bind_expr.h: expressions of the parse tree to typed expressions. */
#pragma once

#include "query/sql/scope.h"

/* The conditions under which a part of CASE or COALESCE is evaluated. */
struct guard {
    const struct guard *outer;
    const struct expr *const *tests; /* it is skipped where one of these is true, */
    size_t test_count;
    const struct expr *entry; /* and where this, if there is one, is not */
};

/* Where an expression stands. */
struct clause {
    struct binder *binder;
    const char *name; /* for messages */
    struct scope *scope;
    /* These collect what the expression needs computed first; NULL where that is not allowed. */
    struct grouping *grouping;
    struct subqueries *subqueries;
    struct windows *windows;
    bool allows_series;
    const struct guard *guard;
};

const struct expr *bind_expr(const struct clause *clause, const PgQuery__Node *node);
/* An array of `count` expressions, in the scratch arena. */
const struct expr **bind_exprs(const struct clause *clause, PgQuery__Node *const *nodes,
                               size_t count);
/* An expression that must be boolean, as the argument of `construct`. */
const struct expr *bind_condition(const struct clause *clause, const PgQuery__Node *node,
                                  const char *construct);
const struct expr *bind_column(const struct clause *clause, const struct plan_column *column);

/* Sets all of `out` but its expression. */
int read_direction(struct binder *b, const PgQuery__SortBy *term, struct order_term *out)
    MUST_CHECK;
int bind_order_terms(const struct clause *clause, PgQuery__Node *const *terms, size_t count,
                     struct order_term *out) MUST_CHECK;

/* Makes text of a literal that nothing has given a type. */
const struct expr *settle_type(struct binder *b, const struct expr *expr);

/* A cast as SQL writes it. Without `has_modifiers`, a numeric keeps an exact argument's digits. */
const struct expr *cast_explicitly(struct binder *b, const struct expr *arg, struct type type,
                                   bool has_modifiers);

/* In bind_operator.c and bind_call.c. */
const struct expr *bind_operator(const struct clause *clause, const PgQuery__AExpr *node);
const struct expr *apply_infix(struct binder *b, const char *name, const struct expr *const *args);
const struct expr *is_distinct_from(struct binder *b, const struct expr *left,
                                    const struct expr *right);
const struct expr *bind_call(const struct clause *clause, const PgQuery__FuncCall *call);
const struct expr *bind_clock(struct binder *b, const PgQuery__SQLValueFunction *function);

/* In series.c. */
bool is_series(const char *name);
const struct expr *bind_series_call(const struct clause *clause, const PgQuery__FuncCall *call);
