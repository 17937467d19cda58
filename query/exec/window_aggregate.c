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
    bool start_is_fixed;    /* within a partition */
    struct row_span loaded; /* the rows that `states` has */
    char *states;
    size_t capacity;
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
    for (uint32_t i = 0; i < BATCH_ROWS; i++)
        rows[i] = i;
    return g->accumulator->scatter(g->queued_states, 0, args, rows, count, &g->accumulation);
}

/* Adds the rows that the aggregate takes to states that lie `stride` bytes apart. */
static int add_rows(struct window_aggregator *g, struct row_span rows, char *states, size_t stride)
{
    for (size_t first = rows.first; first < rows.end; first += BATCH_ROWS) {
        char *const *tuples = g->run->rows->tuples + first;
        size_t count = MIN(rows.end - first, BATCH_ROWS), queued = 0;
        const struct row_test test = g->test;
        for (size_t i = 0; i < count; i++, states += stride) {
            g->queued_tuples[queued] = tuples[i];
            g->queued_states[queued] = states;
            queued += row_test_passes(test, tuples[i]);
        }
        g->queued_count = queued;
        TRY(aggregator_flush(g));
    }
    return 0;
}

/* Gives some rows from s->end on a state each. Those before `needed` may go. */
static int load_rows(struct window_aggregator *g, struct slider *s, struct row_span needed)
{
    size_t size = g->accumulator->state_bytes, row_count = g->run->rows->count;
    struct row_span fresh = { s->end, MIN(s->end + BATCH_ROWS, row_count) };

    if (needed.first == s->end)
        s->loaded.first = s->end;
    if (!s->states || fresh.end - s->loaded.first > s->capacity) {
        size_t wanted =
            MIN(2 * (MAX(needed.end, fresh.end) - needed.first), row_count - needed.first);
        const char *old = s->states;
        if (!old || wanted > s->capacity) {
            s->capacity = MIN(MAX(wanted, 2 * s->capacity), row_count - needed.first);
            if (!(s->states = arena_alloc(g->run->arena, s->capacity * size)))
                return error_memory(g->accumulation.err);
        }
        if (old)
            memmove(s->states, old + (needed.first - s->loaded.first) * size,
                    (s->end - needed.first) * size);
        s->loaded.first = needed.first;
    }
    s->loaded.end = fresh.end;
    return add_rows(g, fresh,
                    memset(s->states + (fresh.first - s->loaded.first) * size, 0,
                           (fresh.end - fresh.first) * size),
                    size);
}

/* The sums of small numbers are merged without a call. */
enum merger { MERGE_ANY, MERGE_COUNT, MERGE_INTEGER_SUM, MERGE_FLOAT_SUM };

static ALWAYS_INLINE int merge(enum merger merger, const struct window_aggregator *g, void *state,
                               const void *other)
{
    if (merger == MERGE_COUNT) {
        *(uint64_t *)state += *(const uint64_t *)other;
    } else if (merger == MERGE_INTEGER_SUM) {
        ((struct integer_sum *)state)->sum += ((const struct integer_sum *)other)->sum;
        ((struct integer_sum *)state)->count += ((const struct integer_sum *)other)->count;
    } else if (merger == MERGE_FLOAT_SUM) {
        float_sum_merge(state, other);
    } else {
        return g->accumulator->merge(state, other, g->lane, &g->accumulation);
    }
    return 0;
}

/* Moves on to `piece`, and adds its rows to `state`. */
static ALWAYS_INLINE int slide(enum merger merger, struct window_aggregator *g, struct slider *s,
                               size_t size, struct row_span piece, char *state)
{
    bool turn_over = piece.first > s->middle && piece.first < s->end;

    if (piece.first > s->middle) {
        copy_words((uint64_t *)s->running, NULL, size / 8);
        s->middle = turn_over ? piece.end : piece.first;
        s->end = MAX(s->end, piece.first);
    }
    for (; s->end < piece.end; s->end++) {
        if (s->end >= s->loaded.end)
            TRY(load_rows(g, s, s->start_is_fixed ? (struct row_span){ s->end, s->end } : piece));
        if (!turn_over)
            TRY(merge(merger, g, s->running, s->states + (s->end - s->loaded.first) * size));
    }
    if (piece.first < s->middle) {
        char *first = s->states + (piece.first - s->loaded.first) * size;
        for (size_t i = turn_over ? piece.end - piece.first - 1 : 0; i > 0; i--)
            TRY(merge(merger, g, first + (i - 1) * size, first + i * size));
        TRY(merge(merger, g, state, first));
    }
    return merge(merger, g, state, s->running);
}

static ALWAYS_INLINE int slide_each(enum merger merger, struct window_aggregator *g, size_t size,
                                    const struct frame_rows *frames, size_t count, size_t p,
                                    char *states)
{
    for (size_t i = 0; i < count; i++)
        if (frames[i].pieces[p].first < frames[i].pieces[p].end)
            TRY(slide(merger, g, &g->sliders[p], size, frames[i].pieces[p], states + i * size));
    return 0;
}

/* Adds piece `p` of each frame to its state. Those lie side by side. */
static int slide_all(struct window_aggregator *g, const struct frame_rows *frames, size_t count,
                     size_t p, char *states)
{
    if (g->accumulator == &count_accumulator)
        return slide_each(MERGE_COUNT, g, sizeof(uint64_t), frames, count, p, states);
    if (g->accumulator == &integer_sum_accumulator && g->lane < LANE_I128)
        return slide_each(MERGE_INTEGER_SUM, g, sizeof(struct integer_sum), frames, count, p,
                          states);
    if (g->accumulator == &float_sum_accumulator)
        return slide_each(MERGE_FLOAT_SUM, g, sizeof(struct float_sum), frames, count, p, states);
    return slide_each(MERGE_ANY, g, g->accumulator->state_bytes, frames, count, p, states);
}

static int create_sliders(struct window_aggregator *g, size_t first_row)
{
    struct arena *arena = g->run->arena;
    struct slider *s = g->sliders = ARENA_NEW(arena, struct slider, FRAME_MAX_PIECES);
    if (!s)
        return error_memory(g->accumulation.err);

    for (size_t p = 0; p < FRAME_MAX_PIECES; p++)
        if (!(s[p].running = arena_zalloc(arena, g->accumulator->state_bytes)))
            return error_memory(g->accumulation.err);
    s->start_is_fixed = g->run->operands->call->frame.start.edge == EDGE_UNBOUNDED_PRECEDING;
    if (!g->run->earlier)
        return 0;
    s->end = first_row;
    return merge(MERGE_ANY, g, s->running, g->run->earlier);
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
        TRY(create_sliders(g, batch->first));
    frames_find(frame, g->run->rows, batch, g->run->cursors, frames);
    for (size_t i = 0; i < batch->count; picks[i++] = count - 1) {
        const struct row_span *piece = frames[i].pieces;
        if (count && piece_count == 1 && piece->first == frames[count - 1].pieces->first &&
            piece->end == frames[count - 1].pieces->end)
            continue;
        if (count < i)
            *frames[count].pieces = *piece;
        count++;
    }
    for (size_t i = 0; g->accumulator->collects && i < count; i++)
        TRY(frame_values_queue(g, &frames[i], states[i]));
    for (size_t p = 0; g->sliders && p < piece_count; p++)
        TRY(slide_all(g, frames, count, p, *states));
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

static void aggregator_init(struct window_aggregator *g, struct window_run *run,
                            struct worker *worker)
{
    const struct window_operands *operands = run->operands;
    const struct tuple_layout *layout = &run->rows->shape->layout;

    g->run = run;
    g->call = &operands->call->call;
    g->accumulator = aggregate_accumulator(g->call);
    g->lane = aggregate_lane(g->call);
    g->accumulation =
        (struct accumulation){ worker->execution->runtime.isa, run->arena, &worker->err };
    for (size_t i = 0; i < aggregate_input_count(g->call); i++) {
        g->test.null_offsets[i] = layout->nulls_offset + operands->args[i] / 8;
        g->test.null_bits[i] = 1 << operands->args[i] % 8;
    }
    g->test.has_filter = operands->filter != NO_COLUMN;
    g->test.filter_offset = g->test.has_filter ? layout->cells[operands->filter].offset : 0;
}

int window_aggregate_all(struct window_run *run, char *state, struct worker *worker)
{
    struct window_aggregator g = { 0 };

    aggregator_init(&g, run, worker);
    return add_rows(&g, (struct row_span){ 0, run->rows->count }, state, 0);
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
        aggregator_init(g, run, worker);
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
