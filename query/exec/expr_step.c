/* Filters and projections. */
#include "query/exec/operators.h"
#include "query/func/program.h"
#include "store/vector/mask_kernels.h"

/* A filter that leaves fewer than one row in this many hands on a copy of them. */
enum { COMPACTED_SHARE = 16 };

struct expr_step {
    struct step step;
    const struct plan *plan;
    const uint32_t *places; /* of its input's columns */
    unsigned program_count;
    struct program **programs;
    struct vector *columns; /* for each worker, those that it gives */
    struct arena *arenas;   /* for each worker, the copies */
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

static int compact(struct expr_step *step, struct worker *worker, struct batch *batch)
{
    enum isa isa = worker->execution->runtime.isa;
    struct vector *columns = step->columns + worker->index * batch->column_count;
    struct arena *arena = &step->arenas[worker->index];
    uint32_t rows[BATCH_ROWS + MASK_ROWS_SLACK];
    size_t count = mask_rows(isa, batch->live, 0, rows);

    arena_reset(arena);
    for (size_t i = 0; i < batch->column_count; i++) {
        columns[i] = batch->columns[i];
        TRY(vector_take(&columns[i], rows, count, isa, arena, &worker->err));
    }
    *batch = (struct batch){ count, NULL, batch->column_count, columns };
    return 0;
}

static int push_filter(struct step *base, struct worker *worker, const struct batch *batch)
{
    struct expr_step *step = CONTAINER_OF(base, struct expr_step, step);
    uint64_t mask[MASK_WORDS];
    struct batch kept = { batch->row_count, mask, batch->column_count, batch->columns };

    TRY(prepare(step, worker, &step->plan->filter.condition, 1));
    TRY(program_select(step->programs[worker->index], batch, mask, &worker->err));
    size_t count = mask_count(worker->execution->runtime.isa, mask);
    if (count && count * COMPACTED_SHARE < batch->row_count)
        TRY(compact(step, worker, &kept));
    return count ? step_emit(base, worker, &kept) : 0;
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

    for (unsigned i = 0; i < step->program_count; i++) {
        program_destroy(step->programs[i]);
        arena_fini(&step->arenas[i]);
    }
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
        !(step->arenas = ARENA_NEW(arena, struct arena, threads)) ||
        !(step->columns = ARENA_NEW(arena, struct vector, threads * plan->column_count)))
        return error_memory(err);

    for (unsigned i = 0; i < threads; i++)
        arena_init(&step->arenas[i], arena->budget);
    step->step = (struct step){ filters ? push_filter : push_project, destroy };
    step->plan = plan;
    step->program_count = threads;
    TRY(pipeline_add_step(pipeline, &step->step, next, err));
    return pipeline_add(pipeline, plan->input, &step->step, err);
}
