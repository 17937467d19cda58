#include "query/plan/decided_joins.h"

#include "query/plan/early_filter.h"
#include "query/scan/scan.h"

/* The scan whose values the column has in every row: no join in between pads it with NULLs. */
static const struct plan *scan_behind(const struct plan *plan, column_id id)
{
    while (plan->kind == PLAN_FILTER || plan->kind == PLAN_JOIN) {
        bool is_left = plan_find_column(plan->input, id) >= 0;
        if (plan->kind == PLAN_JOIN) {
            enum join_kind kind = plan->join.kind;
            if (is_left ? join_keeps_right(kind) : join_keeps_left(kind))
                return NULL;
        }
        plan = is_left ? plan->input : plan->right;
    }
    return plan->kind == PLAN_SCAN ? plan : NULL;
}

bool join_may_be_decided(const struct plan *join, const struct plan *scan)
{
    if ((join->join.kind != JOIN_INNER && join->join.kind != JOIN_SEMI) || join->join.condition)
        return false;

    /* The right side's columns come last. */
    if (join->column_count &&
        plan_find_column(join->input, join->columns[join->column_count - 1].id) < 0)
        return false;
    for (size_t i = 0; i < join->join.key_count; i++) {
        column_id id;
        if (!early_filter_column(join->join.keys[i].left, &id) ||
            scan_behind(join->input, id) != scan)
            return false;
    }
    return true;
}

/* Whether the probe tests just the join's keys, and not columns that other joins make equal. */
static bool tests_keys(const struct join_probe *probe, const struct plan *join)
{
    bool same = false;

    for (size_t i = 0; i < join->join.filter_count; i++)
        same |= join->join.filters[i] == probe->filter;
    same &= probe->filter->key_count == join->join.key_count;
    for (size_t i = 0; same && i < join->join.key_count; i++) {
        column_id id;
        same = early_filter_column(join->join.keys[i].left, &id) && id == probe->columns[i];
    }
    return same;
}

static struct join_probe *deciding_probe(const struct plan *join)
{
    column_id id;
    if (join->kind != PLAN_JOIN || !join->join.filter_count ||
        !early_filter_column(join->join.keys[0].left, &id))
        return NULL;

    const struct plan *scan = scan_behind(join->input, id);
    if (!scan || !join_may_be_decided(join, scan))
        return NULL;
    for (size_t i = 0; i < scan->scan.access->probe_count; i++)
        if (tests_keys(&scan->scan.access->probes[i], join))
            return &scan->scan.access->probes[i];
    return NULL;
}

/* Columns pass up through joins and filters, so `read` is complete for a join's keys once the
 * operators above it and those down to its scan have been visited. */
static void mark_joins(struct plan *plan, bool *read, bool *claimed)
{
    if (!plan)
        return;

    struct join_probe *probe = deciding_probe(plan);
    if (!probe)
        plan_mark_read(plan, read);
    for (size_t i = 0; probe && i < plan->join.key_count; i++) {
        expr_mark_columns(plan->join.keys[i].right, read);
        read[probe->columns[i]] |= claimed[probe->columns[i]];
        claimed[probe->columns[i]] = true;
    }
    mark_joins(plan->input, read, claimed);
    mark_joins(plan->right, read, claimed);
    if (!probe)
        return;
    probe->filter->may_decide = probe->may_decide = probe->spares_keys = true;
    for (size_t i = 0; i < plan->join.key_count; i++)
        probe->spares_keys &= !read[probe->columns[i]];
}

int decided_joins_mark(struct planner *p, struct plan *root)
{
    bool *read = ARENA_NEW(p->arena, bool, p->optimizer->id_count);
    bool *claimed = ARENA_NEW(p->arena, bool, p->optimizer->id_count);
    if (!read || !claimed)
        return error_memory(p->err);

    for (size_t i = 0; i < root->column_count; i++)
        read[root->columns[i].id] = true;
    mark_joins(root, read, claimed);
    return 0;
}
