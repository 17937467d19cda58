/* render.h: the one path from rows to text. */
#pragma once

#include "store/base/buffer.h"
#include "store/vector/rows.h"

struct format;

/* The output format with this file extension, or NULL. */
const struct format *format_find(const char *extension);

/* The text of some rows, made for the range being read. One thread at a time may use it. */
struct rendering;

/* Takes its own reference to `rows`, and does no work until it is asked. A stream is rendered in
 * parts, of which only the first has the header. */
int rendering_create(struct rows *rows, const struct format *format, bool with_header,
                     const struct runtime *runtime, struct rendering **out, struct error *err)
    MUST_CHECK;
void rendering_destroy(struct rendering *rendering);

/* The exact size. For CSV this reads no rows. */
int rendering_size(struct rendering *rendering, uint64_t *size_bytes, struct error *err) MUST_CHECK;

/* The `size` bytes at `offset`, fewer only at the end; they are borrowed until the next call.
 * While reads are sequential, idle workers render ahead. */
int rendering_read(struct rendering *rendering, uint64_t offset, size_t size, struct text *out,
                   struct error *err) MUST_CHECK;
