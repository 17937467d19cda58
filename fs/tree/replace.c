#include "fs/tree/replace.h"

#include <fcntl.h>

#include "fs/tree/caller.h"
#include "fs/tree/feed.h"
#include "fs/tree/late_work.h"
#include "fs/tree/log.h"

static int checkpoint(struct call *call, struct feed *feed, bool *unfinished)
{
    if (caller_was_killed(call->pid))
        return error_set(&call->err, -ECANCELED, "a writer was killed, so nothing was loaded");
    if (!feed->load || feed->progress == CLOSED)
        return 0;
    TRY(feed_checkpoint(call, feed, unfinished));
    if (feed->job.cancelled)
        return error_set(&call->err, -ECANCELED,
                         "the close was interrupted, so nothing was loaded");
    feed->progress = CLOSED;
    return 0;
}

static int replace_flush(struct call *call, struct handle *handle)
{
    struct feed *feed = (struct feed *)handle;
    bool unfinished = false;

    TRY(feed_begin_step(call, feed));
    int rc = checkpoint(call, feed, &unfinished);
    return feed_end_close(call, feed, rc, unfinished);
}

/* A checkpoint here would let recovery publish a file that was never closed. */
static int replace_fsync(struct call *call, struct handle *handle)
{
    (void)call;
    return ((struct feed *)handle)->failure;
}

static int finish(struct call *call, struct feed *feed)
{
    if (feed->failure || feed->progress == CLOSE_REFUSED)
        return 0;
    if (!feed->load)
        return error_set(&call->err, -EINVAL, "nothing was written, so nothing was loaded");
    if (feed->progress == NOT_CLOSED)
        return error_set(&call->err, -ECANCELED, "the file was not closed, so nothing was loaded");

    struct late_work work;
    late_work_begin(call, &work, feed->handle.node->subject);
    int rc = feed_commit(call, feed);
    late_work_end(call, &work);
    return rc;
}

static void replace_release(struct call *call, struct handle *handle)
{
    report_to_opener(call, handle, finish(call, (struct feed *)handle));
    feed_release(call, (struct feed *)handle);
}

static const struct handle_ops replace_ops = {
    .read = feed_read,
    .write = feed_write,
    .flush = replace_flush,
    .fsync = replace_fsync,
    .release = replace_release,
};

int replace_open(struct call *call, struct node *node, int flags, struct handle **out)
{
    struct feed *feed = feed_create(call, node, &replace_ops, sizeof *feed, LOAD_REPLACE);
    if (!feed)
        return -ENOMEM;

    feed->truncated = flags & O_TRUNC;
    *out = &feed->handle;
    return 0;
}
