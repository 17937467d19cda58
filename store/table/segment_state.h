/* segment_state.h: a segment as the rest of store/table sees it. */
#pragma once

#include "store/table/footer.h"
#include "store/table/segment.h"

struct segment {
    atomic_size_t references;
    struct segment_file *file;
    struct extent footer_extent;
    struct row_totals totals;
    struct footer *_Atomic footer; /* NULL until it is first needed */
};

/* Takes its own reference to `file`, and does no I/O. NULL when memory is exhausted. */
struct segment *segment_create(struct segment_file *file, const struct extent *footer_extent,
                               const struct row_totals *totals) MUST_CHECK;

/* The footer, which is read on the first call and borrowed from the segment. Thread-safe. */
int segment_footer(struct segment *segment, const struct footer **out, struct error *err)
    MUST_CHECK;
