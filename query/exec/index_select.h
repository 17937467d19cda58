/* index_select.h: reading a MultiIndexScan's postings into the rows that it is to visit. */
#pragma once

#include "query/exec/pipeline.h"
#include "query/scan/scan.h"

/* Narrows a selection of all rows by the scan's lookup, its order and limit, and the keys of its
 * join filters. Row groups that have no index stay whole. */
int index_select(struct execution *execution, struct scan_spec *spec, struct selection *selection,
                 struct error *err) MUST_CHECK;
