#include "query/remote/scratch.h"

#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* It lasts while it has a name or is open. */
struct scratch_file {
    struct scratch_file *next;
    struct vfs_file *real;
    size_t references;
    char name[NAME_MAX + 1];
};

struct scratch {
    struct vfs vfs;
    struct vfs *disk;
    pthread_mutex_t lock; /* guards the list, the names and the references */
    struct scratch_file *named;
};

static struct scratch *scratch_of(struct vfs *vfs)
{
    return CONTAINER_OF(vfs, struct scratch, vfs);
}

static struct vfs_file *real_of(struct vfs_file *file)
{
    return ((struct scratch_file *)file)->real;
}

static void unref(struct scratch *scratch, struct scratch_file *file)
{
    if (--file->references)
        return;
    scratch->disk->ops->close(scratch->disk, file->real);
    free(file);
}

static struct scratch_file **find(struct scratch *scratch, const char *name)
{
    struct scratch_file **link = &scratch->named;

    while (*link && strcmp((*link)->name, name) != 0)
        link = &(*link)->next;
    return link;
}

static void unlink_file(struct scratch *scratch, struct scratch_file **link)
{
    struct scratch_file *file = *link;

    if (file) {
        *link = file->next;
        unref(scratch, file);
    }
}

static int refuse_missing(const char *name, struct error *err)
{
    return error_set(err, -ENOENT, "there is no scratch file \"%s\"", name);
}

static int create(struct scratch *scratch, const char *name, bool is_named,
                  struct scratch_file **out, struct error *err)
{
    struct scratch_file *file = calloc(1, sizeof *file);
    if (!file)
        return error_memory(err);

    int rc = scratch->disk->ops->open(scratch->disk, name, VFS_TEMPORARY, &file->real, err);
    if (rc) {
        free(file);
        return rc;
    }
    if (is_named) {
        unlink_file(scratch, find(scratch, name));
        snprintf(file->name, sizeof file->name, "%s", name);
        file->references = 1;
        file->next = scratch->named;
        scratch->named = file;
    }
    *out = file;
    return 0;
}

static int file_open(struct vfs *vfs, const char *name, enum vfs_mode mode, struct vfs_file **out,
                     struct error *err)
{
    struct scratch *scratch = scratch_of(vfs);
    struct scratch_file *file;
    int rc;

    pthread_mutex_lock(&scratch->lock);
    if (mode == VFS_CREATE || mode == VFS_TEMPORARY)
        rc = create(scratch, name, mode == VFS_CREATE, &file, err);
    else
        rc = (file = *find(scratch, name)) ? 0 : refuse_missing(name, err);
    if (!rc) {
        file->references++;
        *out = (struct vfs_file *)file;
    }
    pthread_mutex_unlock(&scratch->lock);
    return rc;
}

static void file_close(struct vfs *vfs, struct vfs_file *file)
{
    struct scratch *scratch = scratch_of(vfs);

    pthread_mutex_lock(&scratch->lock);
    if (file)
        unref(scratch, (struct scratch_file *)file);
    pthread_mutex_unlock(&scratch->lock);
}

static int file_read(struct vfs *vfs, struct vfs_file *file, void *data, size_t size,
                     uint64_t offset, struct error *err)
{
    struct vfs *disk = scratch_of(vfs)->disk;

    return disk->ops->read(disk, real_of(file), data, size, offset, err);
}

static int file_write(struct vfs *vfs, struct vfs_file *file, const void *data, size_t size,
                      uint64_t offset, struct error *err)
{
    struct vfs *disk = scratch_of(vfs)->disk;

    return disk->ops->write(disk, real_of(file), data, size, offset, err);
}

static int file_stat(struct vfs *vfs, struct vfs_file *file, struct stat *out, struct error *err)
{
    struct vfs *disk = scratch_of(vfs)->disk;

    return disk->ops->stat(disk, real_of(file), out, err);
}

static int file_sync(struct vfs *vfs, struct vfs_file *file, struct error *err)
{
    (void)vfs, (void)file, (void)err;
    return 0;
}

static int directory_rename(struct vfs *vfs, const char *from, const char *to, struct error *err)
{
    struct scratch *scratch = scratch_of(vfs);

    pthread_mutex_lock(&scratch->lock);
    struct scratch_file *file = *find(scratch, from);
    if (file) {
        *file->name = '\0';
        unlink_file(scratch, find(scratch, to));
        snprintf(file->name, sizeof file->name, "%s", to);
    }
    pthread_mutex_unlock(&scratch->lock);
    return file ? 0 : refuse_missing(from, err);
}

static int directory_remove(struct vfs *vfs, const char *name, struct error *err)
{
    struct scratch *scratch = scratch_of(vfs);

    pthread_mutex_lock(&scratch->lock);
    struct scratch_file **link = find(scratch, name);
    int rc = *link ? 0 : refuse_missing(name, err);
    unlink_file(scratch, link);
    pthread_mutex_unlock(&scratch->lock);
    return rc;
}

static int directory_sync(struct vfs *vfs, struct error *err)
{
    return file_sync(vfs, NULL, err);
}

static int directory_list(struct vfs *vfs,
                          int (*visit)(void *context, const char *name, struct error *err),
                          void *context, struct error *err)
{
    (void)vfs, (void)visit, (void)context, (void)err;
    return 0;
}

static void directory_destroy(struct vfs *vfs)
{
    struct scratch *scratch = scratch_of(vfs);

    while (scratch->named)
        unlink_file(scratch, &scratch->named);
    free(scratch);
}

int scratch_open(struct vfs *disk, struct vfs **out, struct error *err)
{
    static const struct vfs_ops ops = {
        .open = file_open,
        .close = file_close,
        .read = file_read,
        .write = file_write,
        .stat = file_stat,
        .sync = file_sync,
        .rename = directory_rename,
        .remove = directory_remove,
        .sync_directory = directory_sync,
        .list = directory_list,
        .destroy = directory_destroy,
    };
    struct scratch *scratch = malloc(sizeof *scratch);
    if (!scratch)
        return error_memory(err);

    *scratch = (struct scratch){ { &ops }, disk, PTHREAD_MUTEX_INITIALIZER };
    *out = &scratch->vfs;
    return 0;
}
