/* window_aggregator.h: what the ways of aggregating over frames share. */
#pragma once

#include "query/exec/window_rows.h"

struct window_aggregator {
    struct window_run *run;
    const struct aggregate_call *call;
    const struct accumulator *accumulator;
    enum lane lane;
    struct accumulation accumulation;

    /* Rows that wait to be added, each to a state. */
    size_t queued_count;
    char *queued_tuples[BATCH_ROWS], *queued_states[BATCH_ROWS];

    /* One of these, by the frame and the accumulator. */
    struct vector partition_results;
    size_t partitions_begun;
    struct slider *sliders;
    struct frame_values *values;
};

/* Whether the FILTER keeps the row, and no argument is NULL. */
static inline bool aggregator_takes(const struct window_aggregator *g, size_t row)
{
    const struct window_operands *operands = g->run->operands;
    const struct tuple_layout *layout = &g->run->rows->shape->layout;
    const char *tuple = g->run->rows->tuples[row];

    for (size_t i = 0; i < aggregate_input_count(g->call); i++)
        if (tuple_is_null(layout, tuple, operands->args[i]))
            return false;
    return operands->filter == NO_COLUMN ||
           cell_value(layout->cells[operands->filter], tuple).integer;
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
