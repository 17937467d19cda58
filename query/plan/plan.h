/* plan.h: a query as a tree of operators. The binder builds it and the optimiser changes it.
 *
 * L1. A column has one id throughout the plan, given by the operator that makes it.
 * L2. An operator's expressions read only the columns of its input.
 * L3. The root's columns are the result's, in order.
 */
#pragma once

#include "query/func/aggregate.h"
#include "store/table/table.h"

enum plan_kind {
    PLAN_SCAN,
    PLAN_VALUES,
    PLAN_FILTER,
    PLAN_PROJECT,
    PLAN_AGGREGATE,
    PLAN_SORT,
    PLAN_LIMIT,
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

struct plan {
    enum plan_kind kind;
    struct plan *input; /* NULL for a scan and for values */
    /* What it gives. A filter, a sort and a limit give their input's columns. */
    size_t column_count;
    struct plan_column *columns;
    double rows, cost; /* the optimiser's estimates; the cost includes the input's */
    union {
        struct {
            struct table *table;
            size_t *sources;          /* the binder's: each column's index in the table */
            struct scan_spec *access; /* the optimiser's */
        } scan;
        struct {
            size_t row_count;          /* a SELECT with no FROM has one row of no columns */
            const struct expr **cells; /* row by row; they read no column */
        } values;
        struct {
            const struct expr *condition;
        } filter;
        struct {
            const struct expr **exprs; /* one for each of `columns` */
        } project;
        struct { /* `columns` are the keys, then the calls. SELECT DISTINCT has only keys. */
            size_t key_count, call_count;
            const struct expr **keys;
            struct aggregate_call *calls;
        } aggregate;
        struct {
            size_t key_count;
            struct sort_key *keys;
            uint64_t keep; /* the optimiser's: only this many first rows are wanted; 0 for all */
        } sort;
        struct {
            uint64_t count, offset;
        } limit;
    };
};
