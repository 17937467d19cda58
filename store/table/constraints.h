/* constraints.h: NOT NULL, PRIMARY KEY and UNIQUE, checked in one place for every way in. */
#pragma once

#include "store/table/table.h"

/* Checks the rows from segment `first_segment` on, against each other and those before them. Skips
 * the constraints that `met`, which may be NULL, has too. A broken one is EINVAL, and is named
 * with the key. `job` may be NULL. */
int constraints_check(struct table *table, size_t first_segment, const struct table_contents *met,
                      const struct runtime *runtime, struct job *job, struct error *err) MUST_CHECK;

/* Gives `heir`, if it has none, the indexes and defaults of `old` whose columns it has by name. */
int constraints_inherit(const struct table_contents *old, struct table_contents *heir,
                        struct arena *arena, struct error *err) MUST_CHECK;
