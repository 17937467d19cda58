#include "store/format/spool.h"

#include <string.h>

enum { TAIL_MAX_BYTES = 256 << 10 };

void spool_init(struct spool *spool, struct vfs *vfs, struct budget *budget)
{
    *spool = (struct spool){ .vfs = vfs };
    buffer_init(&spool->tail, budget);
}

void spool_fini(struct spool *spool)
{
    if (spool->file)
        spool->vfs->ops->close(spool->vfs, spool->file);
    buffer_fini(&spool->tail);
    spool_init(spool, spool->vfs, spool->tail.budget);
}

static int write_out(struct spool *spool, const void *data, size_t size, struct error *err)
{
    struct vfs *vfs = spool->vfs;

    if (!spool->file)
        TRY(vfs->ops->open(vfs, "spool", VFS_TEMPORARY, &spool->file, err));
    TRY(vfs->ops->write(vfs, spool->file, data, size, spool->file_bytes, err));
    spool->file_bytes += size;
    return 0;
}

int spool_append(struct spool *spool, const void *data, size_t size, struct error *err)
{
    struct buffer *tail = &spool->tail;

    if (tail->size && tail->size + size > TAIL_MAX_BYTES) {
        TRY(write_out(spool, tail->data, tail->size, err));
        tail->size = 0;
    }
    if (size > TAIL_MAX_BYTES)
        return write_out(spool, data, size, err);
    buffer_append(tail, data, size);
    return buffer_check(tail, err);
}

int spool_read(const struct spool *spool, void *data, size_t size, uint64_t offset,
               struct error *err)
{
    size_t from_file = offset < spool->file_bytes ? MIN(size, spool->file_bytes - offset) : 0;

    assert(offset + size <= spool_size(spool));
    if (from_file)
        TRY(spool->vfs->ops->read(spool->vfs, spool->file, data, from_file, offset, err));
    if (from_file < size)
        memcpy((char *)data + from_file,
               spool->tail.data + (offset + from_file - spool->file_bytes), size - from_file);
    return 0;
}
