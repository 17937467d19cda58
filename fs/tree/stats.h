/* stats.h: the stats.yaml of a table or a slice.
 *
 * Counts and bounds are exact, and come from queries over one snapshot. What the engine knows of
 * how a whole table is stored is added. The text is kept with the node until the table changes.
 */
#pragma once

#include "fs/tree/node.h"

extern const struct node_kind stats_kind;
