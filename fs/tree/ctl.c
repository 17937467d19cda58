#include "fs/tree/ctl.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "fs/tree/backup.h"
#include "fs/tree/caller.h"
#include "fs/tree/connection.h"
#include "fs/tree/ctl_protocol.h"
#include "fs/tree/late_work.h"
#include "fs/tree/log.h"
#include "fs/tree/run.h"
#include "fs/tree/stream_file.h"

struct ctl {
    struct handle handle;
    struct connection connection;
    struct backup *backup;
    bool busy; /* guards those two */
    bool may_send;
    bool is_client; /* of ctl_protocol.h */
    bool holder_was_killed;
    struct error failure;
};

static int begin_step(struct call *call, struct ctl *ctl)
{
    TRY(call_claim(call, &ctl->busy));
    call->job = &ctl->connection.job;
    if (ctl->failure.code)
        call_unclaim(call, &ctl->busy);
    return ctl->failure.code;
}

static int end_step(struct call *call, struct ctl *ctl, int rc)
{
    if (rc)
        ctl->failure = call->err;
    if (rc && ctl->is_client) {
        error_locate(&call->err, ctl->handle.node, NULL);
        log_error(call->tree, &call->err);
        *call->err.message = '\0';
    }
    call_unclaim(call, &ctl->busy);
    return rc;
}

/* Runs the statements that `text` completes, or without it the unfinished one. */
static int run_input(struct call *call, struct ctl *ctl, struct text *text)
{
    uint64_t generation = tree_engine_status(call->tree).generation;

    runs_make_room(call->tree);
    call_leave(call);
    int rc = text ? connection_write(&ctl->connection, text, &call->err)
                  : connection_finish(&ctl->connection, &call->err);
    call_enter(call);
    if (tree_engine_status(call->tree).generation != generation)
        runs_follow_tables(call->tree);
    return rc;
}

static int feed_load(struct call *call, struct ctl *ctl, struct text bytes)
{
    call_leave(call);
    int rc = connection_feed(&ctl->connection, bytes, &call->err);
    call_enter(call);
    return rc;
}

/* A CANCEL that comes alone must not wait for the work that it is meant to stop, nor a server's
 * transaction for work that may be waiting for its locks. */
static int await_earlier_work(struct call *call, struct ctl *ctl, struct text input)
{
    struct sql_splitter splitter = { 0 }, after = { 0 };

    if (!ctl->busy && ctl->connection.is_in_transaction && call->tree->engine->is_remote)
        return 0;
    if (!ctl->busy && !input.size && connection_rest_is(&ctl->connection, "cancel"))
        return 0;
    if (sql_starts_with(input, "cancel")) {
        size_t size = sql_split(&splitter, input);
        if (size)
            sql_split(&after, (struct text){ input.data + size, input.size - size });
        if (!after.has_tokens)
            return 0;
    }
    return late_work_await(call, NULL);
}

static int ctl_write(struct call *call, struct handle *handle, uint64_t offset, struct text *data)
{
    struct ctl *ctl = (struct ctl *)handle;

    (void)offset;
    TRY(await_earlier_work(call, ctl, *data));
    TRY(begin_step(call, ctl));
    return end_step(call, ctl,
                    ctl->connection.is_loading ? feed_load(call, ctl, *data)
                                               : run_input(call, ctl, data));
}

static int read_backup(struct call *call, struct ctl *ctl, size_t size, struct text *out)
{
    call->purpose = CALL_CHANGES; /* an abandoned read would lose its bytes */
    TRY(begin_step(call, ctl));
    call_leave(call);
    int rc = backup_read(ctl->backup, size, out, &call->err);
    call_enter(call);
    return end_step(call, ctl, rc);
}

static int ctl_read(struct call *call, struct handle *handle, uint64_t offset, size_t size,
                    struct text *out)
{
    struct ctl *ctl = (struct ctl *)handle;
    struct connection *connection = &ctl->connection;

    (void)offset;
    if (ctl->backup)
        return read_backup(call, ctl, size, out);
    call->purpose = CALL_STREAMS;
    TRY(begin_step(call, ctl));
    *out = text_empty;
    int rc = connection->has_result ? stream_read(call, &connection->result, size, out) : 0;
    if (rc || (!out->size && !call->abandoned)) {
        call_leave_if_remote(call);
        connection_end_result(connection);
        call_enter_if_remote(call);
    }
    return end_step(call, ctl, rc);
}

static int run_sent(struct call *call, struct ctl *ctl, struct ctl_input *input)
{
    struct text text = { input->text, MIN(input->size, sizeof input->text) };

    input->format[sizeof input->format - 1] = '\0';
    ctl->connection.format = format_find(input->format);
    TRY(run_input(call, ctl, input->is_end ? NULL : &text));
    input->size = text.size;
    return 0;
}

static int ctl_send(struct call *call, struct ctl *ctl, struct ctl_input *input)
{
    if (!ctl->may_send)
        return -EBADF;
    ctl->is_client = true;
    size_t size = input->is_end ? 0 : MIN(input->size, sizeof input->text);
    TRY(await_earlier_work(call, ctl, (struct text){ input->text, size }));
    TRY(begin_step(call, ctl));
    return end_step(call, ctl, run_sent(call, ctl, input));
}

static int ctl_tell_outcome(struct call *call, struct ctl *ctl, struct ctl_outcome *out)
{
    TRY(call_claim(call, &ctl->busy));
    out->row_count = ctl->connection.row_count;
    out->failure = ctl->failure;
    call_unclaim(call, &ctl->busy);
    return 0;
}

static int open_load(struct call *call, struct ctl *ctl, struct ctl_load *input)
{
    const char *options[CTL_MAX_OPTIONS], *word = input->words;
    const char *last = input->words + sizeof input->words - 1;
    struct load_request request = { word, input->kind, input->appends ? LOAD_APPEND : LOAD_REPLACE,
                                    .options = options };

    input->words[sizeof input->words - 1] = '\0';
    while (request.option_count < MIN(input->option_count, CTL_MAX_OPTIONS) &&
           (word += strlen(word) + 1) <= last)
        options[request.option_count++] = word;
    if (request.option_count != input->option_count || !*request.table ||
        request.kind.format > INPUT_PARQUET || request.kind.compression > INPUT_ZSTD)
        return error_set(&call->err, -EINVAL, "a malformed request to load");
    if (call->tree->read_only)
        return error_set(&call->err, -EROFS, "the database is mounted read-only");
    runs_make_room(call->tree);
    call_leave(call);
    int rc = connection_load(&ctl->connection, &request, &call->err);
    call_enter(call);
    return rc;
}

static int commit_load(struct call *call, struct ctl *ctl)
{
    const struct load_report *report = &ctl->connection.report;

    call_leave(call);
    int rc = connection_commit(&ctl->connection, &call->err);
    call_enter(call);
    TRY(rc);
    for (size_t i = 0; i < report->note_count; i++) {
        struct error note;
        error_format(&note, -EINVAL, "colfs load: note: %s", report->notes[i]);
        log_error(call->tree, &note);
    }
    runs_follow_tables(call->tree);
    return 0;
}

static int tell_report(const struct load_report *report, struct ctl_report *out)
{
    out->row_count = report->row_count;
    out->note_count = report->note_count;
    snprintf(out->note, sizeof out->note, "%s",
             out->index < report->note_count ? report->notes[out->index] : "");
    return 0;
}

static int ctl_load(struct call *call, struct ctl *ctl, unsigned command, void *argument)
{
    if (!ctl->may_send)
        return -EBADF;
    ctl->is_client = true;
    TRY(late_work_await(call, NULL));
    TRY(begin_step(call, ctl));
    return end_step(call, ctl,
                    command == CTL_LOAD     ? open_load(call, ctl, argument)
                    : command == CTL_COMMIT ? commit_load(call, ctl)
                                            : tell_report(&ctl->connection.report, argument));
}

static int ctl_backup(struct call *call, struct ctl *ctl)
{
    if (!ctl->may_send || ctl->backup)
        return -EBADF;
    ctl->is_client = true;
    TRY(late_work_await(call, NULL));
    TRY(begin_step(call, ctl));
    return end_step(call, ctl,
                    ctl->backup ? 0 : backup_start(call, &ctl->connection.job, &ctl->backup));
}

static int ctl_tell_progress(const struct job *job, struct ctl_progress *out)
{
    *out = (struct ctl_progress){ job->rows_done, job->rows_total };
    return 0;
}

static int ctl_ioctl(struct call *call, struct handle *handle, unsigned command, void *argument)
{
    if (command == CTL_SEND)
        return ctl_send(call, (struct ctl *)handle, argument);
    if (command == CTL_OUTCOME)
        return ctl_tell_outcome(call, (struct ctl *)handle, argument);
    if (command == CTL_LOAD || command == CTL_COMMIT || command == CTL_REPORT)
        return ctl_load(call, (struct ctl *)handle, command, argument);
    if (command == CTL_PROGRESS)
        return ctl_tell_progress(&((struct ctl *)handle)->connection.job, argument);
    if (command == CTL_BACKUP)
        return ctl_backup(call, (struct ctl *)handle);
    return -ENOTTY;
}

static int ctl_flush(struct call *call, struct handle *handle)
{
    ((struct ctl *)handle)->holder_was_killed |= caller_was_killed(call->pid);
    return 0;
}

/* Refuses a last statement that may be only the first half of what was meant. */
static int check_rest(struct call *call, const struct ctl *ctl)
{
    const char *reason = NULL;

    if (ctl->holder_was_killed)
        reason = "a writer was killed";
    else if (call->tree->stopping)
        reason = "the database is being unmounted";
    else if (connection_rest_is(&ctl->connection, "delete") ||
             connection_rest_is(&ctl->connection, "update"))
        reason = "a DELETE or UPDATE needs one";
    if (!reason)
        return 0;
    return error_set(&call->err, -ECANCELED, "a last statement with no \";\" was not run: %s",
                     reason);
}

static int run_rest(struct call *call, struct ctl *ctl)
{
    struct late_work work;

    TRY(check_rest(call, ctl));
    call->job = &ctl->connection.job;
    ctl->connection.format = NULL;
    if (connection_rest_is(&ctl->connection, "cancel"))
        return run_input(call, ctl, NULL);
    late_work_begin(call, &work, NULL);
    int rc = run_input(call, ctl, NULL);
    late_work_end(call, &work);
    return rc;
}

static void ctl_release(struct call *call, struct handle *handle)
{
    struct ctl *ctl = (struct ctl *)handle;

    stream_stop_reader(call, &ctl->connection.job, &ctl->busy);
    if (!ctl->is_client && !ctl->failure.code && connection_has_rest(&ctl->connection))
        report_to_opener(call, handle, run_rest(call, ctl));
    if (!ctl->is_client && ctl->connection.is_in_transaction)
        report_to_opener(
            call, handle,
            error_set(&call->err, -ECANCELED, "a transaction was left open, and was rolled back"));
    call_leave(call);
    backup_destroy(ctl->backup);
    connection_fini(&ctl->connection);
    call_enter(call);
}

static const struct handle_ops ctl_ops = {
    .is_stream = true,
    .read = ctl_read,
    .write = ctl_write,
    .ioctl = ctl_ioctl,
    .flush = ctl_flush,
    .release = ctl_release,
};

static int ctl_open(struct call *call, struct node *node, int flags, struct handle **out)
{
    bool can_read = (flags & O_ACCMODE) != O_WRONLY, can_write = (flags & O_ACCMODE) != O_RDONLY;
    bool is_owner = tree_is_owner(call->tree, call->uid);

    if (!is_owner && !can_read) {
        error_format(&call->err, -EACCES, "only the database's owner can change it");
        error_hint(&call->err, "query it with colfs sql, or through queries/");
        return -EACCES;
    }
    struct ctl *ctl = handle_create(call, node, &ctl_ops, sizeof *ctl);
    if (!ctl)
        return -ENOMEM;

    int rc = connection_init(&ctl->connection, call->tree->engine,
                             !is_owner  ? SCOPE_READER
                             : can_read ? SCOPE_SESSION
                                        : SCOPE_ENGINE,
                             can_read ? format_find("csv") : NULL, &call->err);
    if (rc) {
        handle_destroy(&ctl->handle);
        return rc;
    }
    ctl->connection.work_list = &call->tree->work;
    ctl->connection.user = call->uid;
    ctl->handle.terminal = caller_open_terminal(call->pid, call->uid);
    ctl->may_send = can_read && (can_write || call->tree->read_only);
    *out = &ctl->handle;
    return 0;
}

const struct node_kind ctl_kind = {
    .mode = S_IFREG | 0600,
    .shared_mode = S_IRGRP | S_IWGRP,
    .identity = NODE_FRESH,
    .getattr = stream_file_getattr,
    .setattr = node_ignore_change,
    .open = ctl_open,
};
