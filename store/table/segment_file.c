#include "store/table/segment_file.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define SEGMENT_MAGIC "colfsSEG"
#define NAME_PREFIX "segment-"

enum { NUMBER_DIGITS = 16, MAX_IDLE_DESCRIPTORS = 64 };

void file_set_init(struct file_set *set, struct vfs *vfs, struct budget *budget)
{
    *set = (struct file_set){
        .vfs = vfs, .budget = budget, .next_number = 1, .lock = PTHREAD_MUTEX_INITIALIZER
    };
    TAILQ_INIT(&set->idle);
    cache_init(&set->cache, budget);
    compressor_init(&set->compressor, budget);
}

void file_set_fini(struct file_set *set)
{
    assert(set->idle_count == 0);
    compressor_fini(&set->compressor);
    cache_fini(&set->cache);
}

bool segment_file_parse_name(const char *name, uint64_t *number)
{
    if (strncmp(name, NAME_PREFIX, strlen(NAME_PREFIX)) != 0)
        return false;
    const char *digits = name + strlen(NAME_PREFIX);
    if (strspn(digits, "0123456789abcdef") != NUMBER_DIGITS || digits[NUMBER_DIGITS])
        return false;
    *number = strtoull(digits, NULL, 16);
    return true;
}

struct segment_file *segment_file_attach(struct file_set *set, uint64_t number)
{
    struct segment_file *file = memory_alloc(set->budget, sizeof *file);
    if (!file)
        return NULL;
    *file = (struct segment_file){ .set = set, .references = 1, .number = number };
    buffer_init(&file->bytes, set->budget);
    if (number)
        snprintf(file->name, sizeof file->name, NAME_PREFIX "%0*" PRIx64, NUMBER_DIGITS, number);
    else
        strcpy(file->name, "manifest");
    return file;
}

static void leave_idle(struct segment_file *file)
{
    TAILQ_REMOVE(&file->set->idle, file, link);
    file->set->idle_count--;
}

static void close_idle(struct segment_file *file)
{
    struct vfs *vfs = file->set->vfs;
    leave_idle(file);
    vfs->ops->close(vfs, file->handle);
    file->handle = NULL;
}

static int acquire(struct segment_file *file, enum vfs_mode mode, struct error *err)
{
    struct file_set *set = file->set;
    int rc = 0;

    pthread_mutex_lock(&set->lock);
    if (!file->handle)
        rc = set->vfs->ops->open(set->vfs, file->name, mode, &file->handle, err);
    else if (file->users == 0)
        leave_idle(file);
    if (!rc)
        file->users++;
    pthread_mutex_unlock(&set->lock);
    return rc;
}

void segment_file_release(struct segment_file *file)
{
    struct file_set *set = file->set;

    pthread_mutex_lock(&set->lock);
    if (--file->users == 0) {
        TAILQ_INSERT_TAIL(&set->idle, file, link);
        if (++set->idle_count > MAX_IDLE_DESCRIPTORS)
            close_idle(TAILQ_FIRST(&set->idle));
    }
    pthread_mutex_unlock(&set->lock);
}

int segment_file_create(struct file_set *set, struct segment_file **out, struct error *err)
{
    struct segment_file *file = segment_file_attach(set, atomic_fetch_add(&set->next_number, 1));
    if (!file)
        return error_memory(err);

    int rc = acquire(file, VFS_CREATE, err);
    if (!rc) {
        struct file_header header = wire_header(SEGMENT_MAGIC);
        rc = set->vfs->ops->write(set->vfs, file->handle, &header, sizeof header, 0, err);
        if (rc)
            segment_file_release(file);
    }
    if (rc)
        segment_file_unref(file);
    else
        *out = file;
    return rc;
}

struct segment_file *segment_file_ref(struct segment_file *file)
{
    atomic_fetch_add(&file->references, 1);
    return file;
}

void segment_file_unref(struct segment_file *file)
{
    if (!file || atomic_fetch_sub(&file->references, 1) > 1)
        return;

    struct file_set *set = file->set;
    pthread_mutex_lock(&set->lock);
    assert(file->users == 0);
    if (file->handle)
        close_idle(file);
    pthread_mutex_unlock(&set->lock);

    struct error ignored; /* the next opening removes what is left */
    if (!segment_file_is_inline(file) && set->removes_files)
        set->vfs->ops->remove(set->vfs, file->name, &ignored);
    buffer_fini(&file->bytes);
    memory_free(file);
}

static int read_bytes(struct segment_file *file, void *data, size_t size, uint64_t offset,
                      struct error *err)
{
    if (segment_file_is_inline(file)) {
        if (offset + size > file->bytes.size)
            return wire_damaged(err, file->name, "a record is malformed");
        memcpy(data, file->bytes.data + offset, size);
        return 0;
    }
    int rc = acquire(file, VFS_READ, err);
    if (rc)
        return rc == -ENOENT ? wire_damaged(err, file->name, "it is missing") : rc;

    struct vfs *vfs = file->set->vfs;
    rc = vfs->ops->read(vfs, file->handle, data, size, offset, err);
    segment_file_release(file);
    return rc;
}

void segment_file_read_ahead(struct segment_file *file, size_t size, uint64_t offset)
{
    struct vfs *vfs = file->set->vfs;
    struct error ignored; /* the read will report it */

    if (segment_file_is_inline(file) || !vfs->ops->read_ahead || acquire(file, VFS_READ, &ignored))
        return;
    vfs->ops->read_ahead(vfs, file->handle, size, offset);
    segment_file_release(file);
}

int segment_file_check_header(struct segment_file *file, struct error *err)
{
    struct file_header header;
    if (segment_file_is_inline(file))
        return 0;
    TRY(read_bytes(file, &header, sizeof header, 0, err));
    return wire_check_header(&header, SEGMENT_MAGIC, file->name, err);
}

int segment_file_blame(const struct segment_file *file, const struct extent *extent, int rc,
                       struct error *err)
{
    if (rc == -EIO)
        error_prefix(err, "the store's file \"%s\" is damaged at byte %" PRIu64, file->name,
                     extent->offset);
    return rc;
}

static int read_stored(struct segment_file *file, const struct extent *extent, void *stored,
                       struct error *err)
{
    if (extent->stored_bytes == 0)
        return 0;
    TRY(read_bytes(file, stored, extent->stored_bytes, extent->offset, err));
    if (wire_checksum(stored, extent->stored_bytes) == extent->checksum)
        return 0;
    return segment_file_blame(file, extent, error_set(err, -EIO, "a checksum does not match"), err);
}

int segment_file_read(struct segment_file *file, const struct extent *extent, void *data,
                      struct error *err)
{
    if (extent->stored_bytes == extent->size_bytes)
        return read_stored(file, extent, data, err);

    void *frame = memory_alloc(file->set->budget, extent->stored_bytes);
    if (!frame)
        return error_memory(err);
    int rc = read_stored(file, extent, frame, err);
    if (!rc) {
        rc = compressor_unpack(&file->set->compressor, frame, extent->stored_bytes, data,
                               extent->size_bytes, err);
        rc = segment_file_blame(file, extent, rc, err);
    }
    memory_free(frame);
    return rc;
}
