/* md_write.h: batches as a Markdown table. Markup and control characters are escaped, so a row is
 * one line and shows as its text. NULL is an empty cell. */
#pragma once

#include "store/format/format.h"

int md_write_header(struct writer *writer, struct layout *layout, struct error *err) MUST_CHECK;
int md_write_batch(struct writer *writer, const struct batch *batch, struct error *err) MUST_CHECK;
