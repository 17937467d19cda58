/* window_aggregator.h: what the ways of aggregating over frames share. */
#pragma once

#include "query/exec/window_rows.h"

/* Whether the FILTER keeps a row, and neither argument that the accumulator reads is NULL. */
struct row_test {
    size_t null_offsets[2], filter_offset;
    uint8_t null_bits[2];
    bool has_filter;
};

static ALWAYS_INLINE bool row_test_passes(struct row_test test, const char *tuple)
{
    return !((tuple[test.null_offsets[0]] & test.null_bits[0]) |
             (tuple[test.null_offsets[1]] & test.null_bits[1])) &
           (!test.has_filter || *(const int32_t *)(tuple + test.filter_offset));
}

struct window_aggregator {
    struct window_run *run;
    const struct aggregate_call *call;
    const struct accumulator *accumulator;
    enum lane lane;
    struct accumulation accumulation;
    struct row_test test;

    /* Rows that wait to be added, each to a state. */
    size_t queued_count;
    char *queued_tuples[BATCH_ROWS], *queued_states[BATCH_ROWS];

    /* One of these, by the frame and the accumulator. */
    struct vector partition_results;
    size_t partitions_begun;
    struct slider *sliders;
    struct frame_values *values;
};

static inline bool aggregator_takes(const struct window_aggregator *g, size_t row)
{
    return row_test_passes(g->test, g->run->rows->tuples[row]);
}

int aggregator_flush(struct window_aggregator *g) MUST_CHECK;

/* Adds a row that it takes to a state, by the next flush. */
static inline int aggregator_queue(struct window_aggregator *g, size_t row, char *state)
{
    g->queued_tuples[g->queued_count] = g->run->rows->tuples[row];
    g->queued_states[g->queued_count++] = state;
    return g->queued_count == BATCH_ROWS ? aggregator_flush(g) : 0;
}

/* For an accumulator that collects: queues those rows of the frame that its result depends on. */
int frame_values_queue(struct window_aggregator *g, const struct frame_rows *frame, char *state)
    MUST_CHECK;
