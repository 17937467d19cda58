/* prompt.h: `colfs sql` at a terminal, with history and completion of names. */
#pragma once

#include "fs/cli/client.h"

/* Runs statements until the end of input, and prints their failures. Fails only if the database
 * cannot be reached, or with EOPNOTSUPP in a build without libedit. */
int prompt_run(const struct options *options, const char *format, struct budget *budget,
               uint64_t *row_count, struct error *err) MUST_CHECK;
