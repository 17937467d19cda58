/* query_file.h: an ordinary file in queries/, kept in memory.
 *
 * Q1. Readers of the file see every write at once. Results use the saved text, which catches up
 *     when the last descriptor that changed the file is released.
 * Q2. The file is its node's state, and so outlives its name while it is open.
 */
#pragma once

#include "fs/tree/node.h"

struct query_file {
    struct node *node;
    struct query_entry *entry; /* its name in the directory, or NULL once removed */
    struct buffer text, saved;
    bool has_saved;
    bool sync_unsaved; /* an fsync has asked for the text before it was saved */
    size_t writers;    /* open descriptors that have changed it */
    uid_t owner;       /* until unmount */
    mode_t mode;
    struct timespec modified;
    struct run *run;
};

/* An empty file that has not been saved. The caller has the use of its node. */
int query_file_create(struct call *call, struct node *directory, const char *name, mode_t mode,
                      struct query_file **out) MUST_CHECK;

/* Makes the text the one that results use. On failure they have none. */
int query_file_save(struct call *call, struct query_file *file) MUST_CHECK;
