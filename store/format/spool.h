/* spool.h: a file that is appended to and then read. Unless it is small, it lies in a temporary
 * file. One thread at a time may use it. */
#pragma once

#include "store/base/buffer.h"
#include "store/base/vfs.h"

struct spool {
    struct vfs *vfs;
    struct vfs_file *file; /* NULL while everything fits in `tail` */
    uint64_t file_bytes;
    struct buffer tail; /* what follows the file */
};

void spool_init(struct spool *spool, struct vfs *vfs, struct budget *budget);
/* Leaves it empty and ready for use. */
void spool_fini(struct spool *spool);

static inline uint64_t spool_size(const struct spool *spool)
{
    return spool->file_bytes + spool->tail.size;
}

int spool_append(struct spool *spool, const void *data, size_t size, struct error *err) MUST_CHECK;

/* The range lies within the spool. */
int spool_read(const struct spool *spool, void *data, size_t size, uint64_t offset,
               struct error *err) MUST_CHECK;
