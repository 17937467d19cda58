/* Aggregates over frames, in time that does not depend on the frames' sizes.
 *
 * Each piece of a frame only moves forwards, so it is a queue, kept as two stacks: the rows before
 * `middle` each have the state of themselves and the rows up to it, and the later rows share one
 * running state. When the piece's start passes `middle`, its rows all become of the first kind.
 * Nothing is ever subtracted, so min, max and sums of floats are as exact as in a GROUP BY.
 */
#include "query/exec/window_aggregator.h"

struct slider {
    size_t middle, end;
    char *running;
    bool start_is_fixed; /* within a partition */
    char **blocks;       /* each has the states of BATCH_ROWS rows, made when first needed */
    size_t oldest_block; /* those before it are gone */
    size_t floor;        /* no row before it will be needed */
};

int aggregator_flush(struct window_aggregator *g)
{
    struct vector args[CALL_MAX_ARGS];
    uint32_t rows[BATCH_ROWS];
    size_t count = g->queued_count;

    if (!count)
        return 0;
    g->queued_count = 0;
    arena_reset(g->run->scratch);
    for (size_t i = 0; i < aggregate_input_count(g->call); i++)
        TRY(tuples_read_values(g->run->rows->shape->layout.cells[g->run->operands->args[i]],
                               g->queued_tuples, count, g->run->scratch, &args[i],
                               g->accumulation.err));
    for (size_t i = 0; i < count; i++)
        rows[i] = i;
    return g->accumulator->scatter(g->queued_states, 0, args, rows, count, &g->accumulation);
}

static int merge(const struct window_aggregator *g, char *state, const char *other)
{
    return g->accumulator->merge(state, other, g->lane, &g->accumulation);
}

static int make_block(struct window_aggregator *g, struct slider *s, size_t block)
{
    size_t size = g->accumulator->state_bytes, first = block * BATCH_ROWS;
    size_t count = MIN(g->run->rows->count - first, BATCH_ROWS);
    char *states = NULL;

    while (!states && s->oldest_block < s->floor / BATCH_ROWS)
        states = s->blocks[s->oldest_block++];
    if (!states && !(states = arena_alloc(g->run->arena, count * size)))
        return error_memory(g->accumulation.err);
    s->blocks[block] = memset(states, 0, count * size);
    for (size_t i = 0; i < count; i++)
        if (aggregator_takes(g, first + i))
            TRY(aggregator_queue(g, first + i, states + i * size));
    return aggregator_flush(g);
}

static char *row_state(const struct window_aggregator *g, const struct slider *s, size_t row)
{
    return s->blocks[row / BATCH_ROWS] + row % BATCH_ROWS * g->accumulator->state_bytes;
}

/* Moves on to `piece`, and adds its rows to `state`. */
static int slide(struct window_aggregator *g, struct slider *s, struct row_span piece, char *state)
{
    if (piece.first == piece.end)
        return 0;

    bool turn_over = piece.first > s->middle && piece.first < s->end;
    if (piece.first > s->middle) {
        memset(s->running, 0, g->accumulator->state_bytes);
        s->middle = turn_over ? piece.end : piece.first;
        s->end = MAX(s->end, piece.first);
    }
    for (; s->end < piece.end; s->end++) {
        s->floor = s->start_is_fixed ? s->end : piece.first;
        if (!s->blocks[s->end / BATCH_ROWS])
            TRY(make_block(g, s, s->end / BATCH_ROWS));
        if (!turn_over)
            TRY(merge(g, s->running, row_state(g, s, s->end)));
    }
    for (size_t row = piece.end - 1; turn_over && row > piece.first; row--)
        TRY(merge(g, row_state(g, s, row - 1), row_state(g, s, row)));
    if (piece.first < s->middle)
        TRY(merge(g, state, row_state(g, s, piece.first)));
    return merge(g, state, s->running);
}

static int create_sliders(struct window_aggregator *g)
{
    struct arena *arena = g->run->arena;

    if (!(g->sliders = ARENA_NEW(arena, struct slider, FRAME_MAX_PIECES)))
        return error_memory(g->accumulation.err);
    for (struct slider *s = g->sliders; s < g->sliders + FRAME_MAX_PIECES; s++)
        if (!(s->running = arena_zalloc(arena, g->accumulator->state_bytes)) ||
            !(s->blocks = ARENA_NEW(arena, char *, divide_up(g->run->rows->count, BATCH_ROWS))))
            return error_memory(g->accumulation.err);
    g->sliders[0].start_is_fixed =
        g->run->operands->call->frame.start.edge == EDGE_UNBOUNDED_PRECEDING;
    return 0;
}

/* Zeroed states, or NULL. */
static char **create_states(const struct window_aggregator *g, size_t count, struct arena *arena)
{
    size_t size = g->accumulator->state_bytes;
    char *bytes = arena_zalloc(arena, count * size);
    char **states = bytes ? arena_alloc(arena, count * sizeof *states) : NULL;

    for (size_t i = 0; states && i < count; i++)
        states[i] = bytes + i * size;
    return states;
}

/* Gives a result for each run of rows with the same frame, and the number of each row's. */
static int aggregate_frames(struct window_aggregator *g, const struct window_batch *batch,
                            struct worker *worker, struct vector *results, uint32_t *picks)
{
    const struct frame *frame = &g->run->operands->call->frame;
    size_t piece_count = frame_piece_count(frame), count = 0;
    struct frame_rows frames[BATCH_ROWS];
    char **states = create_states(g, batch->count, &worker->scratch);
    if (!states)
        return error_memory(&worker->err);

    if (g->accumulator->collects)
        g->accumulation.arena = &worker->scratch;
    else if (!g->sliders)
        TRY(create_sliders(g));
    frames_find(frame, g->run->rows, batch, g->run->cursors, frames);
    for (size_t i = 0; i < batch->count; picks[i++] = count - 1) {
        if (i && piece_count == 1 &&
            memcmp(frames[i].pieces, frames[i - 1].pieces, sizeof(struct row_span)) == 0)
            continue;
        if (g->accumulator->collects)
            TRY(frame_values_queue(g, &frames[i], states[count]));
        for (size_t p = 0; g->sliders && p < piece_count; p++)
            TRY(slide(g, &g->sliders[p], frames[i].pieces[p], states[count]));
        count++;
    }
    TRY(aggregator_flush(g));
    return aggregate_finish(
        g->call, states, 0, count,
        &(struct accumulation){ g->accumulation.isa, &worker->scratch, &worker->err }, results);
}

static int aggregate_partitions(struct window_aggregator *g)
{
    const struct window_rows *rows = g->run->rows;
    size_t count = 0;

    for (size_t row = 0; row < rows->count; row++)
        count += rows->marks[row] == MARK_PARTITION;
    char **states = create_states(g, count, g->run->arena);
    if (!states)
        return error_memory(g->accumulation.err);

    for (size_t row = 0, begun = 0; row < rows->count; row++) {
        begun += rows->marks[row] == MARK_PARTITION;
        if (aggregator_takes(g, row))
            TRY(aggregator_queue(g, row, states[begun - 1]));
    }
    TRY(aggregator_flush(g));
    return aggregate_finish(g->call, states, 0, count, &g->accumulation, &g->partition_results);
}

int window_aggregate_next(struct window_run *run, const struct window_batch *batch,
                          struct worker *worker, struct vector *out)
{
    const struct window_call *call = run->operands->call;
    const struct sort_shape *shape = run->rows->shape;
    enum isa isa = worker->execution->runtime.isa;
    struct window_aggregator *g = run->aggregator;
    uint32_t picks[BATCH_ROWS];

    if (!g) {
        if (!(g = run->aggregator = ARENA_NEW(run->arena, struct window_aggregator, 1)))
            return error_memory(&worker->err);
        g->run = run;
        g->call = &call->call;
        g->accumulator = aggregate_accumulator(g->call);
        g->lane = aggregate_lane(g->call);
        g->accumulation = (struct accumulation){ isa, run->arena, &worker->err };
    }
    if (!frame_is_partition(&call->frame, shape->key_count > shape->partition_count)) {
        TRY(aggregate_frames(g, batch, worker, out, picks));
        if (batch->count && picks[batch->count - 1] == batch->count - 1)
            return 0;
    } else {
        if (!batch->first)
            TRY(aggregate_partitions(g));
        for (size_t i = 0; i < batch->count; i++) {
            g->partitions_begun += run->rows->marks[batch->first + i] == MARK_PARTITION;
            picks[i] = g->partitions_begun - 1;
        }
        *out = g->partition_results;
    }
    return vector_take(out, picks, batch->count, isa, &worker->scratch, &worker->err);
}
