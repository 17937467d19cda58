/* escape.h: users' text made safe to show. */
#pragma once

#include "store/base/buffer.h"

/* Whether the text is printable ASCII, and so shows as it is. It is followed by MEMORY_SLACK. */
bool is_plain_text(const char *text, size_t size);

/* Appends `text` on one line, with control characters and invalid UTF-8 as backslash escapes.
 * Returns how many columns of a terminal that takes. */
size_t escape_controls(struct buffer *out, const char *text, size_t size);
