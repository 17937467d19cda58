#include "query/exec/spill_file.h"

#include "store/vector/batch_pack.h"
#include "store/vector/hash.h"

void spill_file_init(struct spill_file *file, struct vfs *vfs)
{
    *file = (struct spill_file){ vfs, PTHREAD_MUTEX_INITIALIZER };
}

void spill_file_fini(struct spill_file *file)
{
    if (file->file)
        file->vfs->ops->close(file->vfs, file->file);
    pthread_mutex_destroy(&file->lock);
}

int spill_file_write(struct spill_file *file, const struct batch *batch, enum isa isa,
                     struct arena *scratch, struct spilled *out, struct error *err)
{
    struct vfs *vfs = file->vfs;
    struct text bytes;

    TRY(batch_pack(batch, isa, scratch, &bytes, err));
    *out = (struct spilled){ 0, bytes.size, XXH3_64bits(bytes.data, bytes.size) };
    pthread_mutex_lock(&file->lock);
    int rc = file->file ? 0 : vfs->ops->open(vfs, "spilled rows", VFS_TEMPORARY, &file->file, err);
    out->offset = file->size_bytes;
    file->size_bytes += bytes.size;
    pthread_mutex_unlock(&file->lock);
    return rc ? rc : vfs->ops->write(vfs, file->file, bytes.data, bytes.size, out->offset, err);
}

int spill_file_read(const struct spill_file *file, const struct spilled *spilled,
                    struct arena *arena, struct batch *out, struct error *err)
{
    char *bytes = arena_alloc(arena, spilled->size_bytes);
    if (!bytes)
        return error_memory(err);

    TRY(file->vfs->ops->read(file->vfs, file->file, bytes, spilled->size_bytes, spilled->offset,
                             err));
    if (XXH3_64bits(bytes, spilled->size_bytes) != spilled->checksum)
        return error_set(err, -EIO, "a temporary file of spilled rows is damaged");
    return batch_unpack(bytes, arena, out, err);
}
