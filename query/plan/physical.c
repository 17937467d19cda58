/* The order of the physical passes, and the estimates of the operators that offer no choice. */
#include "query/plan/access.h"
#include "query/plan/decided_joins.h"
#include "query/plan/early_filter.h"
#include "query/plan/early_group.h"
#include "query/plan/join_tree.h"
#include "query/plan/outputs.h"
#include "query/plan/partial_calls.h"
#include "query/plan/pushdown.h"
#include "query/scan/scan.h"

struct plan *planner_create(struct planner *p, enum plan_kind kind, struct plan *input)
{
    struct plan *plan = ARENA_NEW(p->arena, struct plan, 1);
    struct plan_notes *notes = ARENA_NEW(p->arena, struct plan_notes, 1);
    if (!plan || !notes)
        return NULL;

    *plan = (struct plan){ .kind = kind,
                           .input = input,
                           .column_count = input->column_count,
                           .columns = input->columns,
                           .notes = notes };
    return plan;
}

double planner_width(const struct plan *plan)
{
    double width = 0;

    for (size_t i = 0; i < plan->column_count; i++)
        width += cost_width(plan->columns[i].type);
    return width;
}

void planner_sum_cost(struct plan *plan)
{
    const struct row_costs *costs = &plan->notes->costs;

    plan->cost = costs->output * plan->rows;
    if (plan->input)
        plan->cost += plan->input->cost + costs->input * plan->input->rows;
    if (plan->right)
        plan->cost += plan->right->cost + costs->right * plan->right->rows;
}

void planner_finish(struct plan *plan, double rows)
{
    plan->rows = MIN(rows, ROWS_CEILING);
    planner_sum_cost(plan);
}

void planner_cap(struct planner *p, const struct plan *plan)
{
    for (size_t i = 0; i < plan->column_count; i++)
        estimate_cap(&p->columns[plan->columns[i].id], plan->rows);
}

/* Of the columns from `first` on, nothing is known. */
static void set_unknown(struct planner *p, const struct plan *plan, size_t first, double rows)
{
    for (size_t i = first; i < plan->column_count; i++)
        p->columns[plan->columns[i].id] = estimate_unknown(plan, rows);
}

static double estimate_project(struct planner *p, const struct plan *plan)
{
    for (size_t i = 0; i < plan->column_count; i++)
        p->columns[plan->columns[i].id] = estimate_expr(p->columns, plan->project.exprs[i]);
    return plan->input->rows;
}

double planner_count_groups(const struct planner *p, const struct expr *const *keys,
                            size_t key_count, double rows)
{
    struct column_estimate columns[ESTIMATE_MAX_KEYS];
    struct key_estimate key = { 0 };

    for (size_t i = 0; i < MIN(key_count, ESTIMATE_MAX_KEYS); i++) {
        columns[i] = estimate_expr(p->columns, keys[i]);
        key_estimate_add(&key, &columns[i]);
    }
    return estimate_groups(&key, rows);
}

struct row_costs planner_group_costs(const struct planner *p, const struct expr *const *keys,
                                     size_t key_count, double groups)
{
    double key_cost = 0, combinations = 1;

    for (size_t i = 0; i < key_count; i++) {
        struct column_estimate key = estimate_expr(p->columns, keys[i]);
        key_cost += cost_of_key(keys[i]->type);
        combinations *= key.bounded ? estimate_span(&key) : key.domain;
    }
    return (struct row_costs){ .input = cost_of_grouping(groups, combinations, key_count, key_cost),
                               .output = COST_NEW_GROUP + key_cost };
}

static double count_set_groups(const struct planner *p, const struct plan *plan, uint64_t set)
{
    const struct expr *keys[GROUPING_SET_MAX_KEYS];
    size_t count = 0;

    for (; set; set &= set - 1)
        keys[count++] = plan->aggregate.keys[__builtin_ctzll(set)];
    return planner_count_groups(p, keys, count, plan->input->rows);
}

static double estimate_aggregate(struct planner *p, struct plan *plan)
{
    const struct expr *const *keys = plan->aggregate.keys;
    size_t key_count = plan->aggregate.key_count;
    double groups = planner_count_groups(p, keys, key_count, plan->input->rows);
    double rows = plan->aggregate.set_count ? 0 : groups;
    struct row_costs costs = planner_group_costs(p, keys, key_count, groups);

    for (size_t i = 0; i < plan->aggregate.set_count; i++)
        rows += count_set_groups(p, plan, plan->aggregate.sets[i]);
    set_unknown(p, plan, key_count, rows);
    for (size_t i = 0; i < plan->aggregate.call_count; i++) {
        struct column_estimate *result = &p->columns[plan->columns[key_count + i].id];
        *result = estimate_call(p->columns, &plan->aggregate.calls[i],
                                plan->input->rows / MAX(groups, 1), *result);
    }
    for (size_t i = 0; i < key_count; i++) {
        struct column_estimate *key = &p->columns[plan->columns[i].id];
        *key = estimate_expr(p->columns, keys[i]);
        key->origin = plan;
        key->origin_rows = key->origin_rows_left = rows;
        key->clustered = true;
        key->sorted = false;
        key->change_share = 0;
    }
    for (size_t i = 0; i < plan->aggregate.call_count; i++)
        costs.input += plan->aggregate.calls[i].distinct ? COST_NEW_GROUP
                       : key_count                       ? COST_GROUP_CALL
                                                         : COST_ACCUMULATE;
    plan->notes->costs.input += costs.input;
    plan->notes->costs.output = costs.output;
    return rows;
}

static double estimate_merge(struct planner *p, const struct plan *plan)
{
    for (size_t i = 0; i < plan->column_count; i++)
        p->columns[plan->columns[i].id] = estimate_union(
            plan, &p->columns[plan->merge.from_input[i]], &p->columns[plan->merge.from_right[i]]);
    return plan->input->rows + plan->right->rows;
}

static double series_length(const struct plan *plan)
{
    const struct expr *args[] = { plan->series.start, plan->series.stop, plan->series.step };
    double numbers[COUNT_OF(args)];

    for (size_t i = 0; i < COUNT_OF(args); i++) {
        const struct value *value = &args[i]->constant;
        if (args[i]->kind != EXPR_CONSTANT || value->is_null)
            return SERIES_LENGTH_GUESS;
        numbers[i] = (double)(args[i]->type.id == TYPE_INTERVAL ? interval_length(value->interval)
                                                                : value->integer);
    }
    return numbers[2] ? MAX(floor((numbers[1] - numbers[0]) / numbers[2]) + 1, 0) : 0;
}

static double estimate_shared(struct planner *p, const struct plan *plan)
{
    const struct plan *target = plan->shared.target->plan;
    if (!target) {
        set_unknown(p, plan, 0, p->working_rows);
        return p->working_rows;
    }
    for (size_t i = 0; i < plan->column_count; i++) {
        struct column_estimate *column = &p->columns[plan->columns[i].id];
        *column = target->notes->outputs[plan_find_column(target, plan->shared.sources[i])];
        column->origin = plan;
        column->origin_rows = MAX(column->domain, target->rows);
        column->origin_rows_left = MAX(target->rows, 1);
    }
    return target->rows;
}

/* If it has a bound, all its calls are ranks. */
static void estimate_window(struct planner *p, struct plan *window, double rows)
{
    size_t first_call = window->column_count - window->window.call_count;
    struct key_estimate key = { 0 };

    for (size_t i = 0; i < MIN(window->window.partition_count, ESTIMATE_MAX_KEYS); i++)
        key_estimate_add(&key, &p->columns[window->window.keys[i].column]);
    window->window.partitions = estimate_groups(&key, rows);
    set_unknown(p, window, first_call, rows);
    for (size_t i = first_call; window->window.keep && i < window->column_count; i++) {
        struct column_estimate *rank = &p->columns[window->columns[i].id];
        rank->min = 1;
        rank->max = rank->domain = rank->distinct = MAX(round(rows / window->window.partitions), 1);
        rank->bounded = true;
    }
}

/* Adds to the operator's costs, sets its columns' estimates, and returns its rows. */
static double estimate_operator(struct planner *p, struct plan *plan)
{
    struct row_costs *costs = &plan->notes->costs;
    double rows = plan->input ? plan->input->rows : 0;

    switch (plan->kind) {
    case PLAN_VALUES:
        set_unknown(p, plan, 0, (double)plan->values.row_count);
        return (double)plan->values.row_count;
    case PLAN_FILTER:
        rows *= estimate_selectivity(p->columns, plan->filter.condition);
        estimate_apply(p->columns, plan->filter.condition);
        return rows;
    case PLAN_PROJECT:
        return estimate_project(p, plan);
    case PLAN_AGGREGATE:
        return estimate_aggregate(p, plan);
    case PLAN_SORT:
        costs->input = plan->sort.keep ? COST_TOP_N : COST_SORT;
        return plan->sort.keep ? MIN(rows, (double)plan->sort.keep) : rows;
    case PLAN_LIMIT:
        return MIN(MAX(rows - (double)plan->limit.offset, 0), (double)plan->limit.count);
    case PLAN_UNION:
        return estimate_merge(p, plan);
    case PLAN_WINDOW:
        costs->input += COST_SORT + COST_GROUP_CALL * (double)plan->window.call_count;
        estimate_window(p, plan, rows);
        return rows;
    case PLAN_SERIES:
        costs->output = COST_NUMBER_OPERATION;
        set_unknown(p, plan, plan->column_count - 1, series_length(plan));
        return rows * series_length(plan);
    case PLAN_SHARED:
        costs->output = COST_NUMBER_OPERATION * (double)plan->column_count;
        return estimate_shared(p, plan);
    default:
        assert(plan->kind == PLAN_RECURSIVE && plan->right);
        rows += RECURSION_STEPS_GUESS * plan->right->rows;
        costs->output = COST_NEW_GROUP;
        set_unknown(p, plan, 0, rows);
        return rows;
    }
}

static int add_expr_cost(void *cost, const struct expr **expr)
{
    *(double *)cost += access_expr_cost(*expr);
    return 0;
}

static bool filters_scan(const struct plan *plan)
{
    return plan->kind == PLAN_FILTER && plan->input->kind == PLAN_SCAN;
}

int planner_estimate(struct planner *p, struct plan *plan)
{
    if (!(plan->notes = ARENA_NEW(p->arena, struct plan_notes, 1)))
        return error_memory(p->err);
    TRY(outputs_follow_input(p, plan));
    TRY(plan_visit_exprs(plan, add_expr_cost, &plan->notes->costs.input));
    if (plan->input)
        planner_cap(p, plan->input);
    if (plan->right)
        planner_cap(p, plan->right);
    planner_finish(plan, estimate_operator(p, plan));
    return 0;
}

int planner_plan(struct planner *p, struct plan **link)
{
    struct plan *plan = *link, *results = NULL;

    if (filters_scan(plan)) {
        *link = plan->input;
        return access_plan(p, *link, plan->filter.condition);
    }
    if (plan->kind == PLAN_SCAN)
        return access_plan(p, plan, NULL);
    if (join_graph_starts_at(p, plan))
        return join_tree_plan(p, link);

    if (plan->input)
        TRY(planner_plan(p, &plan->input));
    if (plan->input && plan->kind == PLAN_RECURSIVE)
        p->working_rows = plan->input->rows;
    if (plan->right)
        TRY(planner_plan(p, &plan->right));
    if (plan->kind == PLAN_AGGREGATE)
        TRY(early_group_try(p, plan, &results));
    if (plan->kind == PLAN_AGGREGATE && !results)
        TRY(pushdown_aggregate(p, plan, &results));
    if (plan->kind == PLAN_AGGREGATE && !plan->aggregate.key_count &&
        plan->input->kind == PLAN_SCAN)
        plan->input->scan.access->thin_batches_do = true;
    if (plan->kind == PLAN_SORT && pushdown_is_sorted(p, plan)) {
        *link = plan->input;
        return 0;
    }
    if (plan->kind == PLAN_SORT || plan->kind == PLAN_LIMIT)
        TRY(pushdown_limit(p, plan));
    TRY(planner_estimate(p, plan));
    if (!results)
        return 0;
    *link = results;
    return planner_estimate(p, results);
}

/* The most column ids that planning it can add. */
static size_t count_new_ids(const struct plan *plan)
{
    if (!plan)
        return 0;
    return (plan->kind == PLAN_AGGREGATE ? PARTIAL_IDS_PER_CALL * plan->aggregate.call_count : 0) +
           count_new_ids(plan->input) + count_new_ids(plan->right);
}

/* Finds the columns in use, and tells each sort how many rows a limit above it wants. Projections
 * keep rows and their order. */
static void survey(struct planner *p, struct plan *plan, uint64_t keep)
{
    p->has_joins |= plan->kind == PLAN_JOIN;
    p->has_groups |= plan->kind == PLAN_AGGREGATE && plan->aggregate.key_count;
    p->has_groups |= plan->kind == PLAN_WINDOW && plan->window.keep;
    for (size_t i = 0; plan->kind == PLAN_AGGREGATE && i < plan->aggregate.call_count; i++)
        p->has_groups |= plan->aggregate.calls[i].distinct;
    plan_mark_read(plan, filters_scan(plan) ? p->filtered : p->used);

    if (plan->kind == PLAN_SCAN)
        p->stored_rows = MAX(p->stored_rows, (double)plan->scan.table->rows.row_count);
    if (plan->kind == PLAN_SORT)
        plan->sort.keep = keep;
    if (plan->kind == PLAN_LIMIT) {
        struct plan *source = plan->input;
        while (source->kind == PLAN_PROJECT)
            source = source->input;
        if (source->kind == PLAN_SORT)
            source->sort.skip = plan->limit.offset;
    }
    if (plan->kind == PLAN_LIMIT && plan->limit.count < LIMIT_NONE - plan->limit.offset)
        keep = plan->limit.count + plan->limit.offset;
    else if (plan->kind != PLAN_PROJECT)
        keep = 0;
    if (plan->input)
        survey(p, plan->input, keep);
    if (plan->right)
        survey(p, plan->right, 0);
}

static int plan_whole(struct planner *p, struct plan **root, bool *needed)
{
    struct plan_column *columns = (*root)->columns;
    size_t count = (*root)->column_count;

    for (size_t i = 0; i < count; i++)
        p->used[columns[i].id] = needed[columns[i].id] = true;
    TRY(planner_plan(p, root));
    TRY(outputs_narrow(p, *root, needed));
    TRY(early_filters_place(p, *root));
    TRY(outputs_restore(p, root, columns, count));
    return p->filter_count ? decided_joins_mark(p, *root) : 0;
}

/* A reader may take over the columns' ids, so the others need a copy of their estimates. */
static int plan_shared(struct planner *p, struct shared_plan *shared, bool *needed)
{
    TRY(plan_whole(p, &shared->plan, needed));
    planner_cap(p, shared->plan);

    const struct plan *plan = shared->plan;
    if (!(plan->notes->outputs = ARENA_NEW(p->arena, struct column_estimate, plan->column_count)))
        return error_memory(p->err);
    for (size_t i = 0; i < plan->column_count; i++)
        plan->notes->outputs[i] = p->columns[plan->columns[i].id];
    return 0;
}

int optimize_physical(struct optimizer *o, struct plan **root)
{
    struct arena *arena = o->exprs.arena;
    size_t id_count = o->id_count + count_new_ids(*root);
    double shared_cost = 0;

    for (size_t i = 0; i < o->shared_count; i++)
        id_count += count_new_ids(o->shared[i]->plan);
    struct planner p = { .optimizer = o,
                         .settings = o->settings,
                         .runtime = o->runtime,
                         .exprs = &o->exprs,
                         .arena = arena,
                         .err = o->exprs.err,
                         .columns = ARENA_NEW(arena, struct column_estimate, id_count),
                         .used = ARENA_NEW(arena, bool, id_count),
                         .filtered = ARENA_NEW(arena, bool, id_count),
                         .places = ARENA_NEW(arena, uint32_t, id_count),
                         .relations = ARENA_NEW(arena, uint8_t, id_count),
                         .classes = ARENA_NEW(arena, struct class_tag, id_count) };
    bool *needed = ARENA_NEW(arena, bool, id_count);
    if (!p.columns || !p.used || !p.filtered || !p.places || !p.relations || !p.classes || !needed)
        return error_memory(p.err);

    survey(&p, *root, 0);
    for (size_t i = 0; i < o->shared_count; i++)
        survey(&p, o->shared[i]->plan, 0);
    for (size_t i = 0; i < o->shared_count; i++) {
        o->shared[i]->number = i + 1;
        TRY(plan_shared(&p, o->shared[i], needed));
        const struct plan *plan = o->shared[i]->plan;
        shared_cost += plan->cost + plan->rows * COST_BUILD_COLUMN * planner_width(plan);
    }
    TRY(plan_whole(&p, root, needed));
    (*root)->cost += shared_cost;
    return 0;
}
