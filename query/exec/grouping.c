#include "query/exec/grouping.h"

#include "query/exec/group_kernels.h"
#include "query/exec/group_map.h"
#include "store/vector/mask_kernels.h"

/* With so few codes, a masked SIMD pass for each group beats updating states row by row. */
enum { FEW_CODES = 8, LONG_RUN_ROWS = 256 };
/* Up to so many groups are not partitioned. */
enum { MORSEL_GROUPS = 4096, FEW_GROUPS = 2 * MORSEL_GROUPS };

struct group_partition {
    struct page_list pages;
    bool is_merged;
};

struct grouper {
    struct group_table table;
    struct group_map map;
    struct arena scratch;
    struct accumulation accumulation;
    uint32_t codes[BATCH_ROWS];
    uint32_t rows[BATCH_ROWS + MASK_ROWS_SLACK], some_rows[BATCH_ROWS + MASK_ROWS_SLACK];
    char *groups[BATCH_ROWS]; /* of each live row */
    bool only_totals;         /* the last batch could do without them */
};

int grouping_init(struct grouping *grouping, struct execution *execution,
                  const struct key_column *keys, size_t key_count, struct group_state *states,
                  size_t state_count, struct error *err)
{
    unsigned threads = execution->runtime.threads;

    if (!(grouping->groupers = ARENA_NEW(&execution->arena, struct grouper *, threads)))
        return error_memory(err);
    grouping->worker_count = threads;
    return group_layout_init(&grouping->layout, keys, key_count, states, state_count,
                             &execution->arena, err);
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
}

static int create_grouper(struct grouping *grouping, struct worker *worker)
{
    const struct runtime *runtime = &worker->execution->runtime;
    struct grouper *grouper = memory_alloc(runtime->budget, sizeof *grouper);
    if (!grouper)
        return error_memory(&worker->err);

    grouping->groupers[worker->index] = grouper;
    grouper->only_totals = false;
    group_table_init(&grouper->table, &grouping->layout, runtime->budget);
    arena_init(&grouper->scratch, runtime->budget);
    return group_map_init(&grouper->map, &grouping->layout, &grouper->table.arena, &worker->err);
}

static int find_groups(struct grouper *g, const struct batch *keys, const uint32_t *rows,
                       size_t count)
{
    return group_table_find(&g->table, keys, rows, count, g->groups, &g->scratch,
                            g->accumulation.err);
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
            TRY(add_to_state(g, &grouping->layout.states[input->state], group, input->values,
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
        char **group = &g->map.groups[keys->column_count ? g->codes[row] : 0];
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

static int find_mapped_groups(struct grouper *g, const struct batch *keys, const uint32_t *rows,
                              size_t count)
{
    char **mapped = g->map.groups;
    size_t missing = 0;

    for (size_t i = 0; i < count; i++) {
        uint32_t row = rows[i];
        if (!(g->groups[row] = mapped[g->codes[row]]))
            g->some_rows[missing++] = row;
    }
    if (missing)
        TRY(find_groups(g, keys, g->some_rows, missing));
    for (size_t i = 0; i < missing; i++)
        mapped[g->codes[g->some_rows[i]]] = g->groups[g->some_rows[i]];
    return 0;
}

static bool start_totals(struct grouper *g)
{
    struct group_map *map = &g->map;

    return map->totals.code_count ||
           group_totals_start(&map->totals, map->groups, map->code_count, map->arena->budget);
}

static int begin_batch(struct grouping *grouping, struct worker *worker, size_t row_count,
                       struct grouper **out)
{
    if (!grouping->groupers[worker->index])
        TRY(create_grouper(grouping, worker));

    struct grouper *g = *out = grouping->groupers[worker->index];
    g->accumulation =
        (struct accumulation){ worker->execution->runtime.isa, &g->table.arena, &worker->err };
    arena_reset(&g->scratch);
    bool only_totals = g->only_totals;
    g->only_totals = false;
    if (!group_table_expect(&g->table, row_count))
        return 0;
    /* Totals keep rows away from the groups, which then need not fit the cache. */
    if (only_totals && g->map.code_count <= group_totals_max_codes(&grouping->layout) &&
        start_totals(g))
        return 0;

    /* There are too many groups for the cache, so a map must keep to those that fit. */
    size_t state_bytes = grouping->layout.state_count ? grouping->layout.size_bytes : 0;
    group_map_reset(&g->map, 2 * g->table.limit_bytes / (sizeof(char *) + state_bytes));
    return group_table_tidy(&g->table, &g->accumulation);
}

/* Ends the run of rows that have the group of rows[first], or its code. */
static size_t run_end(const struct grouper *g, bool by_code, size_t first, size_t count)
{
    size_t end = first + 1;

    while (end < count && (by_code ? g->codes[g->rows[end]] == g->codes[g->rows[first]]
                                   : g->groups[g->rows[end]] == g->groups[g->rows[first]]))
        end++;
    return end;
}

/* Keys in their stored order, such as hours, come in long runs. Row by row, each update of a state
 * would wait for the one before. */
static bool has_few_runs(const struct grouper *g, bool by_code, size_t count)
{
    size_t end = 0;

    for (size_t runs = 0; runs < count / LONG_RUN_ROWS && end < count; runs++)
        end = run_end(g, by_code, end, count);
    return end == count;
}

static int add_by_run(const struct grouping *grouping, struct grouper *g, size_t count,
                      uint64_t *live, const struct state_input *inputs, size_t input_count)
{
    for (size_t first = 0, end; first < count; first = end) {
        uint64_t mask[MASK_WORDS];
        end = run_end(g, false, first, count);
        mask_fill(mask, g->rows[end - 1] + 1);
        mask_and(mask, live);
        mask_and_not(live, mask);
        TRY(add_to_group(grouping, g, g->groups[g->rows[first]], mask, inputs, input_count));
    }
    return 0;
}

static bool is_total(const struct grouper *g, const struct state_input *input, const uint64_t *live)
{
    return group_totals_accept(&g->table.layout->states[input->state], input->values,
                               input->rows ? input->rows : live, g->accumulation.isa);
}

/* Whether totals can take every input, and so would find the group of every row. */
static bool are_totals(const struct grouper *g, const struct state_input *inputs,
                       size_t input_count, const uint64_t *live)
{
    bool has_all_rows = false;

    for (size_t i = 0; i < input_count; i++) {
        if (!is_total(g, &inputs[i], live))
            return false;
        has_all_rows |= !inputs[i].rows;
    }
    return has_all_rows;
}

static int add_to_total(struct grouper *g, const struct batch *keys,
                        const struct state_input *input, struct coded_rows rows)
{
    uint32_t due[BATCH_ROWS];
    size_t count = group_totals_add(&g->map.totals, input->state, input->values, rows, due);

    TRY(find_mapped_groups(g, keys, due, count));
    for (size_t i = 0; i < count; i++)
        group_totals_settle(&g->map.totals, input->state, g->codes[due[i]], g->groups[due[i]]);
    return 0;
}

/* The `count` live rows are listed already. */
static int add_by_row(struct grouper *g, const struct batch *keys, const uint64_t *live,
                      size_t count, const struct state_input *inputs, size_t input_count,
                      bool has_totals)
{
    const struct group_state *states = g->table.layout->states, *row_count = NULL;
    uint64_t uncounted[MASK_WORDS];

    for (const struct state_input *input = inputs; has_totals && input < inputs + input_count;
         input++) {
        if (states[input->state].row_count && (g->only_totals || is_total(g, input, live))) {
            row_count = states[input->state].row_count;
            mask_copy(uncounted, live);
            mask_and_not(uncounted, input->rows ? input->rows : live);
        }
    }
    for (const struct state_input *input = inputs; input < inputs + input_count; input++) {
        const struct group_state *state = &states[input->state];
        const uint64_t *mask = row_count && state == row_count ? uncounted : input->rows;
        struct coded_rows rows = { g->codes, g->rows, count };
        if (mask && !mask_any(mask))
            continue;
        if (mask)
            rows = (struct coded_rows){ g->codes, g->some_rows,
                                        mask_rows(g->accumulation.isa, mask, 0, g->some_rows) };
        if (has_totals && (g->only_totals || is_total(g, input, live)))
            TRY(add_to_total(g, keys, input, rows));
        else
            TRY(state->accumulator->scatter(g->groups, state->offset, input->values, rows.rows,
                                            rows.count, &g->accumulation));
    }
    return 0;
}

int grouping_add(struct grouping *grouping, struct worker *worker, const struct batch *keys,
                 const struct state_input *inputs, size_t input_count)
{
    enum isa isa = worker->execution->runtime.isa;
    uint64_t live[MASK_WORDS];
    struct grouper *g;

    batch_live(keys, live);
    TRY(begin_batch(grouping, worker, mask_count(isa, live), &g));
    bool mapped = group_map_encode(&g->map, keys, isa, &g->scratch, g->codes);
    if (mapped && g->map.code_count <= FEW_CODES)
        return add_by_code(grouping, g, keys, live, inputs, input_count);

    size_t count = mask_rows(isa, live, 0, g->rows);
    bool scattered = mapped && input_count && g->map.is_scattered && !has_few_runs(g, true, count);
    bool has_totals = scattered &&
                      (g->map.totals.code_count || g->map.row_count > g->map.code_count) &&
                      start_totals(g);
    g->only_totals = scattered && are_totals(g, inputs, input_count, live);
    if (!has_totals || !g->only_totals) {
        TRY(mapped ? find_mapped_groups(g, keys, g->rows, count)
                   : find_groups(g, keys, g->rows, count));
        if (input_count && has_few_runs(g, false, count))
            return add_by_run(grouping, g, count, live, inputs, input_count);
    }
    return add_by_row(g, keys, live, count, inputs, input_count, has_totals);
}

int grouping_only_group(struct grouping *grouping, struct worker *worker, char **out)
{
    struct grouper *g;

    TRY(begin_batch(grouping, worker, 0, &g));
    TRY(find_groups(g, &(struct batch){ 1 }, &(uint32_t){ 0 }, 1));
    *out = g->groups[0];
    return 0;
}

int grouping_merge(struct grouping *grouping, struct worker *worker, const struct batch *keys,
                   const struct grouping *from, char *const *groups)
{
    struct grouper *g;

    TRY(begin_batch(grouping, worker, keys->row_count, &g));
    g->table.input_lasts = true;
    for (size_t i = 0; i < keys->row_count; i++)
        g->rows[i] = i;
    bool mapped = keys->column_count &&
                  group_map_encode(&g->map, keys, g->accumulation.isa, &g->scratch, g->codes);
    TRY(mapped ? find_mapped_groups(g, keys, g->rows, keys->row_count)
               : find_groups(g, keys, g->rows, keys->row_count));
    for (size_t s = 0; s < grouping->layout.state_count; s++) {
        const struct group_state *state = &grouping->layout.states[s];
        for (size_t i = 0; i < keys->row_count; i++)
            TRY(state->accumulator->merge(g->groups[i] + state->offset,
                                          groups[i] + from->layout.states[s].offset, state->lane,
                                          &g->accumulation));
    }
    return 0;
}

static int partition_table(void *context, struct worker *worker)
{
    struct grouper *g = ((struct grouping *)context)->groupers[worker->morsel];
    if (!g)
        return 0;

    group_map_reset(&g->map, 0);
    return group_table_partition(&g->table, &worker->err);
}

int grouping_close(struct grouping *grouping, struct execution *execution, struct error *err)
{
    size_t table_count = 0;
    bool has_partitions = false;

    for (unsigned i = 0; i < grouping->worker_count; i++) {
        if (!grouping->groupers[i])
            continue;
        struct group_table *table = &grouping->groupers[i]->table;
        group_table_close(table);
        table_count++;
        has_partitions |= table->partitions != NULL;
        grouping->group_count += table->indexed_count + table->partitioned_count;
    }
    bool is_small = !has_partitions && grouping->group_count <= FEW_GROUPS;
    grouping->partition_count = is_small ? 1 : GROUP_PARTITIONS;
    grouping->morsel_count =
        MIN(divide_up(grouping->group_count, MORSEL_GROUPS), grouping->partition_count);
    if (!(grouping->partitions =
              ARENA_NEW(&execution->arena, struct group_partition, grouping->partition_count)))
        return error_memory(err);

    for (unsigned i = 0; is_small && i < grouping->worker_count; i++)
        if (grouping->groupers[i])
            group_map_reset(&grouping->groupers[i]->map, 0);
    if (!is_small)
        TRY(pipeline_for_each(execution, grouping->worker_count, partition_table, grouping, err));
    for (size_t p = 0; p < grouping->partition_count; p++) {
        grouping->partitions[p].is_merged = table_count == 1 && !has_partitions;
        for (unsigned i = 0; i < grouping->worker_count; i++) {
            struct grouper *g = grouping->groupers[i];
            if (g)
                page_list_join(&grouping->partitions[p].pages,
                               is_small ? &g->table.indexed : &g->table.partitions[p]);
        }
    }
    return 0;
}

struct visit {
    const struct key_layout *keys;
    size_t spare_columns;
    group_visitor *visitor;
    void *context;
    size_t count;
    char *groups[BATCH_ROWS];
};

static int visit_gathered(struct visit *v, struct worker *worker)
{
    size_t count = v->count;
    if (!count)
        return 0;

    struct vector *columns =
        ARENA_NEW(&worker->scratch, struct vector, v->keys->column_count + v->spare_columns);
    if (!columns)
        return error_memory(&worker->err);
    v->count = 0;
    TRY(group_keys_decode(v->keys, v->groups, count, &worker->scratch, columns, &worker->err));
    return v->visitor(v->context, worker, v->groups, count, columns);
}

int grouping_visit(struct grouping *grouping, struct worker *worker, size_t morsel,
                   size_t spare_columns, group_visitor *visit, void *context)
{
    struct visit v = { &grouping->layout.keys, spare_columns, visit, context };
    size_t size = grouping->layout.size_bytes;
    struct grouper *g;

    TRY(begin_batch(grouping, worker, 0, &g));
    for (size_t p = morsel; p < grouping->partition_count; p += grouping->morsel_count) {
        struct group_partition *partition = &grouping->partitions[p];
        if (!partition->is_merged)
            TRY(page_list_merge(&partition->pages, &grouping->layout, NULL, &g->accumulation));
        partition->is_merged = true;
        for (struct group_page *page = partition->pages.first; page; page = page->next) {
            for (char *group = page->groups; group < page->end; group += size) {
                v.groups[v.count++] = group;
                if (v.count == BATCH_ROWS)
                    TRY(visit_gathered(&v, worker));
                if (worker->morsel_done)
                    return 0;
            }
        }
    }
    return visit_gathered(&v, worker);
}
