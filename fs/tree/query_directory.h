/* query_directory.h: queries/, a flat directory that lives in memory and is synced behind.
 *
 * No request but fsync waits for the disk. A changed name is synced within a second, and again
 * later if that fails.
 */
#pragma once

#include "fs/tree/directory.h"
#include "fs/tree/query_disk.h"
#include "fs/tree/query_file.h"

extern const struct node_kind query_directory_kind;

/* Reads the files in the store into tree->queries. */
int query_directory_open(struct call *call) MUST_CHECK;
/* Its nodes have been destroyed. */
void query_directory_close(struct tree *tree);

/* The file NAME.sql if it has a result: it has been saved, and NAME has no leading dot. */
struct query_file *query_directory_find_query(struct tree *tree, const char *name);
/* Adds a directory for each such NAME, as entries of `parent`. */
void query_directory_list_queries(struct tree *tree, const struct node *parent,
                                  struct listing *listing);
/* As query_disk_read(), with the text that each file was last saved with. */
int query_directory_visit(struct tree *tree, query_visitor *visit, void *context) MUST_CHECK;
/* Gives the time at which a name last came or went. */
int query_directory_getattr(struct call *call, struct node *node, struct stat *stat) MUST_CHECK;

/* Schedules the entry, which may be NULL, to be synced. */
void query_directory_note_change(struct tree *tree, struct query_entry *entry);

/* Tells the engine what the entry, which may be NULL, now holds. */
int query_directory_publish(struct tree *tree, const struct query_entry *entry, struct error *err)
    MUST_CHECK;

/* Returns when all the changes noted so far are durable. */
int query_directory_sync(struct call *call) MUST_CHECK;
/* For the janitor. Returns when it is due next. */
int64_t query_directory_sync_if_due(struct tree *tree);
