/* trash.h: the way back for the server's tables.
 *
 * Each thrown away table lies in a schema of its own, colfs_trash_MICROSECONDS_PID, whose comment
 * is its name in the trash. So it keeps its own name, indexes and comment, and none of them clash.
 * All but the last function work in the caller's transaction.
 */
#pragma once

#include "query/remote/table.h"

/* Refuses a table that others depend on, as DROP TABLE does. */
int trash_move(struct link *link, const struct server_table *table, struct error *err) MUST_CHECK;
/* Moves only the rows, so that the table keeps its place. Readers see them until the commit. */
int trash_move_rows(struct link *link, const struct server_table *table, struct error *err)
    MUST_CHECK;

/* Puts a table of the trash in the place of `to`, which has been locked, or of none. */
int trash_restore(struct link *link, const struct server_table *table,
                  const struct server_table *to, const char *name, struct error *err) MUST_CHECK;
int trash_purge(struct link *link, const struct server_table *table, struct error *err) MUST_CHECK;

/* Where a table in the place of `old`, which need not have been found, belongs. */
int trash_home_of(struct link *link, const struct server_table *old, const char **out,
                  struct error *err) MUST_CHECK;

/* Commits, and then purges what has been kept for long enough and is not in use. */
int trash_commit(struct link *link, struct error *err) MUST_CHECK;
