/* top_bound.h: finding the rows of a scan that a TopN may keep, from its first key alone. */
#pragma once

#include "query/exec/pipeline.h"
#include "query/scan/scan.h"

/* Narrows the selection to them, unless too many tie. */
int top_bound_select(struct execution *execution, struct scan_spec *spec,
                     struct selection *selection, struct error *err) MUST_CHECK;
