#include "query/exec/index_select.h"

#include "query/scan/index_lookup.h"
#include "query/scan/summary.h"

enum {
    PARALLEL_POSTINGS = 1 << 15, /* fewer are read before another thread would be awake */
    KEY_ESTIMATE_SLACK = 4, /* a join may have this many times the keys that were planned for */
};

/* The reading of one test's postings. */
struct reading {
    struct execution *execution;
    struct scan_spec *spec;
    const struct index_test *test;
    struct selection *selection;
};

/* The same, in one run. */
struct marker {
    const struct reading *reading;
    struct index_cursor cursor;
    const struct span_list *list;
    uint64_t wanted; /* the live rows that are still to be found, where they are counted */
    uint32_t last;   /* the posting of the last of them */
    struct error *err;
};

static int mark(struct marker *m, const uint32_t *rows, size_t count)
{
    m->reading->spec->postings_read += count;
    return selection_mark(m->reading->selection, m->cursor.run->first_group, rows, count, m->err);
}

static int mark_span(struct marker *m, struct span span)
{
    for (struct span head; span.first < span.end; span.first = head.end) {
        const uint32_t *rows;
        head = span_head(span);
        TRY(job_check(m->reading->execution->job, m->err));
        TRY(index_cursor_rows(&m->cursor, head.first, &rows, m->err));
        TRY(mark(m, rows + head.first % BATCH_ROWS, head.end - head.first));
    }
    return 0;
}

/* Marks live rows from one end of a span, for as long as more are wanted. */
static int mark_some(struct marker *m, struct span span, bool backwards)
{
    while (span.first < span.end && m->wanted) {
        uint32_t posting = backwards ? --span.end : span.first++;
        const uint32_t *rows;
        TRY(index_cursor_rows(&m->cursor, posting, &rows, m->err));
        if (!run_row_is_live(m->reading->spec, m->cursor.run, rows[posting % BATCH_ROWS]))
            continue;
        TRY(mark(m, &rows[posting % BATCH_ROWS], 1));
        m->wanted--;
        m->last = posting;
    }
    return 0;
}

static int mark_all(struct marker *m)
{
    for (size_t i = 0; i < m->list->count; i++)
        TRY(mark_span(m, m->list->spans[i]));
    return 0;
}

/* The first rows in load order, where the postings are in that order. */
static int mark_first(struct marker *m)
{
    return m->list->count ? mark_some(m, m->list->spans[0], false) : 0;
}

/* Goes through the test's postings within `bounds`. */
static int mark_in_order(struct marker *m, struct span bounds, bool backwards)
{
    for (size_t i = 0; i < m->list->count && m->wanted; i++) {
        struct span span = m->list->spans[backwards ? m->list->count - 1 - i : i];
        TRY(mark_some(m, (struct span){ MAX(span.first, bounds.first), MIN(span.end, bounds.end) },
                      backwards));
    }
    return 0;
}

/* Of the rows that tie with the last, a stable sort takes the earliest; but if more keys follow, it
 * may take any. */
static int mark_best(struct marker *m)
{
    const struct scan_spec *spec = m->reading->spec;
    const struct index_run *run = m->cursor.run;
    struct span nulls = { run->value_count, run->row_count }, ties;
    struct arena scratch;

    m->wanted = spec->limit;
    if (spec->order.nulls_first)
        TRY(mark_in_order(m, nulls, false));
    TRY(mark_in_order(m, (struct span){ 0, run->value_count }, spec->order.descending));
    if (!spec->order.nulls_first)
        TRY(mark_in_order(m, nulls, false));
    if (m->wanted)
        return 0;

    arena_init(&scratch, m->reading->selection->budget);
    int rc = index_cursor_list(&m->cursor, m->last, &scratch, &ties, m->err);
    arena_fini(&scratch);
    TRY(rc);
    m->wanted = spec->limit;
    return spec->order.has_more_keys ? mark_span(m, ties) : mark_some(m, ties, false);
}

/* Applies `mark_run` to some of the runs, in order. */
static int read_runs(const struct reading *reading, size_t first, size_t end,
                     int (*mark_run)(struct marker *), struct error *err)
{
    struct marker m = { reading, .wanted = reading->spec->limit, .err = err };
    int rc = 0;

    index_cursor_init(&m.cursor, &reading->execution->runtime);
    for (size_t i = first; !rc && i < end; i++) {
        const struct index_run *run = &reading->test->column->runs[i];
        const struct scan_summary *summary = reading->spec->summary;
        m.list = &reading->test->lists[i];
        index_cursor_move(&m.cursor, run);
        selection_clear(reading->selection, run->first_group, run->group_count, KNOWN_LOOKUP);
        if (!summary || summary->test != reading->test ||
            summary->answers[run->first_group] < ANSWER_INDEX)
            rc = mark_run(&m);
    }
    index_cursor_fini(&m.cursor);
    return rc;
}

static int read_morsel(void *reading, struct worker *worker)
{
    return read_runs(reading, worker->morsel, worker->morsel + 1, mark_all, &worker->err);
}

static int read_test(struct reading *reading, struct error *err)
{
    size_t run_count = reading->test->column->run_count;

    if (index_test_postings(reading->test) < PARALLEL_POSTINGS)
        return read_runs(reading, 0, run_count, mark_all, err);
    return pipeline_for_each(reading->execution, run_count, read_morsel, reading, err);
}

static int read_lookup(struct reading reading, const struct index_lookup *node, struct error *err)
{
    if ((reading.test = node->test))
        return read_test(&reading, err);

    struct selection *whole = reading.selection, part;
    TRY(read_lookup(reading, node->children[0], err));
    reading.selection = &part;
    for (size_t i = 1; i < node->child_count; i++) {
        int rc = selection_init(&part, whole->group_count, whole->budget, err);
        if (!rc && !(rc = read_lookup(reading, node->children[i], err)))
            selection_combine(whole, &part, node->unites);
        selection_fini(&part);
        TRY(rc);
    }
    return 0;
}

static int search_keys(const struct reading *reading, const struct join_probe *probe,
                       struct arena *arena, struct index_test **out, struct error *err)
{
    const struct build_keys *keys = &probe->filter->built;
    struct range *ranges = arena_alloc(arena, keys->row_count * sizeof *ranges);
    struct index_request request = { 0, ranges };
    if (!ranges)
        return error_memory(err);

    for (size_t i = 0; i < keys->row_count; i++) {
        struct value key = vector_value(keys->vectors, i);
        if (!key.is_null)
            ranges[request.range_count++] = (struct range){ key, key };
    }
    return index_test_create(reading->spec, reading->spec->places[probe->columns[0]], &request,
                             &reading->execution->runtime, arena, out, err);
}

/* Leaves the selection as it is if the keys or their rows turn out to be too many. */
static int read_probe(struct reading reading, const struct join_probe *probe, struct arena *arena,
                      struct error *err)
{
    const struct scan_spec *spec = reading.spec;
    const struct scan_column *column = &spec->columns[spec->places[probe->columns[0]]];
    double allowance = spec->forces_indexes
                           ? INFINITY
                           : KEY_ESTIMATE_SLACK * COST_SCAN_GUESS * (double)column->indexed_rows;
    struct selection *whole = reading.selection, part;
    struct index_test *test;

    if (COST_INDEX_SEARCH * (double)(probe->filter->built.row_count * column->run_count) >
        allowance)
        return 0;
    TRY(search_keys(&reading, probe, arena, &test, err));
    if (COST_POSTING * (double)index_test_postings(test) > allowance)
        return 0;

    reading.test = test;
    reading.selection = &part;
    int rc = selection_init(&part, whole->group_count, whole->budget, err);
    if (!rc && !(rc = read_test(&reading, err))) {
        for (size_t i = 0; i < part.group_count; i++)
            part.groups[i].known = KNOWN_ALL; /* it takes nothing from what the lookup has shown */
        selection_combine(whole, &part, false);
    }
    selection_fini(&part);
    return rc;
}

int index_select(struct execution *execution, struct scan_spec *spec, struct selection *selection,
                 struct error *err)
{
    struct reading reading = { execution, spec, spec->order.test, selection };

    if (reading.test)
        return read_runs(&reading, 0, reading.test->column->run_count, mark_best, err);
    if (scan_takes_first_postings(spec)) {
        reading.test = spec->lookup->test;
        return read_runs(&reading, 0, reading.test->column->run_count, mark_first, err);
    }
    if (spec->uses_lookup)
        TRY(read_lookup(reading, spec->lookup, err));

    struct arena arena;
    int rc = 0;
    arena_init(&arena, selection->budget);
    for (size_t i = 0; !rc && i < spec->probe_count; i++)
        if (spec->probes[i].uses_index && spec->probes[i].filter->ready)
            rc = read_probe(reading, &spec->probes[i], &arena, err);
    arena_fini(&arena);
    return rc;
}
