#include "fs/tree/replace.h"

#include <fcntl.h>
#include <string.h>

#include "fs/tree/caller.h"
#include "fs/tree/content.h"
#include "fs/tree/late_work.h"
#include "fs/tree/log.h"
#include "fs/tree/run.h"
#include "fs/tree/sentence.h"
#include "fs/tree/table.h"

struct replace {
    struct handle handle;
    struct load *load; /* from the first byte until a failure */
    struct job job;
    bool busy; /* guards the load */
    pid_t opener;
    bool appends, truncated;
    uint64_t size_bytes;
    struct timespec modified;
    int failure;
    enum {
        NOT_CLOSED,     /* since the last write */
        CLOSED,         /* and synced */
        CLOSED_MID_ROW, /* by a child, which was not told */
        CLOSE_REFUSED,  /* in the middle of a row, and reported */
    } progress;
};

static int refuse_append(struct call *call)
{
    error_format(&call->err, -EOPNOTSUPP, "appending to a table is not supported");
    error_hint(&call->err, "write INSERT to ctl, or replace the whole table");
    return -EOPNOTSUPP;
}

static int check_table_is_new(struct call *call, const char *table)
{
    TRY(late_work_await(call, table));
    return table_exists(call->tree, table) ? refuse_append(call) : 0;
}

/* Ends the load, which also withdraws its checkpoint. */
static void close_load(struct call *call, struct replace *replace)
{
    struct load *load = replace->load;

    if (!load)
        return;
    replace->load = NULL;
    call_leave(call);
    call->tree->engine->ops->load_close(load);
    call_enter(call);
}

/* Every step goes between these two, which make a failure final. */
static int begin_step(struct call *call, struct replace *replace)
{
    call->job = &replace->job;
    TRY(call_claim(call, &replace->busy));
    if (replace->failure)
        call_unclaim(call, &replace->busy);
    return replace->failure;
}

static int end_step(struct call *call, struct replace *replace, int rc)
{
    if (rc) {
        replace->failure = rc;
        close_load(call, replace);
    }
    call_unclaim(call, &replace->busy);
    return rc;
}

static int check_offset(struct call *call, const struct replace *replace, uint64_t offset)
{
    if (offset == OFFSET_APPEND)
        return replace->appends || replace->size_bytes ? 0 : refuse_append(call);
    if (offset == replace->size_bytes)
        return 0;
    error_format(&call->err, -EINVAL, "a table is written from start to end, without seeking");
    return -EINVAL;
}

static int feed_load(struct call *call, struct replace *replace, struct text data)
{
    struct engine *engine = call->tree->engine;
    struct load_request request = { replace->handle.node->subject };
    struct load *load = replace->load;

    input_kind_of(replace->handle.node->name, &request.kind);
    if (!load)
        runs_make_room(call->tree);
    call_leave(call);
    int rc = load ? 0 : engine->ops->load_open(engine, &request, &replace->job, &load, &call->err);
    if (!rc)
        rc = engine->ops->load_write(load, data.data, data.size, &call->err);
    call_enter(call);

    replace->load = load;
    replace->size_bytes += data.size;
    replace->progress = NOT_CLOSED;
    return rc;
}

static int replace_write(struct call *call, struct handle *handle, uint64_t offset,
                         struct text *data)
{
    struct replace *replace = (struct replace *)handle;

    TRY(begin_step(call, replace));
    int rc = check_offset(call, replace, offset);
    return end_step(call, replace, rc ? rc : feed_load(call, replace, *data));
}

int replace_truncate(struct call *call, struct handle *handle, off_t size)
{
    struct replace *replace = (struct replace *)handle;

    TRY(begin_step(call, replace));
    replace->truncated = true;
    return end_step(call, replace, check_offset(call, replace, size));
}

static int checkpoint(struct call *call, struct replace *replace, bool *unfinished)
{
    if (caller_was_killed(call->pid))
        return error_set(&call->err, -ECANCELED, "a writer was killed, so nothing was loaded");
    if (!replace->load || replace->progress == CLOSED)
        return 0;
    if (replace->appends)
        TRY(check_table_is_new(call, replace->handle.node->subject));

    call_leave(call);
    int rc = call->tree->engine->ops->load_checkpoint(replace->load, unfinished, &call->err);
    call_enter(call);
    TRY(rc);
    if (replace->job.cancelled)
        return error_set(&call->err, -ECANCELED,
                         "the close was interrupted, so nothing was loaded");
    replace->progress = CLOSED;
    return 0;
}

static int replace_flush(struct call *call, struct handle *handle)
{
    struct replace *replace = (struct replace *)handle;
    bool unfinished = false;

    TRY(begin_step(call, replace));
    int rc = checkpoint(call, replace, &unfinished);
    if (!rc || !unfinished)
        return end_step(call, replace, rc);

    /* A child's close is not the end. The opener's probably is, but the load can still go on. */
    bool is_opener = caller_process(call->pid) == replace->opener;
    if (replace->progress == CLOSE_REFUSED)
        *call->err.message = '\0';
    else
        replace->progress = is_opener ? CLOSE_REFUSED : CLOSED_MID_ROW;
    end_step(call, replace, 0);
    return is_opener ? rc : 0;
}

/* A checkpoint here would let recovery publish a file that was never closed. */
static int replace_fsync(struct call *call, struct handle *handle)
{
    (void)call;
    return ((struct replace *)handle)->failure;
}

static int replace_read(struct call *call, struct handle *handle, uint64_t offset, size_t size,
                        struct text *out)
{
    (void)handle, (void)offset, (void)size, (void)out;
    return error_set(&call->err, -EBADF, "a descriptor that writes a table cannot read it");
}

static void tell_notes(struct tree *tree, const struct handle *handle,
                       const struct table_view *view)
{
    for (size_t i = 0; i < view->note_count; i++) {
        struct error note;
        error_format(&note, -EINVAL, "note: %s", view->notes[i]);
        error_locate(&note, handle->node, NULL);
        log_error(tree, &note);
        sentence_print(&note, handle->terminal, &tree->budget);
    }
}

static int commit(struct call *call, struct replace *replace)
{
    struct table_view view;

    call_leave(call);
    int rc = call->tree->engine->ops->load_commit(replace->load, &view, &call->err);
    call_enter(call);
    TRY(rc);
    tell_notes(call->tree, &replace->handle, &view);
    rows_unref(view.rows);
    runs_follow_tables(call->tree);
    return 0;
}

static int publish(struct call *call, struct replace *replace)
{
    const char *table = replace->handle.node->subject;
    struct late_work work;

    late_work_begin(call, &work, table);
    int rc = replace->appends && table_exists(call->tree, table) ? refuse_append(call)
                                                                 : commit(call, replace);
    late_work_end(call, &work);
    return rc;
}

static int finish(struct call *call, struct replace *replace)
{
    if (replace->failure || replace->progress == CLOSE_REFUSED)
        return 0;
    if (!replace->load)
        return error_set(&call->err, -EINVAL, "nothing was written, so nothing was loaded");
    if (replace->progress == NOT_CLOSED)
        return error_set(&call->err, -ECANCELED, "the file was not closed, so nothing was loaded");
    return publish(call, replace);
}

static void replace_release(struct call *call, struct handle *handle)
{
    struct replace *replace = (struct replace *)handle;

    report_to_opener(call, handle, finish(call, replace));
    close_load(call, replace);
    if (handle->node->state == replace)
        handle->node->state = NULL;
}

static const struct handle_ops replace_ops = {
    .read = replace_read,
    .write = replace_write,
    .flush = replace_flush,
    .fsync = replace_fsync,
    .release = replace_release,
};

/* Whichever of two writers came second would lose or overwrite the appended rows. */
static int check_no_rival(struct call *call, const char *table)
{
    struct handle *handle;

    LIST_FOREACH (handle, &call->tree->handles, link) {
        const struct replace *rival = (struct replace *)handle;
        if (handle->ops == &replace_ops && !rival->failure &&
            strcmp(handle->node->subject, table) == 0)
            return refuse_append(call);
    }
    return 0;
}

int replace_open(struct call *call, struct node *node, int flags, struct handle **out)
{
    bool appends = flags & O_APPEND;

    if (appends) {
        TRY(check_table_is_new(call, node->subject));
        TRY(check_no_rival(call, node->subject));
    }
    struct replace *replace = handle_create(call, node, &replace_ops, sizeof *replace);
    if (!replace)
        return -ENOMEM;
    replace->handle.terminal = caller_open_terminal(call->pid, call->uid);
    replace->opener = caller_process(call->pid);
    replace->appends = appends;
    replace->truncated = flags & O_TRUNC;
    replace->modified = time_of_day();
    node->state = replace;
    *out = &replace->handle;
    return 0;
}

bool replace_describe(const struct node *node, struct stat *stat)
{
    const struct replace *replace = node->state;

    if (!replace || (!replace->truncated && !replace->size_bytes))
        return false;
    stat->st_size = (off_t)replace->size_bytes;
    stat->st_blksize = LARGE_BLOCK_BYTES;
    stat->st_mtim = replace->modified;
    return true;
}
