#include "query/exec/sort.h"

#include <stdlib.h>

enum { RANGE_BYTES = 512 << 10, MAX_RANGES = 1024, SAMPLES_PER_RANGE = 16 };
enum { MORSEL_MIN_ROWS = 4 << 10, MORSEL_MAX_ROWS = 32 << 10, WANTED_MORSELS = 128 };
enum { PREFETCH_BYTES = 4 << 10, SEARCHES_IN_STEP = 8, SLICED_BLOCK_ROWS = 128 };

struct division {
    struct sort *sort;
    /* The least word of each range but the first, as a tree: node i has children 2i and 2i + 1. */
    uint64_t splitters[MAX_RANGES];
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
    buffer_init(&sort->all_runs, execution->runtime.budget);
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
    buffer_fini(&sort->all_runs);
    memory_free(sort->slice_starts);
    memory_free(sort->tuples);
    memory_free(sort->marks);
}

int sort_add(struct sort *sort, struct worker *worker, const struct batch *batch)
{
    return sort_input_add(&sort->inputs[worker->index], &sort->shape, worker, batch);
}

void sort_rank_key(struct sort *sort, size_t k, const uint32_t *ranks, size_t count)
{
    for (struct sort_input *input = sort->inputs; input < sort->inputs + sort->input_count;
         input++) {
        if (!input->keys)
            continue;
        input->keys[k].ranks = ranks;
        input->keys[k].min = 0;
        input->keys[k].max = (int64_t)count - 1;
    }
}

static const struct sort_run *runs_of(const struct sort *sort)
{
    return (const struct sort_run *)sort->all_runs.data;
}

static uint32_t *slices_of(const struct sort *sort, size_t run)
{
    return sort->slice_starts + run * (sort->range_count + 1);
}

/* Puts all the workers' runs in order, and prepares the sorter from all that they have seen. */
static int join_inputs(struct sort *sort, struct error *err)
{
    const struct sort_shape *shape = &sort->shape;
    struct sorter_key *keys = NULL;

    for (const struct sort_input *input = sort->inputs; input < sort->inputs + sort->input_count;
         input++) {
        if (!input->tuple_count)
            continue;
        keys = keys ? keys : input->keys;
        for (size_t k = 0; k < shape->key_count; k++)
            sorter_key_widen(&keys[k], &input->keys[k]);
        buffer_append(&sort->all_runs, input->runs.data, input->runs.size);
        sort->row_count += input->tuple_count;
    }
    TRY(buffer_check(&sort->all_runs, err));
    if (!keys)
        return 0;

    sort->run_count = sort->all_runs.size / sizeof(struct sort_run);
    qsort(sort->all_runs.data, sort->run_count, sizeof(struct sort_run), batch_place_compare);
    return sorter_init(&sort->sorter, &shape->layout, keys, shape->key_count,
                       shape->partition_count, &sort->execution->arena, err);
}

static int compare_words(const void *left, const void *right)
{
    const struct sort_entry *a = left, *b = right;

    return (a->word > b->word) - (a->word < b->word);
}

static int choose_splitters(struct division *d, struct error *err)
{
    const struct sort *sort = d->sort;
    size_t count = sort->range_count * SAMPLES_PER_RANGE, step = sort->row_count / count;
    const struct sort_run *run = runs_of(sort);
    struct sort_entry *sample =
        memory_alloc(sort->execution->runtime.budget, count * sizeof *sample);
    if (!sample)
        return error_memory(err);

    for (size_t i = 0, row = 0; i < count; i++, row += step) {
        for (; row >= run->count; run++)
            row -= run->count;
        sample[i] = (struct sort_entry){ 0, run->tuples + row * sort->shape.layout.size_bytes };
    }
    sorter_first_words(&sort->sorter, sample, count);
    qsort(sample, count, sizeof *sample, compare_words);
    for (size_t i = 1; i < sort->range_count; i++)
        d->splitters[(sort->range_count + i) >> (__builtin_ctzll(i) + 1)] =
            sample[i * SAMPLES_PER_RANGE].word;
    memory_free(sample);
    return 0;
}

/* Binary searches in step, so that their loads overlap. They begin with the ranges that the entries
 * span, which in sorted input is mostly one. Says whether it is. Both arrays are padded. */
static bool find_ranges(const struct division *d, const struct sort_entry *entries, size_t count,
                        uint16_t *ranges)
{
    uint64_t min = UINT64_MAX, max = 0;
    size_t top = 1, leaves = d->sort->range_count;

    for (size_t i = 0; i < count; i++) {
        min = MIN(min, entries[i].word);
        max = MAX(max, entries[i].word);
    }
    while (top < leaves && (min >= d->splitters[top] || max < d->splitters[top]))
        top = 2 * top + (min >= d->splitters[top]);
    for (size_t i = 0; i < count; i += SEARCHES_IN_STEP) {
        size_t nodes[SEARCHES_IN_STEP] = { [0 ... SEARCHES_IN_STEP - 1] = top };
        for (size_t depth = top; depth < leaves; depth *= 2) {
#pragma GCC unroll 8
            for (size_t k = 0; k < SEARCHES_IN_STEP; k++)
                nodes[k] = 2 * nodes[k] + 1 - (entries[i + k].word < d->splitters[nodes[k]]);
        }
#pragma GCC unroll 8
        for (size_t k = 0; k < SEARCHES_IN_STEP; k++)
            ranges[i + k] = nodes[k] - leaves;
    }
    return top >= leaves;
}

static void prefetch_bytes(const char *bytes, size_t size)
{
    for (size_t at = 0; at < size; at += 64)
        prefetch_line(bytes + at);
}

static int slice_run(void *context, struct worker *worker)
{
    const struct division *d = context;
    const struct sort *sort = d->sort;
    const struct sort_run run = runs_of(sort)[worker->morsel];
    size_t size = sort->shape.layout.size_bytes;
    uint32_t *starts = slices_of(sort, worker->morsel), cursors[MAX_RANGES];
    uint16_t *ranges =
        arena_alloc(&worker->scratch, (run.count + SEARCHES_IN_STEP) * sizeof *ranges);
    struct sort_entry entries[SLICED_BLOCK_ROWS] = { 0 };
    bool in_order = true;
    if (!ranges)
        return error_memory(&worker->err);

    for (size_t first = 0; first < run.count; first += SLICED_BLOCK_ROWS) {
        size_t count = MIN(run.count - first, SLICED_BLOCK_ROWS);
        sort_entries_of(&sort->sorter, run.tuples + first * size, count, entries);
        prefetch_bytes(run.tuples + (first + count) * size, MIN(count * size, PREFETCH_BYTES));
        bool is_one = find_ranges(d, entries, count, ranges + first);
        for (size_t i = first; i < first + (is_one ? 1 : count); i++) {
            starts[ranges[i] + 1] += is_one ? count : 1;
            in_order &= ranges[i] >= ranges[i - (i > 0)];
        }
    }
    for (size_t range = 0; range < sort->range_count; range++)
        starts[range + 1] += cursors[range] = starts[range];
    if (in_order)
        return 0;

    const char *copy = arena_copy(&worker->scratch, run.tuples, run.count * size);
    if (!copy)
        return error_memory(&worker->err);
    for (size_t i = 0; i < run.count; i++)
        tuple_copy(run.tuples + cursors[ranges[i]]++ * size, copy + i * size, size);
    return 0;
}

int sort_close(struct sort *sort, struct error *err)
{
    struct division division = { sort };

    TRY(join_inputs(sort, err));
    if (!sort->row_count)
        return 0;

    size_t bytes = sort->row_count * (sort->shape.layout.size_bytes + sizeof(struct sort_entry));
    for (sort->range_count = 1; sort->range_count < MAX_RANGES &&
                                sort->range_count * RANGE_BYTES < bytes &&
                                2 * sort->range_count * SAMPLES_PER_RANGE <= sort->row_count;)
        sort->range_count *= 2;
    sort->range_starts = ARENA_NEW(&sort->execution->arena, size_t, sort->range_count + 1);
    sort->slice_starts =
        memory_zalloc(sort->execution->runtime.budget,
                      sort->run_count * (sort->range_count + 1) * sizeof *sort->slice_starts);
    if (!sort->range_starts || !sort->slice_starts)
        return error_memory(err);

    if (sort->range_count > 1) {
        TRY(choose_splitters(&division, err));
        TRY(pipeline_for_each(sort->execution, sort->run_count, slice_run, &division, err));
    }
    for (size_t run = 0; run < sort->run_count; run++) {
        slices_of(sort, run)[sort->range_count] = runs_of(sort)[run].count;
        for (size_t range = 1; range <= sort->range_count; range++)
            sort->range_starts[range] += slices_of(sort, run)[range];
    }
    return 0;
}

static struct sort_run slice_of(const struct sort *sort, size_t run, size_t range)
{
    const uint32_t *starts = slices_of(sort, run) + range;

    return (struct sort_run){ .tuples = runs_of(sort)[run].tuples +
                                        starts[0] * sort->shape.layout.size_bytes,
                              starts[1] - starts[0] };
}

char *sort_any_tuple(const struct sort *sort, size_t range)
{
    size_t run = 0;

    while (!slice_of(sort, run, range).count)
        run++;
    return slice_of(sort, run, range).tuples;
}

int sort_range(const struct sort *sort, size_t range, struct sort_entry **out, struct error *err)
{
    struct budget *budget = sort->execution->runtime.budget;
    size_t first = sort->range_starts[range], count = sort->range_starts[range + 1] - first;
    struct sort_entry *entries = *out = memory_alloc(budget, count * sizeof *entries);
    if (!entries)
        return error_memory(err);

    for (size_t run = 0, done = 0; run < sort->run_count; run++) {
        struct sort_run slice = slice_of(sort, run, range),
                        coming = slice_of(sort, MIN(run + 1, sort->run_count - 1), range);
        prefetch_bytes(coming.tuples,
                       MIN(coming.count * sort->shape.layout.size_bytes, PREFETCH_BYTES));
        sort_entries_of(&sort->sorter, slice.tuples, slice.count, entries + done);
        done += slice.count;
    }
    return sorter_sort(&sort->sorter, entries, count, sort->marks ? sort->marks + first : NULL,
                       sort->execution->job, budget, err);
}

/* Moves a range's tuples among their own places, so that reading them in order is sequential. */
static int settle_range(struct sort *sort, size_t range, const struct sort_entry *entries,
                        struct error *err)
{
    size_t size = sort->shape.layout.size_bytes, count = 0;
    char **tuples = sort->tuples + sort->range_starts[range];
    bool settled = true;

    for (size_t run = 0; run < sort->run_count; run++) {
        struct sort_run slice = slice_of(sort, run, range);
        for (size_t i = 0; i < slice.count; i++, count++)
            settled &= (tuples[count] = slice.tuples + i * size) == entries[count].tuple;
    }
    if (settled)
        return 0;

    char *copy = memory_alloc(sort->execution->runtime.budget, count * size);
    if (!copy)
        return error_memory(err);
    for (size_t i = 0; i < count; i++)
        tuple_copy(copy + i * size, entries[i].tuple, size);
    for (size_t run = 0, done = 0; run < sort->run_count; run++) {
        struct sort_run slice = slice_of(sort, run, range);
        memcpy(slice.tuples, copy + done * size, slice.count * size);
        done += slice.count;
    }
    memory_free(copy);
    return 0;
}

static int sort_and_settle(void *sort, struct worker *worker)
{
    struct sort_entry *entries;
    int rc = sort_range(sort, worker->morsel, &entries, &worker->err);

    if (!rc)
        rc = settle_range(sort, worker->morsel, entries, &worker->err);
    memory_free(entries);
    return rc;
}

/* It does not depend on the threads, so neither does the rounding of a running sum. */
static size_t morsel_rows(const struct sort *sort)
{
    return MIN(MAX(sort->row_count / WANTED_MORSELS / BATCH_ROWS * BATCH_ROWS, MORSEL_MIN_ROWS),
               MORSEL_MAX_ROWS);
}

int sort_partitions(struct sort *sort, size_t *morsel_count, struct error *err)
{
    struct budget *budget = sort->execution->runtime.budget;

    if (!(sort->marks = memory_zalloc(budget, sort->row_count + 1)) ||
        !(sort->tuples = memory_alloc(budget, sort->row_count * sizeof *sort->tuples)))
        return error_memory(err);

    TRY(pipeline_for_each(sort->execution, sort->range_count, sort_and_settle, sort, err));
    for (size_t range = 1; range < sort->range_count; range++) {
        size_t first = sort->range_starts[range];
        if (!first || first == sort->row_count)
            continue;
        struct sort_entry pair[] = { { 0, sort->tuples[first - 1] }, { 0, sort->tuples[first] } };
        sorter_first_words(&sort->sorter, pair, 2);
        sort->marks[first] = sorter_mark(&sort->sorter, pair[0].word, pair[1].word);
    }
    sort->marks[0] = sort->marks[sort->row_count] = MARK_PARTITION;
    *morsel_count = divide_up(sort->row_count, morsel_rows(sort));
    return 0;
}

/* The first row from `first` on that has such a mark, or else `end`. */
static size_t find_cut(const struct sort *sort, size_t first, size_t end, enum sort_mark cut)
{
    if (cut == MARK_PARTITION) {
        const uint8_t *mark = memchr(sort->marks + first, MARK_PARTITION, end - first);
        return mark ? (size_t)(mark - sort->marks) : end;
    }
    while (first < end && sort->marks[first] < cut)
        first++;
    return first;
}

/* It has the partitions, or groups of peers, that begin among its share of the rows. */
struct row_span sort_morsel(const struct sort *sort, size_t morsel, enum sort_mark cut)
{
    size_t from = morsel * morsel_rows(sort), to = MIN(from + morsel_rows(sort), sort->row_count);
    size_t first = find_cut(sort, from, to, cut);

    if (first == to)
        return (struct row_span){ 0, 0 };
    return (struct row_span){ first, find_cut(sort, to, sort->row_count, cut) };
}

int sort_read(const struct sort *sort, struct row_span rows, size_t column_count,
              struct worker *worker, struct vector *out)
{
    return tuples_read(&sort->shape.layout, column_count, sort->tuples + rows.first,
                       MIN(rows.end - rows.first, BATCH_ROWS), &worker->scratch, out, &worker->err);
}
