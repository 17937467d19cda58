/* txt_write.h: batches as an aligned table, for people to read.
 *
 * Numbers are set to the right, NULL is blank, and control characters are escaped, so a row is
 * one line. No value is cut: one that is wider than a column can be pushes its line along.
 */
#pragma once

#include "store/format/format.h"

/* Without a limit, one huge value would make every line as long. */
enum { TXT_MAX_WIDTH = 200 };

int txt_survey(struct writer *writer, const struct batch *batch, struct error *err) MUST_CHECK;
int txt_write_header(struct writer *writer, struct layout *layout, struct error *err) MUST_CHECK;
int txt_write_batch(struct writer *writer, const struct batch *batch, struct error *err) MUST_CHECK;
