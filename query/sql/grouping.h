/* grouping.h: the keys and aggregate calls of one SELECT. Zero a grouping to begin.
 *
 * Above the aggregation, each part of an expression is compared with the keys as soon as it is
 * bound, before the builders can merge it into something larger. Inner parts are therefore
 * replaced first, and a key is known by its pattern: its own form once smaller keys are replaced.
 */
#pragma once

#include "query/sql/subquery.h"

/* Something to select, group or sort by: an expression, or a column that `*` stands for. */
struct item {
    const PgQuery__Node *node;
    const struct plan_column *column; /* if there is no node */
    int location;
};

struct grouping {
    size_t term_count;
    struct group_term *terms; /* the keys as they were written */
    struct expr_list keys;
    struct expr_list patterns;
    size_t *pattern_keys; /* for each pattern, the number of its key */
    size_t call_count;
    struct aggregate_call *calls;
    struct lookup call_lookup;
    size_t column_count;
    struct plan_column *columns; /* the keys, then the calls */
    size_t set_count;            /* as in struct plan */
    uint64_t *sets;
    struct plan_column set_column;
    struct subqueries subqueries; /* of the keys, then of the calls' arguments */
    size_t key_subquery_count;
    struct lookup dependents; /* the ids of the columns that the keys determine */
};

const struct expr *bind_item(const struct clause *clause, const struct item *item);

/* Sets `*key` to the number of the key. Equal items share one. */
int grouping_add_key(const struct clause *clause, struct grouping *grouping, struct item item,
                     size_t *key) MUST_CHECK;
/* After the last key and the sets, and before anything below. */
int grouping_close_keys(struct binder *b, struct scope *scope, struct grouping *grouping)
    MUST_CHECK;

/* After that: lets the columns of each table in `input` whose primary key is among the keys be read
 * as if they were keys too. */
int grouping_add_dependents(struct binder *b, struct grouping *grouping, const struct plan *input)
    MUST_CHECK;

/* The column that holds the call's result. Equal calls share one. */
const struct expr *grouping_add_call(struct binder *b, struct grouping *grouping,
                                     const struct aggregate_call *call, const char *name);

/* The key's column if `expr` is a key of the clause's grouping, else `expr`, which may be NULL. */
const struct expr *grouping_substitute(const struct clause *clause, const struct expr *expr);

/* GROUPING(...): a bit for each argument, set where the row's grouping set lacks that key. */
const struct expr *bind_grouping_mask(const struct clause *clause,
                                      const PgQuery__GroupingFunc *node);

struct plan *make_aggregation(struct binder *b, struct grouping *grouping, struct plan *input);
/* Fails if an operator from `top` down to the aggregation still reads a column of its input. */
int grouping_check(struct binder *b, struct plan *top, const struct plan *aggregation) MUST_CHECK;
