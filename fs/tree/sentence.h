/* sentence.h: an error as one line that is safe to show. */
#pragma once

#include "store/base/buffer.h"

/* Appends "message (hint)" and a line end, with control characters escaped. */
void sentence_append(const struct error *err, struct buffer *out);

/* Writes it after "colfs: ", in one piece, unless `fd` is -1. A failure to do so is ignored. */
void sentence_print(const struct error *err, int fd, struct budget *budget);
