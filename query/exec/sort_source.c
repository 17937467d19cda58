/* ORDER BY. Each range of the sort is a morsel. */
#include "query/exec/operators.h"
#include "query/exec/sort.h"

struct sort_source {
    struct source source;
    struct sink sink;
    struct sort sort;
    uint64_t skip;
};

static int push(struct sink *sink, struct worker *worker, const struct batch *batch)
{
    return sort_add(&CONTAINER_OF(sink, struct sort_source, sink)->sort, worker, batch);
}

static int emit_entries(const struct tuple_layout *layout, const struct sort_entry *entries,
                        size_t entry_count, struct worker *worker)
{
    char *tuples[BATCH_ROWS];

    for (size_t first = 0; first < entry_count && !worker->morsel_done; first += BATCH_ROWS) {
        size_t count = MIN(entry_count - first, BATCH_ROWS);
        struct vector *columns = ARENA_NEW(&worker->scratch, struct vector, layout->column_count);
        if (!columns)
            return error_memory(&worker->err);
        for (size_t i = 0; i < count; i++)
            tuples[i] = entries[first + i].tuple;
        TRY(tuples_read(layout, layout->column_count, tuples, count, &worker->scratch, columns,
                        &worker->err));
        TRY(worker_emit(worker, &(struct batch){ count, NULL, layout->column_count, columns }));
    }
    return 0;
}

/* Rows that will be dropped need only be as many. They are all given as the first of them. */
static int emit_skipped(const struct sort *sort, size_t count, struct worker *worker)
{
    const struct tuple_layout *layout = &sort->shape.layout;
    const char *tuple = sort_any_tuple(sort, worker->morsel);

    for (size_t first = 0; first < count && !worker->morsel_done; first += BATCH_ROWS) {
        struct vector *columns = ARENA_NEW(&worker->scratch, struct vector, layout->column_count);
        if (!columns)
            return error_memory(&worker->err);
        for (size_t i = 0; i < layout->column_count; i++) {
            struct value value = tuple_value(layout, tuple, i);
            TRY(vector_constant(&columns[i], layout->cells[i].lane, &value, &worker->scratch,
                                &worker->err));
        }
        TRY(worker_emit(worker, &(struct batch){ MIN(count - first, BATCH_ROWS), NULL,
                                                 layout->column_count, columns }));
    }
    return 0;
}

static int produce(struct source *source, struct worker *worker)
{
    const struct sort_source *s = CONTAINER_OF(source, struct sort_source, source);
    const struct sort *sort = &s->sort;
    size_t first = sort->range_starts[worker->morsel], end = sort->range_starts[worker->morsel + 1];
    size_t wanted = sort->shape.keep ? MIN(end, sort->shape.keep) : end;
    struct sort_entry *entries;
    if (first >= wanted)
        return 0;
    if (end <= s->skip)
        return emit_skipped(sort, wanted - first, worker);

    int rc = sort_range(sort, worker->morsel, &entries, &worker->err);
    if (!rc)
        rc = emit_entries(&sort->shape.layout, entries, wanted - first, worker);
    memory_free(entries);
    return rc;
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
    s->skip = plan->sort.skip;
    return source_unless_failed(&s->source, take_input(s, execution, plan, err), out);
}
