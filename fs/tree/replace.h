/* replace.h: a descriptor through which a table is made or replaced.
 *
 * R1. Every close checks and syncs what has come, since any close may be the last.
 * R2. The release publishes it, if the last thing that happened was a close without error.
 * R3. A failure leaves the old table.
 */
#pragma once

#include "fs/tree/node.h"

int replace_open(struct call *call, struct node *node, int flags, struct handle **out) MUST_CHECK;
