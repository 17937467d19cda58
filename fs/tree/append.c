#include "fs/tree/append.h"

#include "fs/tree/caller.h"
#include "fs/tree/feed.h"
#include "fs/tree/janitor.h"
#include "fs/tree/late_work.h"
#include "fs/tree/log.h"
#include "fs/tree/table.h"

#define COMMIT_DELAY_NS NANOS_PER_SECOND
#define BUSY_RETRY_NS (20 * NANOS_PER_MILLI)

struct appender {
    struct feed feed;
    struct tree *tree;
    int64_t due_ns; /* NEVER if nothing has come since the last commit */
    bool ends_line, writer_was_killed;
};

static int commit_rows(struct call *call, struct appender *append, bool *unfinished)
{
    if (!append->feed.load)
        return 0;
    append->due_ns = NEVER;
    int rc = feed_checkpoint(call, &append->feed, unfinished);
    append->feed.truncated &= !append->feed.row_count;
    return rc;
}

static int end_step_with_commit(struct call *call, struct appender *append)
{
    bool unfinished = false;
    int rc = commit_rows(call, append, &unfinished);

    return feed_end_step(call, &append->feed, unfinished ? 0 : rc);
}

/* A step in which a row that is not finished is no fault. */
static int commit_whole_rows(struct call *call, struct appender *append)
{
    TRY(feed_begin_step(call, &append->feed));
    return end_step_with_commit(call, append);
}

static int append_write(struct call *call, struct handle *handle, uint64_t offset,
                        struct text *data)
{
    struct appender *append = (struct appender *)handle;

    /* A writer that never pauses leaves the janitor no turn. */
    if (runtime_clock_ns() >= append->due_ns)
        TRY(commit_whole_rows(call, append));
    TRY(feed_write(call, handle, offset, data));
    append->ends_line = data->size && data->data[data->size - 1] == '\n';
    append->writer_was_killed = false;
    append->due_ns = MIN(append->due_ns, runtime_clock_ns() + COMMIT_DELAY_NS);
    janitor_wake(call->tree, append->due_ns);
    return 0;
}

static int append_fsync(struct call *call, struct handle *handle)
{
    return commit_whole_rows(call, (struct appender *)handle);
}

static int append_flush(struct call *call, struct handle *handle)
{
    struct appender *append = (struct appender *)handle;
    struct feed *feed = &append->feed;
    bool unfinished = false;

    call->purpose = CALL_KEEPS;
    if (feed->load && !append->ends_line)
        append->writer_was_killed |= caller_was_killed(call->pid);
    TRY(feed_begin_step(call, feed));
    int rc = commit_rows(call, append, &unfinished);
    if (!rc)
        feed->progress = CLOSED;
    return feed_end_close(call, feed, rc, unfinished);
}

static int finish(struct call *call, struct appender *append)
{
    struct feed *feed = &append->feed;
    bool is_cut_off = append->writer_was_killed || feed->progress == NOT_CLOSED;

    if (!feed->load || (feed->progress == CLOSE_REFUSED && !is_cut_off))
        return 0;
    if (!is_cut_off) {
        TRY(feed_begin_step(call, feed));
        return feed_end_step(call, feed, feed_commit(call, feed));
    }
    TRY(commit_whole_rows(call, append));
    if (append->ends_line)
        return 0;
    return error_set(&call->err, -ECANCELED, "%s, so a last row with no line end was dropped",
                     append->writer_was_killed ? "a writer was killed" : "the file was not closed");
}

static void append_release(struct call *call, struct handle *handle)
{
    struct appender *append = (struct appender *)handle;
    struct late_work work;

    /* A commit that was due may be running, and may fail. */
    late_work_begin(call, &work, handle->node->subject);
    append->due_ns = NEVER;
    if (!call_claim(call, &append->feed.busy))
        call_unclaim(call, &append->feed.busy);
    report_to_opener(call, handle, finish(call, append));
    late_work_end(call, &work);
    feed_release(call, &append->feed);
}

static const struct handle_ops append_ops = {
    .read = feed_read,
    .write = append_write,
    .flush = append_flush,
    .fsync = append_fsync,
    .release = append_release,
};

int append_open(struct call *call, struct node *node, struct handle **out)
{
    int rc = table_check_exists(call, node->subject);
    if (rc && rc != -ENOENT)
        return rc;
    struct appender *append = feed_create(call, node, &append_ops, sizeof *append, LOAD_STREAM);
    if (!append)
        return -ENOMEM;

    append->due_ns = NEVER;
    append->tree = call->tree;
    append->feed.truncated = rc == -ENOENT;
    *out = &append->feed.handle;
    return 0;
}

/* The feed has been claimed for it, and so is not released before it ends. */
static void *commit_main(void *context)
{
    struct appender *append = context;
    struct call call = { .tree = append->tree, .job = &append->feed.job };

    tree_lock(call.tree);
    report_to_opener(&call, &append->feed.handle, end_step_with_commit(&call, append));
    tree_unlock(call.tree);
    return NULL;
}

/* A commit may wait for an UPDATE of its table, or for a server, and must hold up nothing else. */
static void start_commit(struct appender *append)
{
    pthread_t thread;

    if (pthread_create(&thread, NULL, commit_main, append))
        return;
    pthread_detach(thread);
    append->feed.busy = true;
    append->due_ns = NEVER;
}

int64_t appends_commit_if_due(struct tree *tree)
{
    int64_t now_ns = runtime_clock_ns(), next_ns = NEVER;
    struct handle *handle;

    LIST_FOREACH (handle, &tree->handles, link) {
        struct appender *append = (struct appender *)handle;
        if (handle->ops != &append_ops || append->feed.failure)
            continue;
        if (append->due_ns <= now_ns && !append->feed.busy)
            start_commit(append);
        next_ns = MIN(next_ns, MAX(append->due_ns, now_ns + BUSY_RETRY_NS));
    }
    return next_ns;
}
