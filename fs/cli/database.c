#include "fs/cli/database.h"

#include <dirent.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <unistd.h>

static const char store_name[] = "colfs-store";
static const char lock_name[] = "colfs.lock";
static const char link_name[] = "ctl";
static const char link_target[] = "not-mounted/ctl";

/* Long enough for a daemon that has just been unmounted to close its store. */
enum { LOCK_TRIES = 200, LOCK_PAUSE_MICROS = 10000 };

enum { DIRECTORY_FLAGS = O_RDONLY | O_DIRECTORY | O_CLOEXEC };

static int lock(int fd, const char *path, struct error *err)
{
    for (int tries = 1; flock(fd, LOCK_EX | LOCK_NB); tries++) {
        if (errno != EWOULDBLOCK)
            return error_system(err, "locking \"%s\"", path);
        if (tries == LOCK_TRIES)
            return error_set(err, -EBUSY, "another process has \"%s\" open", path);
        usleep(LOCK_PAUSE_MICROS);
    }
    return 0;
}

/* Like `mkdir -p`, and durable. */
static int make_directory(const char *path, mode_t mode, struct error *err)
{
    char copy[PATH_MAX];

    if (access(path, F_OK) == 0 || errno != ENOENT)
        return 0;
    snprintf(copy, sizeof copy, "%s", path);
    const char *parent = dirname(copy);
    if (strcmp(parent, path) != 0)
        TRY(make_directory(parent, ACCESSPERMS, err));
    if (mkdir(path, mode) && errno != EEXIST)
        return error_system(err, "making \"%s\"", path);

    int fd = open(parent, DIRECTORY_FLAGS);
    int rc = fd < 0 || fsync(fd) ? error_system(err, "syncing \"%s\"", parent) : 0;
    if (fd >= 0)
        close(fd);
    return rc;
}

static bool is_our_link(int fd, const char *name)
{
    char target[sizeof link_target] = "";

    return strcmp(name, link_name) == 0 &&
           readlinkat(fd, name, target, sizeof target) == sizeof target - 1 &&
           strcmp(target, link_target) == 0;
}

static int is_not_on_every_disk(const struct dirent *entry)
{
    const char *name = entry->d_name;

    return strcmp(name, ".") != 0 && strcmp(name, "..") != 0 && strcmp(name, "lost+found") != 0;
}

/* Refuses a directory that holds anything but our link and, if it is given, `allowed`. */
static int check_no_other_files(int fd, const char *path, const char *allowed, struct error *err)
{
    struct dirent **entries;
    int count = scandirat(fd, ".", &entries, is_not_on_every_disk, alphasort), rc = 0;

    if (count < 0)
        return error_system(err, "listing \"%s\"", path);
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (!rc && !is_our_link(fd, name) && !(allowed && strcmp(name, allowed) == 0)) {
            rc = error_set(err, -ENOTEMPTY, "\"%s\" holds other files, such as \"%s\"", path, name);
            error_hint(err, "use a new or empty directory");
        }
        free(entries[i]);
    }
    free(entries);
    return rc;
}

static int open_directory(struct database *database, const char *path,
                          const struct database_options *options, struct error *err)
{
    if (!options->read_only || options->data)
        TRY(make_directory(path, ACCESSPERMS, err));
    database->directory_fd = open(path, DIRECTORY_FLAGS);
    if (database->directory_fd < 0)
        return error_system(err, "%s", path);
    TRY(path_of_descriptor(database->directory_fd, database->path, err));
    TRY(lock(database->directory_fd, path, err));
    return check_no_other_files(database->directory_fd, path, options->data ? NULL : store_name,
                                err);
}

/* The link is made after the store, so alone it marks a database whose data is elsewhere. */
static int check_data_is_here(const struct database *database, struct error *err)
{
    int fd = database->directory_fd;

    if (!is_our_link(fd, link_name) || faccessat(fd, store_name, F_OK, 0) == 0)
        return 0;
    error_format(err, -ENOENT, "the data of \"%s\" is kept elsewhere", database->path);
    error_hint(err, "give --data again, or remove the link %s to start a new database", link_name);
    return -ENOENT;
}

/* Looks at the nearest part of `data` that exists, so that a refusal makes nothing. */
static int check_outside(const char *directory, const char *data, const char *what,
                         struct error *err)
{
    char copy[PATH_MAX], real[PATH_MAX];
    size_t size = strlen(directory);

    snprintf(copy, sizeof copy, "%s", data);
    for (char *part = copy; !realpath(part, real); part = dirname(part))
        if (errno != ENOENT || strcmp(part, ".") == 0)
            return error_system(err, "%s", data);
    if (strncmp(real, directory, size) == 0 && (real[size] == '/' || !real[size]))
        return error_set(err, -EINVAL, "%s \"%s\" is inside the mount", what, data);
    return 0;
}

static int open_store(struct database *database, const char *path, bool read_only,
                      struct error *err)
{
    if (!read_only)
        TRY(make_directory(path, S_IRWXU, err));
    int fd = database->store_fd = open(path, DIRECTORY_FLAGS);
    if (fd < 0)
        return error_system(err, "%s", path);
    if (faccessat(fd, lock_name, F_OK, 0))
        TRY(check_no_other_files(fd, path, NULL, err));

    database->lock_fd =
        openat(fd, lock_name, O_RDONLY | O_CLOEXEC | (read_only ? 0 : O_CREAT), 0600);
    if (database->lock_fd < 0)
        return error_system(err, "%s/%s", path, lock_name);
    TRY(lock(database->lock_fd, path, err));
    if (!read_only && fchmod(fd, S_IRWXU))
        return error_system(err, "making \"%s\" private", path);
    return 0;
}

/* A store may keep many files open. */
static void raise_file_limit(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static int open_files(struct database *database, struct mount_point *point,
                      const struct database_options *options, struct error *err)
{
    char usual_store[PATH_MAX + sizeof store_name];

    if (point->state == MOUNT_LIVE)
        return error_set(err, -EBUSY, "\"%s\" is already mounted", point->path);
    if (point->state == MOUNT_DEAD)
        TRY(mount_point_unmount(point, err));
    TRY(open_directory(database, point->path, options, err));
    TRY(options->data ? check_outside(database->path, options->data, "--data", err)
                      : check_data_is_here(database, err));
    snprintf(usual_store, sizeof usual_store, "%s/%s", database->path, store_name);
    TRY(open_store(database, options->data ? options->data : usual_store, options->read_only, err));
    if (!options->read_only && symlinkat(link_target, database->directory_fd, link_name) &&
        errno != EEXIST)
        return error_system(err, "%s/%s", database->path, link_name);

    raise_file_limit();
    return vfs_open_directory(database->store_fd, "tables", &database->vfs, err);
}

static int open_parts(struct database *database, struct mount_point *point,
                      const struct database_options *options, struct error *err)
{
    TRY(open_files(database, point, options, err));
    if (options->engine)
        return engine_open_remote(options->engine, database->vfs, &options->settings,
                                  options->read_only, &database->engine, err);
    return engine_open_embedded(database->vfs, &options->settings, options->read_only,
                                &database->engine, err);
}

int database_open(struct database *database, struct mount_point *point,
                  const struct database_options *options, struct error *err)
{
    *database = (struct database){ .directory_fd = -1, .store_fd = -1, .lock_fd = -1 };

    int rc = open_parts(database, point, options, err);
    if (rc)
        database_close(database);
    return rc;
}

int database_create_copy(struct database *database, const char *path, const char *original,
                         struct error *err)
{
    struct mount_point point;
    char store[PATH_MAX + sizeof store_name];

    TRY(check_outside(original, path, "the destination", err));
    TRY(mount_point_find(path, &point, err));
    snprintf(store, sizeof store, "%s/%s", point.path, store_name);
    if (point.state != MOUNT_NONE || access(store, F_OK) == 0) {
        error_format(err, -EEXIST, "\"%s\" holds a database already", path);
        error_hint(err, "use a new or empty directory");
        return -EEXIST;
    }
    *database = (struct database){ .directory_fd = -1, .store_fd = -1, .lock_fd = -1 };

    int rc = open_files(database, &point, &(struct database_options){ 0 }, err);
    if (rc)
        database_close(database);
    return rc;
}

void database_close(struct database *database)
{
    const int descriptors[] = { database->store_fd, database->lock_fd, database->directory_fd };

    if (database->engine)
        database->engine->ops->close(database->engine);
    if (database->vfs)
        database->vfs->ops->destroy(database->vfs);
    for (size_t i = 0; i < COUNT_OF(descriptors); i++)
        if (descriptors[i] >= 0)
            close(descriptors[i]);
}

int database_wait_until_closed(const char *path, struct error *err)
{
    int fd = open(path, DIRECTORY_FLAGS);
    int rc = fd < 0 || flock(fd, LOCK_SH) ? error_system(err, "waiting for \"%s\"", path) : 0;

    if (fd >= 0)
        close(fd);
    return rc;
}
