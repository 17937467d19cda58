/* table.h: a table's directory, and the files that show it. A slice has the same, and so does a
 * table in the trash. */
#pragma once

#include "fs/tree/node.h"

extern const struct node_kind table_kind, slice_kind, trashed_kind;
/* tables/NAME.EXT, in a format that can only be read, that can be loaded too, or only loaded. */
extern const struct node_kind table_data_kind, loadable_kind, compressed_kind;

/* The caller releases out->rows. A missing table is ENOENT, with no sentence. */
int table_find(struct call *call, const char *name, bool is_trashed, struct table_view *out)
    MUST_CHECK;

/* These two first wait for earlier releases to do their work. The view is of the whole table that
 * the node is part of. */
int table_open_view(struct call *call, const struct node *node, struct table_view *out) MUST_CHECK;
int table_check_exists(struct call *call, const char *name) MUST_CHECK;
