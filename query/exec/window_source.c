/* Window functions. The input's rows are sorted, along with the calls' arguments, and each morsel
 * computes the calls for some of them. */
#include "query/exec/operators.h"
#include "query/exec/rank_filter.h"
#include "query/exec/text_ranks.h"
#include "query/exec/window_cuts.h"

struct window_source {
    struct source source;
    struct sink sink;
    const struct plan *plan;
    struct sink_exprs columns; /* of the sort: the input's, then other arguments */
    struct window_operands *operands;
    struct sort sort;
    struct window_cuts cuts;
    struct rank_bound bound;
    struct rank_filter *filters; /* for each worker, if the plan bounds the ranks */
};

static int push(struct sink *sink, struct worker *worker, const struct batch *batch)
{
    struct window_source *w = CONTAINER_OF(sink, struct window_source, sink);
    struct batch extended;
    uint64_t live[MASK_WORDS];

    TRY(sink_exprs_run(&w->columns, worker, batch, &extended));
    if (w->filters) {
        TRY(rank_filter_run(&w->filters[worker->index], &w->bound, worker, &extended, live));
        extended.live = live;
    }
    return sort_add(&w->sort, worker, &extended);
}

/* Whether each of its results is its first argument in some row, or NULL. */
static bool only_fetches(const struct window_call *call)
{
    return call->function && call->function->kind >= WINDOW_LAG && call->call.arg_count < 3;
}

static int emit_rows(const struct window_source *w, const struct window_cut *cut,
                     struct worker *worker, struct arena *arena)
{
    size_t call_count = w->plan->window.call_count, first_call = w->plan->column_count - call_count;
    size_t base = cut->before.first;
    struct row_span span = cut->rows;
    struct window_rows rows = { &w->sort.shape, w->sort.tuples + base, w->sort.marks + base,
                                cut->last_end - base };
    struct window_batch *places = ARENA_NEW(arena, struct window_batch, 1);
    struct window_run *runs = ARENA_NEW(arena, struct window_run, call_count);
    if (!places || !runs)
        return error_memory(&worker->err);

    places->first = span.first - base;
    places->end = span.end - base;
    places->last =
        (struct row_place){ { 0, cut->first_end - base }, .dense_rank = cut->before.peer_groups };
    for (size_t i = 0; i < call_count; i++)
        runs[i] = (struct window_run){ &w->operands[i], &rows, arena, &worker->sink_scratch,
                                       cut->before.states ? cut->before.states[i] : NULL };
    for (; span.first < span.end && !worker->morsel_done; span.first += BATCH_ROWS) {
        struct vector *columns = ARENA_NEW(&worker->scratch, struct vector, w->plan->column_count);
        if (!columns)
            return error_memory(&worker->err);
        TRY(sort_read(&w->sort, span, first_call, worker, columns));
        window_batch_next(places, &rows);
        for (size_t i = 0; i < first_call; i++)
            sink_exprs_restore(&w->columns, i, &columns[i], places->count);
        for (size_t i = 0; i < call_count; i++) {
            const struct window_operands *operands = &w->operands[i];
            struct vector *result = &columns[first_call + i];
            TRY((operands->call->function ? window_function_next : window_aggregate_next)(
                &runs[i], places, worker, result));
            if (only_fetches(operands->call))
                sink_exprs_restore(&w->columns, operands->args[0], result, places->count);
        }
        TRY(worker_emit(worker,
                        &(struct batch){ places->count, NULL, w->plan->column_count, columns }));
    }
    return 0;
}

static int produce(struct source *source, struct worker *worker)
{
    const struct window_source *w = CONTAINER_OF(source, struct window_source, source);
    struct window_cut cut;
    struct arena arena;

    if (w->cuts.cuts) {
        cut = w->cuts.cuts[worker->morsel];
    } else {
        struct row_span rows = sort_morsel(&w->sort, worker->morsel, MARK_PARTITION);
        cut = (struct window_cut){ rows, { rows.first }, .first_end = rows.first, rows.end };
    }
    arena_init(&arena, worker->execution->runtime.budget);
    int rc = cut.rows.first < cut.rows.end ? emit_rows(w, &cut, worker, &arena) : 0;
    arena_fini(&arena);
    return rc;
}

static void destroy(struct source *source)
{
    struct window_source *w = CONTAINER_OF(source, struct window_source, source);

    sink_exprs_fini(&w->columns);
    for (unsigned i = 0; w->filters && i < w->sort.input_count; i++)
        rank_filter_fini(&w->filters[i]);
    window_cuts_fini(&w->cuts);
    sort_fini(&w->sort);
}

static bool is_constant_count(const struct window_call *call, size_t arg)
{
    return call->function && call->call.args[arg]->kind == EXPR_CONSTANT &&
           (arg == 1 || call->function->kind == WINDOW_NTILE);
}

static int add_operands(struct window_source *w, const struct window_call *call,
                        struct window_operands *out, struct error *err)
{
    const struct aggregate_call *inner = &call->call;

    *out = (struct window_operands){ call, { NO_COLUMN, NO_COLUMN, NO_COLUMN }, NO_COLUMN };
    for (size_t i = 0; i < inner->arg_count; i++)
        if (!is_constant_count(call, i))
            TRY(sink_exprs_find(&w->columns, inner->args[i], inner->filter, &out->args[i], err));
    return inner->filter ? sink_exprs_find(&w->columns, inner->filter, NULL, &out->filter, err) : 0;
}

/* Whether a call or the rank filter needs the values of a column, for which numbers will not do. */
static bool needs_value(const struct window_source *w, const struct sort_shape *shape,
                        size_t column)
{
    bool needed =
        w->plan->window.keep && shape->keys && shape->keys[shape->partition_count].column == column;

    for (size_t i = 0; i < w->plan->window.call_count; i++)
        for (size_t arg = 0; arg < CALL_MAX_ARGS; arg++)
            needed |= w->operands[i].args[arg] == column && !only_fetches(w->operands[i].call);
    return needed;
}

static int take_input(struct window_source *w, struct execution *execution, struct error *err)
{
    const struct plan *plan = w->plan;
    size_t call_count = plan->window.call_count;

    TRY(sink_exprs_init(&w->columns, execution, plan->input, err));
    TRY(sink_exprs_add_columns(&w->columns, plan->columns, plan->column_count - call_count, err));
    if (!(w->operands = ARENA_NEW(&execution->arena, struct window_operands, call_count)))
        return error_memory(err);
    for (size_t i = 0; i < call_count; i++)
        TRY(add_operands(w, &plan->window.calls[i], &w->operands[i], err));

    struct sort_shape shape = { w->columns.count, w->columns.columns, plan->window.key_count,
                                sort_keys_of(plan->window.keys, plan->window.key_count, plan,
                                             &execution->arena),
                                plan->window.partition_count };
    for (size_t i = 0; i < plan->column_count - call_count; i++)
        if (!needs_value(w, &shape, i))
            TRY(sink_exprs_number(&w->columns, i, err));
    TRY(sort_init(&w->sort, execution, shape, err));
    if (plan->window.keep) {
        TRY(rank_bound_init(&w->bound, plan, &w->sort.shape, &execution->runtime, &execution->arena,
                            err));
        if (!(w->filters = ARENA_NEW(&execution->arena, struct rank_filter, w->sort.input_count)))
            return error_memory(err);
    }
    TRY(pipeline_drain(execution, plan->input, &w->sink, err));
    TRY(text_ranks_set(&w->sort, &w->columns, err));
    TRY(sort_close(&w->sort, err));
    TRY(sort_partitions(&w->sort, &w->source.morsel_count, err));
    return window_cuts_init(&w->cuts, &w->sort, w->source.morsel_count, w->operands, call_count,
                            err);
}

int window_source_create(struct execution *execution, const struct plan *plan, struct source **out,
                         struct error *err)
{
    struct window_source *w = ARENA_NEW(&execution->arena, struct window_source, 1);
    if (!w)
        return error_memory(err);

    w->source = (struct source){ 0, produce, destroy };
    w->sink.push = push;
    w->plan = plan;
    return source_unless_failed(&w->source, take_input(w, execution, err), out);
}
