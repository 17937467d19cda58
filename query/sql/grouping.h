/* grouping.h: the keys and aggregate calls of one SELECT.
 *
 * Above the aggregation, each part of an expression is compared with the keys as soon as it is
 * bound, before the builders can merge it into something larger. Inner parts are therefore
 * replaced first, and a key is known by its pattern: its own form once smaller keys are replaced.
 */
#pragma once

#include "query/sql/bind_expr.h"

struct grouping {
    column_id first_id; /* the input's columns have lower ids */
    struct expr_list keys;
    struct expr_list patterns;
    size_t *pattern_keys; /* for each pattern, the number of its key */
    size_t call_count;
    struct aggregate_call *calls;
    struct lookup call_lookup;
    size_t column_count;
    struct plan_column *columns; /* the keys, then the calls */
};

/* Something to select, group or sort by: an expression, or a column that `*` stands for. */
struct item {
    const PgQuery__Node *node;
    const struct plan_column *column; /* if there is no node */
    int location;
};

const struct expr *bind_item(const struct clause *clause, const struct item *item);

/* Starts a grouping of the scope's rows by `count` keys, which may be none. */
int grouping_bind(struct binder *b, struct scope *scope, const struct item *keys,
                  size_t count, struct grouping *out) MUST_CHECK;

/* The column that holds the call's result. Equal calls share one. */
const struct expr *grouping_add_call(struct binder *b, struct grouping *grouping,
                                     const struct aggregate_call *call, const char *name);

/* The key's column if `expr` is a key of the clause's grouping, else `expr`, which may be NULL. */
const struct expr *grouping_substitute(const struct clause *clause, const struct expr *expr);

/* Fails if `expr` still reads a column of the input. */
int grouping_check(struct binder *b, const struct grouping *grouping, const struct expr *expr)
    MUST_CHECK;
