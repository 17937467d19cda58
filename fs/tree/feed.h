/* feed.h: a descriptor that feeds a load; what replace.c and append.c share.
 *
 * F1. A failure other than a close in the middle of a row is final.
 */
#pragma once

#include "fs/tree/node.h"

struct feed {
    struct handle handle;
    enum load_mode mode;
    struct load *load; /* from the first byte until a failure */
    struct job job;
    struct work work;
    bool busy; /* guards the load */
    pid_t opener;
    bool truncated; /* the writer sees a file of only what it has written */
    uint64_t size_bytes;
    uint64_t row_count; /* committed so far */
    struct timespec modified;
    int failure;
    enum {
        NOT_CLOSED,     /* since the last write */
        CLOSED,         /* and synced */
        CLOSED_MID_ROW, /* by a child, which was not told */
        CLOSE_REFUSED,  /* in the middle of a row, and reported */
    } progress;
};

/* A zeroed handle of `size` bytes that starts with a feed, or NULL. */
void *feed_create(struct call *call, struct node *node, const struct handle_ops *ops, size_t size,
                  enum load_mode mode) MUST_CHECK;
/* Ends the load, which also withdraws its checkpoint. */
void feed_release(struct call *call, struct feed *feed);

/* Every step goes between these two, which make a failure final. */
int feed_begin_step(struct call *call, struct feed *feed) MUST_CHECK;
int feed_end_step(struct call *call, struct feed *feed, int rc);

/* As the engine's load_checkpoint() and load_commit(). They tell the notes of what is committed. */
int feed_checkpoint(struct call *call, struct feed *feed, bool *unfinished) MUST_CHECK;
int feed_commit(struct call *call, struct feed *feed) MUST_CHECK;

/* Ends the step of a close that a checkpoint has answered. */
int feed_end_close(struct call *call, struct feed *feed, int rc, bool unfinished) MUST_CHECK;

int feed_read(struct call *call, struct handle *handle, uint64_t offset, size_t size,
              struct text *out) MUST_CHECK;
int feed_write(struct call *call, struct handle *handle, uint64_t offset, struct text *data)
    MUST_CHECK;
int feed_truncate(struct call *call, struct handle *handle, off_t size) MUST_CHECK;

/* If the node is being written, gives its size as the writer sees it. Until the writer truncates
 * or writes, it is the table's: a seek to the end must not lead to offset 0. */
bool feed_describe(const struct node *node, struct stat *stat);
