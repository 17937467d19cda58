#include "query/exec/pipeline.h"

#include "query/exec/sources.h"
#include "query/func/program.h"
#include "query/plan/optimize.h"

/* One worker's instance of a filter or a projection; with no plan, the way into the sink. */
struct stage {
    const struct step *step;
    struct pipeline *pipeline;
    struct program *program;
    struct vector *columns;
    struct stage *next;
};

struct step {
    const struct plan *plan;
    const uint32_t *places; /* of its input's columns */
};

struct seat {
    struct worker worker;
    struct arena arena; /* has the stages */
    bool failed;
};

struct pipeline {
    struct execution *execution;
    struct source *source;
    size_t step_count;
    struct step *steps; /* from the sink back to the source */
    struct sink *sink;
    struct seat *seats;
    unsigned seat_count;
    atomic_size_t next_morsel;
    atomic_bool failed;
    size_t failed_morsel;
};

static int push(struct stage *stage, struct worker *worker, const struct batch *batch)
{
    if (!stage->step)
        return stage->pipeline->sink->push(stage->pipeline->sink, worker, batch);

    const struct plan *plan = stage->step->plan;
    struct batch next = *batch;
    uint64_t mask[MASK_WORDS];
    if (plan->kind == PLAN_FILTER) {
        TRY(program_select(stage->program, batch, mask, &worker->err));
        if (!mask_any(mask))
            return 0;
        next.live = mask;
    } else {
        TRY(program_run(stage->program, batch, stage->columns, &worker->err));
        next.column_count = plan->column_count;
        next.columns = stage->columns;
    }
    return push(stage->next, worker, &next);
}

int batch_place_compare(const void *left, const void *right)
{
    const struct batch_place *a = left, *b = right;

    if (a->morsel != b->morsel)
        return a->morsel < b->morsel ? -1 : 1;
    return (a->turn > b->turn) - (a->turn < b->turn);
}

int worker_emit(struct worker *worker, const struct batch *batch)
{
    TRY(job_check(worker->execution->job, &worker->err));
    TRY(push(worker->first_stage, worker, batch));
    arena_reset(&worker->scratch);
    worker->turn++;
    return 0;
}

static int create_stages(struct pipeline *pipeline, struct seat *seat)
{
    const struct runtime *runtime = &pipeline->execution->runtime;
    struct worker *worker = &seat->worker;
    struct stage *stages = ARENA_NEW(&seat->arena, struct stage, pipeline->step_count + 1);
    if (!stages)
        return error_memory(&worker->err);

    stages[0].pipeline = pipeline;
    for (size_t i = 0; i < pipeline->step_count; i++) {
        const struct step *step = &pipeline->steps[i];
        const struct plan *plan = step->plan;
        bool filters = plan->kind == PLAN_FILTER;
        struct stage *stage = worker->first_stage = &stages[i + 1];
        *stage = (struct stage){ .step = step, .next = &stages[i] };
        if (!(stage->columns = ARENA_NEW(&seat->arena, struct vector, plan->column_count)))
            return error_memory(&worker->err);
        TRY(program_create(filters ? &plan->filter.condition : plan->project.exprs,
                           filters ? 1 : plan->column_count, step->places, runtime->isa,
                           runtime->budget, &stage->program, &worker->err));
    }
    worker->first_stage = &stages[pipeline->step_count];
    return 0;
}

static int run_morsel(struct pipeline *pipeline, struct seat *seat)
{
    struct worker *worker = &seat->worker;

    TRY(job_check(pipeline->execution->job, &worker->err));
    if (!worker->first_stage)
        TRY(create_stages(pipeline, seat));
    worker->morsel_done = false;
    return pipeline->source->produce(pipeline->source, worker);
}

static void work(void *context, unsigned index)
{
    struct pipeline *pipeline = context;
    struct seat *seat = &pipeline->seats[index];

    while (!pipeline->failed && !pipeline->sink->full) {
        seat->worker.morsel = pipeline->next_morsel++;
        if (seat->worker.morsel >= pipeline->source->morsel_count)
            return;
        if (run_morsel(pipeline, seat))
            pipeline->failed = seat->failed = true;
    }
}

int pipeline_run(struct pipeline *pipeline, struct sink *sink, struct error *err)
{
    const struct worker *earliest = NULL;

    pipeline->sink = sink;
    pool_run(pipeline->execution->runtime.pool, pipeline->seat_count, work, pipeline);
    for (unsigned i = 0; i < pipeline->seat_count; i++) {
        const struct seat *seat = &pipeline->seats[i];
        if (seat->failed && (!earliest || seat->worker.morsel < earliest->morsel))
            earliest = &seat->worker;
    }
    if (!earliest)
        return 0;
    pipeline->failed_morsel = earliest->morsel;
    *err = earliest->err;
    return error_code(err->code);
}

bool pipeline_done(const struct pipeline *pipeline)
{
    return pipeline->next_morsel >= pipeline->source->morsel_count;
}

size_t pipeline_failed_morsel(const struct pipeline *pipeline)
{
    return pipeline->failed_morsel;
}

/* Takes `source`, also when it fails. */
static int seat_workers(struct pipeline *pipeline, struct source *source, struct error *err)
{
    struct execution *execution = pipeline->execution;
    unsigned count = MAX(MIN(execution->runtime.threads, source->morsel_count), 1);

    pipeline->source = source;
    if (!(pipeline->seats = ARENA_NEW(&execution->arena, struct seat, count))) {
        source->destroy(source);
        return error_memory(err);
    }
    for (; pipeline->seat_count < count; pipeline->seat_count++) {
        struct seat *seat = &pipeline->seats[pipeline->seat_count];
        seat->worker.execution = execution;
        seat->worker.index = pipeline->seat_count;
        arena_init(&seat->worker.scratch, execution->runtime.budget);
        arena_init(&seat->arena, execution->runtime.budget);
    }
    return 0;
}

static int create_source(struct execution *execution, const struct plan *plan, bool small_morsels,
                         struct source **out, struct error *err)
{
    switch (plan->kind) {
    case PLAN_SCAN:
        return scan_source_create(execution, plan, small_morsels, out, err);
    case PLAN_VALUES:
        return values_source_create(execution, plan, out, err);
    case PLAN_AGGREGATE:
        return aggregate_source_create(execution, plan, out, err);
    case PLAN_SORT:
        return sort_source_create(execution, plan, out, err);
    default:
        assert(plan->kind == PLAN_LIMIT);
        return limit_source_create(execution, plan, out, err);
    }
}

int pipeline_create(struct execution *execution, const struct plan *plan, bool small_morsels,
                    struct pipeline **out, struct error *err)
{
    struct arena *arena = &execution->arena;
    struct pipeline *pipeline = ARENA_NEW(arena, struct pipeline, 1);
    struct source *source;
    if (!pipeline)
        return error_memory(err);

    pipeline->execution = execution;
    for (; plan->kind == PLAN_FILTER || plan->kind == PLAN_PROJECT; plan = plan->input) {
        struct step step = { plan, plan_places(plan->input, arena) };
        if (!step.places || !ARENA_PUSH(arena, pipeline->steps, pipeline->step_count, step))
            return error_memory(err);
    }
    TRY(create_source(execution, plan, small_morsels, &source, err));
    TRY(seat_workers(pipeline, source, err));
    *out = pipeline;
    return 0;
}

void pipeline_destroy(struct pipeline *pipeline)
{
    if (!pipeline)
        return;

    pipeline->source->destroy(pipeline->source);
    for (unsigned i = 0; i < pipeline->seat_count; i++) {
        struct seat *seat = &pipeline->seats[i];
        for (struct stage *stage = seat->worker.first_stage; stage; stage = stage->next)
            program_destroy(stage->program);
        arena_fini(&seat->worker.scratch);
        arena_fini(&seat->arena);
    }
}

static int run_and_destroy(struct pipeline *pipeline, struct sink *sink, struct error *err)
{
    int rc = pipeline_run(pipeline, sink, err);

    pipeline_destroy(pipeline);
    return rc;
}

int pipeline_drain(struct execution *execution, const struct plan *plan, struct sink *sink,
                   struct error *err)
{
    struct pipeline *pipeline;

    TRY(pipeline_create(execution, plan, false, &pipeline, err));
    return run_and_destroy(pipeline, sink, err);
}

int pipeline_drain_source(struct execution *execution, struct source *source, struct sink *sink,
                          struct error *err)
{
    struct pipeline pipeline = { .execution = execution };

    TRY(seat_workers(&pipeline, source, err));
    return run_and_destroy(&pipeline, sink, err);
}
