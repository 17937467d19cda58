#include "store/table/commit_log.h"

#include <sys/random.h>

#define LOG_MAGIC "colfsLOG"

enum { SECTOR_BYTES = 4096, HALF_BYTES = SECTOR_BYTES / 2 };

/* Each half of the sector before the ring starts with this. */
struct log_header {
    struct file_header file;
    uint64_t salt;
};

/* Each half of a frame starts with this, and goes on with the records. */
struct frame_header {
    uint64_t checksum; /* of the rest of the header and the records */
    uint64_t salt, position, size_bytes;
};

uint64_t log_frame_sectors(size_t size_bytes)
{
    return divide_up(sizeof(struct frame_header) + size_bytes, HALF_BYTES);
}

static uint64_t offset_of(const struct log_mark *mark, uint64_t position)
{
    return (1 + position % mark->sector_count) * SECTOR_BYTES;
}

/* How many of `size` bytes from `position` come before the ring wraps round. */
static size_t before_wrap(const struct log_mark *mark, uint64_t position, size_t size)
{
    return MIN(size, (mark->sector_count - position % mark->sector_count) * SECTOR_BYTES);
}

/* A sector at a time, since a larger write makes the kernel cache the file in larger pieces, each
 * of which a commit would then have to write back whole. */
static int fill(struct vfs *vfs, struct vfs_file *file, const struct log_mark *mark,
                struct error *err)
{
    char sector[SECTOR_BYTES] = { 0 };
    for (uint64_t i = 0; i < mark->sector_count; i++)
        TRY(vfs->ops->write(vfs, file, sector, sizeof sector, offset_of(mark, i), err));

    struct log_header header = { wire_header(LOG_MAGIC), mark->salt };
    memcpy(sector, &header, sizeof header);
    memcpy(sector + HALF_BYTES, &header, sizeof header);
    TRY(vfs->ops->write(vfs, file, sector, sizeof sector, 0, err));
    TRY(vfs->ops->sync(vfs, file, err));
    return vfs->ops->sync_directory(vfs, err);
}

int log_create(struct file_set *set, uint64_t sector_count, struct log_mark *mark,
               struct vfs_file **out, struct error *err)
{
    struct vfs *vfs = set->vfs;
    struct log_mark new = { .sector_count = sector_count };
    struct vfs_file *file;

    if (getentropy(&new.salt, sizeof new.salt))
        return error_system(err, "drawing a random number");
    new.salt |= 1; /* unlike an empty sector */
    TRY(vfs->ops->open(vfs, LOG_NAME, VFS_CREATE, &file, err));
    int rc = fill(vfs, file, &new, err);
    if (rc) {
        vfs->ops->close(vfs, file);
        return rc;
    }
    *mark = new;
    *out = file;
    return 0;
}

static uint64_t frame_checksum(const char *copy, size_t size_bytes)
{
    size_t skipped = offsetof(struct frame_header, salt);
    return wire_checksum(copy + skipped, sizeof(struct frame_header) - skipped + size_bytes);
}

int log_write(struct file_set *set, struct vfs_file *file, const struct log_mark *mark,
              uint64_t position, const struct buffer *records, struct error *err)
{
    struct vfs *vfs = set->vfs;
    size_t size = log_frame_sectors(records->size) * SECTOR_BYTES;
    char *frame = memory_zalloc(set->budget, size);
    if (!frame)
        return error_memory(err);

    struct frame_header *header = (struct frame_header *)frame;
    *header = (struct frame_header){ 0, mark->salt, position, records->size };
    memcpy(header + 1, records->data, records->size);
    header->checksum = frame_checksum(frame, records->size);
    memcpy(frame + size / 2, frame, sizeof *header + records->size);

    size_t first = before_wrap(mark, position, size);
    int rc = vfs->ops->write(vfs, file, frame, first, offset_of(mark, position), err);
    if (!rc && first < size)
        rc = vfs->ops->write(vfs, file, frame + first, size - first, offset_of(mark, 0), err);
    memory_free(frame);
    return rc ? rc : vfs->ops->sync(vfs, file, err);
}

static int check_header(struct vfs *vfs, struct vfs_file *file, const struct log_mark *mark,
                        bool *is_worn, struct error *err)
{
    struct log_header expected = { wire_header(LOG_MAGIC), mark->salt };
    char sector[SECTOR_BYTES];
    TRY(vfs->ops->read(vfs, file, sector, sizeof sector, 0, err));

    int sound = (memcmp(sector, &expected, sizeof expected) == 0) +
                (memcmp(sector + HALF_BYTES, &expected, sizeof expected) == 0);
    *is_worn |= sound < 2;
    return sound ? 0 : wire_damaged(err, LOG_NAME, "it does not belong to the manifest");
}

/* The copy of a frame that the manifest does not cover, if one starts `at` bytes into `ring`. */
static const struct frame_header *copy_at(const char *ring, size_t at, const struct log_mark *mark)
{
    const struct frame_header *header = (const struct frame_header *)(ring + at);
    size_t room = mark->sector_count * SECTOR_BYTES - at - sizeof *header;
    bool is_sound = header->salt == mark->salt && header->position >= mark->start &&
                    header->size_bytes <= room &&
                    header->checksum == frame_checksum(ring + at, header->size_bytes);
    return is_sound ? header : NULL;
}

/* Looks at the whole ring, so that a gap cannot pass for the end. */
static int apply_frames(const char *ring, const struct log_mark *mark, struct replay *replay,
                        uint64_t *end, bool *is_worn, struct error *err)
{
    bool lacks_twin = false;
    *end = mark->start;
    for (size_t at = 0; at < mark->sector_count * SECTOR_BYTES; at += HALF_BYTES) {
        const struct frame_header *header = copy_at(ring, at, mark);
        if (!header)
            continue;
        if (header->position > *end)
            return wire_damaged(err, LOG_NAME, "a commit is missing from it");
        if (header->position < *end) {
            lacks_twin = false;
            continue;
        }
        const char *records = (const char *)(header + 1);
        TRY(replay_apply(replay, (struct cursor){ records, records + header->size_bytes }, LOG_NAME,
                         err));
        *end += log_frame_sectors(header->size_bytes);
        *is_worn |= lacks_twin;
        lacks_twin = true;
    }
    return 0;
}

int log_replay(struct vfs_file *file, const struct log_mark *mark, struct replay *replay,
               uint64_t *end, bool *is_worn, struct error *err)
{
    struct vfs *vfs = replay->set->vfs;
    TRY(check_header(vfs, file, mark, is_worn, err));

    size_t size = mark->sector_count * SECTOR_BYTES, first = before_wrap(mark, mark->start, size);
    char *ring = memory_alloc(replay->set->budget, size);
    if (!ring)
        return error_memory(err);
    int rc = vfs->ops->read(vfs, file, ring, first, offset_of(mark, mark->start), err);
    if (!rc)
        rc = vfs->ops->read(vfs, file, ring + first, size - first, offset_of(mark, 0), err);
    if (!rc)
        rc = apply_frames(ring, mark, replay, end, is_worn, err);
    memory_free(ring);
    return rc;
}
