/* Filters and projections. */
#include "query/exec/operators.h"
#include "query/func/program.h"

struct expr_step {
    struct step step;
    const struct plan *plan;
    const uint32_t *places; /* of its input's columns */
    unsigned program_count;
    struct program **programs;
    struct vector *columns; /* for each worker, those that a projection gives */
};

static int prepare(struct expr_step *step, struct worker *worker, const struct expr *const *exprs,
                   size_t expr_count)
{
    const struct runtime *runtime = &worker->execution->runtime;

    if (step->programs[worker->index])
        return 0;
    return program_create(exprs, expr_count, step->places, runtime->isa, runtime->budget,
                          &step->programs[worker->index], &worker->err);
}

static int push_filter(struct step *base, struct worker *worker, const struct batch *batch)
{
    struct expr_step *step = CONTAINER_OF(base, struct expr_step, step);
    uint64_t mask[MASK_WORDS];
    struct batch kept = { batch->row_count, mask, batch->column_count, batch->columns };

    TRY(prepare(step, worker, &step->plan->filter.condition, 1));
    TRY(program_select(step->programs[worker->index], batch, mask, &worker->err));
    return mask_any(mask) ? step_emit(base, worker, &kept) : 0;
}

static int push_project(struct step *base, struct worker *worker, const struct batch *batch)
{
    struct expr_step *step = CONTAINER_OF(base, struct expr_step, step);
    size_t count = step->plan->column_count;
    struct vector *columns = step->columns + worker->index * count;

    TRY(prepare(step, worker, step->plan->project.exprs, count));
    TRY(program_run(step->programs[worker->index], batch, columns, &worker->err));
    return step_emit(base, worker,
                     &(struct batch){ batch->row_count, batch->live, count, columns });
}

static void destroy(struct step *base)
{
    struct expr_step *step = CONTAINER_OF(base, struct expr_step, step);

    for (unsigned i = 0; i < step->program_count; i++)
        program_destroy(step->programs[i]);
}

int expr_step_add(struct pipeline *pipeline, const struct plan *plan, struct step *next,
                  struct error *err)
{
    struct arena *arena = &pipeline->execution->arena;
    unsigned threads = pipeline->execution->runtime.threads;
    bool filters = plan->kind == PLAN_FILTER;
    struct expr_step *step = ARENA_NEW(arena, struct expr_step, 1);
    if (!step || !(step->places = plan_places(plan->input, arena)) ||
        !(step->programs = ARENA_NEW(arena, struct program *, threads)) ||
        !(step->columns =
              ARENA_NEW(arena, struct vector, filters ? 0 : threads * plan->column_count)))
        return error_memory(err);

    step->step = (struct step){ filters ? push_filter : push_project, destroy };
    step->plan = plan;
    step->program_count = threads;
    TRY(pipeline_add_step(pipeline, &step->step, next, err));
    return pipeline_add(pipeline, plan->input, &step->step, err);
}
