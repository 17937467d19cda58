#include "query/exec/grouping.h"

#include "query/exec/group_kernels.h"
#include "query/exec/group_map.h"
#include "store/vector/mask_kernels.h"

/* With so few codes, a masked SIMD pass for each group beats updating states row by row. */
enum { FEW_CODES = 8 };
enum { MORSEL_GROUPS = 4096 };

struct grouper {
    struct group_table table;
    struct group_map map;
    struct arena scratch;
    struct accumulation accumulation;
    uint32_t codes[BATCH_ROWS];
    uint32_t rows[BATCH_ROWS + MASK_ROWS_SLACK], some_rows[BATCH_ROWS + MASK_ROWS_SLACK];
    char *groups[BATCH_ROWS]; /* of each live row */
};

int grouping_init(struct grouping *grouping, struct execution *execution,
                  const struct plan_column *keys, size_t key_count, struct group_state *states,
                  size_t state_count, struct error *err)
{
    struct arena *arena = &execution->arena;
    unsigned threads = execution->runtime.threads;

    *grouping = (struct grouping){ .state_count = state_count,
                                   .states = states,
                                   .groupers = ARENA_NEW(arena, struct grouper *, threads),
                                   .tables = ARENA_NEW(arena, struct group_table *, threads) };
    if (!grouping->groupers || !grouping->tables)
        return error_memory(err);

    grouping->worker_count = threads;
    TRY(tuple_layout_init(&grouping->layout.keys, keys, key_count, arena, err));
    grouping->layout.size_bytes = grouping->layout.keys.size_bytes;
    for (size_t i = 0; i < state_count; i++) {
        states[i].offset = grouping->layout.size_bytes;
        grouping->layout.size_bytes += states[i].accumulator->state_bytes;
    }
    return 0;
}

void grouping_fini(struct grouping *grouping)
{
    for (unsigned i = 0; i < grouping->worker_count; i++) {
        struct grouper *grouper = grouping->groupers[i];
        if (!grouper)
            continue;
        group_map_fini(&grouper->map);
        group_table_fini(&grouper->table);
        arena_fini(&grouper->scratch);
        memory_free(grouper);
    }
    for (size_t i = 0; grouping->merged && i < grouping->morsel_count; i++)
        buffer_fini(&grouping->merged[i]);
}

static int create_grouper(struct grouping *grouping, struct worker *worker)
{
    const struct runtime *runtime = &worker->execution->runtime;
    struct grouper *grouper = memory_alloc(runtime->budget, sizeof *grouper);
    if (!grouper)
        return error_memory(&worker->err);

    grouping->groupers[worker->index] = grouper;
    group_table_init(&grouper->table, &grouping->layout, runtime->budget);
    arena_init(&grouper->scratch, runtime->budget);
    return group_map_init(&grouper->map, grouping->layout.keys.column_count, &grouper->table.arena,
                          &worker->err);
}

static int find_groups(struct grouper *g, const struct batch *keys, const uint32_t *rows,
                       size_t count)
{
    return group_table_find(&g->table, keys, rows, count, g->groups, g->accumulation.isa,
                            &g->scratch, g->accumulation.err);
}

static int add_to_state(struct grouper *g, const struct group_state *state, char *group,
                        const struct vector *values, const uint64_t *mask, size_t count)
{
    if (state->accumulator->add)
        return state->accumulator->add(group + state->offset, values, mask, count,
                                       &g->accumulation);

    mask_rows(g->accumulation.isa, mask, 0, g->some_rows);
    for (size_t i = 0; i < count; i++)
        g->groups[g->some_rows[i]] = group;
    return state->accumulator->scatter(g->groups, state->offset, values, g->some_rows, count,
                                       &g->accumulation);
}

static int add_to_group(const struct grouping *grouping, struct grouper *g, char *group,
                        const uint64_t *mask, const struct state_input *inputs, size_t input_count)
{
    size_t count = mask_count(g->accumulation.isa, mask);

    for (const struct state_input *input = inputs; input < inputs + input_count; input++) {
        uint64_t fewer[MASK_WORDS];
        if (input->rows) {
            mask_copy(fewer, mask);
            mask_and(fewer, input->rows);
        }
        size_t rows = input->rows ? mask_count(g->accumulation.isa, fewer) : count;
        if (rows)
            TRY(add_to_state(g, &grouping->states[input->state], group, input->values,
                             input->rows ? fewer : mask, rows));
    }
    return 0;
}

static int add_by_code(const struct grouping *grouping, struct grouper *g, const struct batch *keys,
                       const uint64_t *live, const struct state_input *inputs, size_t input_count)
{
    uint64_t left[MASK_WORDS], mask[MASK_WORDS];

    mask_copy(left, live);
    for (uint32_t row; (row = mask_next(left, 0)) < BATCH_ROWS;) {
        char **group = &g->map.groups[g->codes[row]];
        if (!*group) {
            TRY(find_groups(g, keys, &row, 1));
            *group = g->groups[row];
        }
        if (g->map.code_count == 1)
            return add_to_group(grouping, g, *group, live, inputs, input_count);
        group_kernels_for(g->accumulation.isa)->select_code(g->codes, g->codes[row], left, mask);
        TRY(add_to_group(grouping, g, *group, mask, inputs, input_count));
        mask_and_not(left, mask);
    }
    return 0;
}

static int find_mapped_groups(struct grouper *g, const struct batch *keys, size_t count)
{
    char **mapped = g->map.groups;
    size_t missing = 0;

    for (size_t i = 0; i < count; i++) {
        uint32_t row = g->rows[i];
        if (!(g->groups[row] = mapped[g->codes[row]]))
            g->some_rows[missing++] = row;
    }
    if (missing)
        TRY(find_groups(g, keys, g->some_rows, missing));
    for (size_t i = 0; i < missing; i++)
        mapped[g->codes[g->some_rows[i]]] = g->groups[g->some_rows[i]];
    return 0;
}

static int begin_batch(struct grouping *grouping, struct worker *worker, struct grouper **out)
{
    if (!grouping->groupers[worker->index])
        TRY(create_grouper(grouping, worker));

    struct grouper *g = *out = grouping->groupers[worker->index];
    g->accumulation =
        (struct accumulation){ worker->execution->runtime.isa, &g->table.arena, &worker->err };
    arena_reset(&g->scratch);
    return 0;
}

int grouping_add(struct grouping *grouping, struct worker *worker, const struct batch *keys,
                 const struct state_input *inputs, size_t input_count)
{
    enum isa isa = worker->execution->runtime.isa;
    uint64_t live[MASK_WORDS];
    struct grouper *g;

    TRY(begin_batch(grouping, worker, &g));
    batch_live(keys, live);
    bool mapped = group_map_encode(&g->map, keys, isa, g->codes);
    if (mapped && g->map.code_count <= FEW_CODES)
        return add_by_code(grouping, g, keys, live, inputs, input_count);

    size_t count = mask_rows(isa, live, 0, g->rows);
    TRY(mapped ? find_mapped_groups(g, keys, count) : find_groups(g, keys, g->rows, count));
    for (const struct state_input *input = inputs; input < inputs + input_count; input++) {
        const struct group_state *state = &grouping->states[input->state];
        TRY(state->accumulator->scatter(
            g->groups, state->offset, input->values, input->rows ? g->some_rows : g->rows,
            input->rows ? mask_rows(isa, input->rows, 0, g->some_rows) : count, &g->accumulation));
    }
    return 0;
}

int grouping_merge(struct grouping *grouping, struct worker *worker, const struct batch *keys,
                   const struct grouping *from, char *const *groups)
{
    struct grouper *g;

    TRY(begin_batch(grouping, worker, &g));
    for (size_t i = 0; i < keys->row_count; i++)
        g->rows[i] = i;
    bool mapped = group_map_encode(&g->map, keys, g->accumulation.isa, g->codes);
    TRY(mapped ? find_mapped_groups(g, keys, keys->row_count)
               : find_groups(g, keys, g->rows, keys->row_count));
    for (size_t s = 0; s < grouping->state_count; s++) {
        const struct group_state *state = &grouping->states[s];
        for (size_t i = 0; i < keys->row_count; i++)
            TRY(state->accumulator->merge(g->groups[i] + state->offset,
                                          groups[i] + from->states[s].offset, state->lane,
                                          &g->accumulation));
    }
    return 0;
}

int grouping_close(struct grouping *grouping, struct execution *execution, struct error *err)
{
    for (unsigned i = 0; i < grouping->worker_count; i++) {
        if (!grouping->groupers[i])
            continue;
        struct group_table *table = &grouping->groupers[i]->table;
        group_table_close(table);
        grouping->tables[grouping->table_count++] = table;
        grouping->group_count += table->count;
    }
    grouping->morsel_count = MIN(divide_up(grouping->group_count, MORSEL_GROUPS), GROUP_PARTITIONS);
    grouping->merged = ARENA_NEW(&execution->arena, struct buffer, grouping->morsel_count);
    return grouping->merged ? 0 : error_memory(err);
}

struct merging {
    const struct grouping *grouping;
    struct accumulation accumulation;
};

static int merge_states(void *context, char *group, const char *other, struct error *err)
{
    const struct merging *m = context;

    (void)err;
    for (size_t i = 0; i < m->grouping->state_count; i++) {
        const struct group_state *state = &m->grouping->states[i];
        TRY(state->accumulator->merge(group + state->offset, other + state->offset, state->lane,
                                      &m->accumulation));
    }
    return 0;
}

static int visit_groups(const struct tuple_layout *keys, struct worker *worker, char *const *groups,
                        size_t count, size_t spare_columns, group_visitor *visit, void *context)
{
    for (size_t first = 0; first < count && !worker->morsel_done; first += BATCH_ROWS) {
        size_t rows = MIN(count - first, BATCH_ROWS);
        struct vector *columns =
            ARENA_NEW(&worker->scratch, struct vector, keys->column_count + spare_columns);
        if (!columns)
            return error_memory(&worker->err);
        TRY(tuples_read(keys, keys->column_count, groups + first, rows, &worker->scratch, columns,
                        &worker->err));
        TRY(visit(context, worker, groups + first, rows, columns));
    }
    return 0;
}

int grouping_visit(struct grouping *grouping, struct worker *worker, size_t morsel,
                   size_t spare_columns, group_visitor *visit, void *context)
{
    struct buffer *groups = &grouping->merged[morsel];

    if (!groups->budget) {
        struct grouper *g;
        TRY(begin_batch(grouping, worker, &g));
        buffer_init(groups, worker->execution->runtime.budget);
        for (size_t p = morsel; p < GROUP_PARTITIONS; p += grouping->morsel_count)
            TRY(group_tables_merge(grouping->tables, grouping->table_count, p, merge_states,
                                   &(struct merging){ grouping, g->accumulation }, groups,
                                   &worker->err));
    }
    TRY(visit_groups(&grouping->layout.keys, worker, (char **)groups->data,
                     groups->size / sizeof(char *), spare_columns, visit, context));
    if (!grouping->visited_again)
        buffer_fini(groups);
    return 0;
}
