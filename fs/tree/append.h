/* append.h: a descriptor through which rows are added to a table, which it makes if need be.
 *
 * A1. Whole rows are committed at every close and fsync, and a second after they arrive.
 * A2. A row with no line end is committed by the release, unless its writer was killed.
 */
#pragma once

#include "fs/tree/node.h"

int append_open(struct call *call, struct node *node, struct handle **out) MUST_CHECK;

/* For the janitor. Returns when to call it next. */
int64_t appends_commit_if_due(struct tree *tree);
