/* ORDER BY. Each range of the sort is a morsel. */
#include "query/exec/operators.h"
#include "query/exec/sort.h"

struct sort_source {
    struct source source;
    struct sink sink;
    struct sort sort;
};

static int push(struct sink *sink, struct worker *worker, const struct batch *batch)
{
    return sort_add(&CONTAINER_OF(sink, struct sort_source, sink)->sort, worker, batch);
}

static int produce(struct source *source, struct worker *worker)
{
    struct sort *sort = &CONTAINER_OF(source, struct sort_source, source)->sort;
    struct row_span rows = { sort->range_starts[worker->morsel],
                             sort->range_starts[worker->morsel + 1] };
    size_t column_count = sort->shape.column_count;

    if (sort->shape.keep)
        rows.end = MIN(rows.end, sort->shape.keep);
    if (rows.first < rows.end)
        TRY(sort_range(sort, worker->morsel, &worker->err));
    for (; rows.first < rows.end && !worker->morsel_done; rows.first += BATCH_ROWS) {
        struct vector *columns = ARENA_NEW(&worker->scratch, struct vector, column_count);
        if (!columns)
            return error_memory(&worker->err);
        TRY(sort_read(sort, rows, column_count, worker, columns));
        TRY(worker_emit(worker, &(struct batch){ MIN(rows.end - rows.first, BATCH_ROWS), NULL,
                                                 column_count, columns }));
    }
    return 0;
}

static void destroy(struct source *source)
{
    sort_fini(&CONTAINER_OF(source, struct sort_source, source)->sort);
}

static int take_input(struct sort_source *s, struct execution *execution, const struct plan *plan,
                      struct error *err)
{
    struct sort_shape shape = { plan->column_count, plan->columns, plan->sort.key_count,
                                sort_keys_of(plan->sort.keys, plan->sort.key_count, plan,
                                             &execution->arena),
                                .keep = plan->sort.keep };

    TRY(sort_init(&s->sort, execution, shape, err));
    TRY(pipeline_drain(execution, plan->input, &s->sink, err));
    TRY(sort_close(&s->sort, err));
    s->source.morsel_count = s->sort.range_count;
    return 0;
}

int sort_source_create(struct execution *execution, const struct plan *plan, struct source **out,
                       struct error *err)
{
    struct sort_source *s = ARENA_NEW(&execution->arena, struct sort_source, 1);
    if (!s)
        return error_memory(err);

    s->source = (struct source){ 0, produce, destroy };
    s->sink.push = push;
    return source_unless_failed(&s->source, take_input(s, execution, plan, err), out);
}
