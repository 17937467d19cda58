/* segment_file.h: the files that hold segments: their names, descriptors and lifetimes.
 *
 * F1. A file is referred to by its writer and its segments. A snapshot is held for every manifest
 *     that may be the one on disk, so a file with no reference is named by none, and is removed.
 * F2. A descriptor is opened when it is needed, and only a few idle ones are kept.
 * F3. An inline file is a few bytes in memory. The log and the manifest hold them, not its name.
 *
 * All functions are thread-safe.
 */
#pragma once

#include "store/base/compressor.h"
#include "store/base/vfs.h"
#include "store/table/cache.h"
#include "store/table/fields.h"

/* What the segment files of one store share. */
struct file_set {
    struct vfs *vfs;
    struct budget *budget;
    struct cache cache;
    struct compressor compressor;
    atomic_uint_fast64_t next_number;
    bool removes_files; /* false while opening and closing, when F1 does not hold */
    struct segment *_Atomic nulls[LANE_INTERVAL + 1]; /* for missing columns; made when needed */

    pthread_mutex_t lock;            /* over descriptors */
    TAILQ_HEAD(, segment_file) idle; /* open with no user, longest idle first */
    size_t idle_count;
};

struct segment_file {
    struct file_set *set;
    atomic_size_t references;
    uint64_t number; /* 0 if it is inline */
    char name[32];
    struct buffer bytes; /* of an inline file */

    struct vfs_file *handle; /* NULL while closed */
    size_t users;
    TAILQ_ENTRY(segment_file) link;
};

static inline bool segment_file_is_inline(const struct segment_file *file)
{
    return file->number == 0;
}

void file_set_init(struct file_set *set, struct vfs *vfs, struct budget *budget);
void file_set_fini(struct file_set *set);

/* Whether `name` is that of a segment file, and if so its number. */
bool segment_file_parse_name(const char *name, uint64_t *number);

/* A file that should exist already, or with the number 0 an empty inline one. Does no I/O. NULL
 * when memory is exhausted. */
struct segment_file *segment_file_attach(struct file_set *set, uint64_t number) MUST_CHECK;

/* A new file with its header. Its handle stays open for writing until segment_file_release(). */
int segment_file_create(struct file_set *set, struct segment_file **out, struct error *err)
    MUST_CHECK;
void segment_file_release(struct segment_file *file);

struct segment_file *segment_file_ref(struct segment_file *file);
void segment_file_unref(struct segment_file *file);

int segment_file_check_header(struct segment_file *file, struct error *err) MUST_CHECK;

/* Fills `data` with the extent's size_bytes, verified and decompressed. */
int segment_file_read(struct segment_file *file, const struct extent *extent, void *data,
                      struct error *err) MUST_CHECK;

/* A hint that these bytes will soon be read. */
void segment_file_read_ahead(struct segment_file *file, size_t size, uint64_t offset);

/* If `rc` is EIO, makes the error say that this extent is damaged. Returns `rc`. */
int segment_file_blame(const struct segment_file *file, const struct extent *extent, int rc,
                       struct error *err) MUST_CHECK;
