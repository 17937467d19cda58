#include "query/plan/logical.h"

/* Keeps the needed columns from number `first` to `end`, and with them the matching elements of
 * `items`, which start at `first`. */
static int keep_needed(struct optimizer *o, struct plan *plan, const bool *needed, size_t first,
                       size_t end, void *items, size_t item_size)
{
    struct plan_column *columns = EDIT_NEW(o, struct plan_column, plan->column_count);
    size_t count = 0;
    if (!columns)
        return edit_failure(o);

    for (size_t i = 0; i < plan->column_count; i++) {
        bool optional = i >= first && i < end;
        if (optional && !needed[plan->columns[i].id])
            continue;
        if (optional)
            memmove((char *)items + (count - first) * item_size,
                    (char *)items + (i - first) * item_size, item_size);
        columns[count++] = plan->columns[i];
    }
    plan->columns = columns;
    plan->column_count = count;
    return 0;
}

#define KEEP_NEEDED(o, plan, needed, items)                                                        \
    keep_needed(o, plan, needed, 0, (plan)->column_count, items, sizeof *(items))

static int keep_needed_calls(struct optimizer *o, struct plan *plan, const bool *needed,
                             size_t first, void *calls, size_t *call_count, size_t call_size)
{
    size_t others = plan->column_count - *call_count;

    TRY(keep_needed(o, plan, needed, first, first + *call_count, calls, call_size));
    *call_count = plan->column_count - others;
    return 0;
}

static int narrow_union(struct optimizer *o, struct plan *plan, const bool *needed)
{
    struct plan twin = *plan;

    TRY(KEEP_NEEDED(o, &twin, needed, plan->merge.from_right));
    return KEEP_NEEDED(o, plan, needed, plan->merge.from_input);
}

static int narrow(struct optimizer *o, struct plan *plan, const bool *needed)
{
    switch (plan->kind) {
    case PLAN_SCAN:
        return KEEP_NEEDED(o, plan, needed, plan->scan.sources);
    case PLAN_PROJECT:
        return KEEP_NEEDED(o, plan, needed, plan->project.exprs);
    case PLAN_SHARED:
        return KEEP_NEEDED(o, plan, needed, plan->shared.sources);
    case PLAN_UNION:
        return narrow_union(o, plan, needed);
    case PLAN_AGGREGATE:
        return keep_needed_calls(o, plan, needed, plan->aggregate.key_count, plan->aggregate.calls,
                                 &plan->aggregate.call_count, sizeof *plan->aggregate.calls);
    case PLAN_WINDOW:
        return keep_needed_calls(o, plan, needed, plan->column_count - plan->window.call_count,
                                 plan->window.calls, &plan->window.call_count,
                                 sizeof *plan->window.calls);
    default:
        return 0;
    }
}

static bool gives_needed(const struct plan *plan, const bool *needed)
{
    for (size_t i = 0; i < plan->column_count; i++)
        if (needed[plan->columns[i].id])
            return true;
    return false;
}

static bool is_idle(struct plan *plan, const bool *needed)
{
    if (plan->kind == PLAN_JOIN && plan->join.kind == JOIN_LEFT)
        return !gives_needed(plan->right, needed) && join_is_lookup(plan);
    if (plan->kind == PLAN_WINDOW)
        return !plan->window.call_count;
    if (plan->kind != PLAN_JOIN)
        return false;
    if (plan->join.kind == JOIN_MARK)
        return !needed[plan->columns[plan->column_count - 1].id];

    bool is_unread = plan->join.kind == JOIN_SINGLE;
    for (size_t i = 0; is_unread && i < plan->right->column_count; i++)
        is_unread = !needed[plan->right->columns[i].id];
    return is_unread;
}

/* Whether no two of its rows agree in all of `columns`, since an aggregate under it has made them
 * distinct. */
static bool is_distinct_in(const struct plan *plan, const struct expr *const *columns, size_t count)
{
    while (plan->kind == PLAN_FILTER ||
           (plan->kind == PLAN_JOIN && !join_gives_right(plan->join.kind)))
        plan = plan->input;
    if (plan->kind != PLAN_AGGREGATE || plan->aggregate.set_count)
        return false;

    for (size_t k = 0; k < plan->aggregate.key_count; k++) {
        size_t i = 0;
        while (i < count &&
               (columns[i]->kind != EXPR_COLUMN || columns[i]->column.id != plan->columns[k].id))
            i++;
        if (i == count)
            return false;
    }
    return true;
}

/* A DISTINCT of distinct rows only renames. */
static void drop_idle_distinct(struct plan *plan)
{
    if (plan->kind != PLAN_AGGREGATE || plan->aggregate.call_count || plan->aggregate.set_count ||
        !plan->aggregate.key_count ||
        !is_distinct_in(plan->input, plan->aggregate.keys, plan->aggregate.key_count))
        return;

    const struct expr **keys = plan->aggregate.keys;
    plan->kind = PLAN_PROJECT;
    plan->project.exprs = keys;
}

int prune_columns(struct optimizer *o, struct plan **link, bool *needed)
{
    struct plan *plan = *link;
    if (!plan)
        return 0;

    TRY(narrow(o, plan, needed));
    if (is_idle(plan, needed)) {
        *link = plan->input;
        return prune_columns(o, link, needed);
    }
    plan_mark_read(plan, needed);
    TRY(prune_columns(o, &plan->input, needed));
    TRY(prune_columns(o, &plan->right, needed));
    return edit_refresh(o, plan);
}

static int drop_renames_at(struct substitution *aliases, struct plan **link)
{
    struct plan *plan = *link;
    if (!plan)
        return 0;

    TRY(drop_renames(aliases, plan));
    if (!plan_only_renames(plan))
        return 0;
    for (size_t i = 0; i < plan->column_count; i++)
        aliases->by_id[plan->columns[i].id] = plan->project.exprs[i];
    *link = plan->input;
    return 0;
}

int drop_renames(struct substitution *aliases, struct plan *plan)
{
    TRY(drop_renames_at(aliases, &plan->input));
    TRY(drop_renames_at(aliases, &plan->right));
    if (!plan->input)
        return 0;
    TRY(substitute_operator(aliases, plan));
    substitute_ids(aliases, plan);
    drop_idle_distinct(plan);

    /* A column that is handed on under its id has that id again from here up. */
    for (size_t i = 0; plan->kind == PLAN_PROJECT && i < plan->column_count; i++)
        aliases->by_id[plan->columns[i].id] = NULL;
    return edit_refresh(aliases->o, plan);
}
