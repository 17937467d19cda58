/* join_tree.h: adjacent joins, as operators in the order that was found for them. */
#pragma once

#include "query/plan/join_graph.h"

/* Replaces an operator at which a join graph starts. The joins give all the columns that they can.
 */
int join_tree_plan(struct planner *planner, struct plan **link) MUST_CHECK;
