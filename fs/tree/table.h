/* table.h: a table's directory, and the files that show it. A slice has the same, and so does a
 * table in the trash. */
#pragma once

#include "fs/tree/node.h"

extern const struct node_kind table_kind, slice_kind, trashed_kind;
/* tables/NAME.EXT, in a format that can only be read, that can be loaded too, or only loaded. */
extern const struct node_kind table_data_kind, loadable_kind, compressed_kind;

/* The whole table that the node is part of. The caller releases out->rows. */
int table_open_view(struct call *call, const struct node *node, struct table_view *out) MUST_CHECK;

/* ENOENT if there is none once earlier releases have done their work. */
int table_check_exists(struct call *call, const char *name) MUST_CHECK;
/* Does not wait for them. */
bool table_exists(struct tree *tree, const char *name);
