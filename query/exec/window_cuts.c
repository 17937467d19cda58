#include "query/exec/window_cuts.h"

/* Each morsel reads again the rows that its first frame reaches back to. */
enum { MAX_OFFSET_ROWS = 2 * BATCH_ROWS };

struct survey {
    struct window_cuts *cuts;
    const struct sort *sort;
    const struct window_operands *calls;
    size_t call_count;
};

static bool has_offset(const struct frame_bound *bound)
{
    return bound->edge == EDGE_PRECEDING || bound->edge == EDGE_FOLLOWING;
}

static bool is_near(const struct frame_bound *bound)
{
    return bound->edge == EDGE_CURRENT_ROW ||
           (has_offset(bound) && bound->offset->constant.integer <= MAX_OFFSET_ROWS);
}

static bool is_running(const struct window_call *call)
{
    return !call->function && call->frame.start.edge == EDGE_UNBOUNDED_PRECEDING;
}

static bool can_start_anywhere(const struct window_call *call, const struct sort_shape *shape)
{
    const struct frame *frame = &call->frame;

    if (call->function && call->function->kind <= WINDOW_LEAD)
        return true;
    if (frame->unit != FRAME_ROWS && (has_offset(&frame->start) || has_offset(&frame->end)))
        return false;
    if (call->function)
        return true;
    return !aggregate_accumulator(&call->call)->collects && frame->exclusion == EXCLUDE_NOTHING &&
           !frame_is_partition(frame, shape->key_count > shape->partition_count) &&
           is_near(&frame->end) &&
           (is_running(call) ? frame->end.edge != EDGE_PRECEDING : is_near(&frame->start));
}

static int create_states(const struct survey *s, struct window_prefix *prefix, struct arena *arena,
                         struct error *err)
{
    if (!(prefix->states = ARENA_NEW(arena, char *, s->call_count)))
        return error_memory(err);
    for (size_t i = 0; i < s->call_count; i++) {
        const struct window_call *call = s->calls[i].call;
        if (is_running(call) && !(prefix->states[i] = arena_zalloc(
                                      arena, aggregate_accumulator(&call->call)->state_bytes)))
            return error_memory(err);
    }
    return 0;
}

static int survey_morsel(void *context, struct worker *worker)
{
    const struct survey *s = context;
    const struct sort *sort = s->sort;
    struct window_cut *cut = &s->cuts->cuts[worker->morsel];
    struct row_span rows = cut->rows = sort_morsel(sort, worker->morsel, MARK_ORDER);
    const uint8_t *marks = sort->marks + rows.first;
    const uint8_t *first = memchr(marks, MARK_PARTITION, rows.end - rows.first);
    const uint8_t *last = first ? memrchr(marks, MARK_PARTITION, rows.end - rows.first) : marks;

    cut->first_end = first ? (size_t)(first - sort->marks) : SIZE_MAX;
    cut->tail.first = last - sort->marks;
    if (sort->marks[rows.end] == MARK_PARTITION)
        return 0;

    struct arena *arena = &s->cuts->arenas[worker->index];
    struct window_rows tail = { &sort->shape, sort->tuples + cut->tail.first, last,
                                rows.end - cut->tail.first };
    size_t peer_groups = 0;
    for (size_t row = 0; row < tail.count; row++)
        peer_groups += last[row] != MARK_PEER;
    cut->tail.peer_groups = peer_groups;
    TRY(create_states(s, &cut->tail, arena, &worker->err));
    for (size_t i = 0; i < s->call_count; i++)
        if (cut->tail.states[i])
            TRY(window_aggregate_all(
                &(struct window_run){ &s->calls[i], &tail, arena, &worker->scratch },
                cut->tail.states[i], worker));
    return 0;
}

/* Sets `out` to the rows before a morsel and its own, which are all of one partition. */
static int carry_over(const struct survey *s, const struct window_cut *cut,
                      struct window_prefix *out, struct error *err)
{
    struct accumulation a = { s->sort->execution->runtime.isa, s->cuts->arenas, err };

    out->peer_groups += cut->tail.peer_groups;
    TRY(create_states(s, out, a.arena, err));
    for (size_t i = 0; i < s->call_count; i++) {
        const struct aggregate_call *call = &s->calls[i].call->call;
        const char *parts[] = { cut->before.states[i], cut->tail.states[i] };
        for (size_t p = 0; out->states[i] && p < COUNT_OF(parts); p++)
            TRY(aggregate_accumulator(call)->merge(out->states[i], parts[p], aggregate_lane(call),
                                                   &a));
    }
    return 0;
}

static int join_cuts(const struct survey *s, size_t count, struct error *err)
{
    struct window_cut *cuts = s->cuts->cuts;
    struct window_prefix carried = { 0 };
    size_t end = s->sort->row_count;

    for (struct window_cut *cut = cuts; cut < cuts + count; cut++) {
        if (cut->rows.first == cut->rows.end)
            continue;
        bool goes_on = s->sort->marks[cut->rows.first] != MARK_PARTITION;
        cut->before = goes_on ? carried : (struct window_prefix){ cut->rows.first };
        if (cut->first_end != SIZE_MAX)
            carried = cut->tail;
        else if (cut->tail.states && cut->before.states)
            TRY(carry_over(s, cut, &carried, err));
    }
    for (size_t i = count; i-- > 0;) {
        cuts[i].last_end = end;
        end = cuts[i].first_end = MIN(cuts[i].first_end, end);
    }
    return 0;
}

int window_cuts_init(struct window_cuts *cuts, const struct sort *sort, size_t morsel_count,
                     const struct window_operands *calls, size_t call_count, struct error *err)
{
    struct execution *execution = sort->execution;
    struct survey survey = { cuts, sort, calls, call_count };

    for (size_t i = 0; i < call_count; i++)
        if (morsel_count < 2 || !can_start_anywhere(calls[i].call, &sort->shape))
            return 0;
    if (!(cuts->cuts = ARENA_NEW(&execution->arena, struct window_cut, morsel_count)) ||
        !(cuts->arenas = ARENA_NEW(&execution->arena, struct arena, execution->runtime.threads)))
        return error_memory(err);
    for (; cuts->arena_count < execution->runtime.threads; cuts->arena_count++)
        arena_init(&cuts->arenas[cuts->arena_count], execution->runtime.budget);
    TRY(pipeline_for_each(execution, morsel_count, survey_morsel, &survey, err));
    return join_cuts(&survey, morsel_count, err);
}

void window_cuts_fini(struct window_cuts *cuts)
{
    for (unsigned i = 0; i < cuts->arena_count; i++)
        arena_fini(&cuts->arenas[i]);
}
