/* late_work.h: changes that are made after close() has returned, and the wait that hides them.
 *
 * The last close of a file is known only from its release, which the caller does not wait for. So
 * the release notes its work before it first drops the lock, and every later request that could
 * see the difference waits for it.
 */
#pragma once

#include "fs/tree/call.h"

struct late_work {
    const char *table; /* that it changes; NULL for any */
    uint64_t number;
    LIST_ENTRY(late_work) link;
};

/* Returns when the earlier work on the table is done. */
void late_work_begin(struct call *call, struct late_work *work, const char *table);
void late_work_end(struct call *call, struct late_work *work);

/* Waits for the work noted so far that may change `table`, or any table if that is NULL. */
int late_work_await(struct call *call, const char *table) MUST_CHECK;
