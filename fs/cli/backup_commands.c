/* backup_commands.c: `colfs backup` and `colfs check`. Only this process opens the destination. */
#include "fs/cli/commands.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "fs/cli/client.h"
#include "fs/cli/configuration.h"
#include "fs/tree/ctl_protocol.h"
#include "fs/tree/sentence.h"

/* Neither command makes a database, or changes one. */
static int open_read_only(struct database *database, const char *directory, const char *data,
                          const struct options *options, struct error *err)
{
    struct database_options opening = { .data = data, .read_only = true };
    struct mount_point point;

    TRY(configuration_read(options, &opening.settings, err));
    TRY(mount_point_find(directory, &point, err));
    if (point.state == MOUNT_LIVE) {
        error_format(err, -EBUSY, "\"%s\" is mounted", point.path);
        error_hint(err, "unmount it, or take a backup, which is checked as it is made");
        return -EBUSY;
    }
    return database_open(database, &point, &opening, err);
}

/* Checking. */

struct findings {
    struct budget *budget;
    size_t count;
};

static int tell_damage(void *context, const char *table, const struct error *damage,
                       struct error *err)
{
    struct findings *findings = context;
    struct error line = *damage;

    (void)err;
    if (table)
        error_prefix(&line, "table \"%s\"", table);
    sentence_print(&line, STDERR_FILENO, findings->budget);
    findings->count++;
    return 0;
}

static int check(const char *directory, const char *data, const struct options *options,
                 struct budget *budget, struct error *err)
{
    struct findings findings = { budget };
    struct database database;
    struct job job = { 0 };

    TRY(open_read_only(&database, directory, data, options, err));
    int rc = database.engine->ops->check(database.engine, &job, tell_damage, &findings, err);
    database_close(&database);
    if (rc || !findings.count)
        return rc;
    return error_set(err, -EIO, "\"%s\" is damaged in %zu place%s", directory, findings.count,
                     findings.count == 1 ? "" : "s");
}

int command_check(const struct options *options, struct budget *budget, struct error *err)
{
    return check(options->directory, options->data, options, budget, err);
}

/* Copying. */

struct copy {
    struct database database;
    struct query_disk queries;
    struct vfs_file *file; /* that records are written to */
    struct buffer data;
    struct error *err;
};

static int copy_query(void *context, const struct query_record *record)
{
    struct copy *copy = context;

    return query_disk_write(&copy->queries, record, copy->err);
}

/* The tables come last, since their manifest is what makes the copy whole. */
static int copy_unmounted(struct database *original, struct copy *copy, struct error *err)
{
    struct query_disk queries;
    struct job job = { 0 };

    TRY(query_disk_open(&queries, original->store_fd, true, err));
    int rc = query_disk_read(&queries, copy->data.budget, copy_query, copy, err);
    query_disk_close(&queries);
    TRY(rc);
    TRY(query_disk_sync(&copy->queries, err));
    return original->engine->ops->backup(original->engine, copy->database.vfs, &job, err);
}

static int receive(struct client *client, void *data, size_t size, struct error *err)
{
    for (size_t at = 0; at < size;) {
        ssize_t got = read(client->ctl_fd, (char *)data + at, size - at);
        if (got < 0)
            return client_fetch_failure(client, err);
        if (got == 0)
            return error_set(err, -EIO, "the backup was cut short");
        at += got;
    }
    return 0;
}

static void close_file(struct copy *copy)
{
    if (copy->file)
        copy->database.vfs->ops->close(copy->database.vfs, copy->file);
    copy->file = NULL;
}

/* Whatever the daemon says, nothing outside the destination is written. */
static bool is_file_name(const char *name, size_t capacity)
{
    return strnlen(name, capacity) < capacity && *name && !strchr(name, '/');
}

static int apply(struct copy *copy, const struct ctl_record *record, const char *data,
                 struct error *err)
{
    struct vfs *vfs = copy->database.vfs;
    bool is_named = is_file_name(record->name, sizeof record->name);

    if (record->kind == RECORD_QUERY && is_named)
        return copy_query(copy, &(struct query_record){ record->name,
                                                        { data, record->size_bytes },
                                                        record->mode & ACCESSPERMS,
                                                        record->modified });
    if (record->kind == RECORD_CREATE && is_named) {
        close_file(copy);
        return vfs->ops->open(vfs, record->name, VFS_CREATE, &copy->file, err);
    }
    if (record->kind == RECORD_WRITE && copy->file)
        return vfs->ops->write(vfs, copy->file, data, record->size_bytes, record->offset, err);
    if (record->kind == RECORD_SYNC && copy->file)
        return vfs->ops->sync(vfs, copy->file, err);
    if (record->kind == RECORD_RENAME && is_named && is_file_name(data, record->size_bytes)) {
        TRY(query_disk_sync(&copy->queries, err));
        return vfs->ops->rename(vfs, record->name, data, err);
    }
    if (record->kind == RECORD_SYNC_DIRECTORY)
        return vfs->ops->sync_directory(vfs, err);
    return error_set(err, -EIO, "the mounted database sent a malformed backup");
}

static int copy_mounted(struct client *client, struct copy *copy, struct error *err)
{
    struct progress progress;
    struct ctl_record record;
    uint64_t size_bytes = 0;
    int rc;

    if (ioctl(client->ctl_fd, CTL_BACKUP))
        return client_fetch_failure(client, err);
    progress_begin(&progress, 0);
    while (!(rc = receive(client, &record, sizeof record, err)) && record.kind != RECORD_END) {
        char *data = buffer_reserve(&copy->data, record.size_bytes);
        if ((rc = data ? receive(client, data, record.size_bytes, err) : error_memory(err)) ||
            (rc = apply(copy, &record, data, err)))
            break;
        progress_show(&progress, size_bytes += record.size_bytes);
    }
    progress_end(&progress);
    close_file(copy);
    return rc;
}

/* From the one of `client` and `database` that is not NULL. */
static int make_copy(struct client *client, struct database *database, const char *original,
                     const char *destination, struct budget *budget, struct error *err)
{
    struct copy copy = { .err = err };

    TRY(database_create_copy(&copy.database, destination, original, err));
    buffer_init(&copy.data, budget);
    int rc = query_disk_open(&copy.queries, copy.database.store_fd, false, err);
    if (!rc)
        rc = client ? copy_mounted(client, &copy, err) : copy_unmounted(database, &copy, err);
    if (rc)
        error_hint(err, "\"%s\" is not a whole copy; remove it", destination);
    buffer_fini(&copy.data);
    query_disk_close(&copy.queries);
    database_close(&copy.database);
    return rc;
}

int command_backup(const struct options *options, struct budget *budget, struct error *err)
{
    struct mount_point point;
    struct database database;
    struct client client;
    int rc;

    TRY(mount_point_find(options->directory, &point, err));
    if (point.state == MOUNT_LIVE) {
        TRY(client_open(&client, options, "csv", budget, err));
        rc = client.ctl_fd >= 0
                 ? make_copy(&client, NULL, point.path, options->destination, budget, err)
                 : error_set(err, -EAGAIN, "\"%s\" has just been unmounted", point.path);
        client_close(&client);
    } else {
        TRY(open_read_only(&database, options->directory, options->data, options, err));
        rc = make_copy(NULL, &database, database.path, options->destination, budget, err);
        database_close(&database);
    }
    return rc ? rc : check(options->destination, NULL, options, budget, err);
}
