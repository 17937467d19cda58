/* join_band.h: narrows a left row's partners by the inequalities of a join's condition.
 *
 * A build row has a start, which a value of the left row must not lie below, or an end, which one
 * must not lie above, or both. The rows of each key are sorted by their starts, and each position
 * knows the greatest end up to it. Two binary searches then give a run of positions that has all
 * the matches. The condition still decides, so order keys will do for the values.
 */
#pragma once

#include "query/exec/join.h"
#include "query/func/program.h"

enum { BAND_START, BAND_END, BAND_BOUNDS };

struct join_band {
    size_t bound_count;
    const struct expr *left[BAND_BOUNDS], *right[BAND_BOUNDS]; /* a lone bound comes first */
    int64_t *starts, *reaches; /* for each position; NULL without such a bound */
};

/* Sets join->band, and reorders the index's positions, if that is worth while. */
int join_band_build(struct join *join, struct job *job, struct error *err) MUST_CHECK;

/* Left rows, and for each the positions that are still to be paired with it. */
struct runs {
    size_t count;
    uint32_t rows[BATCH_ROWS + MASK_ROWS_SLACK], next[BATCH_ROWS], ends[BATCH_ROWS];
};

/* Shortens the runs of a batch's rows. `bounds` computes band->left. */
int join_band_narrow(const struct join_band *band, struct program *bounds,
                     const struct batch *batch, struct runs *runs, struct error *err) MUST_CHECK;
