/* mount.h: a tree served through FUSE. No other folder sees libfuse. */
#pragma once

#include "fs/tree/tree.h"

struct mount;

/* Checks the comma-separated FUSE options. Nothing is mounted yet. */
int mount_create(const char *options, struct mount **out, struct error *err) MUST_CHECK;
void mount_destroy(struct mount *mount);

bool mount_is_read_only(const struct mount *mount);
/* Sets those of a tree's options that are the mount's to say. */
void mount_describe(struct mount *mount, struct tree_options *options);

/* Mounts on `path`; requests wait from then on. From here SIGTERM, SIGINT and SIGHUP are held for
 * mount_serve(). Unless `foreground` is set, the process exits and a daemon returns in its place,
 * so no thread may have been started. */
int mount_attach(struct mount *mount, const char *path, bool foreground, struct error *err)
    MUST_CHECK;

/* Unmounts, unless that has happened or it was never mounted. */
void mount_detach(struct mount *mount);

/* Answers requests until the file system is unmounted or one of those signals comes. */
int mount_serve(struct mount *mount, struct tree *tree, struct error *err) MUST_CHECK;

/* On any other thread: returns once every file that was closed before the call has had its effect.
 */
void mount_catch_up(struct mount *mount, struct tree *tree);
