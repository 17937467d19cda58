/* database.h: a database's directory and its store, opened by this process alone.
 *
 *     DIR/ctl             a dangling link, so that a write fails while nothing is mounted
 *     DIR/colfs-store/    or the path given by --data; mode 0700
 *         colfs.lock      marks it as a store, and is locked by the process that has it open
 *         tables/         the engine's files
 *         queries/        the files of queries/
 *
 * DIR is locked too, and let go of last, so that `colfs unmount` can wait without knowing where
 * the store is.
 */
#pragma once

#include "fs/cli/mount_point.h"
#include "query/engine.h"

struct database {
    char path[PATH_MAX]; /* of DIR: absolute and without links */
    int directory_fd, store_fd, lock_fd;
    struct vfs *vfs;
    struct engine *engine;
};

struct database_options {
    const char *data;   /* NULL for the usual place */
    const char *engine; /* the server that has the tables, if one does */
    struct settings settings;
    bool read_only; /* nothing is made or changed */
};

/* Clears a dead mount, makes what is missing and recovers. A live mount is refused. */
int database_open(struct database *database, struct mount_point *point,
                  const struct database_options *options, struct error *err) MUST_CHECK;
void database_close(struct database *database);

/* Makes an empty store in `path`, with no engine, for a copy of the database in `original`. */
int database_create_copy(struct database *database, const char *path, const char *original,
                         struct error *err) MUST_CHECK;

/* Returns once no process has the database in this unmounted directory open. */
int database_wait_until_closed(const char *path, struct error *err) MUST_CHECK;
