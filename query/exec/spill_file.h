/* spill_file.h: batches in a temporary file, which is opened at the first write.
 *
 * Any number of threads may write and read at the same time. A batch is found again by its
 * `struct spilled`, which stays in memory and has its checksum.
 */
#pragma once

#include <pthread.h>

#include "store/base/runtime.h"
#include "store/base/vfs.h"
#include "store/vector/vector.h"

struct spill_file {
    struct vfs *vfs;
    pthread_mutex_t lock;
    struct vfs_file *file;
    uint64_t size_bytes;
};

struct spilled {
    uint64_t offset, size_bytes, checksum;
};

void spill_file_init(struct spill_file *file, struct vfs *vfs);
void spill_file_fini(struct spill_file *file);

/* The batch has rows and no mask. What it leaves in `scratch` is of no more use. */
int spill_file_write(struct spill_file *file, const struct batch *batch, enum isa isa,
                     struct arena *scratch, struct spilled *out, struct error *err) MUST_CHECK;

/* The batch lives in `arena`. Fails with EIO if the bytes are not those that were written. */
int spill_file_read(const struct spill_file *file, const struct spilled *spilled,
                    struct arena *arena, struct batch *out, struct error *err) MUST_CHECK;
