/* join_size.h: how many rows a part of a join graph gives, in whatever order it is joined. */
#pragma once

#include "query/plan/join_graph.h"

/* For join_graph_build(): an attached relation's link and growth, and the composite keys. */
void join_size_attached(struct join_graph *graph, struct relation *relation);
int join_size_find_composites(struct join_graph *graph) MUST_CHECK;

/* The share of rows that pass a conjunct, of those that passed their relations' own filters. */
double join_size_selectivity(const struct join_graph *graph, const struct expr *conjunct);

/* At least 1. */
double join_size_rows(const struct join_graph *graph, relation_set set);

/* The link of an inner join, which keeps `selectivity` of all pairs of rows. */
void join_size_link(const struct join_graph *graph, relation_set a, relation_set b,
                    double selectivity, struct link *out);
