/* sample.h: estimates a scan's selectivities by running its predicates on a few blocks. */
#pragma once

#include "query/scan/scan.h"

/* Sets the selectivity of every node of spec->predicate, among the
 * candidate rows. What cannot be evaluated gets a guess: its error is for the run. */
void sample_selectivities(struct scan_spec *spec, const struct runtime *runtime);
