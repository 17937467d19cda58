/* window_rows.h: the sorted rows that window calls are computed over, a batch at a time. */
#pragma once

#include "query/exec/sort.h"

/* Some whole partitions. Rows are numbered from the first of them. */
struct window_rows {
    const struct sort_shape *shape;
    char *const *tuples;
    const uint8_t *marks;
    size_t count;
};

struct row_place {
    struct row_span partition, peers;
    size_t dense_rank;
};

struct window_batch {
    size_t first, count;
    size_t end;            /* of the last batch */
    struct row_place last; /* of the row before the next batch, if that is in its partition */
    struct row_place places[BATCH_ROWS];
};

/* Moves on to the next rows. To begin, `count` is 0 and `first` has no peer before it. */
void window_batch_next(struct window_batch *batch, const struct window_rows *rows);

/* A call, and the columns of the tuples that hold its arguments and its filter. */
#define NO_COLUMN SIZE_MAX
struct window_operands {
    const struct window_call *call;
    size_t args[CALL_MAX_ARGS]; /* NO_COLUMN for an offset or a count that is constant */
    size_t filter;
};

/* EXCLUDE cuts a frame into pieces. From row to row, neither end of a piece moves back. */
enum { FRAME_MAX_PIECES = 3 };
struct frame_rows {
    struct row_span pieces[FRAME_MAX_PIECES];
};

/* How far one end of a frame has come. Zero it to begin. */
struct frame_cursor {
    size_t row, dense_rank;
};

static inline size_t frame_piece_count(const struct frame *frame)
{
    return frame->exclusion == EXCLUDE_NOTHING ? 1 : FRAME_MAX_PIECES;
}

/* Sets the frame of each row of the batch, which follows that of the last call. */
void frames_find(const struct frame *frame, const struct window_rows *rows,
                 const struct window_batch *batch, struct frame_cursor cursors[2],
                 struct frame_rows *out);

/* One call's progress through some window_rows. Zero the rest to begin. */
struct window_run {
    const struct window_operands *operands;
    const struct window_rows *rows;
    struct arena *arena;   /* lasts as long as the run */
    struct arena *scratch; /* may be reset at any time */
    const char *earlier;   /* if it starts within a partition, a running aggregate's state there */
    struct frame_cursor cursors[2];
    struct window_aggregator *aggregator;
};

/* Each gives the call's value for the rows of the next batch, in the worker's scratch. */
int window_function_next(struct window_run *run, const struct window_batch *batch,
                         struct worker *worker, struct vector *out) MUST_CHECK;
int window_aggregate_next(struct window_run *run, const struct window_batch *batch,
                          struct worker *worker, struct vector *out) MUST_CHECK;

/* Adds all the run's rows to one state of its aggregate. */
int window_aggregate_all(struct window_run *run, char *state, struct worker *worker) MUST_CHECK;
