/* render.h: the one path from rows to the bytes of a file. */
#pragma once

#include "store/base/buffer.h"
#include "store/vector/rows.h"

struct format;

/* The output format with this file extension, or NULL. */
const struct format *format_find(const char *extension);

/* One value a line and no header, for rows of one column. */
extern const struct format format_column;

/* Whether the format is no text: its file is made whole, on disk, before any of it is read. */
bool format_is_spooled(const struct format *format);

/* Whether more rows only add lines at the end of the file. */
bool format_is_line_based(const struct format *format);

/* Whether a size is known without reading the rows. */
bool format_has_stored_sizes(const struct format *format);

/* The bytes of some rows. Text is made for the range being read. One thread at a time may use it.
 */
struct rendering;

/* A stream of text is rendered in parts, of which the first has the header and at least one row,
 * unless it is also the last, which has the footer. */
struct file_part {
    bool is_first, is_last;
};
#define WHOLE_FILE ((struct file_part){ true, true })

/* Takes its own reference to `rows`, and does no work until it is asked. */
int rendering_create(struct rows *rows, const struct format *format, struct file_part part,
                     const struct runtime *runtime, struct rendering **out, struct error *err)
    MUST_CHECK;
void rendering_destroy(struct rendering *rendering);

/* The exact size. Unless sizes are stored, the first call reads every row, and `job` can stop it.
 */
int rendering_size(struct rendering *rendering, struct job *job, uint64_t *size_bytes,
                   struct error *err) MUST_CHECK;

/* The `size` bytes at `offset`, fewer only at the end; they are borrowed until the next call.
 * While reads are sequential, idle workers render ahead. */
int rendering_read(struct rendering *rendering, uint64_t offset, size_t size, struct text *out,
                   struct error *err) MUST_CHECK;

/* The same in two parts, of which the second may be empty. That saves copying them together. */
int rendering_read_parts(struct rendering *rendering, uint64_t offset, size_t size,
                         struct text out[static 2], struct error *err) MUST_CHECK;

/* Frees the bytes that are in memory, and keeps the size and the spool. */
void rendering_rest(struct rendering *rendering);
