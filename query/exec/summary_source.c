/* The first stage of an aggregate, for the row groups that are not scanned. A morsel is a run of
 * an index, or some row groups. */
#include "query/exec/operators.h"
#include "query/exec/totals_reader.h"
#include "query/scan/summary.h"

enum { MORSEL_GROUPS = 1024, DICTIONARY_MORSEL_GROUPS = 4 };

struct summary_source {
    struct source source;
    const struct plan *plan;
    struct scan_spec *spec;
    const struct scan_summary *summary;
    size_t run_count, morsel_groups;
};

/* The batch that one worker is filling, in its scratch. */
struct output {
    const struct summary_source *source;
    struct worker *worker;
    size_t row_count;
    struct vector *columns; /* NULL between batches */
    uint64_t row_total;     /* of the table's rows that the morsel has stood for */
};

static int flush(struct output *out)
{
    struct batch batch = { out->row_count, NULL, out->source->plan->column_count, out->columns };

    out->row_count = 0;
    out->columns = NULL;
    return batch.row_count ? worker_emit(out->worker, &batch) : 0;
}

static int start_row(struct output *out)
{
    const struct plan *plan = out->source->plan;
    struct arena *arena = &out->worker->scratch;

    if (out->row_count == BATCH_ROWS)
        TRY(flush(out));
    if (out->row_count++)
        return 0;
    if (!(out->columns = ARENA_NEW(arena, struct vector, plan->column_count)))
        return error_memory(&out->worker->err);
    for (size_t i = 0; i < plan->column_count; i++)
        if (!vector_create(&out->columns[i], type_lane(plan->columns[i].type), BATCH_ROWS, arena))
            return error_memory(&out->worker->err);
    return 0;
}

static int put(struct output *out, size_t column, struct value value)
{
    struct vector *vector = &out->columns[column];
    struct arena *arena = &out->worker->scratch;

    if (value.is_null) {
        if (!vector->nulls && !vector_create_nulls(vector, BATCH_ROWS, arena))
            return error_memory(&out->worker->err);
        mask_set((uint64_t *)vector->nulls, out->row_count - 1);
        return 0;
    }
    if (vector->lane == LANE_TEXT &&
        !(value.text.data = arena_strndup(arena, value.text.data, value.text.size)))
        return error_memory(&out->worker->err);
    vector_store(vector->lane, (void *)vector->data, out->row_count - 1, &value);
    return 0;
}

/* So many rows that have this value in the summary's column. */
static int add_value(struct output *out, struct value value, uint64_t row_count)
{
    const struct scan_summary *summary = out->source->summary;
    size_t column = 0;

    TRY(start_row(out));
    if (summary->key != NO_PLACE)
        TRY(put(out, column++, value));
    for (size_t i = 0; i < summary->call_count; i++) {
        enum summary_function function = summary->calls[i].function;
        struct value result = value;
        if (function == SUMMARY_ROWS || function == SUMMARY_COUNT)
            result =
                (struct value){ .integer =
                                    function == SUMMARY_COUNT && value.is_null ? 0 : row_count };
        else if (function == SUMMARY_SUM && !value.is_null)
            result.integer *= row_count;
        TRY(put(out, column++, result));
    }
    return 0;
}

static int add_statistics(struct output *out, const struct row_group *group)
{
    const struct summary_source *s = out->source;
    size_t column = 0;

    TRY(start_row(out));
    if (s->summary->key != NO_PLACE)
        TRY(put(out, column++, summary_group_key(s->spec, s->summary, group)));
    for (size_t i = 0; i < s->summary->call_count; i++)
        TRY(put(out, column++, summary_group_result(s->spec, &s->summary->calls[i], group)));
    return 0;
}

/* With no key, the first and the last are all that min and max need. */
static int add_dictionary(struct output *out, const struct row_group *group)
{
    const struct summary_source *s = out->source;
    struct column_reader reader;
    struct vector values;
    size_t count = 0;

    column_reader_open(&reader, group, s->spec->columns[s->summary->place].source,
                       out->worker->execution->runtime.isa);
    int rc = column_distinct(&reader, &values, &count, &out->worker->err);
    size_t step = s->summary->key == NO_PLACE && count > 1 ? count - 1 : 1;
    for (size_t i = 0; !rc && i < count; i += step)
        rc = add_value(out, vector_value(&values, i), 1);
    if (!rc && reader.chunk->null_count)
        rc = add_value(out, (struct value){ .is_null = true }, 1);
    column_reader_close(&reader);
    return rc;
}

static int add_groups(struct output *out, size_t first)
{
    const struct summary_source *s = out->source;

    for (size_t i = first; i < MIN(first + s->morsel_groups, s->spec->group_count); i++) {
        const struct row_group *group = &s->spec->groups[i];
        if (s->summary->answers[i] == ANSWER_STATISTICS)
            TRY(add_statistics(out, group));
        else if (s->summary->answers[i] == ANSWER_DICTIONARY)
            TRY(add_dictionary(out, group));
        else
            continue;
        out->row_total += group->row_count - group->deleted_count;
    }
    return 0;
}

/* Going through the postings of one run. */
struct walk {
    struct output *out;
    struct index_cursor cursor;
    bool has_deletes;
    struct arena scratch;
    struct error *err;
};

/* So many rows that have the value of this posting. */
static int add_posting(struct walk *w, uint32_t posting, uint64_t row_count)
{
    const struct vector *values;

    if (posting >= w->cursor.run->value_count)
        return add_value(w->out, (struct value){ .is_null = true }, row_count);
    TRY(index_cursor_values(&w->cursor, posting, &values, w->err));
    return add_value(w->out, vector_value(values, posting % BATCH_ROWS), row_count);
}

static int add_list(struct walk *w, struct span list)
{
    uint32_t posting = list.first, row_count = list.end - list.first;

    for (struct span head; w->has_deletes && list.first < list.end; list.first = head.end) {
        const uint32_t *rows;
        head = span_head(list);
        TRY(index_cursor_rows(&w->cursor, head.first, &rows, w->err));
        for (uint32_t i = head.first; i < head.end; i++)
            row_count -=
                !run_row_is_live(w->out->source->spec, w->cursor.run, rows[i % BATCH_ROWS]);
    }
    w->out->row_total += row_count;
    return row_count ? add_posting(w, posting, row_count) : 0;
}

/* Where the list ends that starts the span. One that leaves its block is searched for. */
static int find_list_end(struct walk *w, struct span span, uint32_t *end)
{
    struct span head = span_head(span), list;
    const struct vector *values;

    TRY(index_cursor_values(&w->cursor, head.first, &values, w->err));
    struct value first = vector_value(values, head.first % BATCH_ROWS);
    uint32_t same = head.first, other = head.end;
    for (uint32_t step = 1; other - same > 1; step = MIN(2 * step, BATCH_ROWS)) {
        uint32_t probe = same + MIN(step, (other - same) / 2);
        struct value value = vector_value(values, probe % BATCH_ROWS);
        *(value_compare(values->lane, &value, &first) ? &other : &same) = probe;
    }
    *end = other;
    if (other < head.end || other == span.end)
        return 0;
    arena_reset(&w->scratch);
    TRY(index_cursor_list(&w->cursor, head.first, &w->scratch, &list, w->err));
    *end = MAX(list.end, other);
    return 0;
}

static int add_span(struct walk *w, struct span span)
{
    uint32_t value_count = w->cursor.run->value_count;
    struct span nulls = { MAX(span.first, value_count), span.end };

    span.end = MIN(span.end, value_count);
    if (span.first < span.end && !w->has_deletes &&
        summary_skips_postings(w->out->source->summary)) {
        w->out->row_total += span.end - span.first;
        TRY(add_posting(w, span.first, span.end - span.first));
        TRY(add_posting(w, span.end - 1, 0));
        span.first = span.end;
    }
    for (uint32_t end; span.first < span.end; span.first = end) {
        TRY(job_check(w->out->worker->execution->job, w->err));
        TRY(find_list_end(w, span, &end));
        TRY(add_list(w, (struct span){ span.first, end }));
    }
    return nulls.first < nulls.end ? add_list(w, nulls) : 0;
}

static int add_run(struct output *out, size_t index)
{
    const struct runtime *runtime = &out->worker->execution->runtime;
    const struct index_test *test = out->source->summary->test;
    const struct index_run *run = &test->column->runs[index];
    struct walk w = { out, .has_deletes = run_has_deletes(out->source->spec, run),
                      .err = &out->worker->err };
    int rc = 0;

    arena_init(&w.scratch, runtime->budget);
    index_cursor_init(&w.cursor, runtime);
    index_cursor_move(&w.cursor, run);
    for (size_t i = 0; !rc && i < test->lists[index].count; i++)
        rc = add_span(&w, test->lists[index].spans[i]);
    index_cursor_fini(&w.cursor);
    arena_fini(&w.scratch);
    return rc;
}

static int produce(struct source *source, struct worker *worker)
{
    const struct summary_source *s = CONTAINER_OF(source, struct summary_source, source);
    struct output out = { s, worker };

    if (worker->morsel >= s->run_count) {
        TRY(add_groups(&out, (worker->morsel - s->run_count) * s->morsel_groups));
    } else {
        const struct index_run *run = &s->summary->test->column->runs[worker->morsel];
        if (s->summary->answers[run->first_group] == ANSWER_INDEX)
            TRY(add_run(&out, worker->morsel));
        if (s->summary->answers[run->first_group] == ANSWER_TOTALS)
            TRY(totals_emit(s->spec, worker->morsel, worker, &out.row_total));
    }
    s->spec->rows_summarised += out.row_total;
    return flush(&out);
}

int summary_source_create(struct execution *execution, const struct plan *plan, struct source **out,
                          struct error *err)
{
    struct scan_spec *spec = plan->input->scan.access;
    const struct scan_summary *summary = spec->summary;
    const size_t *counts = summary->group_counts;
    struct summary_source *s = ARENA_NEW(&execution->arena, struct summary_source, 1);
    if (!s)
        return error_memory(err);

    *s = (struct summary_source){
        { 0, produce },
        plan,
        spec,
        summary,
        summary->test ? summary->test->column->run_count : 0,
        counts[ANSWER_DICTIONARY] ? DICTIONARY_MORSEL_GROUPS : MORSEL_GROUPS,
    };
    s->source.morsel_count = s->run_count;
    if (counts[ANSWER_STATISTICS] || counts[ANSWER_DICTIONARY])
        s->source.morsel_count += divide_up(spec->group_count, s->morsel_groups);
    *out = &s->source;
    return 0;
}
