/* probe_stage.h: one thread's use of a scan's early join filters.
 *
 * Each filter becomes leaves that the selector tests like those of the predicate: a range on each
 * integer key, where that is all of the filter or rules out most rows cheaply, and the filter
 * itself.
 */
#pragma once

#include "query/scan/selector.h"

struct probe_stage {
    size_t count;
    struct probe_state **probes; /* for the filters that were built, best first */
};

/* It lives in the selector's arena, and gives the selector more leaves. */
int probe_stage_init(struct probe_stage *stage, struct selector *selector, struct error *err)
    MUST_CHECK;
/* Adds to the scan's counters. Accepts a zeroed stage. */
void probe_stage_fini(struct probe_stage *stage);

/* Where a row group's key counts up by one, as most dimensions' do, a row's key follows from its
 * position. This tests those, before anything is read. */
void probe_stage_apply_by_position(struct probe_stage *stage, const struct selector *selector,
                                   struct window *window);

/* Clears from `window` rows that do not pass, once that has been done. */
int probe_stage_apply(struct probe_stage *stage, struct selector *selector, struct window *window,
                      struct error *err) MUST_CHECK;
