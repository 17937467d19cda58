#include "query/exec/pipeline.h"

#include "query/exec/spill.h"

struct seat {
    struct worker worker;
    bool failed;
};

int batch_place_compare(const void *left, const void *right)
{
    const struct batch_place *a = left, *b = right;

    if (a->morsel != b->morsel)
        return a->morsel < b->morsel ? -1 : 1;
    return (a->turn > b->turn) - (a->turn < b->turn);
}

static int push(struct step *step, struct worker *worker, const struct batch *batch)
{
    struct sink *sink = worker->pipeline->sink;
    const struct attempt *attempt = worker->pipeline->attempt;

    TRY(job_check(worker->execution->job, &worker->err));
    if (step)
        return step->push(step, worker, batch);
    if (attempt && attempt_is_short(attempt, worker->execution->runtime.budget))
        return error_memory(&worker->err);
    worker->place.turn++;
    arena_reset(&worker->sink_scratch);
    return sink->push(sink, worker, batch);
}

int step_emit(struct step *step, struct worker *worker, const struct batch *batch)
{
    return push(step->next, worker, batch);
}

int worker_emit(struct worker *worker, const struct batch *batch)
{
    const struct pipeline *pipeline = worker->pipeline;

    TRY(push(pipeline->sources[pipeline->current_source]->next, worker, batch));
    arena_reset(&worker->scratch);
    return 0;
}

static void work(void *context, unsigned index)
{
    struct pipeline *pipeline = context;
    struct source *source = pipeline->sources[pipeline->current_source];
    struct worker *worker = &pipeline->seats[index].worker;

    while (!pipeline->failed && !pipeline->sink->full) {
        if ((worker->morsel = pipeline->next_morsel++) >= source->morsel_count)
            return;
        worker->place.morsel = pipeline->earlier_morsels + worker->morsel;
        worker->morsel_done = false;
        if (job_check(worker->execution->job, &worker->err) || source->produce(source, worker))
            pipeline->failed = pipeline->seats[index].failed = true;
    }
}

static int earliest_failure(struct pipeline *pipeline, struct error *err)
{
    pipeline->failed_morsel = SIZE_MAX;
    for (unsigned i = 0; i < pipeline->execution->runtime.threads; i++) {
        const struct seat *seat = &pipeline->seats[i];
        if (seat->failed && seat->worker.place.morsel < pipeline->failed_morsel) {
            pipeline->failed_morsel = seat->worker.place.morsel;
            *err = seat->worker.err;
        }
    }
    return error_code(err->code);
}

static void leave_morsels(struct pipeline *pipeline, const struct source *source)
{
    pipeline->earlier_morsels += source->morsel_count;
    pipeline->next_morsel = 0;
}

static int refill(struct pipeline *pipeline, struct source *source, struct error *err)
{
    const struct budget *budget = pipeline->execution->runtime.budget;
    size_t used_before = budget->used_bytes;

    leave_morsels(pipeline, source);
    pipeline->failed_morsel = pipeline->earlier_morsels;
    TRY(source->refill(source, err));
    if (pipeline->attempt) /* what the source takes or gives back is not the sink's */
        pipeline->attempt->base_bytes += (ptrdiff_t)(budget->used_bytes - used_before);
    return 0;
}

static void destroy_step(struct step *step)
{
    if (step->destroy)
        step->destroy(step);
}

static void destroy_source(struct source *source)
{
    if (source->destroy)
        source->destroy(source);
}

int pipeline_run(struct pipeline *pipeline, struct sink *sink, struct error *err)
{
    const struct runtime *runtime = &pipeline->execution->runtime;

    pipeline->sink = sink;
    while (!pipeline_done(pipeline) && !sink->full) {
        struct source *source = pipeline->sources[pipeline->current_source];
        if (source->resume)
            source->resume(source);
        if (source->refill && source->morsel_count && pipeline->next_morsel >= source->morsel_count)
            TRY(refill(pipeline, source, err));
        pool_run(runtime->pool, MIN(runtime->threads, source->morsel_count), work, pipeline);
        if (pipeline->failed)
            return earliest_failure(pipeline, err);
        if (source->refill ? !source->morsel_count
                           : pipeline->next_morsel >= source->morsel_count) {
            pipeline->current_source++;
            leave_morsels(pipeline, source);
        }
    }
    return 0;
}

int pipeline_add_step(struct pipeline *pipeline, struct step *step, struct step *next,
                      struct error *err)
{
    step->next = next;
    if (ARENA_PUSH(&pipeline->execution->arena, pipeline->steps, pipeline->step_count, step))
        return 0;
    destroy_step(step);
    return error_memory(err);
}

int pipeline_add_source(struct pipeline *pipeline, struct source *source, struct step *next,
                        struct error *err)
{
    source->next = next;
    if (ARENA_PUSH(&pipeline->execution->arena, pipeline->sources, pipeline->source_count, source))
        return 0;
    destroy_source(source);
    return error_memory(err);
}

static struct pipeline *create_empty(struct execution *execution)
{
    struct pipeline *pipeline = ARENA_NEW(&execution->arena, struct pipeline, 1);
    struct seat *seats = ARENA_NEW(&execution->arena, struct seat, execution->runtime.threads);
    if (!pipeline || !seats)
        return NULL;

    pipeline->execution = execution;
    pipeline->seats = seats;
    for (unsigned i = 0; i < execution->runtime.threads; i++) {
        struct worker *worker = &seats[i].worker;
        worker->execution = execution;
        worker->pipeline = pipeline;
        worker->index = i;
        arena_init(&worker->scratch, execution->runtime.budget);
        arena_init(&worker->sink_scratch, execution->runtime.budget);
    }
    return pipeline;
}

static int create(struct execution *execution, const struct plan *plan, bool small_morsels,
                  struct step *next, struct pipeline **out, struct error *err)
{
    struct pipeline *pipeline = create_empty(execution);
    if (!pipeline)
        return error_memory(err);

    pipeline->small_morsels = small_morsels;
    int rc = pipeline_add(pipeline, plan, next, err);
    if (rc)
        pipeline_destroy(pipeline);
    else
        *out = pipeline;
    return rc;
}

int pipeline_create(struct execution *execution, const struct plan *plan, bool small_morsels,
                    struct pipeline **out, struct error *err)
{
    return create(execution, plan, small_morsels, NULL, out, err);
}

int pipeline_create_before(struct execution *execution, const struct plan *plan, struct step *next,
                           struct pipeline **out, struct error *err)
{
    return create(execution, plan, false, next, out, err);
}

void pipeline_destroy(struct pipeline *pipeline)
{
    if (!pipeline)
        return;

    for (size_t i = pipeline->source_count; i-- > 0;)
        destroy_source(pipeline->sources[i]);
    for (size_t i = pipeline->step_count; i-- > 0;)
        destroy_step(pipeline->steps[i]);
    for (unsigned i = 0; i < pipeline->execution->runtime.threads; i++) {
        arena_fini(&pipeline->seats[i].worker.scratch);
        arena_fini(&pipeline->seats[i].worker.sink_scratch);
    }
}

int pipeline_drain(struct execution *execution, const struct plan *plan, struct sink *sink,
                   struct error *err)
{
    struct attempt *attempt = execution->attempt;
    struct pipeline *pipeline;

    TRY(pipeline_create(execution, plan, false, &pipeline, err));
    if (attempt && attempt->input == plan) {
        attempt->began = true;
        attempt->base_bytes = (ptrdiff_t)execution->runtime.budget->used_bytes;
        pipeline->attempt = attempt->can_spill ? attempt : NULL;
    }
    int rc = pipeline_run(pipeline, sink, err);
    pipeline_destroy(pipeline);
    return rc;
}

int pipeline_drain_source(struct execution *execution, struct source *source, struct sink *sink,
                          struct error *err)
{
    struct pipeline *pipeline = create_empty(execution);
    if (!pipeline) {
        destroy_source(source);
        return error_memory(err);
    }
    int rc = pipeline_add_source(pipeline, source, NULL, err);
    if (!rc)
        rc = pipeline_run(pipeline, sink, err);
    pipeline_destroy(pipeline);
    return rc;
}

struct loop {
    struct source source;
    morsel_runner *run;
    void *context;
};

static int run_morsel(struct source *source, struct worker *worker)
{
    const struct loop *loop = CONTAINER_OF(source, struct loop, source);

    arena_reset(&worker->scratch);
    return loop->run(loop->context, worker);
}

int pipeline_for_each(struct execution *execution, size_t morsel_count, morsel_runner *run,
                      void *context, struct error *err)
{
    struct loop loop = { { morsel_count, run_morsel }, run, context };

    return pipeline_drain_source(execution, &loop.source, &(struct sink){ 0 }, err);
}
