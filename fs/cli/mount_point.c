#include "fs/cli/mount_point.h"

#include <fcntl.h>
#include <mntent.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

int path_of_descriptor(int fd, char path[PATH_MAX], struct error *err)
{
    char link[32];

    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    ssize_t size = readlink(link, path, PATH_MAX - 1);
    if (size < 0)
        return error_system(err, "%s", link);
    path[size] = '\0';
    return 0;
}

/* The last mount on a path is the one on top. */
static int find_in_mount_table(const char *path, bool *is_ours, struct error *err)
{
    FILE *table = setmntent("/proc/self/mounts", "re");
    struct mntent entry;
    char line[5 * PATH_MAX]; /* a byte of the path may take four */

    if (!table)
        return error_system(err, "/proc/self/mounts");
    *is_ours = false;
    while (getmntent_r(table, &entry, line, sizeof line))
        if (strcmp(entry.mnt_dir, path) == 0)
            *is_ours = strcmp(entry.mnt_type, "fuse.colfs") == 0;
    endmntent(table);
    return 0;
}

static int examine(int fd, struct mount_point *point, struct error *err)
{
    struct statfs answer;
    bool is_ours;

    TRY(path_of_descriptor(fd, point->path, err));
    TRY(find_in_mount_table(point->path, &is_ours, err));
    if (is_ours) {
        /* Unlike stat, statfs is never answered from the kernel's cache. */
        bool is_dead = fstatfs(fd, &answer) && (errno == ENOTCONN || errno == ECONNABORTED);
        point->state = is_dead ? MOUNT_DEAD : MOUNT_LIVE;
    }
    return 0;
}

int mount_point_find(const char *directory, struct mount_point *out, struct error *err)
{
    out->state = MOUNT_NONE;
    snprintf(out->path, sizeof out->path, "%s", directory);

    int fd = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC); /* works on a dead mount too */
    if (fd < 0)
        return errno == ENOENT ? 0 : error_system(err, "%s", directory);
    int rc = examine(fd, out, err);
    close(fd);
    return rc;
}

int mount_point_unmount(struct mount_point *point, struct error *err)
{
    char *words[] = { "fusermount3", point->state == MOUNT_DEAD ? "-uz" : "-u", point->path, NULL };
    pid_t child;
    int status;

    if ((errno = posix_spawnp(&child, words[0], NULL, NULL, words, environ)) ||
        waitpid(child, &status, 0) < 0) {
        int rc = error_system(err, "running %s", words[0]);
        error_hint(err, "install the package fuse3, or as root use umount");
        return rc;
    }
    if (status) {
        error_format(err, -EBUSY, "cannot unmount \"%s\"", point->path);
        error_hint(err, "close its files, and leave its directories");
        return -EBUSY;
    }
    point->state = MOUNT_NONE;
    return 0;
}
