/* generate_series(). One whose arguments need no input row is a source, so that threads share it
 * and its reader can take a part at a time. */
#include "query/exec/operators.h"
#include "query/func/datetime.h"
#include "query/func/program.h"

enum { SERIES_MORSEL_ROWS = 16 * BATCH_ROWS };

struct series {
    bool ended, descends;
    int128 next, stop, step;
    int32_t months; /* are added before `step` */
};

static int series_init(struct series *series, const struct plan *plan, const struct value *args,
                       struct error *err)
{
    *series = (struct series){ .ended = args[0].is_null || args[1].is_null || args[2].is_null };
    if (series->ended)
        return 0;

    int128 length = series->step = args[2].integer;
    if (plan->series.step->type.id == TYPE_INTERVAL) {
        struct interval span = args[2].interval;
        length = interval_length(span);
        series->months = span.months;
        series->step = (int128)span.days * MICROS_PER_DAY + span.micros;
    }
    if (!length)
        return error_set(err, -EINVAL, "step size cannot equal zero");
    series->descends = length < 0;
    series->next = args[0].integer;
    series->stop = args[1].integer;
    series->ended = series->descends ? series->next < series->stop : series->next > series->stop;
    return 0;
}

/* How many more steps a series without months takes. */
static uint128 steps_left(const struct series *series)
{
    uint128 distance = (uint128)series->stop - (uint128)series->next;

    return series->descends ? -distance / -(uint128)series->step : distance / series->step;
}

static int step_by_months(struct series *series, struct error *err)
{
    int64_t micros = (int64_t)series->next;

    if (!timestamp_add_months(micros, series->months, &series->next)) {
        series->ended = true;
        return 0;
    }
    series->next += series->step;
    if (series->descends ? series->next >= micros : series->next <= micros)
        return error_set(err, -EINVAL, "the step of generate_series does not always lead one way");
    series->ended = series->descends ? series->next < series->stop : series->next > series->stop;
    return 0;
}

/* Values on their way out. */
struct series_batch {
    enum lane lane;
    size_t count;
    int128 min, max;
    int128 values[BATCH_ROWS];
};

static ALWAYS_INLINE void write_steps(enum lane lane, void *values, size_t at, size_t count,
                                      uint128 first, uint128 step)
{
    for (size_t i = 0; i < count; i++, first += step)
        lane_store(lane, values, at + i, (int128)first);
}

/* Appends at least one value of a series that has not ended to a batch that is not full. */
static int series_advance(struct series *series, struct series_batch *out, struct error *err)
{
    uint128 steps = series->months ? 0 : steps_left(series);
    size_t count = MIN(steps, BATCH_ROWS - out->count - 1) + 1;
    int128 first = series->next, last = (int128)(first + (count - 1) * (uint128)series->step);

    if (out->lane == LANE_I32)
        write_steps(LANE_I32, out->values, out->count, count, first, series->step);
    else if (out->lane == LANE_I64)
        write_steps(LANE_I64, out->values, out->count, count, first, series->step);
    else
        write_steps(LANE_I128, out->values, out->count, count, first, series->step);
    out->min = MIN(MIN(first, last), out->count ? out->min : first);
    out->max = MAX(MAX(first, last), out->count ? out->max : first);
    out->count += count;
    if (series->months)
        return step_by_months(series, err);
    if (!(series->ended = count > steps))
        series->next = last + series->step;
    return 0;
}

static struct vector series_vector(const struct series_batch *batch)
{
    return (struct vector){ batch->lane, FORM_FLAT, batch->values, .min = (int64_t)batch->min,
                            .max = (int64_t)batch->max };
}

static enum lane series_lane(const struct plan *plan)
{
    return type_lane(plan->columns[plan->column_count - 1].type);
}

struct series_source {
    struct source source;
    struct series series;
};

static int produce(struct source *source, struct worker *worker)
{
    struct series series = CONTAINER_OF(source, struct series_source, source)->series;
    uint128 skipped = (uint128)worker->morsel * SERIES_MORSEL_ROWS;

    series.next = (int128)(series.next + skipped * series.step);
    for (size_t done = 0; done < SERIES_MORSEL_ROWS && !series.ended && !worker->morsel_done;
         done += BATCH_ROWS) {
        struct series_batch *out = arena_alloc(&worker->scratch, sizeof *out);
        if (!out)
            return error_memory(&worker->err);
        out->lane = lane_holding(MIN(series.next, series.stop), MAX(series.next, series.stop));
        out->count = 0;
        TRY(series_advance(&series, out, &worker->err));
        struct vector column = series_vector(out);
        TRY(worker_emit(worker, &(struct batch){ out->count, NULL, 1, &column }));
    }
    return 0;
}

struct series_worker {
    struct program *program;
    struct arena scratch;
    uint32_t rows[BATCH_ROWS]; /* of the input, for each value */
    struct series_batch out;
};

struct series_step {
    struct step step;
    const struct plan *plan;
    const struct expr *args[3];
    const uint32_t *places;
    unsigned worker_count;
    struct series_worker **workers;
};

static int flush(struct series_step *step, struct worker *worker, const struct batch *input)
{
    struct series_worker *own = step->workers[worker->index];
    size_t count = own->out.count, column_count = step->plan->column_count;

    arena_reset(&own->scratch);
    struct vector *columns = ARENA_NEW(&own->scratch, struct vector, column_count);
    if (!columns)
        return error_memory(&worker->err);
    for (size_t i = 0; i + 1 < column_count; i++) {
        columns[i] = input->columns[step->places[step->plan->columns[i].id]];
        TRY(vector_take(&columns[i], own->rows, count, worker->execution->runtime.isa,
                        &own->scratch, &worker->err));
    }
    columns[column_count - 1] = series_vector(&own->out);
    own->out.count = 0;
    return step_emit(&step->step, worker, &(struct batch){ count, NULL, column_count, columns });
}

static int prepare(struct series_step *step, struct worker *worker)
{
    const struct runtime *runtime = &worker->execution->runtime;
    struct series_worker **own = &step->workers[worker->index];

    if (*own)
        return 0;
    if (!(*own = memory_zalloc(runtime->budget, sizeof **own)))
        return error_memory(&worker->err);
    arena_init(&(*own)->scratch, runtime->budget);
    (*own)->out.lane = series_lane(step->plan);
    return program_create(step->args, COUNT_OF(step->args), step->places, runtime->isa,
                          runtime->budget, &(*own)->program, &worker->err);
}

static int push(struct step *base, struct worker *worker, const struct batch *batch)
{
    struct series_step *step = CONTAINER_OF(base, struct series_step, step);
    struct vector args[COUNT_OF(step->args)];
    uint64_t live[MASK_WORDS];

    TRY(prepare(step, worker));
    struct series_worker *own = step->workers[worker->index];
    TRY(program_run(own->program, batch, args, &worker->err));
    batch_live(batch, live);
    MASK_FOR_EACH (row, live) {
        struct value values[] = { vector_value(&args[0], row), vector_value(&args[1], row),
                                  vector_value(&args[2], row) };
        struct series series;
        TRY(series_init(&series, step->plan, values, &worker->err));
        while (!series.ended) {
            size_t at = own->out.count;
            TRY(series_advance(&series, &own->out, &worker->err));
            while (at < own->out.count)
                own->rows[at++] = row;
            if (at == BATCH_ROWS)
                TRY(flush(step, worker, batch));
            if (worker->morsel_done)
                return 0;
        }
    }
    return own->out.count ? flush(step, worker, batch) : 0;
}

static void destroy(struct step *base)
{
    struct series_step *step = CONTAINER_OF(base, struct series_step, step);

    for (unsigned i = 0; i < step->worker_count; i++) {
        if (!step->workers[i])
            continue;
        program_destroy(step->workers[i]->program);
        arena_fini(&step->workers[i]->scratch);
        memory_free(step->workers[i]);
    }
}

/* Sets `*out` if the series can be a source. */
static int try_source(struct execution *execution, const struct series_step *step,
                      struct series_source **out, struct error *err)
{
    const struct plan *input = step->plan->input;
    struct value args[COUNT_OF(step->args)];
    struct series series;

    if (input->kind != PLAN_VALUES || input->values.row_count != 1 || input->column_count)
        return 0;
    for (size_t i = 0; i < COUNT_OF(args); i++) {
        if (step->args[i]->kind != EXPR_CONSTANT)
            return 0;
        args[i] = step->args[i]->constant;
    }
    TRY(series_init(&series, step->plan, args, err));
    if (series.months || series.ended || steps_left(&series) > UINT64_MAX)
        return 0;
    if (!(*out = ARENA_NEW(&execution->arena, struct series_source, 1)))
        return error_memory(err);
    **out =
        (struct series_source){ { steps_left(&series) / SERIES_MORSEL_ROWS + 1, produce }, series };
    return 0;
}

int series_step_add(struct pipeline *pipeline, const struct plan *plan, struct step *next,
                    struct error *err)
{
    struct execution *execution = pipeline->execution;
    struct arena *arena = &execution->arena;
    struct series_source *source = NULL;
    struct series_step *step = ARENA_NEW(arena, struct series_step, 1);
    if (!step)
        return error_memory(err);

    *step = (struct series_step){
        { push, destroy },
        plan,
        { plan->series.start, plan->series.stop, plan->series.step },
        plan_places(plan->input, arena),
        execution->runtime.threads,
        ARENA_NEW(arena, struct series_worker *, execution->runtime.threads),
    };
    if (!step->places || !step->workers)
        return error_memory(err);

    TRY(try_source(execution, step, &source, err));
    if (source)
        return pipeline_add_source(pipeline, &source->source, next, err);
    pipeline->multiplies = true;
    TRY(pipeline_add_step(pipeline, &step->step, next, err));
    return pipeline_add(pipeline, plan->input, &step->step, err);
}
