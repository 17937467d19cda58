/* The rows of VALUES, a batch to a morsel. */
#include "query/exec/operators.h"

struct values_source {
    struct source source;
    const struct plan *plan;
};

static int evaluate_column(const struct plan *plan, size_t column, size_t first_row,
                           size_t row_count, struct worker *worker, struct vector *out)
{
    struct expr_builder builder = { &worker->scratch, &worker->err,
                                    worker->execution->runtime.isa };
    void *values =
        vector_create(out, type_lane(plan->columns[column].type), row_count, &worker->scratch);
    uint64_t *nulls = vector_create_nulls(out, row_count, &worker->scratch);
    if (!values || !nulls)
        return error_memory(&worker->err);

    for (size_t row = 0; row < row_count; row++) {
        struct value value;
        TRY(expr_evaluate(
            &builder, plan->values.cells[(first_row + row) * plan->column_count + column], &value));
        if (value.is_null)
            mask_set(nulls, row);
        else
            vector_store(out->lane, values, row, &value);
    }
    return 0;
}

static int produce(struct source *source, struct worker *worker)
{
    const struct plan *plan = CONTAINER_OF(source, struct values_source, source)->plan;
    size_t first_row = worker->morsel * BATCH_ROWS;
    size_t row_count = MIN(plan->values.row_count - first_row, BATCH_ROWS);
    struct vector *columns = ARENA_NEW(&worker->scratch, struct vector, plan->column_count);
    if (!columns)
        return error_memory(&worker->err);

    for (size_t i = 0; i < plan->column_count; i++)
        TRY(evaluate_column(plan, i, first_row, row_count, worker, &columns[i]));
    return worker_emit(worker, &(struct batch){ row_count, NULL, plan->column_count, columns });
}

int values_source_create(struct execution *execution, const struct plan *plan, struct source **out,
                         struct error *err)
{
    struct values_source *values = ARENA_NEW(&execution->arena, struct values_source, 1);
    if (!values)
        return error_memory(err);

    *values =
        (struct values_source){ { divide_up(plan->values.row_count, BATCH_ROWS), produce }, plan };
    *out = &values->source;
    return 0;
}
