/* commands.h: what `colfs` can be asked to do. */
#pragma once

#include "fs/cli/options.h"

/* Returns in the daemon, once it has been unmounted. */
int command_mount(const struct options *options, struct error *err) MUST_CHECK;
int command_unmount(const struct options *options, struct error *err) MUST_CHECK;
int command_sql(const struct options *options, struct budget *budget, uint64_t *row_count,
                struct error *err) MUST_CHECK;
int command_load(const struct options *options, struct budget *budget, struct error *err)
    MUST_CHECK;
int command_backup(const struct options *options, struct budget *budget, struct error *err)
    MUST_CHECK;
int command_check(const struct options *options, struct budget *budget, struct error *err)
    MUST_CHECK;
