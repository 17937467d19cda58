/* vfs.c: the vfs of a real directory. */
#include "store/base/vfs.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { WRITE_BACK_BYTES = 4 << 20 };

/* A temporary file has such a name between its creation and its unlinking. */
#define TEMPORARY_PREFIX ".colfs-temporary-"

struct directory {
    struct vfs vfs;
    int fd;
    atomic_uint temporary_count;
};

struct vfs_file {
    int fd;
    bool temporary;
    char name[];
};

static struct directory *directory_of(struct vfs *vfs)
{
    return CONTAINER_OF(vfs, struct directory, vfs);
}

/* Not O_TMPFILE, which NFS and most versions of overlayfs lack. */
static int open_temporary(struct directory *directory)
{
    char name[64];
    snprintf(name, sizeof name, TEMPORARY_PREFIX "%u",
             atomic_fetch_add(&directory->temporary_count, 1));

    int fd = openat(directory->fd, name, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd >= 0 && unlinkat(directory->fd, name, 0)) {
        int cause = errno;
        close(fd);
        errno = cause;
        return -1;
    }
    return fd;
}

static int file_open(struct vfs *vfs, const char *name, enum vfs_mode mode, struct vfs_file **out,
                     struct error *err)
{
    size_t name_bytes = strlen(name) + 1;
    struct vfs_file *file = malloc(sizeof *file + name_bytes);
    if (!file)
        return error_memory(err);
    memcpy(file->name, name, name_bytes);

    int flags = mode == VFS_READ     ? O_RDONLY
                : mode == VFS_UPDATE ? O_RDWR
                                     : O_RDWR | O_CREAT | O_TRUNC;
    file->temporary = mode == VFS_TEMPORARY;
    file->fd = file->temporary ? open_temporary(directory_of(vfs))
                               : openat(directory_of(vfs)->fd, name, flags | O_CLOEXEC, 0600);
    if (file->fd < 0) {
        int rc = error_system(err, "opening \"%s\"", name);
        free(file);
        return rc;
    }
    *out = file;
    return 0;
}

static void file_close(struct vfs *vfs, struct vfs_file *file)
{
    (void)vfs;
    if (file)
        close(file->fd);
    free(file);
}

static int file_read(struct vfs *vfs, struct vfs_file *file, void *data, size_t size,
                     uint64_t offset, struct error *err)
{
    (void)vfs;
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(file->fd, (char *)data + done, size - done, (off_t)(offset + done));
        if (got > 0)
            done += got;
        else if (got == 0)
            return error_set(err, -EIO, "reading \"%s\": it ends before byte %" PRIu64, file->name,
                             offset + size);
        else if (errno != EINTR)
            return error_system(err, "reading \"%s\"", file->name);
    }
    return 0;
}

static void file_read_ahead(struct vfs *vfs, struct vfs_file *file, size_t size, uint64_t offset)
{
    (void)vfs;
    posix_fadvise(file->fd, (off_t)offset, (off_t)size, POSIX_FADV_WILLNEED);
}

/* Sends each completed window of a growing file on its way, so that the last sync has little left
 * to wait for. It is only a hint: a failure to write back is reported by that sync. */
static void start_write_back(const struct vfs_file *file, uint64_t offset, size_t size)
{
    uint64_t from = offset - offset % WRITE_BACK_BYTES;
    uint64_t to = offset + size - (offset + size) % WRITE_BACK_BYTES;
    if (to > from)
        sync_file_range(file->fd, (off_t)from, (off_t)(to - from), SYNC_FILE_RANGE_WRITE);
}

static int file_write(struct vfs *vfs, struct vfs_file *file, const void *data, size_t size,
                      uint64_t offset, struct error *err)
{
    (void)vfs;
    for (size_t done = 0; done < size;) {
        ssize_t put =
            pwrite(file->fd, (const char *)data + done, size - done, (off_t)(offset + done));
        if (put >= 0)
            done += put;
        else if (errno != EINTR)
            return error_system(err, "writing \"%s\"", file->name);
    }
    if (!file->temporary)
        start_write_back(file, offset, size);
    return 0;
}

static int file_stat(struct vfs *vfs, struct vfs_file *file, struct stat *out, struct error *err)
{
    (void)vfs;
    return fstat(file->fd, out) ? error_system(err, "examining \"%s\"", file->name) : 0;
}

static int file_sync(struct vfs *vfs, struct vfs_file *file, struct error *err)
{
    (void)vfs;
    return fdatasync(file->fd) ? error_system(err, "syncing \"%s\"", file->name) : 0;
}

static int directory_rename(struct vfs *vfs, const char *from, const char *to, struct error *err)
{
    int fd = directory_of(vfs)->fd;
    if (renameat(fd, from, fd, to))
        return error_system(err, "renaming \"%s\" to \"%s\"", from, to);
    return 0;
}

static int directory_remove(struct vfs *vfs, const char *name, struct error *err)
{
    if (unlinkat(directory_of(vfs)->fd, name, 0))
        return error_system(err, "removing \"%s\"", name);
    return 0;
}

static int directory_sync(struct vfs *vfs, struct error *err)
{
    return fsync(directory_of(vfs)->fd) ? error_system(err, "syncing the directory") : 0;
}

static bool is_listed(int fd, const struct dirent *entry)
{
    if (strncmp(entry->d_name, TEMPORARY_PREFIX, strlen(TEMPORARY_PREFIX)) == 0)
        return false;
    if (entry->d_type != DT_UNKNOWN)
        return entry->d_type == DT_REG;
    struct stat st;
    return fstatat(fd, entry->d_name, &st, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(st.st_mode);
}

static int directory_list(struct vfs *vfs,
                          int (*visit)(void *context, const char *name, struct error *err),
                          void *context, struct error *err)
{
    /* The names are taken first, so that `visit` may add and remove files. */
    int fd = directory_of(vfs)->fd;
    struct dirent **entries;
    int count = scandirat(fd, ".", &entries, NULL, NULL);
    if (count < 0)
        return error_system(err, "listing the directory");

    int rc = 0;
    for (int i = 0; i < count; i++) {
        if (!rc && is_listed(fd, entries[i]))
            rc = visit(context, entries[i]->d_name, err);
        free(entries[i]);
    }
    free(entries);
    return rc;
}

static void directory_destroy(struct vfs *vfs)
{
    close(directory_of(vfs)->fd);
    free(directory_of(vfs));
}

static const struct vfs_ops directory_ops = {
    .open = file_open,
    .close = file_close,
    .read = file_read,
    .read_ahead = file_read_ahead,
    .write = file_write,
    .stat = file_stat,
    .sync = file_sync,
    .rename = directory_rename,
    .remove = directory_remove,
    .sync_directory = directory_sync,
    .list = directory_list,
    .destroy = directory_destroy,
};

/* By name rather than through "..", which would lead into a mount that covers the parent. */
static int sync_parent(int parent_fd, const char *name, struct error *err)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s", name);

    int fd = openat(parent_fd, dirname(path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return error_system(err, "opening the parent of \"%s\"", name);
    int rc = fsync(fd) ? error_system(err, "syncing the parent of \"%s\"", name) : 0;
    close(fd);
    return rc;
}

int vfs_open_directory(int parent_fd, const char *name, struct vfs **out, struct error *err)
{
    if (mkdirat(parent_fd, name, 0700) == 0)
        TRY(sync_parent(parent_fd, name, err));
    else if (errno != EEXIST)
        return error_system(err, "making the directory \"%s\"", name);

    int fd = openat(parent_fd, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return error_system(err, "opening the directory \"%s\"", name);

    struct directory *directory = malloc(sizeof *directory);
    if (!directory) {
        close(fd);
        return error_memory(err);
    }
    *directory = (struct directory){ .vfs.ops = &directory_ops, .fd = fd };
    *out = &directory->vfs;
    return 0;
}
