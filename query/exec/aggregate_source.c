/* GROUP BY, DISTINCT and aggregates.
 *
 * A DISTINCT aggregate first groups on the keys and its argument together, with no states. Those
 * groups are then the rows that its state accumulates.
 */
#include "query/exec/grouping.h"
#include "query/exec/operators.h"
#include "query/func/program.h"

#define NO_EXPR SIZE_MAX

/* Where one state's rows come from. */
struct feed {
    const struct aggregate_call *call;
    size_t arg, filter;        /* among the expressions, or NO_EXPR */
    struct grouping *distinct; /* NULL unless the call is DISTINCT */
};

/* One worker's means to evaluate a batch. */
struct evaluator {
    struct arena arena;
    struct program *program;
    struct vector *values; /* one for each expression */
    struct vector *keys;   /* with room for a DISTINCT argument */
    struct state_input *inputs;
    uint64_t (*filters)[MASK_WORDS];
};

struct aggregate_source {
    struct source source;
    struct sink sink;
    const struct plan *plan;
    const uint32_t *places;
    size_t expr_count;
    const struct expr **exprs; /* the keys, then arguments and filters */
    size_t state_count;
    struct feed *feeds;
    size_t *call_states; /* for each call */
    struct grouping grouping;
    unsigned evaluator_count;
    struct evaluator *evaluators;
};

static int init_evaluator(struct aggregate_source *a, struct evaluator *e, struct worker *worker)
{
    const struct runtime *runtime = &worker->execution->runtime;

    arena_init(&e->arena, runtime->budget);
    e->values = ARENA_NEW(&e->arena, struct vector, a->expr_count);
    e->keys = ARENA_NEW(&e->arena, struct vector, a->plan->aggregate.key_count + 1);
    e->inputs = ARENA_NEW(&e->arena, struct state_input, a->state_count);
    e->filters = arena_alloc(&e->arena, a->state_count * sizeof *e->filters);
    if (!e->values || !e->keys || !e->inputs || !e->filters)
        return error_memory(&worker->err);
    return program_create(a->exprs, a->expr_count, a->places, runtime->isa, runtime->budget,
                          &e->program, &worker->err);
}

static void true_rows(const struct vector *condition, size_t row_count, uint64_t *mask)
{
    mask_fill(mask, 0);
    for (size_t row = 0; row < row_count; row++)
        mask[row / 64] |= (uint64_t)(((const int32_t *)condition->data)[row] != 0) << (row % 64);
    if (condition->nulls)
        mask_and_not(mask, condition->nulls);
}

static int add_distinct(const struct feed *feed, struct worker *worker, struct vector *keys,
                        struct batch batch, const struct state_input *input)
{
    uint64_t live[MASK_WORDS];

    batch_live(&batch, live);
    if (input->rows)
        mask_and(live, input->rows);
    if (input->values->nulls)
        mask_and_not(live, input->values->nulls);
    keys[batch.column_count++] = *input->values;
    batch.live = live;
    return mask_any(live) ? grouping_add(feed->distinct, worker, &batch, NULL, 0) : 0;
}

static int push(struct sink *sink, struct worker *worker, const struct batch *batch)
{
    struct aggregate_source *a = CONTAINER_OF(sink, struct aggregate_source, sink);
    struct evaluator *e = &a->evaluators[worker->index];
    size_t key_count = a->plan->aggregate.key_count, input_count = 0;

    if (!e->program)
        TRY(init_evaluator(a, e, worker));
    TRY(program_run(e->program, batch, e->values, &worker->err));
    for (size_t i = 0; i < a->expr_count; i++)
        if (e->values[i].form == FORM_CONSTANT)
            TRY(vector_flatten(&e->values[i], e->values[i].lane, batch->row_count,
                               worker->execution->runtime.isa, &worker->sink_scratch,
                               &worker->err));
    memcpy(e->keys, e->values, key_count * sizeof *e->keys);
    struct batch keys = { batch->row_count, batch->live, key_count, e->keys };

    for (size_t i = 0; i < a->state_count; i++) {
        const struct feed *feed = &a->feeds[i];
        struct state_input input = { i, feed->arg == NO_EXPR ? NULL : &e->values[feed->arg] };
        if (feed->filter != NO_EXPR) {
            true_rows(&e->values[feed->filter], batch->row_count, e->filters[i]);
            input.rows = e->filters[i];
        }
        if (feed->distinct)
            TRY(add_distinct(feed, worker, e->keys, keys, &input));
        else
            e->inputs[input_count++] = input;
    }
    return grouping_add(&a->grouping, worker, &keys, e->inputs, input_count);
}

/* The pipeline from one DISTINCT call's groups into its state. */
struct distinct_pass {
    struct source source;
    struct sink sink;
    struct aggregate_source *aggregate;
    size_t state;
};

static int emit_distinct(void *context, struct worker *worker, char *const *groups, size_t count,
                         struct vector *columns)
{
    const struct grouping *distinct = context;

    (void)groups;
    return worker_emit(worker,
                       &(struct batch){ count, NULL, distinct->layout.keys.column_count, columns });
}

static int produce_distinct(struct source *source, struct worker *worker)
{
    struct distinct_pass *pass = CONTAINER_OF(source, struct distinct_pass, source);
    struct grouping *distinct = pass->aggregate->feeds[pass->state].distinct;

    return grouping_visit(distinct, worker, 0, emit_distinct, distinct);
}

static void destroy_distinct(struct source *source)
{
    struct distinct_pass *pass = CONTAINER_OF(source, struct distinct_pass, source);

    grouping_fini(pass->aggregate->feeds[pass->state].distinct);
}

static int push_distinct(struct sink *sink, struct worker *worker, const struct batch *batch)
{
    struct distinct_pass *pass = CONTAINER_OF(sink, struct distinct_pass, sink);
    struct batch keys = *batch;
    struct state_input input = { pass->state, &batch->columns[--keys.column_count] };

    return grouping_add(&pass->aggregate->grouping, worker, &keys, &input, 1);
}

static int finish_call(const struct aggregate_call *call, char *const *groups, size_t offset,
                       size_t count, struct worker *worker, struct vector *out)
{
    void *values = vector_create(out, type_lane(call->type), count, &worker->scratch);
    uint64_t *nulls = vector_create_nulls(out, count, &worker->scratch);
    if (!values || !nulls)
        return error_memory(&worker->err);

    int128 min = 0, max = 0;
    for (size_t i = 0; i < count; i++) {
        struct value value;
        TRY(call->function->finish(groups[i] + offset, call, &value, &worker->err));
        if (value.is_null) {
            mask_set(nulls, i);
            continue;
        }
        vector_store(out->lane, values, i, &value);
        min = MIN(min, value.integer);
        max = MAX(max, value.integer);
    }
    if (!mask_any(nulls))
        out->nulls = NULL;
    if (!lane_is_integer(out->lane))
        return 0;

    /* Sums are declared wide, but seldom are. */
    TRY(vector_flatten(out, lane_holding(min, max), count, worker->execution->runtime.isa,
                       &worker->scratch, &worker->err));
    out->min = (int64_t)min;
    out->max = (int64_t)max;
    return 0;
}

static int emit_groups(void *context, struct worker *worker, char *const *groups, size_t count,
                       struct vector *columns)
{
    const struct aggregate_source *a = context;
    const struct plan *plan = a->plan;

    for (size_t i = 0; i < plan->aggregate.call_count; i++)
        TRY(finish_call(&plan->aggregate.calls[i], groups,
                        a->grouping.states[a->call_states[i]].offset, count, worker,
                        &columns[plan->aggregate.key_count + i]));
    return worker_emit(worker, &(struct batch){ count, NULL, plan->column_count, columns });
}

static int produce(struct source *source, struct worker *worker)
{
    struct aggregate_source *a = CONTAINER_OF(source, struct aggregate_source, source);
    size_t call_count = a->plan->aggregate.call_count;

    if (a->grouping.morsel_count)
        return grouping_visit(&a->grouping, worker, call_count, emit_groups, a);

    /* With no keys there is one group, even of no rows. */
    char *group = arena_zalloc(&worker->scratch, a->grouping.layout.size_bytes);
    struct vector *columns = ARENA_NEW(&worker->scratch, struct vector, call_count);
    return group && columns ? emit_groups(a, worker, &group, 1, columns)
                            : error_memory(&worker->err);
}

static void destroy(struct source *source)
{
    struct aggregate_source *a = CONTAINER_OF(source, struct aggregate_source, source);

    for (unsigned i = 0; i < a->evaluator_count; i++) {
        program_destroy(a->evaluators[i].program);
        arena_fini(&a->evaluators[i].arena);
    }
    for (size_t i = 0; i < a->state_count; i++)
        if (a->feeds[i].distinct)
            grouping_fini(a->feeds[i].distinct);
    grouping_fini(&a->grouping);
}

static size_t add_expr(struct aggregate_source *a, const struct expr *expr)
{
    if (!expr)
        return NO_EXPR;
    a->exprs[a->expr_count] = expr;
    return a->expr_count++;
}

static int init_distinct(struct aggregate_source *a, struct execution *execution, struct feed *feed,
                         struct error *err)
{
    size_t key_count = a->plan->aggregate.key_count;
    struct plan_column *keys =
        arena_copy(&execution->arena, a->plan->columns, (key_count + 1) * sizeof *keys);
    feed->distinct = ARENA_NEW(&execution->arena, struct grouping, 1);
    if (!keys || !feed->distinct)
        return error_memory(err);

    keys[key_count].type = feed->call->args[0]->type;
    return grouping_init(feed->distinct, execution, keys, key_count + 1, NULL, 0, err);
}

/* An argument is evaluated only for rows that its FILTER keeps, in case the others would fail. */
static int guarded_arg(const struct aggregate_call *call, struct execution *execution,
                       const struct expr **out, struct error *err)
{
    struct expr_builder b = { &execution->arena, err, execution->runtime.isa };

    *out = call->args[0];
    if (!call->filter || !call->args[0] || !call->args[0]->can_fail)
        return 0;
    const struct expr *null =
        expr_constant(&b, call->args[0]->type, (struct value){ .is_null = true });
    *out = expr_case(&b, (const struct expr *[]){ call->filter, call->args[0], null }, 3);
    return *out ? 0 : error_code(err->code);
}

static int assign_states(struct aggregate_source *a, struct execution *execution,
                         struct group_state *states, struct error *err)
{
    for (size_t i = 0; i < a->plan->aggregate.call_count; i++) {
        const struct aggregate_call *call = &a->plan->aggregate.calls[i];
        const struct expr *arg;
        size_t state = 0;
        while (state < a->state_count && !aggregate_shares_state(call, a->feeds[state].call))
            state++;
        a->call_states[i] = state;
        if (state < a->state_count)
            continue;

        TRY(guarded_arg(call, execution, &arg, err));
        struct feed *feed = &a->feeds[a->state_count++];
        feed->call = call;
        feed->arg = add_expr(a, arg);
        feed->filter = add_expr(a, call->filter);
        states[state].accumulator = call->function->accumulator;
        states[state].lane = arg ? type_lane(arg->type) : LANE_I32;
        if (call->distinct)
            TRY(init_distinct(a, execution, feed, err));
    }
    return 0;
}

static int prepare(struct aggregate_source *a, struct execution *execution, struct error *err)
{
    struct arena *arena = &execution->arena;
    const struct plan *plan = a->plan;
    size_t key_count = plan->aggregate.key_count, call_count = plan->aggregate.call_count;
    struct group_state *states = ARENA_NEW(arena, struct group_state, call_count);

    a->places = plan_places(plan->input, arena);
    a->exprs = ARENA_NEW(arena, const struct expr *, key_count + 2 * call_count);
    a->feeds = ARENA_NEW(arena, struct feed, call_count);
    a->call_states = ARENA_NEW(arena, size_t, call_count);
    a->evaluators = ARENA_NEW(arena, struct evaluator, execution->runtime.threads);
    if (!states || !a->places || !a->exprs || !a->feeds || !a->call_states || !a->evaluators)
        return error_memory(err);

    a->evaluator_count = execution->runtime.threads;
    for (size_t i = 0; i < key_count; i++)
        add_expr(a, plan->aggregate.keys[i]);
    TRY(assign_states(a, execution, states, err));
    return grouping_init(&a->grouping, execution, plan->columns, key_count, states, a->state_count,
                         err);
}

static int accumulate(struct aggregate_source *a, struct execution *execution, struct error *err)
{
    TRY(prepare(a, execution, err));
    TRY(pipeline_drain(execution, a->plan->input, &a->sink, err));
    for (size_t i = 0; i < a->state_count; i++) {
        struct grouping *distinct = a->feeds[i].distinct;
        if (!distinct)
            continue;
        grouping_close(distinct);
        struct distinct_pass pass = {
            { distinct->morsel_count, produce_distinct, destroy_distinct }, { push_distinct }, a, i
        };
        TRY(pipeline_drain_source(execution, &pass.source, &pass.sink, err));
    }
    grouping_close(&a->grouping);
    a->source.morsel_count = a->plan->aggregate.key_count ? a->grouping.morsel_count : 1;
    return 0;
}

int aggregate_source_create(struct execution *execution, const struct plan *plan,
                            struct source **out, struct error *err)
{
    struct aggregate_source *a = ARENA_NEW(&execution->arena, struct aggregate_source, 1);
    if (!a)
        return error_memory(err);

    a->source = (struct source){ 0, produce, destroy };
    a->sink.push = push;
    a->plan = plan;
    int rc = accumulate(a, execution, err);
    if (rc)
        destroy(&a->source);
    else
        *out = &a->source;
    return rc;
}
