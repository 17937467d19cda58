/* tree.h: the files of a mounted database, with no knowledge of FUSE.
 *
 * F1. One lock guards the tree. Every function that takes a call is entered with it held, and
 *     drops it only around work that may be slow; see call.h.
 * F2. Requests are made in the order in which they arrived. So a release is noted before the next
 *     command's first request, which waits for the release's work.
 * F3. Failures are negative errnos. Their sentences have gone to the log and the caller's terminal.
 */
#pragma once

#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/types.h>

#include "query/engine.h"

struct tree;
struct node;   /* a file or a directory */
struct handle; /* an open one */
struct call;
struct work_list;

/* What serves the tree to the kernel. */
struct tree_host {
    /* The name has changed, but not by a request. Called without the lock; it may be NULL. */
    void (*forget_name)(void *context, struct node *directory, const char *name);
    void *context;
};

struct tree_options {
    struct engine *engine; /* borrowed */
    int store_fd;          /* borrowed; the directory under which queries/ is kept */
    bool read_only;
    struct tree_host host;
    bool is_shared; /* with `group`. The host enforces the modes of the files. */
    gid_t group;
};

int tree_create(const struct tree_options *options, struct tree **out, struct error *err)
    MUST_CHECK;
/* Starts the tree's own thread, which must come after any fork. */
int tree_start(struct tree *tree, struct error *err) MUST_CHECK;
/* Cancels what runs now or starts later. The lock is held. */
void tree_stop(struct tree *tree);
/* After the last call: releases what is still open and syncs the query files. */
int tree_finish(struct tree *tree, struct error *err) MUST_CHECK;
/* It has been finished, or never started. */
void tree_destroy(struct tree *tree);

void tree_lock(struct tree *tree);
void tree_unlock(struct tree *tree);

/* For work that comes by no file: returns once the releases noted so far have had their effect.
 * The lock is held, and may be dropped. */
void tree_await_releases(struct tree *tree);

struct node *tree_root(struct tree *tree);
/* For work that should show in status.yaml though it comes by no file; see work.h. */
struct work_list *tree_work(struct tree *tree);

/* What the kernel is told about a node. */
struct attributes {
    struct stat stat;
    bool cache_name; /* the name and the attributes change only by the kernel's own requests */
    bool cache_stat;
};

/* Never runs a query, so the size may be left for tree_getattr(). The node is held until
 * tree_forget() has counted this lookup. */
int tree_lookup(struct call *call, struct node *directory, const char *name, struct node **out,
                struct attributes *attributes) MUST_CHECK;
void tree_forget(struct node *node, uint64_t lookups);

int tree_getattr(struct call *call, struct node *node, struct attributes *out) MUST_CHECK;
/* Of the store's disk. */
int tree_statfs(struct call *call, struct statvfs *out) MUST_CHECK;
int tree_access(struct node *node, int mask) MUST_CHECK;

/* NULL stands for what stays as it is. */
struct attribute_change {
    const off_t *size;
    const mode_t *mode;
    const struct timespec *modified;
};

/* `handle` is set for ftruncate(). */
int tree_setattr(struct call *call, struct node *node, struct handle *handle,
                 const struct attribute_change *change, struct attributes *out) MUST_CHECK;

/* Also counts as a lookup of the new file. */
int tree_create_file(struct call *call, struct node *directory, const char *name, mode_t mode,
                     int flags, struct node **node, struct attributes *attributes,
                     struct handle **handle) MUST_CHECK;
/* Stands for mkdir, mknod, symlink and link, none of which can succeed. */
int tree_refuse_entry(struct call *call, struct node *directory, const char *name, const char *what)
    MUST_CHECK;
int tree_remove(struct call *call, struct node *directory, const char *name) MUST_CHECK;
int tree_rename(struct call *call, struct node *directory, const char *name,
                struct node *new_directory, const char *new_name) MUST_CHECK;

/* Opens a file or a directory, with the flags of open(). */
int tree_open(struct call *call, struct node *node, int flags, struct handle **out) MUST_CHECK;
bool handle_is_seekable(const struct handle *handle);
bool handle_is_cached(const struct handle *handle);
/* Whether tree_flush() has anything to do. */
bool handle_wants_flush(const struct handle *handle);

/* Gives the bytes in two parts, which are borrowed until the lock is dropped. */
int tree_read(struct call *call, struct handle *handle, uint64_t offset, size_t size,
              struct text out[static 2]) MUST_CHECK;

/* The offset of a write with O_APPEND. */
#define OFFSET_APPEND UINT64_MAX

/* Shortens `data` if it takes only the first part. */
int tree_write(struct call *call, struct handle *handle, uint64_t offset, struct text *data)
    MUST_CHECK;
/* `argument` has the size that `command` encodes, and is read or filled as that says. */
int tree_ioctl(struct call *call, struct handle *handle, unsigned command, void *argument)
    MUST_CHECK;
/* At each close of a descriptor. */
int tree_flush(struct call *call, struct handle *handle) MUST_CHECK;
int tree_fsync(struct call *call, struct handle *handle) MUST_CHECK;
/* After the last close. */
void tree_release(struct call *call, struct handle *handle);

struct directory_entry {
    const char *name;
    ino_t ino;
    mode_t mode;
};

/* The entries from number `first` on, borrowed until the lock is dropped. They are those of the
 * moment at which the handle was last read from 0. */
int tree_list(struct call *call, struct handle *handle, size_t first,
              const struct directory_entry **entries, size_t *count) MUST_CHECK;
