/* vfs.h: the one way to the disk, replaceable so that tests can fail any call.
 *
 * A vfs is one flat directory. Reads and writes are whole or fail: a short read is EIO.
 * Errors name the file. All calls are thread-safe.
 */
#pragma once

#include <sys/stat.h>

#include "store/base/error.h"

struct vfs {
    const struct vfs_ops *ops;
};

struct vfs_file;

enum vfs_mode {
    VFS_READ,
    VFS_UPDATE,   /* read and write a file that exists */
    VFS_CREATE,   /* read and write, emptied if it exists */
    VFS_TEMPORARY /* read and write, gone at close or crash; the name is only for messages */
};

struct vfs_ops {
    int (*open)(struct vfs *vfs, const char *name, enum vfs_mode mode, struct vfs_file **out,
                struct error *err);
    void (*close)(struct vfs *vfs, struct vfs_file *file);
    int (*read)(struct vfs *vfs, struct vfs_file *file, void *data, size_t size, uint64_t offset,
                struct error *err);
    /* Optional. Starts to bring bytes that will soon be read, without waiting for them. */
    void (*read_ahead)(struct vfs *vfs, struct vfs_file *file, size_t size, uint64_t offset);
    int (*write)(struct vfs *vfs, struct vfs_file *file, const void *data, size_t size,
                 uint64_t offset, struct error *err);
    int (*stat)(struct vfs *vfs, struct vfs_file *file, struct stat *out, struct error *err);
    int (*sync)(struct vfs *vfs, struct vfs_file *file, struct error *err);
    int (*rename)(struct vfs *vfs, const char *from, const char *to, struct error *err);
    int (*remove)(struct vfs *vfs, const char *name, struct error *err);
    /* Makes earlier creations, renames and removals durable. */
    int (*sync_directory)(struct vfs *vfs, struct error *err);
    /* Calls `visit` with each regular file's name, and stops at its first failure. */
    int (*list)(struct vfs *vfs, int (*visit)(void *context, const char *name, struct error *err),
                void *context, struct error *err);
    void (*destroy)(struct vfs *vfs);
};

/* The real directory `name` under `parent_fd`, made durably with mode 0700 if it is missing. */
int vfs_open_directory(int parent_fd, const char *name, struct vfs **out, struct error *err)
    MUST_CHECK;
