#include "fs/mount/obstacle.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define IN_A_CONTAINER "start a container with --device /dev/fuse --cap-add SYS_ADMIN"

static bool is_in_path(const char *program)
{
    char file[PATH_MAX];

    for (const char *at = getenv("PATH"); at && *at; at += *at == ':') {
        int size = (int)strcspn(at, ":");
        snprintf(file, sizeof file, "%.*s/%s", size, at, program);
        if (access(file, X_OK) == 0)
            return true;
        at += size;
    }
    return false;
}

/* Describes the first thing that is missing, and returns the advice for it. */
static const char *find_obstacle(const char *path, struct error *err)
{
    int fd = open("/dev/fuse", O_RDWR | O_CLOEXEC);

    if (fd < 0) {
        if (error_system(err, "/dev/fuse") == -EACCES)
            return "as root, run chmod 666 /dev/fuse";
        return "as root, run modprobe fuse, or " IN_A_CONTAINER;
    }
    close(fd);
    if (!is_in_path("fusermount3")) {
        error_format(err, -ENOENT, "fusermount3 is missing");
        return "install the package fuse3";
    }
    if (access(path, W_OK)) {
        error_from_errno(err);
        return "mount on a directory that you can write to";
    }
    error_format(err, -EPERM, "the system refused");
    return "allow_other needs user_allow_other in /etc/fuse.conf, and fusermount3 must be setuid "
           "root; " IN_A_CONTAINER;
}

int obstacle_explain(const char *path, struct error *err)
{
    const char *advice = find_obstacle(path, err);

    error_hint(err, "%s; colfs sql and colfs load need no mount", advice);
    return error_wrap(err, error_code(err->code), "cannot mount on \"%s\"", path);
}
