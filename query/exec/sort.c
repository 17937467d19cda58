#include "query/exec/sort.h"

#include <stdlib.h>

enum { RANGE_ROWS = 16 << 10, SAMPLES_PER_RANGE = 16, STRIPE_RUNS = 64, MORSEL_ROWS = 4 << 10 };

/* The runs are spread over the ranges in stripes, in two passes: counting, then placing. */
struct division {
    struct sort *sort;
    struct buffer all_runs;
    const struct sort_run *runs; /* in the input's order */
    size_t run_count;
    uint64_t splitters[SORT_MAX_RANGES]; /* the least word of each range; a power of two are used */
    size_t stripe_count;
    atomic_size_t next_stripe;
    size_t *cursors; /* for each stripe and range */
};

struct sorter_key *sort_keys_of(const struct sort_key *keys, size_t count, const struct plan *plan,
                                struct arena *arena)
{
    const uint32_t *places = plan_places(plan, arena);
    struct sorter_key *out = places ? ARENA_NEW(arena, struct sorter_key, count) : NULL;

    for (size_t i = 0; out && i < count; i++)
        out[i] =
            (struct sorter_key){ places[keys[i].column], keys[i].descending, keys[i].nulls_first };
    return out;
}

int sort_init(struct sort *sort, struct execution *execution, struct sort_shape shape,
              struct error *err)
{
    struct arena *arena = &execution->arena;

    sort->execution = execution;
    sort->inputs = ARENA_NEW(arena, struct sort_input, execution->runtime.threads);
    shape.places = ARENA_NEW(arena, uint32_t, shape.column_count);
    if (!sort->inputs || !shape.keys || !shape.places)
        return error_memory(err);

    sort->input_count = execution->runtime.threads;
    for (size_t i = 0; i < shape.column_count; i++)
        shape.places[i] = i;
    TRY(tuple_layout_init(&shape.layout, shape.columns, shape.column_count, arena, err));
    if (shape.keep)
        shape.layout.size_bytes += sizeof(uint64_t);
    sort->shape = shape;
    return 0;
}

void sort_fini(struct sort *sort)
{
    for (unsigned i = 0; i < sort->input_count; i++)
        sort_input_fini(&sort->inputs[i]);
    memory_free(sort->entries);
    memory_free(sort->marks);
}

int sort_add(struct sort *sort, struct worker *worker, const struct batch *batch)
{
    return sort_input_add(&sort->inputs[worker->index], &sort->shape, worker, batch);
}

/* Puts all the workers' runs in order, and prepares the sorter from all that they have seen. */
static int join_inputs(struct division *d, struct error *err)
{
    struct sort *sort = d->sort;
    size_t key_count = sort->shape.key_count;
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
        buffer_append(&d->all_runs, input->runs.data, input->runs.size);
        sort->row_count += input->tuple_count;
    }
    TRY(buffer_check(&d->all_runs, err));
    if (!sort->row_count)
        return 0;

    d->runs = (const struct sort_run *)d->all_runs.data;
    d->run_count = d->all_runs.size / sizeof *d->runs;
    qsort(d->all_runs.data, d->run_count, sizeof *d->runs, batch_place_compare);
    return sorter_init(&sort->sorter, &sort->shape.layout, keys, key_count,
                       sort->shape.partition_count, &sort->execution->arena, err);
}

static int compare_words(const void *left, const void *right)
{
    const struct sort_entry *a = left, *b = right;

    return (a->word > b->word) - (a->word < b->word);
}

/* Uses the entries, which are not yet filled, to hold the sample. */
static void choose_splitters(struct division *d)
{
    struct sort *sort = d->sort;
    struct sort_entry *sample = sort->entries;
    size_t count = sort->range_count * SAMPLES_PER_RANGE, step = sort->row_count / count;
    const struct sort_run *run = d->runs;

    for (size_t i = 0, row = 0; i < count; i++, row += step) {
        for (; row >= run->count; run++)
            row -= run->count;
        sample[i] = (struct sort_entry){ 0, run->tuples + row * sort->shape.layout.size_bytes };
    }
    sorter_first_words(&sort->sorter, sample, count);
    qsort(sample, count, sizeof *sample, compare_words);
    for (size_t i = 1; i < sort->range_count; i++)
        d->splitters[i] = sample[i * SAMPLES_PER_RANGE].word;
}

/* A binary search of all the entries in step, so that their loads overlap. */
static void find_ranges(const struct division *d, const struct sort_entry *entries, size_t count,
                        uint32_t *ranges)
{
    const struct sort *sort = d->sort;

    memset(ranges, 0, count * sizeof *ranges);
    for (uint32_t step = sort->range_count / 2; step; step /= 2)
        for (size_t i = 0; i < count; i++)
            ranges[i] += -(uint32_t)(entries[i].word >= d->splitters[ranges[i] + step]) & step;
}

static void spread(struct division *d, bool placing)
{
    struct sort *sort = d->sort;
    struct sort_entry entries[BATCH_ROWS];
    uint32_t ranges[BATCH_ROWS];

    for (size_t stripe; (stripe = d->next_stripe++) < d->stripe_count;) {
        size_t *cursors = &d->cursors[stripe * sort->range_count];
        for (size_t r = stripe * STRIPE_RUNS; r < MIN((stripe + 1) * STRIPE_RUNS, d->run_count);
             r++) {
            size_t count = d->runs[r].count;
            sort_run_entries(&d->runs[r], &sort->sorter, entries);
            find_ranges(d, entries, count, ranges);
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

static int divide(struct division *d, struct error *err)
{
    struct sort *sort = d->sort;
    const struct runtime *runtime = &sort->execution->runtime;

    sort->range_count = 1;
    while (sort->range_count < SORT_MAX_RANGES && sort->range_count * RANGE_ROWS < sort->row_count)
        sort->range_count *= 2;
    d->stripe_count = divide_up(d->run_count, STRIPE_RUNS);
    d->cursors = ARENA_NEW(&sort->execution->arena, size_t, d->stripe_count * sort->range_count);
    sort->entries = memory_alloc(runtime->budget, sort->row_count * sizeof *sort->entries);
    if (!d->cursors || !sort->entries)
        return error_memory(err);

    unsigned width = MIN(runtime->threads, MIN(d->stripe_count, sort->range_count));
    if (sort->range_count > 1)
        choose_splitters(d);
    pool_run(runtime->pool, width, count_stripes, d);
    for (size_t range = 0, start = 0; range < sort->range_count; range++) {
        for (size_t stripe = 0; stripe < d->stripe_count; stripe++) {
            size_t *cursor = &d->cursors[stripe * sort->range_count + range], count = *cursor;
            *cursor = start;
            start += count;
        }
        sort->range_starts[range + 1] = start;
    }
    d->next_stripe = 0;
    pool_run(runtime->pool, width, place_stripes, d);
    return 0;
}

int sort_close(struct sort *sort, struct error *err)
{
    struct division division = { sort };

    buffer_init(&division.all_runs, sort->execution->runtime.budget);
    int rc = join_inputs(&division, err);
    if (!rc && sort->row_count)
        rc = divide(&division, err);
    buffer_fini(&division.all_runs);
    return rc;
}

int sort_range(struct sort *sort, size_t range, struct error *err)
{
    size_t first = sort->range_starts[range];

    return sorter_sort(&sort->sorter, sort->entries + first, sort->range_starts[range + 1] - first,
                       sort->marks ? sort->marks + first : NULL, sort->execution->job,
                       sort->execution->runtime.budget, err);
}

static int sort_one_range(void *sort, struct worker *worker)
{
    return sort_range(sort, worker->morsel, &worker->err);
}

int sort_partitions(struct sort *sort, size_t *morsel_count, struct error *err)
{
    if (!(sort->marks = memory_zalloc(sort->execution->runtime.budget, sort->row_count + 1)))
        return error_memory(err);

    TRY(pipeline_for_each(sort->execution, sort->range_count, sort_one_range, sort, err));
    for (size_t range = 1; range < sort->range_count; range++) {
        size_t first = sort->range_starts[range];
        if (!first || first == sort->row_count)
            continue;
        struct sort_entry pair[] = { sort->entries[first - 1], sort->entries[first] };
        sorter_first_words(&sort->sorter, pair, 2);
        sort->marks[first] = sorter_mark(&sort->sorter, pair[0].word, pair[1].word);
    }
    sort->marks[0] = sort->marks[sort->row_count] = MARK_PARTITION;
    *morsel_count = divide_up(sort->row_count, MORSEL_ROWS);
    return 0;
}

/* It has the partitions that begin among its share of the rows. */
struct row_span sort_morsel(const struct sort *sort, size_t morsel)
{
    size_t from = morsel * MORSEL_ROWS, to = MIN(from + MORSEL_ROWS, sort->row_count);
    const uint8_t *first = memchr(sort->marks + from, MARK_PARTITION, to - from);
    if (!first)
        return (struct row_span){ 0, 0 };

    const uint8_t *end = memchr(sort->marks + to, MARK_PARTITION, sort->row_count + 1 - to);
    return (struct row_span){ first - sort->marks, end - sort->marks };
}

int sort_read(const struct sort *sort, struct row_span rows, size_t column_count,
              struct worker *worker, struct vector *out)
{
    size_t count = MIN(rows.end - rows.first, BATCH_ROWS);
    char *tuples[BATCH_ROWS];

    for (size_t i = 0; i < count; i++)
        tuples[i] = sort->entries[rows.first + i].tuple;
    return tuples_read(&sort->shape.layout, column_count, tuples, count, &worker->scratch, out,
                       &worker->err);
}
