/* window_cuts.h: morsels that begin and end within partitions, so that many workers share one.
 *
 * A morsel has whole groups of peers. A first pass sums up the end of each, and the sums are then
 * carried from morsel to morsel, so that each can start as if it had seen the rows before it.
 */
#pragma once

#include "query/exec/window_rows.h"

/* The first rows of a partition, or those of it that one morsel has. */
struct window_prefix {
    size_t first, peer_groups;
    char **states; /* for each call whose frames begin with the partition, else NULL */
};

struct window_cut {
    struct row_span rows;
    struct window_prefix before, tail;
    size_t first_end, last_end; /* of the partitions that go on into it, and past it */
};

struct window_cuts {
    struct window_cut *cuts; /* for each morsel; NULL if the calls need whole partitions */
    unsigned arena_count;
    struct arena *arenas; /* have the states */
};

int window_cuts_init(struct window_cuts *cuts, const struct sort *sort, size_t morsel_count,
                     const struct window_operands *calls, size_t call_count, struct error *err)
    MUST_CHECK;
/* Accepts zeroed cuts. */
void window_cuts_fini(struct window_cuts *cuts);
