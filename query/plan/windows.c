/* Windows that need not sort all their rows. */
#include "query/plan/copy.h"
#include "query/plan/logical.h"

/* A window is not told of a higher bound on its ranks. */
enum { MAX_KEPT_RANKS = 1024 };

/* A rank depends only on the rows before it, so the later ones can go if every call is one. */
static bool only_ranks(const struct plan *window)
{
    for (size_t i = 0; i < window->window.call_count; i++) {
        const struct window_function *function = window->window.calls[i].function;
        if (!function || function->kind > WINDOW_DENSE_RANK)
            return false;
    }
    return window->window.key_count > window->window.partition_count;
}

/* A key that also partitions orders nothing, and would blind the bound, which goes by the first. */
static int drop_idle_keys(struct optimizer *o, struct plan *window)
{
    size_t first = window->window.partition_count, end = first, count = window->window.key_count;
    const struct sort_key *keys = window->window.keys;

    for (size_t i = 0; i < first && end + 1 < count;) {
        bool is_idle = keys[i].column == keys[end].column;
        end += is_idle;
        i = is_idle ? 0 : i + 1;
    }
    window->window.key_count -= end - first;
    window->window.keys = edit_concat(o, keys, first, keys + end, count - end, sizeof *keys);
    return window->window.keys ? 0 : edit_failure(o);
}

static void bound_ranks(struct plan *window, const struct expr *condition)
{
    for (size_t i = 0; condition->kind == EXPR_AND && i < condition->arg_count; i++)
        bound_ranks(window, condition->args[i]);
    if (condition->kind != EXPR_COMPARE || condition->args[0]->kind != EXPR_COLUMN ||
        condition->args[1]->kind != EXPR_CONSTANT)
        return;

    enum comparison comparison = condition->comparison;
    int call = plan_find_column(window, condition->args[0]->column.id) -
               (int)(window->column_count - window->window.call_count);
    if (call < 0 || (comparison != COMPARE_EQUAL && comparison != COMPARE_LESS &&
                     comparison != COMPARE_LESS_EQUAL))
        return;

    int128 highest = condition->args[1]->constant.integer - (comparison == COMPARE_LESS);
    if (highest < 1 || highest > MAX_KEPT_RANKS)
        return;
    window->window.keep = (size_t)highest;
    window->window.keeps_dense = window->window.calls[call].function->kind == WINDOW_DENSE_RANK;
}

static bool only_totals(const struct plan *window)
{
    for (size_t i = 0; i < window->window.call_count; i++) {
        const struct window_call *call = &window->window.calls[i];
        if (call->function || !frame_is_partition(&call->frame, false) ||
            call->call.function->accumulator->input == INPUT_ORDERED)
            return false;
    }
    return window->window.key_count == window->window.partition_count;
}

/* Scanning again is cheaper than keeping the rows, unless there is a filter to repeat. */
static bool is_bare_scan(const struct plan *plan)
{
    return plan->kind == PLAN_PROJECT ? plan_only_renames(plan) && is_bare_scan(plan->input)
                                      : plan->kind == PLAN_SCAN;
}

/* Gives the rows of `*link` a second time, under the new ids that `renames` leads to. */
static int read_twice(struct optimizer *o, struct plan **link, struct substitution *renames,
                      struct plan **out)
{
    struct plan *rows = *link;

    /* A second scan would count against the quota. */
    if (!is_bare_scan(rows) || o->settings->scan_quota != UINT64_MAX) {
        struct shared_plan *shared = EDIT_NEW(o, struct shared_plan, 1);
        if (!shared)
            return edit_failure(o);
        shared->plan = rows;
        TRY(edit_place(o, link,
                       edit_reader(o, shared, rows->columns, rows->columns, rows->column_count)));
    }
    return edit_place(o, out, copy_renumbered(o, *link, renames));
}

/* Aggregates over whole partitions are those of a GROUP BY, in which each row has just one group
 * if NULL keys match. */
static int join_to_totals(struct optimizer *o, struct plan **link)
{
    struct plan *window = *link, *again = NULL;
    size_t key_count = window->window.key_count, call_count = window->window.call_count;
    struct conjuncts same_keys = { 0 };
    struct substitution renames;

    TRY(read_twice(o, &window->input, &renames, &again));
    struct plan *totals = edit_operator(o, PLAN_AGGREGATE, again);
    if (!totals || !(totals->columns = EDIT_NEW(o, struct plan_column, key_count + call_count)) ||
        !(totals->aggregate.keys = EDIT_NEW(o, const struct expr *, key_count)) ||
        !(totals->aggregate.calls = EDIT_NEW(o, struct aggregate_call, call_count)))
        return edit_failure(o);

    totals->column_count = key_count + call_count;
    totals->aggregate.key_count = key_count;
    totals->aggregate.call_count = call_count;
    for (size_t i = 0; i < key_count; i++) {
        const struct plan_column *key =
            &window->columns[plan_find_column(window, window->window.keys[i].column)];
        totals->columns[i] = (struct plan_column){ o->id_count++, key->type, key->name };
        totals->aggregate.keys[i] = edit_column(o, key);
        const struct expr *same = conjunct_not_distinct(&o->exprs, totals->aggregate.keys[i],
                                                        edit_column(o, &totals->columns[i]));
        TRY(same ? conjuncts_add(&o->exprs, &same_keys, same) : edit_failure(o));
    }
    for (size_t i = 0; i < call_count; i++) {
        totals->columns[key_count + i] = window->columns[window->column_count - call_count + i];
        totals->aggregate.calls[i] = window->window.calls[i].call;
    }
    TRY(substitute_operator(&renames, totals));
    return edit_place(o, link, edit_join(o, JOIN_LEFT, window->input, totals, &same_keys));
}

int lighten_windows(struct optimizer *o, struct plan **link, bool *changed)
{
    struct plan *plan = *link;
    if (!plan)
        return 0;

    TRY(lighten_windows(o, &plan->input, changed));
    if (plan->kind != PLAN_RECURSIVE)
        TRY(lighten_windows(o, &plan->right, changed));
    if (*changed)
        TRY(edit_refresh(o, plan));
    if (plan->kind == PLAN_FILTER && plan->input->kind == PLAN_WINDOW && only_ranks(plan->input)) {
        TRY(drop_idle_keys(o, plan->input));
        bound_ranks(plan->input, plan->filter.condition);
    }
    if (plan->kind != PLAN_WINDOW || !only_totals(plan))
        return 0;
    *changed = true;
    return join_to_totals(o, link);
}
