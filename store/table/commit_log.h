/* commit_log.h: the commits since the manifest, as frames in a ring of sectors.
 *
 * G1. The file is written in full when it is made, so a commit only overwrites: its sync has no
 *     metadata to wait for, and needs no free space.
 * G2. A frame has its sectors to itself, so a torn write spares the frames before it.
 * G3. A frame holds its records twice. A flipped byte thus costs nothing, and cannot make the last
 *     commit pass for one that was torn.
 *
 * A position counts sectors since the log was made, and never repeats.
 */
#pragma once

#include "store/table/record.h"

#define LOG_NAME "log"

/* What the manifest says of the log. */
struct log_mark {
    uint64_t sector_count; /* 0 if there is no log yet */
    uint64_t salt;         /* random, so that no user's data can pass for a frame */
    uint64_t start;        /* the first frame that the manifest does not cover */
};

/* Makes a durable, empty log, and fills in `mark`. */
int log_create(struct file_set *set, uint64_t sector_count, struct log_mark *mark,
               struct vfs_file **out, struct error *err) MUST_CHECK;

/* Applies the frames from mark->start on, and sets `*end` to the position after them. Sets
 * `*is_worn` if it had to use a second copy for any but the last, which may just be torn. */
int log_replay(struct vfs_file *file, const struct log_mark *mark, struct replay *replay,
               uint64_t *end, bool *is_worn, struct error *err) MUST_CHECK;

/* The sectors that a frame of so many bytes of records takes. */
uint64_t log_frame_sectors(size_t size_bytes);

/* Writes and syncs a frame. After a failure it may be on the disk or not. */
int log_write(struct file_set *set, struct vfs_file *file, const struct log_mark *mark,
              uint64_t position, const struct buffer *records, struct error *err) MUST_CHECK;
