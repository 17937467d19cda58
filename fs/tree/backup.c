#include "fs/tree/backup.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "fs/tree/ctl_protocol.h"
#include "fs/tree/query_directory.h"

enum { PIPE_BYTES = 1 << 20 };

struct backup {
    struct vfs sink;
    struct engine *engine;
    struct job *job;
    struct work work;
    struct buffer queries; /* their records, of the moment at which it began */
    int pipe[2];
    pthread_t thread;
    bool is_running;
    struct error failure;
    char bytes[PIPE_BYTES];
};

static int send_bytes(struct backup *backup, const char *data, size_t size, struct error *err)
{
    for (size_t at = 0; at < size;) {
        ssize_t sent = TEMP_FAILURE_RETRY(write(backup->pipe[1], data + at, size - at));
        if (sent < 0)
            return error_system(err, "sending the backup");
        at += sent;
    }
    return 0;
}

static int send_record(struct vfs *sink, struct ctl_record record, const char *name,
                       const void *data, struct error *err)
{
    struct backup *backup = CONTAINER_OF(sink, struct backup, sink);

    snprintf(record.name, sizeof record.name, "%s", name);
    TRY(send_bytes(backup, (const char *)&record, sizeof record, err));
    return send_bytes(backup, data, record.size_bytes, err);
}

/* A vfs that can only do what a backup does. Its one open file needs no state. */

static int sink_open(struct vfs *sink, const char *name, enum vfs_mode mode, struct vfs_file **out,
                     struct error *err)
{
    assert(mode == VFS_CREATE);
    (void)mode;
    *out = (struct vfs_file *)sink;
    return send_record(sink, (struct ctl_record){ RECORD_CREATE }, name, NULL, err);
}

static void sink_close(struct vfs *sink, struct vfs_file *file)
{
    (void)sink, (void)file;
}

static int sink_write(struct vfs *sink, struct vfs_file *file, const void *data, size_t size,
                      uint64_t offset, struct error *err)
{
    (void)file;
    return send_record(sink, (struct ctl_record){ RECORD_WRITE, 0, offset, size }, "", data, err);
}

static int sink_sync(struct vfs *sink, struct vfs_file *file, struct error *err)
{
    (void)file;
    return send_record(sink, (struct ctl_record){ RECORD_SYNC }, "", NULL, err);
}

static int sink_rename(struct vfs *sink, const char *from, const char *to, struct error *err)
{
    struct ctl_record record = { RECORD_RENAME, .size_bytes = strlen(to) + 1 };

    return send_record(sink, record, from, to, err);
}

static int sink_sync_directory(struct vfs *sink, struct error *err)
{
    return send_record(sink, (struct ctl_record){ RECORD_SYNC_DIRECTORY }, "", NULL, err);
}

static int sink_list(struct vfs *sink, int (*visit)(void *, const char *, struct error *),
                     void *context, struct error *err)
{
    (void)sink, (void)visit, (void)context, (void)err;
    return 0;
}

static const struct vfs_ops sink_ops = { .open = sink_open,
                                         .close = sink_close,
                                         .write = sink_write,
                                         .sync = sink_sync,
                                         .rename = sink_rename,
                                         .sync_directory = sink_sync_directory,
                                         .list = sink_list };

static int send_all(struct backup *backup, struct error *err)
{
    TRY(buffer_check(&backup->queries, err));
    TRY(send_bytes(backup, backup->queries.data, backup->queries.size, err));
    TRY(backup->engine->ops->backup(backup->engine, &backup->sink, backup->job, err));
    return send_record(&backup->sink, (struct ctl_record){ RECORD_END }, "", NULL, err);
}

static void *backup_main(void *context)
{
    struct backup *backup = context;
    struct error err;

    if (send_all(backup, &err))
        backup->failure = err;
    close(backup->pipe[1]);
    return NULL;
}

static int add_query(void *context, const struct query_record *query)
{
    struct ctl_record record = { RECORD_QUERY, query->mode, 0, query->text.size, query->modified };

    snprintf(record.name, sizeof record.name, "%s", query->name);
    buffer_append(context, &record, sizeof record);
    buffer_append(context, query->text.data, query->text.size);
    return 0;
}

static int start_thread(struct backup *backup, struct error *err)
{
    if (pipe2(backup->pipe, O_CLOEXEC))
        return error_system(err, "making a pipe");
    fcntl(backup->pipe[0], F_SETPIPE_SZ, PIPE_BYTES); /* only for speed */
    if ((errno = pthread_create(&backup->thread, NULL, backup_main, backup))) {
        int rc = error_system(err, "starting a thread");
        close(backup->pipe[1]);
        return rc;
    }
    backup->is_running = true;
    return 0;
}

int backup_start(struct call *call, struct job *job, struct backup **out)
{
    struct tree *tree = call->tree;
    struct backup *backup = memory_zalloc(&tree->budget, sizeof *backup);
    if (!backup)
        return error_memory(&call->err);

    backup->sink.ops = &sink_ops;
    backup->engine = tree->engine;
    backup->job = job;
    backup->pipe[0] = -1;
    buffer_init(&backup->queries, &tree->budget);
    work_begin(&backup->work, &tree->work, job, call->uid, "backup", string_text("colfs backup"));

    int rc = query_directory_visit(tree, add_query, &backup->queries);
    if (rc || (rc = start_thread(backup, &call->err)))
        backup_destroy(backup);
    else
        *out = backup;
    return rc;
}

static void join(struct backup *backup)
{
    if (backup->is_running)
        pthread_join(backup->thread, NULL);
    backup->is_running = false;
    work_end(&backup->work);
}

int backup_read(struct backup *backup, size_t size, struct text *out, struct error *err)
{
    ssize_t got = TEMP_FAILURE_RETRY(read(backup->pipe[0], backup->bytes, MIN(size, PIPE_BYTES)));

    if (got < 0)
        return error_system(err, "sending the backup");
    *out = (struct text){ backup->bytes, got };
    if (got || !size)
        return 0;
    join(backup);
    *err = backup->failure;
    return err->code;
}

/* With nobody to read, the thread's next write fails. */
void backup_destroy(struct backup *backup)
{
    if (!backup)
        return;
    if (backup->pipe[0] >= 0)
        close(backup->pipe[0]);
    join(backup);
    buffer_fini(&backup->queries);
    memory_free(backup);
}
