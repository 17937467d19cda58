/* tsv_write.h: batches as tab-separated lines. Nothing is quoted: tab, line feed, carriage return
 * and backslash are written \t, \n, \r and \\. NULL is an empty field. */
#pragma once

#include "store/format/format.h"

int tsv_write_header(struct writer *writer, struct layout *layout, struct error *err) MUST_CHECK;
int tsv_write_batch(struct writer *writer, const struct batch *batch, struct error *err) MUST_CHECK;
