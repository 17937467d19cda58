/* predicate.h: a scan's condition, as a tree that can be tested column by column.
 *
 * There is no NOT in it: the expression builders have moved those into the leaves. So a node only
 * has to find the rows where it is true, and NULL and false need no telling apart.
 */
#pragma once

#include "query/func/expr.h"
#include "store/table/row_group.h"

enum predicate_kind {
    PREDICATE_ALL,
    PREDICATE_ANY,
    PREDICATE_RANGE, /* tested on encoded values */
    PREDICATE_NULL,  /* a column IS NULL: the rows that its unbounded `range` rejects */
    PREDICATE_EXPR,  /* tested on decoded values */
    PREDICATE_JOIN,  /* an early join filter, on decoded keys; only a scanner makes these */
};

struct predicate {
    enum predicate_kind kind;
    bool is_looked_up;       /* the rows of the scan's index lookup all pass it */
    const struct expr *expr; /* what it stands for, as SQL; NULL if it comes from a join */
    size_t child_count;
    struct predicate **children; /* in the order of testing */

    /* Of a leaf. */
    size_t number;        /* among the tree's leaves */
    size_t column_count;  /* 1 for a range */
    const size_t *places; /* of its columns, among the scan's */
    bool has_range;       /* no row outside `range` passes */
    struct range range;
    struct probe_test *probe; /* of a PREDICATE_JOIN */

    double selectivity; /* the estimated share of rows that pass */
    double cost;        /* for each row that reaches it */
};

struct scan_spec;

/* Sets spec->predicate and spec->leaves from spec->condition. */
int predicate_build(struct scan_spec *spec, struct expr_builder *b) MUST_CHECK;
