/* mount_point.h: a database's directory as the system sees it: mounted or not. */
#pragma once

#include <limits.h>

#include "store/base/error.h"

struct mount_point {
    char path[PATH_MAX]; /* absolute and without links; as given if it does not exist */
    enum { MOUNT_NONE, MOUNT_LIVE, MOUNT_DEAD } state; /* dead: its daemon is gone */
};

/* Only a colfs mount counts. */
int mount_point_find(const char *directory, struct mount_point *out, struct error *err) MUST_CHECK;

/* A live mount is refused while it is in use. A dead one is detached even so. */
int mount_point_unmount(struct mount_point *point, struct error *err) MUST_CHECK;

/* The absolute path without links of the file that `fd` stands for. */
int path_of_descriptor(int fd, char path[PATH_MAX], struct error *err) MUST_CHECK;
