/* absent.c: stands for this folder in a build without libpq. */
#include "query/engine.h"

int engine_open_remote(const char *address, struct vfs *vfs, const struct settings *settings,
                       bool read_only, struct engine **out, struct error *err)
{
    (void)address, (void)vfs, (void)settings, (void)read_only, (void)out;
    return error_set(err, -EOPNOTSUPP, "--engine is not supported: colfs was built without libpq");
}
