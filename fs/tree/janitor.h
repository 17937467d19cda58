/* janitor.h: the thread for work that is due at a time: syncing query files, ending graces,
 * committing appends. */
#pragma once

#include "fs/tree/tree.h"

int janitor_start(struct tree *tree, struct error *err) MUST_CHECK;
/* The lock is not held. */
void janitor_stop(struct tree *tree);

/* Asks for a round no later than `at_ns`. The lock is held. */
void janitor_wake(struct tree *tree, int64_t at_ns);
