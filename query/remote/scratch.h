/* scratch.h: a directory made of temporary files, for a store that nothing needs to outlast. */
#pragma once

#include "store/base/vfs.h"

/* Borrows `disk`, on which the files lie. Syncing is free, and listing gives no names. */
int scratch_open(struct vfs *disk, struct vfs **out, struct error *err) MUST_CHECK;
