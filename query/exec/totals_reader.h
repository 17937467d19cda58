/* totals_reader.h: the first stage of an aggregate, read from an index's totals. */
#pragma once

#include "query/exec/pipeline.h"
#include "query/scan/scan.h"

/* Emits a row for each posting list that the scan's summary counts in one run, and adds to
 * `*row_total` the table's rows that they stand for. */
int totals_emit(const struct scan_spec *spec, size_t run, struct worker *worker,
                uint64_t *row_total) MUST_CHECK;
