/* replace.h: a descriptor through which a table is made or replaced.
 *
 * R1. Every close checks and syncs what has come, since any close may be the last.
 * R2. The release publishes it, if the last thing that happened was a close without error.
 * R3. A failure other than a close in the middle of a row is final, and leaves the old table.
 * R4. An append is never taken for a replace. It may only make a table that does not exist.
 */
#pragma once

#include "fs/tree/node.h"

int replace_open(struct call *call, struct node *node, int flags, struct handle **out) MUST_CHECK;
int replace_truncate(struct call *call, struct handle *handle, off_t size) MUST_CHECK;

/* If the node is being written, gives its size as the writer sees it. Until the writer truncates
 * or writes, it is the table's: a seek to the end must not lead to offset 0. */
bool replace_describe(const struct node *node, struct stat *stat);
