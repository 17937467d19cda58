/* quota.h: scan_quota, the rows that the scans of one query may read together. */
#pragma once

#include "query/scan/scan.h"

struct scan_quota {
    uint64_t limit;
    atomic_uint_fast64_t used;
};

/* Counts rows as scanned. Past the quota it is EDQUOT, and the hint says what to index. */
int scan_charge(struct scan_spec *spec, uint64_t row_count, struct error *err) MUST_CHECK;
/* Gives back all that the scan has been charged, before it starts again. */
void scan_refund(struct scan_spec *spec);
