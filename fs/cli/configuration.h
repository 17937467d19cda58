/* configuration.h: the settings with which a database is opened. */
#pragma once

#include "fs/cli/options.h"
#include "store/base/settings.h"

/* The defaults; then --config, else the user's file, else the system's; then --set. */
int configuration_read(const struct options *options, struct settings *out, struct error *err)
    MUST_CHECK;
