/* ORDER BY. Each range of the sort is a morsel. */
#include "query/exec/operators.h"
#include "query/exec/text_ranks.h"

/* A TopN that keeps one row in so many gains more by numbering its text than by pruning. */
enum { UNPRUNED_SHARE = 16 };

struct sort_source {
    struct source source;
    struct sink sink;
    struct sink_exprs columns;
    struct sort sort;
    uint64_t keep, skip;
};

static int push(struct sink *sink, struct worker *worker, const struct batch *batch)
{
    struct sort_source *s = CONTAINER_OF(sink, struct sort_source, sink);
    struct batch numbered = *batch;

    if (s->columns.numberings)
        TRY(sink_exprs_run(&s->columns, worker, batch, &numbered));
    return sort_add(&s->sort, worker, &numbered);
}

static int read_rows(const struct sort_source *s, char *const *tuples, size_t count,
                     struct worker *worker, struct vector **out)
{
    const struct tuple_layout *layout = &s->sort.shape.layout;

    if (!(*out = ARENA_NEW(&worker->scratch, struct vector, layout->column_count)))
        return error_memory(&worker->err);
    TRY(tuples_read(layout, layout->column_count, tuples, count, &worker->scratch, *out,
                    &worker->err));
    for (size_t i = 0; i < layout->column_count; i++)
        sink_exprs_restore(&s->columns, i, &(*out)[i], count);
    return 0;
}

static int emit_entries(const struct sort_source *s, const struct sort_entry *entries,
                        size_t entry_count, struct worker *worker)
{
    char *tuples[BATCH_ROWS];
    struct vector *columns;

    for (size_t first = 0; first < entry_count && !worker->morsel_done; first += BATCH_ROWS) {
        size_t count = MIN(entry_count - first, BATCH_ROWS);
        for (size_t i = 0; i < count; i++)
            tuples[i] = entries[first + i].tuple;
        TRY(read_rows(s, tuples, count, worker, &columns));
        TRY(worker_emit(worker, &(struct batch){ count, NULL, s->columns.count, columns }));
    }
    return 0;
}

/* Rows that will be dropped need only be as many. They are all given as one of them. */
static int emit_skipped(const struct sort_source *s, size_t count, struct worker *worker)
{
    char *tuple = sort_any_tuple(&s->sort, worker->morsel);
    struct vector *columns;

    for (size_t first = 0; first < count && !worker->morsel_done; first += BATCH_ROWS) {
        TRY(read_rows(s, &tuple, 1, worker, &columns));
        for (size_t i = 0; i < s->columns.count; i++) {
            struct value value = vector_value(&columns[i], 0);
            TRY(vector_constant(&columns[i], columns[i].lane, &value, &worker->scratch,
                                &worker->err));
        }
        TRY(worker_emit(worker, &(struct batch){ MIN(count - first, BATCH_ROWS), NULL,
                                                 s->columns.count, columns }));
    }
    return 0;
}

static int produce(struct source *source, struct worker *worker)
{
    const struct sort_source *s = CONTAINER_OF(source, struct sort_source, source);
    const struct sort *sort = &s->sort;
    size_t first = sort->range_starts[worker->morsel], end = sort->range_starts[worker->morsel + 1];
    size_t wanted = s->keep ? MIN(end, s->keep) : end;
    struct sort_entry *entries;
    if (first >= wanted)
        return 0;
    if (end <= s->skip)
        return emit_skipped(s, wanted - first, worker);

    int rc = sort_range(sort, worker->morsel, &entries, &worker->err);
    if (!rc)
        rc = emit_entries(s, entries, wanted - first, worker);
    memory_free(entries);
    return rc;
}

static void destroy(struct source *source)
{
    struct sort_source *s = CONTAINER_OF(source, struct sort_source, source);

    sink_exprs_fini(&s->columns);
    sort_fini(&s->sort);
}

static int take_input(struct sort_source *s, struct execution *execution, const struct plan *plan,
                      struct error *err)
{
    struct sort_shape shape = { plan->column_count, NULL, plan->sort.key_count,
                                sort_keys_of(plan->sort.keys, plan->sort.key_count, plan,
                                             &execution->arena) };
    bool wants_many = !s->keep || (double)s->keep * UNPRUNED_SHARE >= plan->input->rows;

    TRY(sink_exprs_init(&s->columns, execution, plan->input, err));
    TRY(sink_exprs_add_columns(&s->columns, plan->columns, plan->column_count, err));
    for (size_t i = 0; wants_many && i < plan->column_count; i++)
        TRY(sink_exprs_number(&s->columns, i, err));
    shape.columns = s->columns.columns;
    shape.keep = s->columns.numberings ? 0 : s->keep;
    TRY(sort_init(&s->sort, execution, shape, err));
    TRY(pipeline_drain(execution, plan->input, &s->sink, err));
    TRY(text_ranks_set(&s->sort, &s->columns, err));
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
    s->keep = plan->sort.keep;
    s->skip = plan->sort.skip;
    return source_unless_failed(&s->source, take_input(s, execution, plan, err), out);
}
