#include "tests/unit/memory_disk.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/unit/support.h"

enum { SECTOR_BYTES = 512 };

struct vfs_file {
    struct vfs_file *next;
    size_t size, durable_size, capacity;
    char *bytes, *durable, *dirty; /* `dirty` has a flag for each sector */
};

static struct disk *disk_of(struct vfs *vfs)
{
    return CONTAINER_OF(vfs, struct disk, vfs);
}

static char *grow(char *bytes, size_t size, size_t new_size)
{
    if (!(bytes = realloc(bytes, new_size)))
        abort();
    memset(bytes + size, 0, new_size - size);
    return bytes;
}

static void reserve(struct vfs_file *file, size_t size)
{
    if (size <= file->capacity)
        return;
    size = round_up(size, SECTOR_BYTES);
    file->bytes = grow(file->bytes, file->capacity, size);
    file->durable = grow(file->durable, file->capacity, size);
    file->dirty = grow(file->dirty, file->capacity / SECTOR_BYTES, size / SECTOR_BYTES);
    file->capacity = size;
}

static struct vfs_file *new_file(struct disk *disk, size_t size)
{
    struct vfs_file *file = (struct vfs_file *)grow(NULL, 0, sizeof *file);
    reserve(file, MAX(size, 1));
    file->next = disk->files;
    return disk->files = file;
}

static struct disk_name *find_name(struct disk *disk, const char *text)
{
    struct disk_name *unused = NULL;
    for (struct disk_name *name = disk->names; name < disk->names + DISK_MAX_NAMES; name++) {
        if (strcmp(name->text, text) == 0)
            return name;
        if (!unused && !name->file && !name->durable)
            unused = name;
    }
    if (!unused)
        abort();
    snprintf(unused->text, sizeof unused->text, "%s", text);
    return unused;
}

/* Says whether the call is to do its work, and sets `*rc` to what it reports. */
static bool begin_call(struct disk *disk, int *rc, struct error *err)
{
    if (disk->before_call)
        disk->before_call(disk);
    long left = disk->calls_left--;
    bool fails = disk->fault == FAULT_FOR_GOOD ? left <= 0 : left == 0;
    *rc = fails ? error_set(err, -ENOSPC, "the disk is full") : 0;
    return !fails || disk->fault == FAULT_AFTER;
}

static int disk_open(struct vfs *vfs, const char *text, enum vfs_mode mode, struct vfs_file **out,
                     struct error *err)
{
    struct disk *disk = disk_of(vfs);
    struct disk_name *name =
        mode == VFS_TEMPORARY ? &(struct disk_name){ 0 } : find_name(disk, text);
    int rc = 0;

    if (mode != VFS_READ && mode != VFS_UPDATE && begin_call(disk, &rc, err))
        name->file = new_file(disk, 0);
    TRY(rc);
    if (!name->file)
        return error_set(err, -ENOENT, "there is no \"%s\"", text);
    *out = name->file;
    return 0;
}

static void disk_close(struct vfs *vfs, struct vfs_file *file)
{
    (void)vfs, (void)file;
}

static int disk_read(struct vfs *vfs, struct vfs_file *file, void *data, size_t size,
                     uint64_t offset, struct error *err)
{
    (void)vfs;
    if (size && offset + size > file->size)
        return error_set(err, -EIO, "the file ends too soon");
    memcpy(data, file->bytes + offset, size);
    return 0;
}

static int disk_write(struct vfs *vfs, struct vfs_file *file, const void *data, size_t size,
                      uint64_t offset, struct error *err)
{
    int rc;
    if (begin_call(disk_of(vfs), &rc, err) && size) {
        reserve(file, offset + size);
        memcpy(file->bytes + offset, data, size);
        memset(file->dirty + offset / SECTOR_BYTES, 1,
               divide_up(offset + size, SECTOR_BYTES) - offset / SECTOR_BYTES);
        file->size = MAX(file->size, offset + size);
        disk_of(vfs)->write_count++;
        disk_of(vfs)->written_bytes += size;
    }
    return rc;
}

static int disk_stat(struct vfs *vfs, struct vfs_file *file, struct stat *out, struct error *err)
{
    (void)vfs, (void)err;
    *out = (struct stat){ .st_size = (off_t)file->size };
    return 0;
}

static int disk_sync(struct vfs *vfs, struct vfs_file *file, struct error *err)
{
    int rc;
    bool works = begin_call(disk_of(vfs), &rc, err);
    for (size_t at = 0; at < file->capacity; at += SECTOR_BYTES) {
        if (works && file->dirty[at / SECTOR_BYTES])
            memcpy(file->durable + at, file->bytes + at, SECTOR_BYTES);
        file->dirty[at / SECTOR_BYTES] = 0;
    }
    if (works)
        file->durable_size = file->size;
    disk_of(vfs)->sync_count++;
    return rc;
}

static int disk_rename(struct vfs *vfs, const char *from, const char *to, struct error *err)
{
    int rc;
    if (begin_call(disk_of(vfs), &rc, err)) {
        struct disk_name *old = find_name(disk_of(vfs), from);
        find_name(disk_of(vfs), to)->file = old->file;
        old->file = NULL;
    }
    return rc;
}

static int disk_remove(struct vfs *vfs, const char *name, struct error *err)
{
    (void)err;
    if (disk_of(vfs)->before_call)
        disk_of(vfs)->before_call(disk_of(vfs));
    find_name(disk_of(vfs), name)->file = NULL;
    return 0;
}

static int disk_sync_directory(struct vfs *vfs, struct error *err)
{
    struct disk *disk = disk_of(vfs);
    int rc;
    if (begin_call(disk, &rc, err))
        for (size_t i = 0; i < DISK_MAX_NAMES; i++)
            disk->names[i].durable = disk->names[i].file;
    disk->sync_count++;
    return rc;
}

static int disk_list(struct vfs *vfs,
                     int (*visit)(void *context, const char *name, struct error *err),
                     void *context, struct error *err)
{
    for (size_t i = 0; i < DISK_MAX_NAMES; i++)
        if (disk_of(vfs)->names[i].file)
            TRY(visit(context, disk_of(vfs)->names[i].text, err));
    return 0;
}

static const struct vfs_ops disk_ops = {
    .open = disk_open,
    .close = disk_close,
    .read = disk_read,
    .write = disk_write,
    .stat = disk_stat,
    .sync = disk_sync,
    .rename = disk_rename,
    .remove = disk_remove,
    .sync_directory = disk_sync_directory,
    .list = disk_list,
};

struct disk *disk_create(void)
{
    struct disk *disk = (struct disk *)grow(NULL, 0, sizeof *disk);
    disk->vfs.ops = &disk_ops;
    disk->calls_left = LONG_MAX;
    return disk;
}

void disk_destroy(struct disk *disk)
{
    for (struct vfs_file *file = disk->files, *next; file; file = next) {
        next = file->next;
        free(file->bytes);
        free(file->durable);
        free(file->dirty);
        free(file);
    }
    free(disk);
}

static struct vfs_file *copy_file(struct disk *disk, const struct vfs_file *old)
{
    if (!old)
        return NULL;
    struct vfs_file *file = new_file(disk, old->capacity);
    memcpy(file->bytes, old->bytes, old->capacity);
    memcpy(file->durable, old->durable, old->capacity);
    memcpy(file->dirty, old->dirty, old->capacity / SECTOR_BYTES);
    file->size = old->size;
    file->durable_size = old->durable_size;
    return file;
}

static bool survives(enum cut cut, uint64_t *seed, unsigned in_eight)
{
    return cut == CUT_TORN && test_random(seed) % 8 < in_eight;
}

static void cut_power(struct vfs_file *file, enum cut cut, uint64_t *seed)
{
    unsigned in_eight = 4 + test_random(seed) % 5;
    for (size_t at = 0; at < file->capacity; at += SECTOR_BYTES) {
        if (file->dirty[at / SECTOR_BYTES] && survives(cut, seed, in_eight))
            memcpy(file->durable + at, file->bytes + at, SECTOR_BYTES);
        file->dirty[at / SECTOR_BYTES] = 0;
    }
    memcpy(file->bytes, file->durable, file->capacity);
    file->size = file->durable_size =
        survives(cut, seed, in_eight) ? file->size : file->durable_size;
}

struct disk *disk_after(const struct disk *disk, enum cut cut, uint64_t seed)
{
    struct disk *after = disk_create();
    for (size_t i = 0; i < DISK_MAX_NAMES; i++) {
        const struct disk_name *old = &disk->names[i];
        struct disk_name *name = &after->names[i];
        bool is_current = cut == CUT_PROCESS || survives(cut, &seed, 4);

        memcpy(name->text, old->text, sizeof name->text);
        name->durable = name->file = copy_file(after, is_current ? old->file : old->durable);
        if (cut == CUT_PROCESS && old->durable != old->file)
            name->durable = copy_file(after, old->durable);
        else if (cut != CUT_PROCESS && name->file)
            cut_power(name->file, cut, &seed);
    }
    return after;
}

char *disk_bytes(struct disk *disk, const char *name, size_t *size)
{
    struct vfs_file *file = find_name(disk, name)->file;
    ck_assert_ptr_nonnull(file);
    *size = file->size;
    return file->bytes;
}
