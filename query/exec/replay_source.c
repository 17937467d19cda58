/* Rows that are collected in order and then given again: those of a LIMIT inside a query, and those
 * that row_number() OVER () numbers. */
#include "query/exec/collector.h"
#include "query/exec/operators.h"

enum { MORSEL_BATCHES = 32 };

struct replay_source {
    struct source source;
    struct rows *rows;
    uint64_t *earlier_rows; /* before each morsel; NULL unless it numbers them */
};

static int append_numbers(struct batch *batch, uint64_t earlier_rows, struct worker *worker)
{
    struct vector *columns = ARENA_NEW(&worker->scratch, struct vector, batch->column_count + 1);
    struct vector *last = columns ? &columns[batch->column_count] : NULL;
    int64_t *numbers = last ? vector_create(last, LANE_I64, BATCH_ROWS, &worker->scratch) : NULL;
    if (!numbers)
        return error_memory(&worker->err);

    for (size_t i = 0; i < batch->column_count; i++)
        columns[i] = batch->columns[i];
    for (size_t row = 0; row < BATCH_ROWS; row++)
        numbers[row] = (int64_t)(earlier_rows + row + 1);
    last->min = numbers[0];
    last->max = numbers[batch->row_count - 1];
    batch->columns = columns;
    batch->column_count++;
    return 0;
}

static int produce(struct source *source, struct worker *worker)
{
    const struct replay_source *replay = CONTAINER_OF(source, struct replay_source, source);
    size_t first = worker->morsel * MORSEL_BATCHES;
    size_t end = MIN(first + MORSEL_BATCHES, replay->rows->batch_count);
    uint64_t earlier_rows = replay->earlier_rows ? replay->earlier_rows[worker->morsel] : 0;

    for (size_t i = first; i < end && !worker->morsel_done; i++) {
        struct batch batch;
        TRY(collected_batch(replay->rows, i, &worker->scratch, &batch, &worker->err));
        if (replay->earlier_rows)
            TRY(append_numbers(&batch, earlier_rows, worker));
        earlier_rows += batch.row_count;
        TRY(worker_emit(worker, &batch));
    }
    return 0;
}

static void destroy(struct source *source)
{
    rows_unref(CONTAINER_OF(source, struct replay_source, source)->rows);
}

static int count_rows(struct replay_source *replay, struct arena *arena, struct error *err)
{
    uint64_t row_count = 0;

    if (!(replay->earlier_rows = ARENA_NEW(arena, uint64_t, replay->source.morsel_count)))
        return error_memory(err);
    for (size_t i = 0; i < replay->rows->batch_count; i++) {
        if (i % MORSEL_BATCHES == 0)
            replay->earlier_rows[i / MORSEL_BATCHES] = row_count;
        row_count += collected_batch_rows(replay->rows, i);
    }
    return 0;
}

bool replay_serves_window(const struct plan *plan)
{
    const struct window_function *function = plan->window.calls->function;

    return !plan->window.key_count && plan->window.call_count == 1 && function &&
           function->kind == WINDOW_ROW_NUMBER;
}

int replay_source_create(struct execution *execution, const struct plan *plan, struct source **out,
                         struct error *err)
{
    struct replay_source *replay = ARENA_NEW(&execution->arena, struct replay_source, 1);
    bool numbers = plan->kind == PLAN_WINDOW;
    struct collector collector;
    if (!replay)
        return error_memory(err);

    collector_init(&collector, execution, numbers ? plan->input : plan);
    TRY(collector_fetch(&collector, NULL, SIZE_MAX, &replay->rows, err));
    replay->source =
        (struct source){ divide_up(replay->rows->batch_count, MORSEL_BATCHES), produce, destroy };
    return source_unless_failed(&replay->source,
                                numbers ? count_rows(replay, &execution->arena, err) : 0, out);
}
