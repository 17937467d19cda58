/* tables.h: tables/ and trash/, in which names come, go and move.
 *
 * B1. Nothing but a purge destroys rows: what is removed or moved over goes to the trash.
 * B2. A process that unlinks NAME.EXT and at once creates it replaces the table, which is first
 *     brought back. So the table keeps its declaration, and stays if the new file is bad.
 */
#pragma once

#include "fs/tree/file_name.h"
#include "fs/tree/node.h"

extern const struct node_kind tables_kind, trash_kind;

/* The table that a file of this name would be loaded into; false if it cannot be. */
bool tables_find_loadable(const char *name, struct input_kind *kind, struct file_name *table);

/* Forgets the unlinks that at `now_ns` are too old to begin a replace. */
void tables_forget_unlinked(struct tree *tree, int64_t now_ns);
