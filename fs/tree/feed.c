#include "fs/tree/feed.h"

#include "fs/tree/caller.h"
#include "fs/tree/content.h"
#include "fs/tree/log.h"
#include "fs/tree/run.h"

void *feed_create(struct call *call, struct node *node, const struct handle_ops *ops, size_t size,
                  enum load_mode mode)
{
    struct feed *feed = handle_create(call, node, ops, size);
    if (!feed)
        return NULL;

    feed->handle.terminal = caller_open_terminal(call->pid, call->uid);
    feed->mode = mode;
    feed->opener = caller_process(call->pid);
    feed->modified = time_of_day();
    node->state = feed;
    return feed;
}

static void close_load(struct call *call, struct feed *feed)
{
    struct load *load = feed->load;

    work_end(&feed->work);
    if (!load)
        return;
    feed->load = NULL;
    call_leave(call);
    call->tree->engine->ops->load_close(load);
    call_enter(call);
}

void feed_release(struct call *call, struct feed *feed)
{
    close_load(call, feed);
    if (feed->handle.node->state == feed)
        feed->handle.node->state = NULL;
}

int feed_begin_step(struct call *call, struct feed *feed)
{
    call->job = &feed->job;
    TRY(call_claim(call, &feed->busy));
    if (feed->failure)
        call_unclaim(call, &feed->busy);
    return feed->failure;
}

int feed_end_step(struct call *call, struct feed *feed, int rc)
{
    if (rc) {
        feed->failure = rc;
        close_load(call, feed);
    }
    call_unclaim(call, &feed->busy);
    return rc;
}

static int check_offset(struct call *call, const struct feed *feed, uint64_t offset)
{
    if (offset == OFFSET_APPEND ? feed->mode == LOAD_STREAM || feed->size_bytes
                                : feed->mode == LOAD_REPLACE && offset == feed->size_bytes)
        return 0;
    return error_set(&call->err, -EINVAL, "a table is written from start to end, without seeking");
}

static int write_load(struct call *call, struct feed *feed, struct text data)
{
    struct engine *engine = call->tree->engine;
    struct load_request request = { feed->handle.node->subject, .mode = feed->mode };
    struct load *load = feed->load;

    input_kind_of(feed->handle.node->name, &request.kind);
    if (!load) {
        runs_make_room(call->tree);
        work_begin(&feed->work, &call->tree->work, &feed->job, call->uid,
                   feed->mode == LOAD_STREAM ? "append" : "load", string_text(request.table));
    }
    call_leave(call);
    int rc = load ? 0 : engine->ops->load_open(engine, &request, &feed->job, &load, &call->err);
    if (!rc)
        rc = engine->ops->load_write(load, data.data, data.size, &call->err);
    call_enter(call);

    feed->load = load;
    feed->size_bytes += data.size;
    feed->progress = NOT_CLOSED;
    return rc;
}

int feed_write(struct call *call, struct handle *handle, uint64_t offset, struct text *data)
{
    struct feed *feed = (struct feed *)handle;

    TRY(feed_begin_step(call, feed));
    int rc = job_check(&feed->job, &call->err);
    if (!rc)
        rc = check_offset(call, feed, offset);
    return feed_end_step(call, feed, rc ? rc : write_load(call, feed, *data));
}

int feed_truncate(struct call *call, struct handle *handle, off_t size)
{
    struct feed *feed = (struct feed *)handle;

    TRY(feed_begin_step(call, feed));
    feed->truncated = true;
    return feed_end_step(call, feed, check_offset(call, feed, size));
}

int feed_read(struct call *call, struct handle *handle, uint64_t offset, size_t size,
              struct text *out)
{
    (void)handle, (void)offset, (void)size, (void)out;
    return error_set(&call->err, -EBADF, "a descriptor that writes a table cannot read it");
}

static void follow_commit(struct tree *tree, struct feed *feed)
{
    const struct node *node = feed->handle.node;
    struct load_report report = tree->engine->ops->load_report(feed->load);

    feed->row_count = report.row_count;
    log_notes(tree, &report, node->parent, node->name, feed->handle.terminal);
    runs_follow_tables(tree);
}

int feed_checkpoint(struct call *call, struct feed *feed, bool *unfinished)
{
    call_leave(call);
    int rc = call->tree->engine->ops->load_checkpoint(feed->load, unfinished, &call->err);
    call_enter(call);
    if (feed->mode == LOAD_STREAM)
        follow_commit(call->tree, feed);
    return rc;
}

int feed_commit(struct call *call, struct feed *feed)
{
    call_leave(call);
    int rc = call->tree->engine->ops->load_commit(feed->load, NULL, &call->err);
    call_enter(call);
    follow_commit(call->tree, feed);
    return rc;
}

int feed_end_close(struct call *call, struct feed *feed, int rc, bool unfinished)
{
    if (!rc || !unfinished)
        return feed_end_step(call, feed, rc);

    /* A child's close is not the end. The opener's probably is, but the load can still go on. */
    bool is_opener = caller_process(call->pid) == feed->opener;
    if (feed->progress == CLOSE_REFUSED)
        *call->err.message = '\0';
    else
        feed->progress = is_opener ? CLOSE_REFUSED : CLOSED_MID_ROW;
    feed_end_step(call, feed, 0);
    return is_opener ? rc : 0;
}

bool feed_describe(const struct node *node, struct stat *stat)
{
    const struct feed *feed = node->state;

    if (!feed || (!feed->truncated && (!feed->size_bytes || feed->mode == LOAD_STREAM)))
        return false;
    stat->st_size = (off_t)feed->size_bytes;
    stat->st_blksize = LARGE_BLOCK_BYTES;
    stat->st_mtim = feed->modified;
    return true;
}
