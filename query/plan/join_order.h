/* join_order.h: the cheapest way that can be found in time to join a graph's relations. */
#pragma once

#include "query/plan/join_graph.h"

struct join_order {
    relation_set set;
    const struct join_order *probe, *build; /* NULL for one relation */
    const struct relation *attached;        /* what this join attaches, on either side, or NULL */
    enum join_kind kind;
    double rows, cost;
    double width; /* the columns that a table of its rows would hold */
    struct row_costs costs;
    double miss_cost;     /* of a probing row that has no match */
    double exchange_cost; /* what exchanging its sides would add; NAN if they cannot be */

    /* What an early filter from the build side is expected to do; the cost allows for it. */
    relation_set filtered;
    double filter_share, filter_saving;
};

/* The result is in the planner's arena. */
int join_order_find(const struct join_graph *graph, const struct join_order **out) MUST_CHECK;
