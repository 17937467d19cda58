/* explain.h: an optimised plan as the text of `plan` and `profile.yaml`. */
#pragma once

#include "query/plan/plan.h"

struct run_totals {
    double elapsed_ms;
    uint64_t row_count, peak_memory_bytes, spilled_bytes;
};

int explain_plan(const struct plan *plan, struct buffer *out, struct error *err) MUST_CHECK;

/* For a plan whose run has ended. */
int explain_profile(const struct plan *plan, const struct run_totals *totals, struct buffer *out,
                    struct error *err) MUST_CHECK;
