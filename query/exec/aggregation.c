#include "query/exec/aggregation.h"

#include "query/exec/sort.h"

/* Its columns are the keys, then the state's values. At the end it is a pipeline of its own. */
struct detour {
    struct source source;
    struct sink sink;
    const struct aggregate_call *call;
    struct grouping *target;
    size_t state, column_count;
    struct sort *sort; /* if the rows are ordered; it takes those that `distinct` leaves */
    struct grouping distinct;
    struct group_state tally;
    const struct text_numbering *numberings[CALL_MAX_ARGS]; /* of the values, or NULL */
};

static bool needs_detour(const struct aggregate_call *call)
{
    return call->distinct || call->function->accumulator->input != INPUT_ROWS;
}

bool aggregation_rolls_up(const struct aggregate_call *call)
{
    return !needs_detour(call) && !call->function->accumulator->collects;
}

static int emit_distinct(void *context, struct worker *worker, char *const *groups, size_t count,
                         struct vector *columns)
{
    const struct detour *detour = context;
    size_t column_count = detour->column_count;

    if (detour->distinct.layout.state_count) {
        int64_t *tallies =
            vector_create(&columns[column_count++], LANE_I64, count, &worker->scratch);
        if (!tallies)
            return error_memory(&worker->err);
        for (size_t i = 0; i < count; i++)
            tallies[i] = *(const int64_t *)(groups[i] + detour->tally.offset);
    }
    return worker_emit(worker, &(struct batch){ count, NULL, column_count, columns });
}

static int sort_groups(void *context, struct worker *worker, char *const *groups, size_t count,
                       struct vector *columns)
{
    const struct detour *detour = context;

    (void)groups;
    arena_reset(&worker->sink_scratch);
    TRY(sort_add(detour->sort, worker,
                 &(struct batch){ count, NULL, detour->column_count, columns }));
    arena_reset(&worker->scratch);
    return 0;
}

static int sort_distinct(void *context, struct worker *worker)
{
    struct detour *detour = context;

    return grouping_visit(&detour->distinct, worker, worker->morsel, 0, sort_groups, detour);
}

static bool is_grouped(const struct detour *detour)
{
    return !detour->sort || detour->call->distinct;
}

/* A morsel has whole groups, so one worker adds all the rows of each, in order. */
static int emit_sorted(const struct detour *detour, struct worker *worker)
{
    const struct sort *sort = detour->sort;

    for (struct row_span rows = sort_morsel(sort, worker->morsel, MARK_PARTITION);
         rows.first < rows.end; rows.first += BATCH_ROWS) {
        struct vector *columns = ARENA_NEW(&worker->scratch, struct vector, detour->column_count);
        size_t count = MIN(rows.end - rows.first, BATCH_ROWS);
        if (!columns)
            return error_memory(&worker->err);
        TRY(sort_read(sort, rows, detour->column_count, worker, columns));
        TRY(worker_emit(worker, &(struct batch){ count, NULL, detour->column_count, columns }));
    }
    return 0;
}

static int produce(struct source *source, struct worker *worker)
{
    struct detour *detour = CONTAINER_OF(source, struct detour, source);

    if (detour->sort)
        return emit_sorted(detour, worker);
    return grouping_visit(&detour->distinct, worker, worker->morsel, 1, emit_distinct, detour);
}

static void destroy(struct source *source)
{
    struct detour *detour = CONTAINER_OF(source, struct detour, source);

    if (detour->sort)
        sort_fini(detour->sort);
    grouping_fini(&detour->distinct);
}

static int push(struct sink *sink, struct worker *worker, const struct batch *batch)
{
    struct detour *detour = CONTAINER_OF(sink, struct detour, sink);
    struct batch keys = *batch;
    struct vector values[CALL_MAX_ARGS];

    keys.column_count = detour->target->layout.keys.column_count;
    for (size_t i = 0; i < MIN(batch->column_count - keys.column_count, CALL_MAX_ARGS); i++) {
        values[i] = batch->columns[keys.column_count + i];
        if (detour->numberings[i])
            text_numbering_decode(detour->numberings[i], &values[i], batch->row_count);
    }
    return grouping_add(detour->target, worker, &keys,
                        &(struct state_input){ detour->state, values }, 1);
}

/* Sorting by numbers would change the order in which distinct values come. */
int aggregation_number_operands(const struct feed *feed, struct sink_exprs *exprs,
                                struct error *err)
{
    const struct aggregate_call *call = feed->call;

    if (!needs_detour(call) ||
        (call->distinct && call->function->accumulator->input == INPUT_ORDERED))
        return 0;
    return sink_exprs_number(exprs, feed->first_value, err);
}

static struct key_column column_at(const struct sink_exprs *exprs, size_t place)
{
    if (sink_exprs_numbering(exprs, place))
        return (struct key_column){ TYPE_OF(TYPE_INTEGER), 0, INT32_MAX };
    return key_column_of(exprs->exprs[place], exprs->input);
}

/* By the keys and the order terms; for DISTINCT then by the arguments, as in PostgreSQL. */
static int init_sort(struct detour *detour, struct execution *execution,
                     const struct key_column *types, size_t key_count, struct error *err)
{
    const struct aggregate_call *call = detour->call;
    size_t first_term = key_count + aggregate_input_count(call), count = 0;
    struct sorter_key *keys = ARENA_NEW(&execution->arena, struct sorter_key, detour->column_count);
    struct plan_column *columns =
        ARENA_NEW(&execution->arena, struct plan_column, detour->column_count);
    if (!keys || !columns || !(detour->sort = ARENA_NEW(&execution->arena, struct sort, 1)))
        return error_memory(err);

    for (size_t i = 0; i < detour->column_count; i++)
        columns[i].type = types[i].type;
    for (size_t i = 0; i < key_count; i++)
        keys[count++].column = i;
    for (size_t i = 0; i < call->order_count; i++)
        keys[count++] = (struct sorter_key){ first_term + i, call->order[i].descending,
                                             call->order[i].nulls_first };
    for (size_t i = key_count; call->distinct && i < first_term; i++)
        keys[count++].column = i;
    return sort_init(detour->sort, execution,
                     (struct sort_shape){ detour->column_count, columns, count, keys, key_count },
                     err);
}

static int init_detour(struct detour *detour, const struct sink_exprs *exprs, size_t first_value,
                       const struct key_column *keys, size_t key_count, struct error *err)
{
    struct execution *execution = exprs->execution;
    const struct aggregate_call *call = detour->call;
    enum accumulator_input kind = call->function->accumulator->input;
    size_t count = key_count + aggregate_input_count(call) + call->order_count;
    struct key_column *columns = ARENA_NEW(&execution->arena, struct key_column, count);
    if (!columns)
        return error_memory(err);

    for (size_t i = 0; i < count; i++)
        columns[i] = i < key_count ? keys[i] : column_at(exprs, first_value + i - key_count);
    for (size_t i = 0; i < aggregate_input_count(call); i++)
        detour->numberings[i] = sink_exprs_numbering(exprs, first_value + i);
    detour->column_count = count;
    if (kind == INPUT_ORDERED)
        TRY(init_sort(detour, execution, columns, key_count, err));
    if (!is_grouped(detour))
        return 0;
    detour->tally.accumulator = &count_accumulator;
    return grouping_init(&detour->distinct, execution, columns, count, &detour->tally,
                         kind == INPUT_TALLIES, err);
}

static void pair_sum_with_count(struct group_state *states, const struct feed *feeds, size_t count)
{
    struct group_state *sum = NULL, *row_count = NULL;

    for (size_t i = 0; i < count; i++) {
        if (needs_detour(feeds[i].call) || feeds[i].is_apart)
            continue;
        if (!feeds[i].call->arg_count && !feeds[i].call->filter)
            row_count = &states[i];
        else if (!sum && (states[i].accumulator == &integer_sum_accumulator ||
                          states[i].accumulator == &float_sum_accumulator))
            sum = &states[i];
    }
    if (sum)
        sum->row_count = row_count;
}

int aggregation_init(struct aggregation *aggregation, const struct sink_exprs *exprs,
                     const size_t *keys, size_t key_count, const struct feed *feeds,
                     size_t feed_count, struct error *err)
{
    struct arena *arena = &exprs->execution->arena;
    struct group_state *states = ARENA_NEW(arena, struct group_state, feed_count);
    struct key_column *columns = ARENA_NEW(arena, struct key_column, key_count);
    if (!states || !columns ||
        !(aggregation->detours = ARENA_NEW(arena, struct detour *, feed_count)))
        return error_memory(err);

    for (size_t i = 0; i < key_count; i++)
        columns[i] = column_at(exprs, keys[i]);
    for (size_t i = 0; i < feed_count; i++)
        states[i] = (struct group_state){ aggregate_accumulator(feeds[i].call),
                                          aggregate_lane(feeds[i].call) };
    pair_sum_with_count(states, feeds, feed_count);
    TRY(grouping_init(&aggregation->grouping, exprs->execution, columns, key_count, states,
                      feed_count, err));
    aggregation->grouping.layout.worker_rows =
        exprs->input->rows / exprs->execution->runtime.threads;
    for (size_t i = 0; i < feed_count; i++) {
        if (!needs_detour(feeds[i].call))
            continue;
        struct detour *detour = aggregation->detours[i] = ARENA_NEW(arena, struct detour, 1);
        if (!detour)
            return error_memory(err);
        *detour = (struct detour){
            { 0, produce, destroy }, { push }, feeds[i].call, &aggregation->grouping, i
        };
        TRY(init_detour(detour, exprs, feeds[i].first_value, columns, key_count, err));
    }
    return 0;
}

void aggregation_fini(struct aggregation *aggregation)
{
    for (size_t i = 0; i < aggregation->grouping.layout.state_count; i++)
        if (aggregation->detours[i])
            destroy(&aggregation->detours[i]->source);
    grouping_fini(&aggregation->grouping);
}

static int add_to_detour(struct detour *detour, struct worker *worker, const struct batch *keys,
                         const struct state_input *input)
{
    struct vector *columns =
        arena_alloc(&worker->sink_scratch, detour->column_count * sizeof *columns);
    struct batch batch = { keys->row_count, input->rows ? input->rows : keys->live,
                           detour->column_count, columns };
    if (!columns)
        return error_memory(&worker->err);

    if (input->rows && !mask_any(input->rows))
        return 0;
    for (size_t i = 0; i < detour->column_count; i++)
        columns[i] =
            i < keys->column_count ? keys->columns[i] : input->values[i - keys->column_count];
    if (!is_grouped(detour))
        return sort_add(detour->sort, worker, &batch);
    return grouping_add(&detour->distinct, worker, &batch, &(struct state_input){ 0 },
                        detour->distinct.layout.state_count);
}

int aggregation_add(struct aggregation *aggregation, struct worker *worker,
                    const struct batch *keys, const struct state_input *inputs)
{
    size_t state_count = aggregation->grouping.layout.state_count, direct_count = 0;
    struct state_input *direct = arena_alloc(&worker->sink_scratch, state_count * sizeof *direct);
    bool groups_will_come = false;
    if (!direct)
        return error_memory(&worker->err);

    for (size_t i = 0; i < state_count; i++) {
        if (!aggregation->detours[i]) {
            direct[direct_count++] = inputs[i];
            continue;
        }
        TRY(add_to_detour(aggregation->detours[i], worker, keys, &inputs[i]));
        groups_will_come |= !inputs[i].rows;
    }
    if (!direct_count && groups_will_come)
        return 0;
    return grouping_add(&aggregation->grouping, worker, keys, direct, direct_count);
}

static int close_detour(struct detour *detour, struct execution *execution, struct error *err)
{
    if (is_grouped(detour))
        TRY(grouping_close(&detour->distinct, execution, err));
    detour->source.morsel_count = detour->distinct.morsel_count;
    if (!detour->sort)
        return 0;
    TRY(pipeline_for_each(execution, detour->distinct.morsel_count, sort_distinct, detour, err));
    TRY(sort_close(detour->sort, err));
    return sort_partitions(detour->sort, &detour->source.morsel_count, err);
}

int aggregation_close(struct aggregation *aggregation, struct execution *execution,
                      struct error *err)
{
    for (size_t i = 0; i < aggregation->grouping.layout.state_count; i++) {
        struct detour *detour = aggregation->detours[i];
        if (!detour)
            continue;
        TRY(close_detour(detour, execution, err));
        aggregation->detours[i] = NULL;
        TRY(pipeline_drain_source(execution, &detour->source, &detour->sink, err));
    }
    return grouping_close(&aggregation->grouping, execution, err);
}
