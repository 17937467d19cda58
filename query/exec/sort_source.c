/* ORDER BY. The tuples are divided into ranges of their first words, chosen from a sample. Each
 * range is a morsel, sorted when it is asked for, so the ranges need no merging. */
#include <stdlib.h>

#include "query/exec/operators.h"
#include "query/exec/sort_input.h"

enum { RANGE_ROWS = 16 << 10, MAX_RANGES = 256, SAMPLES_PER_RANGE = 16, STRIPE_RUNS = 64 };

struct sort_source {
    struct source source;
    struct sink sink;
    struct execution *execution;
    struct sort_shape shape;
    unsigned input_count;
    struct sort_input *inputs;

    struct sorter sorter;
    struct buffer all_runs;
    const struct sort_run *runs; /* in the input's order */
    size_t run_count, tuple_count;

    size_t range_count;             /* a power of two */
    uint64_t splitters[MAX_RANGES]; /* the least word of each range */
    size_t range_starts[MAX_RANGES + 1];
    struct sort_entry *entries;

    /* The runs are spread over the ranges in stripes, in two passes: counting, then placing. */
    size_t stripe_count;
    atomic_size_t next_stripe;
    size_t *cursors; /* for each stripe and range */
};

static int push(struct sink *sink, struct worker *worker, const struct batch *batch)
{
    struct sort_source *sort = CONTAINER_OF(sink, struct sort_source, sink);

    return sort_input_add(&sort->inputs[worker->index], &sort->shape, worker, batch);
}

/* Puts all the workers' runs in order, and prepares the sorter from all that they have seen. */
static int join_inputs(struct sort_source *sort, struct error *err)
{
    size_t key_count = sort->shape.plan->sort.key_count;
    struct sorter_key *keys = NULL;

    for (unsigned i = 0; i < sort->input_count; i++) {
        const struct sort_input *input = &sort->inputs[i];
        if (!input->keys)
            continue;
        keys = keys ? keys : input->keys;
        for (size_t k = 0; k < key_count; k++) {
            keys[k].has_null |= input->keys[k].has_null;
            keys[k].is_wide |= input->keys[k].is_wide;
            keys[k].min = MIN(keys[k].min, input->keys[k].min);
            keys[k].max = MAX(keys[k].max, input->keys[k].max);
        }
        buffer_append(&sort->all_runs, input->runs.data, input->runs.size);
        sort->tuple_count += input->tuple_count;
    }
    TRY(buffer_check(&sort->all_runs, err));
    if (!sort->tuple_count)
        return 0;

    sort->runs = (const struct sort_run *)sort->all_runs.data;
    sort->run_count = sort->all_runs.size / sizeof *sort->runs;
    qsort(sort->all_runs.data, sort->run_count, sizeof *sort->runs, batch_place_compare);
    return sorter_init(&sort->sorter, &sort->shape.layout, keys, key_count, &sort->execution->arena,
                       err);
}

static int compare_words(const void *left, const void *right)
{
    const struct sort_entry *a = left, *b = right;

    return (a->word > b->word) - (a->word < b->word);
}

/* Uses the entries, which are not yet filled, to hold the sample. */
static void choose_splitters(struct sort_source *sort)
{
    struct sort_entry *sample = sort->entries;
    size_t count = sort->range_count * SAMPLES_PER_RANGE, step = sort->tuple_count / count;
    const struct sort_run *run = sort->runs;

    for (size_t i = 0, row = 0; i < count; i++, row += step) {
        for (; row >= run->count; run++)
            row -= run->count;
        sample[i] = (struct sort_entry){ 0, run->tuples + row * sort->shape.layout.size_bytes };
    }
    sorter_first_words(&sort->sorter, sample, count);
    qsort(sample, count, sizeof *sample, compare_words);
    for (size_t i = 1; i < sort->range_count; i++)
        sort->splitters[i] = sample[i * SAMPLES_PER_RANGE].word;
}

/* A binary search of all the entries in step, so that their loads overlap. */
static void find_ranges(const struct sort_source *sort, const struct sort_entry *entries,
                        size_t count, uint32_t *ranges)
{
    memset(ranges, 0, count * sizeof *ranges);
    for (uint32_t step = sort->range_count / 2; step; step /= 2)
        for (size_t i = 0; i < count; i++)
            ranges[i] += -(uint32_t)(entries[i].word >= sort->splitters[ranges[i] + step]) & step;
}

static void spread(struct sort_source *sort, bool placing)
{
    struct sort_entry entries[BATCH_ROWS];
    uint32_t ranges[BATCH_ROWS];

    for (size_t stripe; (stripe = sort->next_stripe++) < sort->stripe_count;) {
        size_t *cursors = &sort->cursors[stripe * sort->range_count];
        for (size_t r = stripe * STRIPE_RUNS; r < MIN((stripe + 1) * STRIPE_RUNS, sort->run_count);
             r++) {
            size_t count = sort->runs[r].count;
            sort_run_entries(&sort->runs[r], &sort->sorter, entries);
            find_ranges(sort, entries, count, ranges);
            for (size_t i = 0; i < count; i++) {
                size_t at = cursors[ranges[i]]++;
                if (placing)
                    sort->entries[at] = entries[i];
            }
        }
    }
}

static void count_stripes(void *context, unsigned worker)
{
    (void)worker;
    spread(context, false);
}

static void place_stripes(void *context, unsigned worker)
{
    (void)worker;
    spread(context, true);
}

static int divide(struct sort_source *sort, struct error *err)
{
    const struct runtime *runtime = &sort->execution->runtime;

    sort->range_count = 1;
    while (sort->range_count < MAX_RANGES && sort->range_count * RANGE_ROWS < sort->tuple_count)
        sort->range_count *= 2;
    sort->stripe_count = divide_up(sort->run_count, STRIPE_RUNS);
    sort->cursors =
        ARENA_NEW(&sort->execution->arena, size_t, sort->stripe_count * sort->range_count);
    sort->entries = memory_alloc(runtime->budget, sort->tuple_count * sizeof *sort->entries);
    if (!sort->cursors || !sort->entries)
        return error_memory(err);

    unsigned width = MIN(runtime->threads, MIN(sort->stripe_count, sort->range_count));
    if (sort->range_count > 1)
        choose_splitters(sort);
    pool_run(runtime->pool, width, count_stripes, sort);
    for (size_t range = 0, start = 0; range < sort->range_count; range++) {
        for (size_t stripe = 0; stripe < sort->stripe_count; stripe++) {
            size_t *cursor = &sort->cursors[stripe * sort->range_count + range], count = *cursor;
            *cursor = start;
            start += count;
        }
        sort->range_starts[range + 1] = start;
    }
    sort->next_stripe = 0;
    pool_run(runtime->pool, width, place_stripes, sort);
    sort->source.morsel_count = sort->range_count;
    return 0;
}

static int produce(struct source *source, struct worker *worker)
{
    struct sort_source *sort = CONTAINER_OF(source, struct sort_source, source);
    const struct tuple_layout *layout = &sort->shape.layout;
    size_t first = sort->range_starts[worker->morsel], end = sort->range_starts[worker->morsel + 1];
    char *tuples[BATCH_ROWS];

    TRY(sorter_sort(&sort->sorter, sort->entries + first, end - first, sort->execution->job,
                    sort->execution->runtime.budget, &worker->err));
    if (sort->shape.plan->sort.keep)
        end = MIN(end, sort->shape.plan->sort.keep);
    for (; first < end && !worker->morsel_done; first += BATCH_ROWS) {
        size_t count = MIN(end - first, BATCH_ROWS);
        struct vector *columns = ARENA_NEW(&worker->scratch, struct vector, layout->column_count);
        if (!columns)
            return error_memory(&worker->err);
        for (size_t i = 0; i < count; i++)
            tuples[i] = sort->entries[first + i].tuple;
        TRY(tuples_read(layout, tuples, count, &worker->scratch, columns, &worker->err));
        TRY(worker_emit(worker, &(struct batch){ count, NULL, layout->column_count, columns }));
    }
    return 0;
}

static void destroy(struct source *source)
{
    struct sort_source *sort = CONTAINER_OF(source, struct sort_source, source);

    for (unsigned i = 0; i < sort->input_count; i++)
        sort_input_fini(&sort->inputs[i]);
    buffer_fini(&sort->all_runs);
    memory_free(sort->entries);
}

static int take_input(struct sort_source *sort, const struct plan *plan, struct error *err)
{
    struct execution *execution = sort->execution;

    sort->shape.plan = plan;
    sort->shape.places = plan_places(plan, &execution->arena);
    sort->inputs = ARENA_NEW(&execution->arena, struct sort_input, execution->runtime.threads);
    if (!sort->shape.places || !sort->inputs)
        return error_memory(err);

    sort->input_count = execution->runtime.threads;
    TRY(tuple_layout_init(&sort->shape.layout, plan->columns, plan->column_count, &execution->arena,
                          err));
    if (plan->sort.keep)
        sort->shape.layout.size_bytes += sizeof(uint64_t);
    TRY(pipeline_drain(execution, plan->input, &sort->sink, err));
    TRY(join_inputs(sort, err));
    return sort->tuple_count ? divide(sort, err) : 0;
}

int sort_source_create(struct execution *execution, const struct plan *plan, struct source **out,
                       struct error *err)
{
    struct sort_source *sort = ARENA_NEW(&execution->arena, struct sort_source, 1);
    if (!sort)
        return error_memory(err);

    sort->source = (struct source){ 0, produce, destroy };
    sort->sink.push = push;
    sort->execution = execution;
    buffer_init(&sort->all_runs, execution->runtime.budget);
    int rc = take_input(sort, plan, err);
    if (rc)
        destroy(&sort->source);
    else
        *out = &sort->source;
    return rc;
}
