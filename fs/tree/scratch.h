/* scratch.h: files in tables/ with temporary names, which load when they are renamed.
 *
 * Their bytes are in temporary files of the store. The kernel locks the directory for a rename, so
 * one whose name foretells its table is also loaded as it is written, and the rename only commits.
 */
#pragma once

#include "fs/tree/directory.h"

bool scratch_takes_name(const char *name);

/* Borrowed; NULL if there is none. */
struct node *scratch_find(struct tree *tree, const char *name);
void scratch_list(struct tree *tree, struct listing *listing);

/* The caller has the use of the node. */
int scratch_create(struct call *call, struct node *directory, const char *name, struct node **out)
    MUST_CHECK;
void scratch_remove(struct tree *tree, const char *name);

/* To another temporary name, or to a loadable one. If the load fails, the file stays. */
int scratch_rename(struct call *call, const char *name, const char *new_name) MUST_CHECK;

/* For the janitor: gives up early loads that have been left idle. Returns when it is due next. */
int64_t scratch_expire(struct tree *tree);
