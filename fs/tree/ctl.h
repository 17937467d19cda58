/* ctl.h: the file that runs statements. Each descriptor is a connection.
 *
 * L1. A statement runs when its `;` arrives. After a failure the descriptor runs no more, because
 *     a shell goes on writing the lines of a script whose first write failed.
 * L2. A SET through a write-only descriptor lasts until unmount. One that can read keeps its
 *     settings to itself, and reads the results of its SELECTs.
 * L3. A member of the group gets only the latter kind, and through it can change nothing.
 */
#pragma once

#include "fs/tree/node.h"

extern const struct node_kind ctl_kind;
