/* compaction.h: merging neighbouring segments, and dropping their deleted rows.
 *
 * A merge leaves every row in a segment at least half as large again, or in a tiny one. So a row is
 * written O(log n) times, and a table has O(log n) segments besides its largest.
 */
#pragma once

#include "store/table/store.h"

enum effort {
    EFFORT_BUSY,     /* the table is being written, so only long runs are worth merging */
    EFFORT_IDLE,     /* any two neighbours of like size are */
    EFFORT_THOROUGH, /* and no deleted row is left */
};

/* Neighbouring segments. */
struct run {
    size_t first, count;
};

/* The last run that is worth writing again; of no segments if there is none. */
struct run compaction_pick(struct segment *const *segments, size_t count, enum effort effort);

/* Compacts a table until no run is left. It writes with no claim, and gives way to any change but
 * appends and deletes. */
int compaction_run(struct store *store, const char *name, enum effort effort,
                   const struct runtime *runtime, struct job *job, struct error *err) MUST_CHECK;
