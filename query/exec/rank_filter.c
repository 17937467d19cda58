#include "query/exec/rank_filter.h"

#include "store/vector/mask_kernels.h"

enum { FIRST_BYTES = 256 << 10, MAX_BYTES = 32 << 20, LIMIT_SHARE = 16 };
/* If it passes over three quarters of so many rows, several times as many go by untested. */
enum { TRIAL_ROWS = 128 << 10, RESTING_FACTOR = 8 };

static size_t most_bytes(const struct budget *budget)
{
    return MIN(MAX_BYTES, budget_limit(budget) / LIMIT_SHARE);
}

/* Rows pass until their partition has been met several times. If the planner expects that of each
 * worker, the filter is given the room and the time. */
static void allow_for_partitions(struct rank_bound *bound, const struct plan *window,
                                 const struct runtime *runtime)
{
    enum { MEETINGS = 8, HEADROOM = 3 };
    double rows = window->window.partitions * (double)bound->keep * MEETINGS;
    double bytes = window->window.partitions * (double)bound->layout.size_bytes * HEADROOM;
    bool pays = rows * runtime->threads < window->input->rows &&
                bytes < (double)most_bytes(runtime->budget);

    bound->trial_rows = MAX(pays ? (size_t)rows : 0, TRIAL_ROWS);
    bound->first_bytes = MAX(pays ? (size_t)bytes : 0, FIRST_BYTES);
}

int rank_bound_init(struct rank_bound *bound, const struct plan *window,
                    const struct sort_shape *shape, const struct runtime *runtime,
                    struct arena *arena, struct error *err)
{
    struct key_column *keys = ARENA_NEW(arena, struct key_column, shape->partition_count);
    if (!keys)
        return error_memory(err);

    for (size_t i = 0; i < shape->partition_count; i++)
        keys[i] = key_column_of_type(shape->columns[shape->keys[i].column].type);
    *bound = (struct rank_bound){ shape,
                                  window->window.keep,
                                  window->window.keeps_dense,
                                  { window->window.keep * sizeof(uint64_t) },
                                  { &bound->heap } };
    TRY(group_layout_init(&bound->layout, keys, shape->partition_count, &bound->state, 1, arena,
                          err));
    allow_for_partitions(bound, window, runtime);
    return 0;
}

void rank_filter_fini(struct rank_filter *filter)
{
    group_table_fini(&filter->partitions);
    filter->partitions.layout = NULL;
}

/* Higher for an earlier row, so that a new partition's heap of zeros rejects nothing. */
static uint64_t merit_of(int64_t rank)
{
    return (uint64_t)rank ^ INT64_MAX;
}

static bool heap_has(const uint64_t *heap, size_t count, uint64_t merit)
{
    bool found = false;

    for (size_t i = 0; i < count; i++)
        found |= heap[i] == merit;
    return found;
}

static void replace_least(uint64_t *heap, size_t count, uint64_t merit)
{
    size_t at = 0;

    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && heap[child + 1] < heap[child];
        if (heap[child] >= merit)
            break;
        heap[at] = heap[child];
    }
    heap[at] = merit;
}

/* All the batch is seen before any row is judged, for input that keeps getting better. */
static size_t keep_best(const struct rank_bound *bound, char *const *groups, const int64_t *ranks,
                        const uint32_t *rows, size_t count, uint64_t *live)
{
    size_t offset = bound->state.offset, keep = bound->keep, kept = 0;

    for (size_t i = 0; i < count; i++) {
        uint64_t *heap = (uint64_t *)(groups[rows[i]] + offset), merit = merit_of(ranks[i]);
        if (merit > *heap && !(bound->is_dense && heap_has(heap, keep, merit)))
            replace_least(heap, keep, merit);
    }
    memset(live, 0, sizeof mask_full);
    for (size_t i = 0; i < count; i++) {
        uint64_t passes = merit_of(ranks[i]) >= *(const uint64_t *)(groups[rows[i]] + offset);
        live[rows[i] / 64] |= passes << (rows[i] % 64);
        kept += passes;
    }
    return kept;
}

static void judge(struct rank_filter *filter, const struct rank_bound *bound,
                  const struct budget *budget)
{
    const struct group_table *table = &filter->partitions;
    size_t bytes = table->arena.size_bytes + table->page_arena.size_bytes;
    size_t room_bytes = MAX(filter->room_bytes, bound->first_bytes);
    bool is_full = bytes > room_bytes;

    /* Where a partition's rows lie together, a table that fits the cache does as well. */
    if (is_full && 3 * filter->rows_out > filter->rows_in && 2 * room_bytes <= most_bytes(budget)) {
        filter->room_bytes = 2 * room_bytes;
        is_full = false;
    }
    if (!is_full && filter->rows_in < bound->trial_rows)
        return;
    if (4 * filter->rows_out > 3 * filter->rows_in)
        filter->resting_rows = RESTING_FACTOR * MAX(filter->rows_in, TRIAL_ROWS);
    filter->rows_in = filter->rows_out = 0;
    if (is_full)
        rank_filter_fini(filter);
}

int rank_filter_run(struct rank_filter *filter, const struct rank_bound *bound,
                    struct worker *worker, const struct batch *batch, uint64_t *live)
{
    const struct runtime *runtime = &worker->execution->runtime;
    const struct sorter_key *keys = bound->shape->keys;
    size_t key_count = bound->shape->partition_count;
    uint32_t rows[BATCH_ROWS + MASK_ROWS_SLACK];
    int64_t ranks[BATCH_ROWS];
    char *groups[BATCH_ROWS];

    batch_live(batch, live);
    if (filter->resting_rows) {
        filter->resting_rows -= MIN(batch->row_count, filter->resting_rows);
        return 0;
    }
    struct vector *columns = ARENA_NEW(&worker->sink_scratch, struct vector, key_count);
    if (!columns)
        return error_memory(&worker->err);
    for (size_t i = 0; i < key_count; i++)
        columns[i] = batch->columns[keys[i].column];
    if (!filter->partitions.layout)
        group_table_init(&filter->partitions, &bound->layout, runtime->budget);

    size_t count = mask_rows(runtime->isa, live, 0, rows);
    TRY(group_table_find(&filter->partitions,
                         &(struct batch){ batch->row_count, batch->live, key_count, columns }, rows,
                         count, groups, &worker->sink_scratch, &worker->err));
    sort_rank_rows(&keys[key_count], &batch->columns[keys[key_count].column], rows, count, ranks);
    filter->rows_in += count;
    filter->rows_out += keep_best(bound, groups, ranks, rows, count, live);
    judge(filter, bound, runtime->budget);
    return 0;
}
