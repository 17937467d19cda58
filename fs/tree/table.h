/* table.h: tables/, each table's directory, and the files that show it. */
#pragma once

#include "fs/tree/node.h"

extern const struct node_kind tables_kind;

/* Does not wait for earlier releases. */
bool table_exists(struct tree *tree, const char *name);
