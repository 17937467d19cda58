#include "query/exec/sort_input.h"

#include "query/func/program.h"
#include "store/vector/mask_kernels.h"

/* The bound compares this many keys; rows that tie on them all are let in. */
enum { BOUND_KEYS = 4, PRUNE_SLACK_ROWS = BATCH_ROWS / 2 };

void sort_input_fini(struct sort_input *input)
{
    program_destroy(input->bound);
    memory_free(input->keys);
    buffer_fini(&input->runs);
    arena_fini(&input->arena);
}

static int start(struct sort_input *input, const struct sort_shape *shape, struct worker *worker)
{
    struct budget *budget = worker->execution->runtime.budget;

    arena_init(&input->arena, budget);
    buffer_init(&input->runs, budget);
    if (!(input->keys = memory_alloc(budget, shape->key_count * sizeof *input->keys)))
        return error_memory(&worker->err);
    for (size_t i = 0; i < shape->key_count; i++) {
        input->keys[i] = shape->keys[i];
        input->keys[i].min = INT64_MAX;
        input->keys[i].max = INT64_MIN;
    }
    return 0;
}

void sort_run_entries(const struct sort_run *run, const struct sorter *sorter,
                      struct sort_entry *entries)
{
    for (size_t i = 0; i < run->count; i++)
        entries[i] = (struct sort_entry){ 0, run->tuples + i * sorter->layout->size_bytes };
    sorter_first_words(sorter, entries, run->count);
}

/* The rows whose keys, from key `k` on, come before those of `last`. A row that ties on every key
 * comes later in the input, so it does not. */
static const struct expr *precedes(struct expr_builder *b, const struct sort_shape *shape,
                                   const struct sorter_key *keys, size_t k, const char *last)
{
    if (k == shape->key_count || k == BOUND_KEYS)
        return expr_constant(b, TYPE_OF(TYPE_BOOLEAN),
                             (struct value){ .integer = k < shape->key_count });

    const struct sorter_key *key = &keys[k];
    const struct plan_column *source = &shape->columns[key->column];
    const struct expr *column = expr_column(b, key->column, source->name, source->type);
    const struct expr *is_null = expr_is_null(b, column), *ties = is_null, *ways[3];
    size_t way_count = 0;

    if (!tuple_is_null(&shape->layout, last, key->column)) {
        const struct expr *bound =
            expr_constant(b, source->type, cell_value(shape->layout.cells[key->column], last));
        ties = expr_compare(b, COMPARE_EQUAL, column, bound);
        ways[way_count++] =
            expr_compare(b, key->descending ? COMPARE_GREATER : COMPARE_LESS, column, bound);
        if (key->nulls_first)
            ways[way_count++] = is_null;
    } else if (!key->nulls_first) {
        ways[way_count++] = expr_not(b, is_null);
    }
    ways[way_count++] = expr_logic(
        b, EXPR_AND, (const struct expr *[]){ ties, precedes(b, shape, keys, k + 1, last) }, 2);
    return expr_logic(b, EXPR_OR, ways, way_count);
}

/* Moves to `arena` the tuples whose `kept` flag is set, keeping their order. */
static int move_kept(struct sort_input *input, const struct tuple_layout *layout, const bool *kept,
                     struct arena *arena, struct error *err)
{
    struct sort_run *runs = (struct sort_run *)input->runs.data;
    size_t run_count = 0;

    for (size_t r = 0; r < input->runs.size / sizeof *runs; r++) {
        struct sort_run run = runs[r];
        size_t count = 0;
        for (size_t i = 0; i < run.count; i++)
            count += kept[i];
        char *to = arena_alloc(arena, count * layout->size_bytes);
        if (!to)
            return error_memory(err);
        if (count)
            runs[run_count++] = (struct sort_run){ run.place, to, count };
        for (size_t i = 0; i < run.count; i++) {
            if (!*kept++)
                continue;
            memcpy(to, run.tuples + i * layout->size_bytes, layout->size_bytes);
            TRY(tuple_own(layout, to, arena, err));
            to += layout->size_bytes;
        }
    }
    input->runs.size = run_count * sizeof *runs;
    return 0;
}

/* While pruning, a tuple is known by its number, which stands in the spare cell at its end. */
static uint64_t *tuple_number(const struct tuple_layout *layout, char *tuple)
{
    return (uint64_t *)(tuple + layout->size_bytes) - 1;
}

static int prune_into(struct sort_input *input, const struct sort_shape *shape,
                      struct worker *worker, struct arena *arena)
{
    const struct runtime *runtime = &worker->execution->runtime;
    const struct sort_run *runs = (const struct sort_run *)input->runs.data;
    struct error *err = &worker->err;
    size_t count = input->tuple_count, keep = shape->keep;
    struct sort_entry *entries = arena_alloc(&input->arena, count * sizeof *entries);
    bool *kept = ARENA_NEW(&input->arena, bool, count);
    struct sorter sorter;
    if (!entries || !kept)
        return error_memory(err);

    TRY(sorter_init(&sorter, &shape->layout, input->keys, shape->key_count, 0, &input->arena, err));
    for (size_t done = 0; done < count; done += runs++->count)
        sort_run_entries(runs, &sorter, entries + done);
    for (size_t i = 0; i < count; i++)
        *tuple_number(&shape->layout, entries[i].tuple) = i;
    TRY(sorter_sort(&sorter, entries, count, NULL, worker->execution->job, runtime->budget, err));
    for (size_t i = 0; i < keep; i++)
        kept[*tuple_number(&shape->layout, entries[i].tuple)] = true;
    TRY(move_kept(input, &shape->layout, kept, arena, err));
    input->tuple_count = keep;

    struct expr_builder builder = { arena, err, runtime->isa };
    const struct expr **bound = ARENA_NEW(arena, const struct expr *, 1);
    if (!bound)
        return error_memory(err);
    if (!(*bound = precedes(&builder, shape, input->keys, 0, entries[keep - 1].tuple)))
        return error_code(err->code);
    return program_create(bound, 1, shape->places, runtime->isa, runtime->budget, &input->bound,
                          err);
}

static int prune(struct sort_input *input, const struct sort_shape *shape, struct worker *worker)
{
    struct arena fresh;

    program_destroy(input->bound);
    input->bound = NULL;
    arena_init(&fresh, input->arena.budget);
    int rc = prune_into(input, shape, worker, &fresh);
    arena_fini(&input->arena);
    input->arena = fresh;
    return rc;
}

static void observe_keys(struct sorter_key *keys, size_t key_count, const struct batch *batch)
{
    for (struct sorter_key *key = keys; key < keys + key_count; key++) {
        const struct vector *vector = &batch->columns[key->column];
        key->has_null |= vector->nulls != NULL;
        key->is_wide |= vector->lane == LANE_I128;
        if (vector->lane < LANE_I128) {
            key->min = MIN(key->min, vector->min);
            key->max = MAX(key->max, vector->max);
        }
    }
}

int sort_input_add(struct sort_input *input, const struct sort_shape *shape, struct worker *worker,
                   const struct batch *batch)
{
    const struct tuple_layout *layout = &shape->layout;
    enum isa isa = worker->execution->runtime.isa;
    uint32_t rows[BATCH_ROWS + MASK_ROWS_SLACK];
    uint64_t live[MASK_WORDS];

    if (!input->keys)
        TRY(start(input, shape, worker));
    if (input->bound)
        TRY(program_select(input->bound, batch, live, &worker->err));
    else
        batch_live(batch, live);
    if (!mask_any(live))
        return 0;

    struct sort_run run = { worker->place, NULL, mask_rows(isa, live, 0, rows) };
    if (!(run.tuples = arena_alloc(&input->arena, run.count * layout->size_bytes)))
        return error_memory(&worker->err);
    TRY(tuples_write(layout, batch->columns, batch->row_count, rows, run.count, run.tuples, isa,
                     &worker->sink_scratch, &worker->err));
    for (size_t i = 0; layout->other_count && i < run.count; i++)
        TRY(tuple_own(layout, run.tuples + i * layout->size_bytes, &input->arena, &worker->err));
    observe_keys(input->keys, shape->key_count, batch);
    buffer_append(&input->runs, &run, sizeof run);
    TRY(buffer_check(&input->runs, &worker->err));
    input->tuple_count += run.count;

    uint64_t keep = shape->keep;
    bool crowded = keep && input->tuple_count / 2 >= keep && input->tuple_count >= PRUNE_SLACK_ROWS;
    return crowded ? prune(input, shape, worker) : 0;
}
