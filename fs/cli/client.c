#include "fs/cli/client.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "fs/cli/configuration.h"
#include "fs/tree/ctl_protocol.h"
#include "fs/tree/file_name.h"

enum { RECEIVE_BYTES = 1 << 20 };

/* In this process. */

static int local_send(struct client *client, struct text *sql, struct error *err)
{
    return sql ? connection_write(&client->connection, sql, err)
               : connection_finish(&client->connection, err);
}

static int local_receive(struct client *client, struct text *out, struct error *err)
{
    struct connection *connection = &client->connection;

    *out = text_empty;
    if (!connection->has_result)
        return 0;
    TRY(stream_peek(&connection->result, RECEIVE_BYTES, &connection->job, out, err));
    stream_advance(&connection->result, out->size);
    if (!out->size)
        connection_end_result(connection);
    return 0;
}

static int local_count_rows(struct client *client, uint64_t *out, struct error *err)
{
    (void)err;
    *out = client->connection.row_count;
    return 0;
}

static void local_progress(void *context, uint64_t *rows_done, uint64_t *rows_total)
{
    const struct job *job = &((struct client *)context)->connection.job;

    *rows_done = job->rows_done;
    *rows_total = job->rows_total;
}

static void local_close(struct client *client)
{
    connection_fini(&client->connection);
    query_disk_close(&client->queries);
    database_close(&client->database);
}

static void local_list_names(struct client *client, name_visitor *visit, void *context)
{
    struct engine *engine = client->database.engine;
    const char **tables;
    struct arena arena;
    struct error ignored;
    size_t count;

    arena_init(&arena, client->output.budget);
    if (engine->ops->table_list(engine, &arena, &tables, &count, &ignored))
        count = 0;
    for (size_t i = 0; i < count; i++) {
        struct table_view view;
        if (engine->ops->table_open(engine, tables[i], &view, &ignored))
            continue;
        visit(context, tables[i]);
        for (size_t c = 0; c < view.rows->schema.column_count; c++)
            visit(context, view.rows->schema.columns[c].name);
        rows_unref(view.rows);
    }
    arena_fini(&arena);
}

static int local_load(struct client *client, const struct load_request *request, struct error *err)
{
    return connection_load(&client->connection, request, err);
}

static int local_feed(struct client *client, struct text bytes, struct error *err)
{
    return connection_feed(&client->connection, bytes, err);
}

static int local_commit(struct client *client, struct arena *arena, struct load_report *out,
                        struct error *err)
{
    (void)arena;
    TRY(connection_commit(&client->connection, err));
    *out = client->connection.report;
    return 0;
}

static const struct client_ops local_ops = { local_send,     local_receive, local_count_rows,
                                             local_progress, local_close,   local_list_names,
                                             local_load,     local_feed,    local_commit };

static int keep_view(void *context, const char *view, const struct text *sql, struct error *err)
{
    struct client *client = context;
    struct file_name name = query_disk_name(view);
    struct query_record record = { name.text, sql ? *sql : text_empty, VIEW_FILE_MODE,
                                   .modified.tv_nsec = UTIME_NOW };

    TRY(sql ? query_disk_write(&client->queries, &record, err)
            : query_disk_remove(&client->queries, name.text, err));
    TRY(query_disk_sync(&client->queries, err));
    return query_disk_publish(client->database.engine, name.text, sql, err);
}

struct view_reader {
    struct engine *engine;
    struct error *err;
};

static int publish_view(void *context, const struct query_record *record)
{
    const struct view_reader *reader = context;

    return query_disk_publish(reader->engine, record->name, &record->text, reader->err);
}

static int open_views(struct client *client, struct error *err)
{
    struct engine *engine = client->database.engine;
    struct engine_status status;

    engine->ops->status(engine, &status);
    engine->keeper = (struct view_keeper){ keep_view, client };
    TRY(query_disk_open(&client->queries, client->database.store_fd, false, err));
    return query_disk_read(&client->queries, status.runtime.budget, publish_view,
                           &(struct view_reader){ engine, err }, err);
}

static int local_open(struct client *client, struct mount_point *point,
                      const struct options *options, struct error *err)
{
    struct database_options opening = { .data = options->data, .engine = options->engine };

    client->ops = &local_ops;
    TRY(configuration_read(options, &opening.settings, err));
    TRY(database_open(&client->database, point, &opening, err));
    int rc = open_views(client, err);
    if (!rc)
        rc = connection_init(&client->connection, client->database.engine, SCOPE_SESSION,
                             format_find(client->format), err);
    if (rc) {
        query_disk_close(&client->queries);
        database_close(&client->database);
    }
    return rc;
}

/* Through the mount. */

int client_fetch_failure(struct client *client, struct error *err)
{
    struct ctl_outcome outcome = { 0 };
    int rc = error_system(err, "talking to the mounted database");

    if (ioctl(client->ctl_fd, CTL_OUTCOME, &outcome) || !outcome.failure.code)
        return rc;
    *err = outcome.failure;
    return error_code(err->code);
}

static int mounted_send(struct client *client, struct text *sql, struct error *err)
{
    struct ctl_input input = { .is_end = !sql };

    snprintf(input.format, sizeof input.format, "%s", client->format);
    if (sql) {
        input.size = MIN(sql->size, sizeof input.text);
        memcpy(input.text, sql->data, input.size);
    }
    if (ioctl(client->ctl_fd, CTL_SEND, &input))
        return client_fetch_failure(client, err);
    if (sql)
        sql->size = input.size;
    return 0;
}

static int mounted_receive(struct client *client, struct text *out, struct error *err)
{
    char *data = buffer_reserve(&client->output, RECEIVE_BYTES);
    if (!data)
        return error_memory(err);

    ssize_t size;
    while ((size = read(client->ctl_fd, data, RECEIVE_BYTES)) < 0 && errno == EINTR)
        TRY(job_check(&client->connection.job, err));
    if (size < 0)
        return client_fetch_failure(client, err);
    *out = (struct text){ data, size };
    return 0;
}

static int mounted_count_rows(struct client *client, uint64_t *out, struct error *err)
{
    struct ctl_outcome outcome = { 0 };

    if (ioctl(client->ctl_fd, CTL_OUTCOME, &outcome))
        return client_fetch_failure(client, err);
    *out = outcome.row_count;
    return 0;
}

static void mounted_progress(void *context, uint64_t *rows_done, uint64_t *rows_total)
{
    struct ctl_progress progress = { 0 }; /* which a failure leaves */

    ioctl(((struct client *)context)->ctl_fd, CTL_PROGRESS, &progress);
    *rows_done = progress.rows_done;
    *rows_total = progress.rows_total;
}

static void mounted_close(struct client *client)
{
    close(client->ctl_fd);
    buffer_fini(&client->output);
}

/* Visits the entries of a directory, and those of `inner` in each. */
static void list_directory(const char *path, const char *inner, name_visitor *visit, void *context)
{
    DIR *directory = opendir(path);
    char below[PATH_MAX];

    for (const struct dirent *entry; directory && (entry = readdir(directory));) {
        if (*entry->d_name == '.')
            continue;
        visit(context, file_name_decode(entry->d_name).text);
        if (inner &&
            snprintf(below, sizeof below, "%s/%s/%s", path, entry->d_name, inner) < PATH_MAX)
            list_directory(below, NULL, visit, context);
    }
    if (directory)
        closedir(directory);
}

static void mounted_list_names(struct client *client, name_visitor *visit, void *context)
{
    char path[PATH_MAX];

    if (snprintf(path, sizeof path, "%s/tables", client->directory) < PATH_MAX)
        list_directory(path, "columns", visit, context);
}

static int mounted_load(struct client *client, const struct load_request *request,
                        struct error *err)
{
    struct ctl_load input = { request->kind, request->mode != LOAD_REPLACE, request->option_count };
    size_t size = 0;

    for (size_t i = 0; i <= request->option_count; i++) {
        const char *word = i ? request->options[i - 1] : request->table;
        if (i > CTL_MAX_OPTIONS || strlen(word) >= sizeof input.words - size)
            return error_set(err, -E2BIG, "the options are too long for a mounted database");
        size = stpcpy(input.words + size, word) + 1 - input.words;
    }
    return ioctl(client->ctl_fd, CTL_LOAD, &input) ? client_fetch_failure(client, err) : 0;
}

static int mounted_feed(struct client *client, struct text bytes, struct error *err)
{
    for (size_t at = 0; at < bytes.size;) {
        ssize_t size = write(client->ctl_fd, bytes.data + at, bytes.size - at);
        if (size < 0)
            return client_fetch_failure(client, err);
        at += size;
    }
    return 0;
}

static int mounted_commit(struct client *client, struct arena *arena, struct load_report *out,
                          struct error *err)
{
    struct ctl_report report = { 0 };
    const char **notes = NULL;
    size_t count = 0;

    if (ioctl(client->ctl_fd, CTL_COMMIT))
        return client_fetch_failure(client, err);
    do {
        if (ioctl(client->ctl_fd, CTL_REPORT, &report))
            return client_fetch_failure(client, err);
        const char *note = arena_strdup(arena, report.note);
        if (!note || !ARENA_PUSH(arena, notes, count, note))
            return error_memory(err);
    } while (++report.index < report.note_count);
    *out = (struct load_report){ report.row_count, report.note_count, notes };
    return 0;
}

static const struct client_ops mounted_ops = {
    mounted_send,       mounted_receive, mounted_count_rows, mounted_progress, mounted_close,
    mounted_list_names, mounted_load,    mounted_feed,       mounted_commit
};

static int mounted_open(struct client *client, const struct mount_point *point,
                        const struct options *options, struct error *err)
{
    char path[PATH_MAX + sizeof "/ctl"];

    if (options->engine)
        return error_set(err, -EINVAL, "\"%s\" is mounted, so leave out --engine", point->path);
    if (options->config || options->assignment_count) {
        error_format(err, -EINVAL, "\"%s\" is mounted, and has its settings", point->path);
        error_hint(err, "begin the SQL with SET instead of giving --config or --set");
        return -EINVAL;
    }
    snprintf(path, sizeof path, "%s/ctl", point->path);
    client->ops = &mounted_ops;
    client->ctl_fd = open(path, O_RDWR | O_CLOEXEC);
    if (client->ctl_fd < 0 && errno == EROFS)
        client->ctl_fd = open(path, O_RDONLY | O_CLOEXEC);
    return client->ctl_fd < 0 ? error_system(err, "%s", path) : 0;
}

int client_open(struct client *client, const struct options *options, const char *format,
                struct budget *budget, struct error *err)
{
    struct mount_point point;

    *client = (struct client){ .format = format, .directory = options->directory, .ctl_fd = -1 };
    buffer_init(&client->output, budget);
    TRY(mount_point_find(options->directory, &point, err));
    return point.state == MOUNT_LIVE ? mounted_open(client, &point, options, err)
                                     : local_open(client, &point, options, err);
}

void client_close(struct client *client)
{
    progress_watch_end(&client->watch);
    client->ops->close(client);
}

int client_send(struct client *client, struct text *sql, struct error *err)
{
    progress_watch_resume(&client->watch, client->ops->progress, client);
    int rc = client->ops->send(client, sql, err);
    progress_watch_pause(&client->watch);
    return rc;
}

static int receive(struct client *client, struct text *out, struct error *err)
{
    progress_watch_resume(&client->watch, client->ops->progress, client);
    int rc = client->ops->receive(client, out, err);
    progress_watch_pause(&client->watch);
    return rc;
}

int client_print_result(struct client *client, struct error *err)
{
    for (struct text text;;) {
        TRY(job_check(&client->connection.job, err));
        TRY(receive(client, &text, err));
        if (!text.size)
            return 0;
        if (fwrite(text.data, 1, text.size, stdout) != text.size || fflush(stdout))
            return error_system(err, "writing the result");
    }
}

int client_run(struct client *client, struct text sql, struct error *err)
{
    while (sql.size) {
        struct text taken = sql;
        TRY(client_send(client, &taken, err));
        TRY(client_print_result(client, err));
        sql = (struct text){ sql.data + taken.size, sql.size - taken.size };
    }
    return 0;
}
