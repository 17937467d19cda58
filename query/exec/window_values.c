/* Frames for the aggregates whose states hold every value. string_agg needs all the rows, but its
 * result is as long. A median needs only the middle two, which a Fenwick tree over the values'
 * ranks finds while rows enter and leave the frame. */
#include <stdlib.h>

#include "query/exec/window_aggregator.h"

struct frame_values {
    size_t count;
    size_t *rows;  /* those that the aggregate takes; for a median, in the order of their values */
    size_t *ranks; /* for each row: its place in `rows`, or for string_agg that of the next one */
    size_t *tree;  /* from 1: how many rows of the frame have a rank in the node's range */
    size_t in_frame;
    struct frame_rows frame;
};

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct window_run *run = context;
    struct cell cell = run->rows->shape->layout.cells[run->operands->args[0]];
    struct value a = cell_value(cell, run->rows->tuples[*(const size_t *)left]);
    struct value b = cell_value(cell, run->rows->tuples[*(const size_t *)right]);

    return value_compare(cell.lane, &a, &b);
}

static int prepare(struct window_aggregator *g)
{
    struct arena *arena = g->run->arena;
    size_t row_count = g->run->rows->count;
    struct frame_values *v = g->values = ARENA_NEW(arena, struct frame_values, 1);
    if (!v || !(v->rows = ARENA_NEW(arena, size_t, row_count)) ||
        !(v->ranks = ARENA_NEW(arena, size_t, row_count + 1)))
        return error_memory(g->accumulation.err);

    for (size_t row = 0; row < row_count; v->ranks[++row] = v->count)
        if (aggregator_takes(g, row))
            v->rows[v->count++] = row;
    if (g->accumulator->input == INPUT_ORDERED)
        return 0;

    qsort_r(v->rows, v->count, sizeof *v->rows, compare_rows, g->run);
    for (size_t row = 0; row < row_count; row++)
        v->ranks[row] = v->count;
    for (size_t rank = 0; rank < v->count; rank++)
        v->ranks[v->rows[rank]] = rank;
    v->tree = ARENA_NEW(arena, size_t, v->count + 1);
    return v->tree ? 0 : error_memory(g->accumulation.err);
}

static void count_rows(struct frame_values *v, size_t first, size_t end, int change)
{
    for (size_t row = first; row < end; row++) {
        v->in_frame += v->ranks[row] < v->count ? change : 0;
        for (size_t node = v->ranks[row] + 1; node <= v->count; node += node & -node)
            v->tree[node] += change;
    }
}

/* The row of the frame that `skip` others precede by value. */
static size_t select_row(const struct frame_values *v, size_t skip)
{
    size_t rank = 0;

    for (size_t step = (size_t)1 << (63 - __builtin_clzll(v->count)); step; step /= 2) {
        if (rank + step <= v->count && v->tree[rank + step] <= skip) {
            rank += step;
            skip -= v->tree[rank];
        }
    }
    return v->rows[rank];
}

int frame_values_queue(struct window_aggregator *g, const struct frame_rows *frame, char *state)
{
    if (!g->values)
        TRY(prepare(g));

    struct frame_values *v = g->values;
    for (size_t p = 0; p < frame_piece_count(&g->run->operands->call->frame); p++) {
        struct row_span old = v->frame.pieces[p], piece = frame->pieces[p];
        if (!v->tree) {
            for (size_t i = v->ranks[piece.first]; i < v->ranks[piece.end]; i++)
                TRY(aggregator_queue(g, v->rows[i], state));
            continue;
        }
        count_rows(v, old.first, MIN(old.end, piece.first), -1);
        count_rows(v, MAX(old.end, piece.first), piece.end, 1);
        v->frame.pieces[p] = piece;
    }
    if (!v->tree || !v->in_frame)
        return 0;
    TRY(aggregator_queue(g, select_row(v, (v->in_frame - 1) / 2), state));
    return aggregator_queue(g, select_row(v, v->in_frame / 2), state);
}
