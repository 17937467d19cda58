/* UNION ALL: the sources of both inputs feed what follows, each through a step that puts its
 * columns in the union's order. */
#include "query/exec/operators.h"

struct reorder_step {
    struct step step;
    size_t column_count;
    const uint32_t *places;
    struct vector *columns; /* for each worker */
};

static int push(struct step *base, struct worker *worker, const struct batch *batch)
{
    const struct reorder_step *step = CONTAINER_OF(base, struct reorder_step, step);
    struct vector *columns = step->columns + worker->index * step->column_count;

    for (size_t i = 0; i < step->column_count; i++)
        columns[i] = batch->columns[step->places[i]];
    return step_emit(base, worker,
                     &(struct batch){ batch->row_count, batch->live, step->column_count, columns });
}

static int add_input(struct pipeline *pipeline, const struct plan *input, const column_id *ids,
                     size_t count, struct step *next, struct error *err)
{
    struct execution *execution = pipeline->execution;
    struct arena *arena = &execution->arena;
    struct reorder_step *step = ARENA_NEW(arena, struct reorder_step, 1);
    if (!step || !(step->places = plan_places_of(input, ids, count, arena)) ||
        !(step->columns = ARENA_NEW(arena, struct vector, execution->runtime.threads * count)))
        return error_memory(err);

    step->step.push = push;
    step->column_count = count;
    TRY(pipeline_add_step(pipeline, &step->step, next, err));
    return pipeline_add(pipeline, input, &step->step, err);
}

int union_step_add(struct pipeline *pipeline, const struct plan *plan, struct step *next,
                   struct error *err)
{
    TRY(add_input(pipeline, plan->input, plan->merge.from_input, plan->column_count, next, err));
    return add_input(pipeline, plan->right, plan->merge.from_right, plan->column_count, next, err);
}
