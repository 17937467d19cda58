#include "query/exec/sort_input.h"

#include "query/func/program.h"
#include "store/vector/mask_kernels.h"

/* The bound compares this many keys; rows that tie on them all are let in. */
enum { BOUND_KEYS = 4, PRUNE_SLACK_ROWS = BATCH_ROWS / 2, PRESELECT_FACTOR = 4 };
/* A run should fit the cache. */
enum { RUN_MAX_BYTES = 384 << 10 };

void sort_input_fini(struct sort_input *input)
{
    program_destroy(input->bound);
    memory_free(input->keys);
    memory_free(input->prefixes);
    buffer_fini(&input->runs);
    arena_fini(&input->arena);
}

static int start(struct sort_input *input, const struct sort_shape *shape, struct worker *worker)
{
    struct budget *budget = worker->execution->runtime.budget;

    arena_init(&input->arena, budget);
    buffer_init(&input->runs, budget);
    if (!(input->keys = memory_alloc(budget, shape->key_count * sizeof *input->keys)) ||
        !(input->prefixes = memory_alloc(budget, shape->key_count * sizeof *input->prefixes)))
        return error_memory(&worker->err);
    for (size_t i = 0; i < shape->key_count; i++) {
        input->keys[i] = shape->keys[i];
        input->keys[i].min = INT64_MAX;
        input->keys[i].max = INT64_MIN;
    }
    return 0;
}

void sort_entries_of(const struct sorter *sorter, char *tuples, size_t count,
                     struct sort_entry *entries)
{
    size_t size = sorter->layout->size_bytes;

    for (size_t i = 0; i < count; i++)
        entries[i] = (struct sort_entry){ 0, tuples + i * size };
    sorter_first_words(sorter, entries, count);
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
    struct sort_entry *entries = arena_alloc(&input->arena, 2 * count * sizeof *entries);
    bool *kept = ARENA_NEW(&input->arena, bool, count);
    struct sorter sorter;
    if (!entries || !kept)
        return error_memory(err);

    TRY(sorter_init(&sorter, &shape->layout, input->keys, shape->key_count, 0, &input->arena, err));
    for (size_t done = 0; done < count; done += runs++->count)
        sort_entries_of(&sorter, runs->tuples, runs->count, entries + done);
    for (size_t i = 0; i < count; i++)
        *tuple_number(&shape->layout, entries[i].tuple) = i;
    struct row_span near = sorter_narrow(entries, entries + count, count, keep - 1);
    TRY(sorter_sort(&sorter, entries + near.first, near.end - near.first, NULL,
                    worker->execution->job, runtime->budget, err));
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
    input->next = input->end = NULL;
    return rc;
}

static void observe_prefix(struct text *prefix, char *bytes, const struct vector *texts,
                           const uint32_t *rows, size_t count)
{
    for (size_t i = 0; i < count && (!prefix->data || prefix->size); i++) {
        if (vector_is_null(texts, rows[i]))
            continue;
        struct text text = vector_text(texts, rows[i]);
        if (!prefix->data)
            *prefix = (struct text){ memcpy(bytes, text.data, MIN(text.size, PREFIX_MAX_BYTES)),
                                     MIN(text.size, PREFIX_MAX_BYTES) };
        prefix->size = text_common_size(*prefix, text);
    }
}

static void observe_keys(struct sort_input *input, size_t key_count, const struct batch *batch,
                         const uint32_t *rows, size_t count)
{
    for (size_t k = 0; k < key_count; k++) {
        struct sorter_key *key = &input->keys[k];
        const struct vector *vector = &batch->columns[key->column];
        key->has_null |= vector->nulls != NULL;
        key->is_wide |= vector->lane == LANE_I128;
        if (vector->lane < LANE_I128) {
            key->min = MIN(key->min, vector->min);
            key->max = MAX(key->max, vector->max);
        } else if (vector->lane == LANE_TEXT) {
            observe_prefix(&key->prefix, input->prefixes[k], vector, rows, count);
        }
    }
}

static ALWAYS_INLINE void rank_rows(enum lane lane, const struct sorter_key *key,
                                    const struct vector *vector, const uint32_t *rows, size_t count,
                                    int64_t *ranks)
{
    int64_t flip = -(int64_t)key->descending;

    for (size_t i = 0; i < count; i++) {
        if (vector_is_null(vector, rows[i])) {
            ranks[i] = key->nulls_first ? INT64_MIN : INT64_MAX;
        } else if (lane < LANE_I128) {
            ranks[i] = (int64_t)lane_load(lane, vector->data, rows[i]) ^ flip;
        } else {
            struct value value = vector_value(vector, rows[i]);
            ranks[i] = value_order_key(lane, &value) ^ flip;
        }
    }
}

void sort_rank_rows(const struct sorter_key *key, const struct vector *vector, const uint32_t *rows,
                    size_t count, int64_t *ranks)
{
    if (vector->lane == LANE_I32)
        rank_rows(LANE_I32, key, vector, rows, count, ranks);
    else
        rank_rows(vector->lane, key, vector, rows, count, ranks);
}

/* Drops rows that `keep` others of the batch precede, which the bound cannot do while the rows keep
 * getting better. The rows are dealt into that many hands, and none can be worse than every hand's
 * best. Returns how many are left. */
static size_t preselect(const struct sort_shape *shape, const struct batch *batch, uint32_t *rows,
                        size_t count)
{
    const struct vector *vector = &batch->columns[shape->keys->column];
    int64_t ranks[BATCH_ROWS], limit = INT64_MIN;
    size_t left = 0;

    if (vector->form == FORM_CONSTANT)
        return count;
    sort_rank_rows(shape->keys, vector, rows, count, ranks);
    for (size_t hand = 0; hand < shape->keep; hand++) {
        int64_t best = INT64_MAX;
        for (size_t i = hand; i < count; i += shape->keep)
            best = MIN(best, ranks[i]);
        limit = MAX(limit, best);
    }
    for (size_t i = 0; i < count; i++) {
        rows[left] = rows[i];
        left += ranks[i] <= limit;
    }
    return left;
}

/* Gives room for more tuples, at the end of the last run where it can. */
static char *extend_runs(struct sort_input *input, struct batch_place place, size_t count,
                         size_t tuple_bytes)
{
    struct sort_run *last =
        input->runs.size ? (struct sort_run *)(input->runs.data + input->runs.size) - 1 : NULL;
    size_t size = count * tuple_bytes;

    assert(size);
    if (size > (uintptr_t)input->end - (uintptr_t)input->next) {
        size_t room = MAX(size, MIN(input->tuple_count * tuple_bytes, RUN_MAX_BYTES) / size * size);
        if (!(input->next = arena_alloc(&input->arena, room)))
            return NULL;
        input->end = input->next + room;
        last = NULL;
    }
    char *tuples = input->next;
    input->next += size;
    input->tuple_count += count;
    if (last && last->place.morsel == place.morsel)
        last->count += count;
    else
        buffer_append(&input->runs, &(struct sort_run){ place, tuples, count }, sizeof *last);
    return input->runs.failed ? NULL : tuples;
}

int sort_input_add(struct sort_input *input, const struct sort_shape *shape, struct worker *worker,
                   const struct batch *batch)
{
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

    size_t count = mask_rows(isa, live, 0, rows);
    if (shape->key_count && shape->keep && shape->keep <= count / PRESELECT_FACTOR)
        count = preselect(shape, batch, rows, count);
    char *tuples = extend_runs(input, worker->place, count, shape->layout.size_bytes);
    if (!tuples)
        return error_memory(&worker->err);
    TRY(tuples_write(&shape->layout, batch->columns, batch->row_count, rows, count, tuples, isa,
                     &input->arena, &worker->sink_scratch, &worker->err));
    observe_keys(input, shape->key_count, batch, rows, count);

    uint64_t keep = shape->keep;
    bool crowded = keep && input->tuple_count / 2 >= keep && input->tuple_count >= PRUNE_SLACK_ROWS;
    return crowded ? prune(input, shape, worker) : 0;
}
