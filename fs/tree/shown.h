/* shown.h: the rendering behind a generated file.
 *
 * Programs look at a file several times: stat, open, perhaps open again. Unless its sizes are
 * stored, a rendering takes a pass over the rows, so one that is let go is kept for a few seconds.
 * A spool is shared by all its readers; text has one at a time, which it renders ahead for.
 */
#pragma once

#include "fs/tree/call.h"

struct format;
struct shown;

/* Shows one column of `rows`, or ALL_COLUMNS. Takes its own reference to them. */
int shown_open(struct call *call, struct rows *rows, size_t column, const struct format *format,
               struct shown **out) MUST_CHECK;
struct shown *shown_ref(struct shown *shown);
void shown_close(struct shown *shown);

/* These may drop the lock. The text is borrowed until it is dropped again. */
int shown_size(struct call *call, struct shown *shown, uint64_t *size_bytes) MUST_CHECK;
int shown_read(struct call *call, struct shown *shown, uint64_t offset, size_t size,
               struct text out[static 2]) MUST_CHECK;

/* Ends those that nobody has open and that are due by `now_ns`. Returns when the next is due. */
int64_t shown_expire(struct tree *tree, int64_t now_ns);
