/* backup.h: a copy of the database as the records of ctl_protocol.h.
 *
 * A thread of its own runs the engine's backup into a pipe, which the client's reads empty.
 */
#pragma once

#include "fs/tree/call.h"

struct backup;

/* `job` outlives the backup. */
int backup_start(struct call *call, struct job *job, struct backup **out) MUST_CHECK;

/* These two are called without the lock, by one thread at a time. The bytes last until the next
 * call. There are none only at the end, which is also where a failure is told. */
int backup_read(struct backup *backup, size_t size, struct text *out, struct error *err) MUST_CHECK;
void backup_destroy(struct backup *backup);
