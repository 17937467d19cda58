/* estimate.h: what is believed of a column's values, and the selectivities that follow.
 *
 * A column's values are taken to be a random part of a domain that is spread evenly between its
 * bounds. A condition on the column narrows the domain; one on another column only leaves fewer of
 * its values present. So a dimension that keeps a tenth of its keys matches a tenth of the facts.
 *
 * `columns` is always indexed by column id.
 */
#pragma once

#include "query/plan/plan.h"

struct column_estimate {
    double domain, distinct; /* the values that could be there, and those that are; at least 1 */
    double null_share;
    double min, max; /* of the integers that hold the values, if `bounded` */
    bool bounded;
    bool sorted;               /* in its table */
    bool clustered;            /* equal values lie together */
    const struct plan *origin; /* the operator whose rows the values came from */
    double origin_rows;        /* how many it had, before any filter */
    double origin_rows_left;
    double change_share; /* of its rows, those that start a run of one value; 0 if unknown */
};

/* How many integers lie between its bounds. */
static inline double estimate_span(const struct column_estimate *column)
{
    return column->bounded ? column->max - column->min + 1 : INFINITY;
}

/* A column of which nothing is known, but that it has `rows` rows. */
struct column_estimate estimate_unknown(const struct plan *origin, double rows);
struct column_estimate estimate_stored(const struct plan *scan, struct type type,
                                       const struct column_summary *summary);
struct column_estimate estimate_expr(const struct column_estimate *columns,
                                     const struct expr *expr);
/* The results of a call whose groups have so many rows on average. */
struct column_estimate estimate_call(const struct column_estimate *columns,
                                     const struct aggregate_call *call, double group_rows,
                                     struct column_estimate unknown);
struct column_estimate estimate_union(const struct plan *plan, const struct column_estimate *a,
                                      const struct column_estimate *b);

/* The share of rows that pass. */
double estimate_selectivity(const struct column_estimate *columns, const struct expr *condition);

/* These describe what is left: of the rows that pass, of those between two bounds, of a
 * share of those there were `before` a condition was applied, of at most `rows`, and of those where
 * two columns are equal. */
void estimate_apply(struct column_estimate *columns, const struct expr *condition);
void estimate_bound(struct column_estimate *column, double min, double max);
void estimate_thin(struct column_estimate *column, const struct column_estimate *before,
                   double share);
void estimate_cap(struct column_estimate *column, double rows);
void estimate_equate(struct column_estimate *a, struct column_estimate *b);

/* If both are sorted, narrows a column's bounds as those of another of its table have been. */
void estimate_follow(struct column_estimate *column, const struct column_estimate *before,
                     const struct column_estimate *after);

/* The chance that values drawn from each of the columns are all equal. */
double estimate_equal(const struct column_estimate *const *members, size_t count);

/* The share of a column's values that lie within the bounds of another's. */
double estimate_overlap(const struct column_estimate *column, const struct column_estimate *other);

/* Keys past this many tell nothing more. */
enum { ESTIMATE_MAX_KEYS = 16 };

struct key_estimate {
    size_t count;
    const struct column_estimate *columns[ESTIMATE_MAX_KEYS];
};

static inline void key_estimate_add(struct key_estimate *key, const struct column_estimate *column)
{
    if (key->count < ESTIMATE_MAX_KEYS)
        key->columns[key->count++] = column;
}

/* The distinct values of a key among `rows` rows. */
double estimate_distinct(const struct key_estimate *key, double rows);

/* The same where the rows draw their keys at random, and so some draw the same. */
double estimate_groups(const struct key_estimate *key, double rows);

/* The chance that a row from each side has the same key. */
double estimate_match(const struct key_estimate *a, const struct key_estimate *b);
/* How much of that is owed to the key's columns not being independent; at least 1. */
double estimate_dependence(const struct key_estimate *a, const struct key_estimate *b);
