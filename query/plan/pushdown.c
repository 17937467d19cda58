#include "query/plan/pushdown.h"

#include "query/plan/access.h"
#include "query/plan/partial_calls.h"
#include "query/scan/index_lookup.h"
#include "query/scan/summary.h"
#include "query/scan/zones.h"

static const char *const function_names[] = {
    [SUMMARY_COUNT] = "count", [SUMMARY_SUM] = "sum", [SUMMARY_MIN] = "min", [SUMMARY_MAX] = "max"
};

static bool is_enabled(const struct planner *p, const struct scan_spec *spec)
{
    return p->settings->optimizer && (spec->skip_blocks || spec->may_use_indexes);
}

static bool is_stored_column(const struct scan_spec *spec, const struct expr *expr)
{
    return expr->kind == EXPR_COLUMN &&
           spec->columns[spec->places[expr->column.id]].source != COLUMN_ROW_ID;
}

/* Aggregates. */

/* The least value is as good as any. */
static int replace_any_values(struct planner *p, struct plan *aggregate)
{
    size_t count = aggregate->aggregate.call_count;
    struct aggregate_call *calls =
        edit_concat(p->optimizer, aggregate->aggregate.calls, count, NULL, 0, sizeof *calls);
    if (!(aggregate->aggregate.calls = calls))
        return edit_failure(p->optimizer);

    for (size_t i = 0; i < count; i++) {
        const struct expr *arg = calls[i].args[0];
        if (aggregate_is(&calls[i], "any_value") && !calls[i].order_count)
            TRY(aggregate_resolve(p->exprs, "min", &arg, 1, &calls[i]));
    }
    return 0;
}

/* Sets the first stage's key: the one column that is grouped by, or whose distinct values are
 * aggregated. Returns why there can be no such stage, or NULL. */
static const char *find_key(const struct plan *aggregate, const struct expr **key)
{
    const struct scan_spec *spec = aggregate->input->scan.access;
    size_t key_count = aggregate->aggregate.key_count;

    if (aggregate->aggregate.set_count || !partial_calls_possible(aggregate))
        return "the aggregate has grouping sets, or more than count, sum, avg, min and max";
    for (size_t i = 0; i < key_count + aggregate->aggregate.call_count; i++) {
        const struct aggregate_call *call =
            i < key_count ? NULL : &aggregate->aggregate.calls[i - key_count];
        if (call && call->filter)
            return "the aggregate has a FILTER";
        if (call && !call->arg_count)
            continue;
        const struct expr *expr = call ? call->args[0] : aggregate->aggregate.keys[i];
        if (!is_stored_column(spec, expr))
            return "the aggregate reads an expression";
        if (call && !call->distinct)
            continue;
        if (*key && (*key)->column.id != expr->column.id)
            return "the aggregate groups by more than one column";
        *key = expr;
    }
    return NULL;
}

static int add_call(struct planner *p, const struct scan_spec *spec, struct scan_summary *summary,
                    const struct aggregate_call *call, const char *name)
{
    struct summary_call added = { SUMMARY_ROWS, NO_PLACE };

    if (call->arg_count) {
        added = (struct summary_call){ SUMMARY_COUNT, spec->places[call->args[0]->column.id] };
        while (added.function < SUMMARY_MAX && strcmp(function_names[added.function], name) != 0)
            added.function++;
    }
    bool pushed = ARENA_PUSH(p->arena, summary->calls, summary->call_count, added);
    return pushed ? 0 : error_memory(p->err);
}

/* Lists the calls of the first stage, given that stage or the whole aggregate. */
static int list_calls(struct planner *p, const struct plan *aggregate, struct scan_summary *summary)
{
    const struct scan_spec *spec = aggregate->input->scan.access;

    summary->calls = NULL;
    summary->call_count = 0;
    for (size_t i = 0; i < aggregate->aggregate.call_count; i++) {
        const struct aggregate_call *call = &aggregate->aggregate.calls[i];
        bool is_mean = aggregate_is(call, "avg");
        if (!call->distinct)
            TRY(add_call(p, spec, summary, call, is_mean ? "sum" : call->function->name));
        if (!call->distinct && is_mean)
            TRY(add_call(p, spec, summary, call, "count"));
    }
    return 0;
}

/* A second stage costs something for each group, so with a key it must spare much of the scan. */
static bool pays(const struct scan_spec *spec, const struct scan_summary *summary)
{
    if (summary->group_counts[ANSWER_SCAN] == spec->group_count)
        return false;
    return summary->key == NO_PLACE || summary->test ||
           (double)summary->rows_to_scan <= SUMMARY_MAX_SHARE * (double)spec->candidate_rows;
}

static int split(struct planner *p, struct plan *aggregate, const struct expr *key,
                 struct scan_summary *summary, struct plan **results)
{
    struct plan *scan = aggregate->input, *partial;
    struct scan_spec *spec = scan->scan.access;

    TRY(edit_place(p->optimizer, &partial,
                   partial_calls_create(p->optimizer, &key, key != NULL, scan)));
    TRY(partial_calls_split(p->optimizer, aggregate, partial, results));
    TRY(list_calls(p, partial, summary));
    aggregate->input = partial;
    TRY(planner_estimate(p, partial));

    spec->summary = summary;
    access_choose_path(p, scan);
    planner_sum_cost(partial);
    return 0;
}

int pushdown_aggregate(struct planner *p, struct plan *aggregate, struct plan **results)
{
    struct plan *scan = aggregate->input, trial = *aggregate;
    const struct expr *key = NULL;
    if (scan->kind != PLAN_SCAN || !is_enabled(p, scan->scan.access))
        return 0;

    struct scan_spec *spec = scan->scan.access;
    TRY(replace_any_values(p, &trial));
    if ((spec->not_pushed = find_key(&trial, &key)))
        return 0;

    struct scan_summary *summary = ARENA_NEW(p->arena, struct scan_summary, 1);
    if (!summary)
        return error_memory(p->err);
    summary->key = key ? spec->places[key->column.id] : NO_PLACE;
    TRY(list_calls(p, &trial, summary));
    TRY(summary_plan(spec, summary,
                     scan->cost + scan->rows * (key ? COST_GROUP_CALL : COST_ACCUMULATE),
                     p->runtime, p->arena, p->err));
    if (!pays(spec, summary)) {
        spec->not_pushed = "the aggregate needs the rows themselves";
        return 0;
    }
    *aggregate = trial;
    return split(p, aggregate, key, summary, results);
}

/* LIMIT and TopN. */

/* The scan whose rows `plan` gives, or NULL. Follows `*column` down to it, or sets that to NULL. */
static struct plan *scan_under(struct plan *plan, const struct expr **column)
{
    for (; plan->kind == PLAN_PROJECT; plan = plan->input) {
        if (*column && (*column)->kind == EXPR_COLUMN)
            *column = plan->project.exprs[plan_find_column(plan, (*column)->column.id)];
        else
            *column = NULL;
    }
    return plan->kind == PLAN_SCAN ? plan : NULL;
}

/* Each run gives its own first rows, so there must be few of them. */
static int order_by_index(struct planner *p, struct scan_spec *spec, size_t place, uint64_t keep)
{
    const struct scan_column *column = &spec->columns[place];
    struct index_test *all = NULL;

    if (!spec->condition)
        TRY(scan_open_index(spec, place, p->arena, p->err));
    if (!column->run_count ||
        (!spec->forces_indexes && keep > column->indexed_rows / column->run_count / TOP_MIN_RATIO))
        return 0;
    if (!spec->condition)
        TRY(index_test_create(spec, place, NULL, p->runtime, p->arena, &all, p->err));
    spec->order.test = all ? all : index_lookup_sole_test(spec, place);
    return 0;
}

/* The scan's workers share one heap. In a column that is not sorted, a row enters it with the
 * chance that it is among the best so far. */
static bool heap_costs_too_much(const struct planner *p, const struct plan *scan, size_t place,
                                uint64_t keep)
{
    const struct scan_spec *spec = scan->scan.access;
    double entering = (double)keep * (1 + log(MAX(scan->rows / (double)keep, 1)));
    struct column_summary summary;
    struct error ignored; /* the scan will meet it again */

    return keep > TOP_FEW_KEPT &&
           entering * COST_TOP_ENTER * p->runtime->threads > access_payload_cost(scan) &&
           (table_summarise(spec->table, spec->columns[place].source, &summary, &ignored) ||
            !summary.sorted);
}

static int push_order(struct planner *p, const struct plan *sort, struct plan *scan,
                      const struct expr *key)
{
    struct scan_spec *spec = scan->scan.access;
    uint64_t keep = sort->sort.keep;

    if (!key || !is_stored_column(spec, key)) {
        spec->not_pushed = "the TopN's first key is an expression";
        return 0;
    }
    size_t place = spec->places[key->column.id];
    TRY(order_by_index(p, spec, place, keep));
    struct scan_order order = { place, sort->sort.keys->descending, sort->sort.keys->nulls_first,
                                sort->sort.key_count > 1, spec->order.test };
    bool may_filter_first = !spec->condition || p->settings->implied_index != CHOICE_OFF;
    if (!spec->order.test && (!spec->skip_blocks || !may_filter_first))
        return 0;
    if (!spec->order.test && (keep > TOP_MAX_KEPT || (double)keep * TOP_MIN_RATIO > scan->rows ||
                              heap_costs_too_much(p, scan, place, keep))) {
        spec->not_pushed = "the TopN keeps too many of the rows";
        return spec->condition ? 0 : zones_find_beaten(spec, order, keep, p->arena, p->err);
    }
    spec->limit = keep;
    spec->order = order;
    return 0;
}

/* With no condition, the rows before a page can be counted without being read. No join filter
 * passes a limit. */
static void push_page(struct plan *limit, struct scan_spec *spec)
{
    spec->offset = limit->limit.skipped = spec->condition ? 0 : limit->limit.offset;
    if (limit->limit.count < LIMIT_NONE - limit->limit.offset)
        spec->limit = limit->limit.count + limit->limit.offset - spec->offset;
}

static void follow_scan(struct plan *plan)
{
    if (plan->kind == PLAN_SCAN)
        return;
    follow_scan(plan->input);
    planner_sum_cost(plan);
}

/* Whether the stored integers never descend or, with `strictly`, never repeat either. */
static bool ascends(const struct scan_spec *spec, size_t source, bool strictly)
{
    for (size_t i = 0; i < spec->group_count; i++) {
        const struct chunk *chunk = &spec->groups[i].chunks[source];
        if (type_lane(chunk->type) > LANE_I64 || !(strictly ? chunk->rising : chunk->sorted) ||
            (i &&
             (int128)spec->groups[i - 1].chunks[source].bounds.max + strictly > chunk->bounds.min))
            return false;
    }
    return true;
}

bool pushdown_is_sorted(const struct planner *p, struct plan *sort)
{
    if (!sort->sort.key_count || sort->sort.keys->descending ||
        (sort->sort.keep && sort->sort.keep <= TOP_MAX_KEPT))
        return false;

    const struct expr *key =
        edit_column(p->optimizer,
                    &sort->input->columns[plan_find_column(sort->input, sort->sort.keys->column)]);
    const struct plan *scan = scan_under(sort->input, &key);
    const struct scan_spec *spec = scan ? scan->scan.access : NULL;
    return spec && is_enabled(p, spec) && spec->skip_blocks && key && is_stored_column(spec, key) &&
           ascends(spec, spec->columns[spec->places[key->column.id]].source,
                   sort->sort.key_count > 1);
}

int pushdown_limit(struct planner *p, struct plan *plan)
{
    bool sorts = plan->kind == PLAN_SORT;
    const struct expr *key = NULL;

    if (sorts ? !plan->sort.keep || !plan->sort.key_count
              : plan->limit.count == LIMIT_NONE && !plan->limit.offset)
        return 0;
    if (sorts) {
        int at = plan_find_column(plan->input, plan->sort.keys->column);
        if (!(key = edit_column(p->optimizer, &plan->input->columns[at])))
            return edit_failure(p->optimizer);
    }
    struct plan *scan = scan_under(plan->input, &key);
    if (!scan || !is_enabled(p, scan->scan.access))
        return 0;

    if (sorts)
        TRY(push_order(p, plan, scan, key));
    else
        push_page(plan, scan->scan.access);
    access_choose_path(p, scan);
    follow_scan(plan->input);
    return 0;
}
