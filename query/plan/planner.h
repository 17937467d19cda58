/* planner.h: what the physical passes share.
 *
 * An operator is planned after its inputs. Since it has one parent, one array can hold the estimate
 * of every column as the highest operator that has been planned gives it.
 */
#pragma once

#include "query/plan/edit.h"
#include "query/plan/estimate.h"

/* What an operator itself costs for each row of its input, of its right side and of its output. */
struct row_costs {
    double input, right, output;
};

struct plan_notes {
    struct row_costs costs;
    /* A scan's columns by place, or a join's build keys, as they were at that operator. */
    struct column_estimate *columns;
    struct column_estimate *outputs; /* of the root of a shared plan, by place */
    /* Of a join: what exchanging its sides would add to the cost, and what its early filters take
     * off, or the best of those that it lacks would. NAN where there is no such choice. */
    double exchange_cost, filter_saving;
    bool filter_refused; /* by some scan, for its cost */
    const void *graph;   /* the same for joins that were ordered together */
    double probed_share; /* of a scan's rows, the least that a filter on its sorted keys leaves */
    double read_share;   /* of a scan's blocks, after its join filters have skipped some */
};

struct planner {
    struct optimizer *optimizer;
    const struct settings *settings;
    const struct runtime *runtime;
    struct expr_builder *exprs;
    struct arena *arena;
    struct error *err;
    bool has_joins, has_groups;
    double stored_rows; /* of the largest table that the query reads */
    size_t filter_count;
    struct scan_quota *quota; /* made by the first scan that needs it */
    double working_rows;      /* of the recursion in hand */

    /* By column id. */
    struct column_estimate *columns;
    bool *used;         /* by more than the filter of its own scan */
    bool *filtered;     /* by that filter */
    uint32_t *places;   /* among the columns of its scan */
    uint8_t *relations; /* in the join graph in hand */
    struct class_tag {
        const void *graph, *class;
    } * classes; /* the same for columns that the joins of one graph make equal */
};

/* Plans the operator and all under it, and may put another in its place. */
int planner_plan(struct planner *planner, struct plan **link) MUST_CHECK;

/* Plans an operator other than a scan or a join, whose inputs are planned. */
int planner_estimate(struct planner *planner, struct plan *plan) MUST_CHECK;

/* The groups that these keys make of so many rows, and the cost of finding so many groups. */
double planner_count_groups(const struct planner *planner, const struct expr *const *keys,
                            size_t key_count, double rows);
struct row_costs planner_group_costs(const struct planner *planner, const struct expr *const *keys,
                                     size_t key_count, double groups);

/* A new operator with notes, which gives the columns of `input`; NULL when memory is exhausted. */
struct plan *planner_create(struct planner *planner, enum plan_kind kind, struct plan *input);

/* Its columns, counted as numbers. */
double planner_width(const struct plan *plan);

/* Sets the cost of an operator other than a scan from its notes, its rows and its inputs. */
void planner_sum_cost(struct plan *plan);

/* Holds the estimates of a planned operator's columns to its rows. */
void planner_cap(struct planner *planner, const struct plan *plan);

/* Sets a planned operator's rows and cost. */
void planner_finish(struct plan *plan, double rows);
