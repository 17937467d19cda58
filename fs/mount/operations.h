/* operations.h: FUSE's requests as calls on the tree. The session's user data is the server. */
#pragma once

#include "fs/mount/fuse.h"

extern const struct fuse_lowlevel_ops operations;
