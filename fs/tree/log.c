#include "fs/tree/log.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "fs/tree/caller.h"
#include "fs/tree/content.h"
#include "fs/tree/late_work.h"
#include "fs/tree/sentence.h"

enum { LOG_MAX_BYTES = 256 << 10 };

/* Writes the path of a node, with a `/` at the end unless it is the root's. */
static void directory_path(const struct node *node, char *path, size_t capacity)
{
    *path = '\0';
    if (!node->parent)
        return;
    directory_path(node->parent, path, capacity);

    size_t size = strlen(path);
    snprintf(path + size, capacity - size, "%s/", node->name);
}

void node_path(const struct node *node, char *path, size_t capacity)
{
    directory_path(node->parent, path, capacity);

    size_t size = strlen(path);
    snprintf(path + size, capacity - size, "%s", node->name);
}

void error_locate(struct error *err, const struct node *node, const char *name)
{
    char path[sizeof err->message];

    if (!name && !node->parent)
        return;
    directory_path(name ? node : node->parent, path, sizeof path);
    error_prefix(err, "%s%s", path, name ? name : node->name);
}

/* Dropping half at once lets `tail -f` see a truncation, and keeps the cost per line constant. */
static void drop_older_half(struct buffer *log)
{
    const char *end = memchr(log->data + log->size / 2, '\n', log->size - log->size / 2);

    buffer_consume(log, end + 1 - log->data);
}

void log_error(struct tree *tree, const struct error *err)
{
    struct buffer *log = &tree->log;
    struct tm now;
    char stamp[32];

    if (log->size > LOG_MAX_BYTES)
        drop_older_half(log);
    tree->log_modified = time_of_day();
    strftime(stamp, sizeof stamp, "%FT%TZ ", gmtime_r(&tree->log_modified.tv_sec, &now));

    size_t old_size = log->size;
    buffer_puts(log, stamp);
    sentence_append(err, log);
    if (log->failed) {
        log->size = old_size;
        log->failed = false;
    }
}

void log_notes(struct tree *tree, const struct load_report *report, const struct node *directory,
               const char *name, int terminal)
{
    for (size_t i = 0; i < report->note_count; i++) {
        struct error note;
        error_format(&note, -EINVAL, "note: %s", report->notes[i]);
        error_locate(&note, directory, name);
        log_error(tree, &note);
        sentence_print(&note, terminal, &tree->budget);
    }
}

void tell_caller(struct call *call, const struct error *err)
{
    int terminal = call->abandoned ? -1 : caller_open_terminal(call->pid, call->uid);

    sentence_print(err, terminal, &call->tree->budget);
    if (terminal >= 0)
        close(terminal);
}

/* Logs the call's failure if it has a sentence, and says whether it had. */
static bool log_failure(struct call *call, const struct node *node, const char *name, int rc)
{
    if (!rc || !*call->err.message)
        return false;
    error_locate(&call->err, node, name);
    log_error(call->tree, &call->err);
    return true;
}

int report(struct call *call, const struct node *node, const char *name, int rc)
{
    if (log_failure(call, node, name, rc))
        tell_caller(call, &call->err);
    return rc;
}

int report_to_opener(struct call *call, const struct handle *handle, int rc)
{
    if (log_failure(call, handle->node, NULL, rc))
        sentence_print(&call->err, handle->terminal, &call->tree->budget);
    return rc;
}

static int log_getattr(struct call *call, struct node *node, struct stat *stat)
{
    (void)node;
    TRY(late_work_await(call, NULL));
    stat->st_size = (off_t)call->tree->log.size;
    stat->st_mtim = call->tree->log_modified;
    return 0;
}

static int log_read(struct call *call, struct handle *handle, uint64_t offset, size_t size,
                    struct text *out)
{
    (void)handle;
    TRY(late_work_await(call, NULL));
    *out = buffer_range(&call->tree->log, offset, size);
    return 0;
}

static const struct handle_ops log_ops = { .read = log_read };

static int log_open(struct call *call, struct node *node, int flags, struct handle **out)
{
    TRY(node_check_read_only(call, flags));
    *out = handle_create(call, node, &log_ops, sizeof **out);
    return *out ? 0 : -ENOMEM;
}

const struct node_kind log_kind = {
    .mode = S_IFREG | 0444,
    .identity = NODE_CACHED,
    .getattr = log_getattr,
    .open = log_open,
};
