/* plan.h: a query as a graph of operators. The binder builds it and the optimiser changes it.
 *
 * L1. A column has one id throughout the plan and its shared plans, given by the operator that
 * makes it. A projection, or one reader of a shared plan, may hand a column on under the same id.
 *     Column arrays may be shared between operators: replace, never edit.
 * L2. An operator's expressions read the columns of its inputs. Under the right side of a dependent
 *     join, at any depth, they may also read the columns of its left side. The optimiser leaves no
 *     dependent join.
 * L3. The root's columns are the result's, in order. Elsewhere columns are found by id.
 * L4. An operator has one parent; a plan that is used twice stands behind a struct shared_plan.
 * L5. Expressions hold no subqueries: the binder puts a join under the operator that needs one.
 */
#pragma once

#include "query/func/aggregate.h"
#include "query/func/window.h"
#include "store/table/table.h"

enum plan_kind {
    PLAN_SCAN,
    PLAN_VALUES,
    PLAN_FILTER,
    PLAN_PROJECT,
    PLAN_AGGREGATE,
    PLAN_SORT,
    PLAN_LIMIT,
    PLAN_JOIN,
    PLAN_UNION, /* UNION ALL; the binder makes the other set operations from it and the rest */
    PLAN_WINDOW,
    PLAN_SERIES,
    PLAN_SHARED,
    PLAN_RECURSIVE,
};

/* The deepest plan; code may recurse over one. */
enum { PLAN_MAX_DEPTH = 1000 };

struct plan_column {
    column_id id;
    struct type type;
    const char *name; /* for showing */
};

struct sort_key {
    column_id column;
    bool descending, nulls_first;
};

#define LIMIT_NONE UINT64_MAX

/* A join's `input` is its left side, which probes; its `right` side is built into a table. Two rows
 * match when the keys are equal and the condition is true. */
enum join_kind {
    JOIN_INNER,
    JOIN_LEFT,
    JOIN_RIGHT,
    JOIN_FULL,
    JOIN_SEMI,       /* the left rows that have a match */
    JOIN_ANTI,       /* the left rows that have none */
    JOIN_RIGHT_SEMI, /* the right rows that have a match */
    JOIN_RIGHT_ANTI, /* the right rows that have none */
    JOIN_SINGLE,     /* as JOIN_LEFT, but a second match is an error: a scalar subquery */
    /* Each left row once, with a boolean: the three-valued OR of `test` over its matches, so false
     * if it has none. Without a test, whether it has a match. IN, ANY and EXISTS. */
    JOIN_MARK,
};

const char *join_kind_name(enum join_kind kind);

/* Whether a join of this kind has the columns of that side. */
static inline bool join_gives_left(enum join_kind kind)
{
    return kind != JOIN_RIGHT_SEMI && kind != JOIN_RIGHT_ANTI;
}

static inline bool join_gives_right(enum join_kind kind)
{
    return kind != JOIN_SEMI && kind != JOIN_ANTI && kind != JOIN_MARK;
}

/* Whether it gives the rows of that side which have no match. */
static inline bool join_keeps_left(enum join_kind kind)
{
    return kind == JOIN_LEFT || kind == JOIN_FULL || kind == JOIN_ANTI || kind == JOIN_SINGLE ||
           kind == JOIN_MARK;
}

static inline bool join_keeps_right(enum join_kind kind)
{
    return kind == JOIN_RIGHT || kind == JOIN_FULL || kind == JOIN_RIGHT_ANTI;
}

/* Both sides have the same representation, as in a comparison, but maybe not the same lane. */
struct join_key {
    const struct expr *left, *right;
    bool nulls_match;
};

/* A plan that is computed at most once and read by each PLAN_SHARED that points to it. It reads no
 * outside column. The optimiser may copy it into its readers unless it is volatile. */
struct shared_plan {
    struct plan *plan; /* NULL for the working table of a PLAN_RECURSIVE */
    const char *name;
    /* The optimiser's. */
    bool is_materialized; /* the user has asked that it be not copied */
    size_t number;        /* from 1, each after those that it reads */
    bool may_copy, copied;
};

/* The most keys of an aggregate that has grouping sets. */
enum { GROUPING_SET_MAX_KEYS = 63 };

struct plan {
    enum plan_kind kind;
    struct plan *input; /* NULL for a scan, values and a shared plan's reader */
    struct plan *right; /* the second input of a join, a union and a recursion */
    /* What it gives. A filter, a sort and a limit give their input's columns. */
    size_t column_count;
    struct plan_column *columns;
    double rows, cost;        /* the optimiser's estimates; the cost includes the inputs' */
    struct plan_notes *notes; /* the physical passes' own */
    union {
        struct {
            struct table *table;
            size_t *sources;          /* each column's index in the table, until `access` is set */
            struct scan_spec *access; /* the optimiser's */
        } scan;
        struct {
            size_t row_count;          /* a SELECT with no FROM has one row of no columns */
            const struct expr **cells; /* row by row; they read no column but by L2 */
        } values;
        struct {
            const struct expr *condition;
        } filter;
        struct {
            const struct expr **exprs; /* one for each of `columns` */
        } project;
        /* `columns` are the keys, then the calls. SELECT DISTINCT has only keys. With grouping
         * sets, the rows are grouped once for each, the keys that a set lacks are NULL, and a last
         * bigint column has the set. A set of no keys has one group even of no rows. */
        struct {
            size_t key_count, call_count;
            const struct expr **keys;
            struct aggregate_call *calls;
            size_t set_count; /* 0 without grouping sets */
            uint64_t *sets;   /* bit i: the set has keys[i]; a set may be repeated */
        } aggregate;
        struct {
            size_t key_count;
            struct sort_key *keys;
            uint64_t keep; /* the optimiser's: only this many first rows are wanted; 0 for all */
            uint64_t skip; /* likewise: so many first rows will be dropped, and need no order */
        } sort;
        struct {
            uint64_t count, offset;
            uint64_t skipped; /* the optimiser's: so much of the offset is left to the scan */
        } limit;
        /* `columns` are any of those that its kind gives, left then right; the mark of a JOIN_MARK
         * is the last. The binder gives all, and no keys. */
        struct {
            enum join_kind kind;
            bool dependent;               /* the right side is evaluated for each left row */
            const struct expr *condition; /* NULL for true */
            const struct expr *test;      /* of a JOIN_MARK, or NULL */
            size_t key_count;
            struct join_key *keys;
            size_t filter_count;
            struct join_filter **filters; /* those that its build side makes */
        } join;
        /* Of PLAN_UNION and PLAN_RECURSIVE: `columns` are new, and each takes its values from one
         * column of each input, of just its type. A recursion gives its input's rows, then runs
         * `right`, with the rows that it last gave as the working table, until there are none. */
        struct {
            column_id *from_input, *from_right;
            struct shared_plan *working_table; /* of a recursion; it has the recursion's columns */
            bool distinct;                     /* a recursion drops the rows that it has given */
        } merge;
        /* `columns` are the input's, then one for each call. The rows come in no promised order. */
        struct {
            size_t partition_count, key_count; /* the first keys partition, the others order */
            struct sort_key *keys;
            size_t call_count;
            struct window_call *calls;
            /* The optimiser's: rows of a higher rank, or dense rank, may be left out; 0 for none.
             */
            size_t keep;
            bool keeps_dense;
            double partitions; /* estimated */
        } window;
        /* Each input row, once for each value of generate_series(start, stop, step). `columns` are
         * the input's, then the value. An integer series has three arguments of the value's type;
         * one of timestamps steps by an interval. */
        struct {
            const struct expr *start, *stop, *step;
        } series;
        struct {
            struct shared_plan *target;
            column_id *sources; /* for each of `columns`, the column of the target */
        } shared;
    };
};

/* Calls `visit` with the place of each expression of one operator, and stops at its first failure.
 * Sort and window keys and the columns that unions and shared plans map are ids, not expressions.
 */
typedef int plan_expr_visitor(void *context, const struct expr **expr);
int plan_visit_exprs(struct plan *plan, plan_expr_visitor *visit, void *context) MUST_CHECK;

/* The same for a whole tree, which may be NULL, without the shared plans that it reads. */
int plan_visit_tree(struct plan *plan, plan_expr_visitor *visit, void *context) MUST_CHECK;

/* Calls `visit` with each place where an operator names a column that it reads by a bare id. */
void plan_visit_ids(struct plan *plan, void (*visit)(void *context, column_id *id), void *context);

/* Sets read[id] for each column that the operator itself reads, in either way. */
void plan_mark_read(struct plan *plan, bool *read);

static inline bool aggregate_is(const struct aggregate_call *call, const char *name)
{
    return strcmp(call->function->name, name) == 0;
}

/* Whether an expression of one operator, or in such a tree, is volatile. */
bool plan_operator_is_volatile(struct plan *plan);
bool plan_is_volatile(struct plan *plan);
/* Whether it always gives just one row. */
bool plan_is_one_row(const struct plan *plan);

/* For each column id that `plan` gives, its place among them; NULL when memory is exhausted. */
uint32_t *plan_places(const struct plan *plan, struct arena *arena);
/* The place of each of `ids` among them; NULL likewise. */
uint32_t *plan_places_of(const struct plan *plan, const column_id *ids, size_t count,
                         struct arena *arena);

/* The place of a column among those that `plan` gives, or -1. */
static inline int plan_find_column(const struct plan *plan, column_id id)
{
    for (size_t i = 0; i < plan->column_count; i++)
        if (plan->columns[i].id == id)
            return (int)i;
    return -1;
}
