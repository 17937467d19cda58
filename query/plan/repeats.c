/* Two aggregates that group the same rows by the same keys become readers of one shared plan, which
 * has the calls of both. Neither may be volatile or read a column from outside itself. */
#include "query/plan/logical.h"

/* They are compared in pairs. */
enum { MAX_AGGREGATES = 64 };

struct aggregates {
    bool only_totals;
    size_t count;
    struct listed {
        struct plan *plan; /* NULL once it is gone */
        size_t end;        /* of those that follow it and stand under it */
        uint32_t shape;    /* of its input; the same for equal ones */
    } items[MAX_AGGREGATES];
};

/* Leads from the columns of the second plan to those of the first. */
struct pairing {
    struct substitution renames;
    struct id_set *paired;
    int rc;
};

static uint32_t list_aggregates(struct aggregates *list, struct plan *plan)
{
    if (!plan)
        return 0;

    bool listed = plan->kind == PLAN_AGGREGATE && list->count < MAX_AGGREGATES &&
                  !(list->only_totals && plan->aggregate.key_count);
    struct listed *item = listed ? &list->items[list->count++] : NULL;
    uint32_t shape = list_aggregates(list, plan->input);
    if (item)
        *item = (struct listed){ plan, list->count, shape };
    if (plan->kind == PLAN_SCAN)
        shape = (uint32_t)plan->scan.table->id;
    if (plan->kind == PLAN_FILTER)
        shape += plan->filter.condition->size;
    return shape * 31 + list_aggregates(list, plan->right) * 17 + plan->kind;
}

static int rename_if_paired(void *context, const struct expr **expr)
{
    struct pairing *p = context;
    if ((*expr)->is_volatile || !expr_reads_only(*expr, p->paired))
        return 1;

    if (!(*expr = substitute(&p->renames, *expr)))
        p->rc = edit_failure(p->renames.o);
    return p->rc;
}

static bool same_expr(struct pairing *p, const struct expr *a, const struct expr *b)
{
    return a && b ? !rename_if_paired(p, &b) && expr_equal(a, b) : a == b;
}

static bool same_exprs(struct pairing *p, const struct expr *const *a, const struct expr *const *b,
                       size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!same_expr(p, a[i], b[i]))
            return false;
    return true;
}

/* Restates a call of the second plan in the columns of the first. */
static bool rename_call(struct pairing *p, struct aggregate_call *call)
{
    struct plan holder = { PLAN_AGGREGATE, .aggregate = { .call_count = 1, .calls = call } };

    return !call->order_count && !plan_visit_exprs(&holder, rename_if_paired, p);
}

static bool same_grouping(struct pairing *p, const struct plan *a, const struct plan *b)
{
    return a->aggregate.key_count == b->aggregate.key_count && !a->aggregate.set_count &&
           !b->aggregate.set_count &&
           same_exprs(p, a->aggregate.keys, b->aggregate.keys, a->aggregate.key_count);
}

static bool same_calls(struct pairing *p, const struct plan *a, const struct plan *b)
{
    for (size_t i = 0; i < a->aggregate.call_count; i++) {
        struct aggregate_call call = b->aggregate.calls[i];
        if (!rename_call(p, &call) || !aggregate_call_equal(&a->aggregate.calls[i], &call))
            return false;
    }
    return true;
}

static bool same_ids(const struct pairing *p, const column_id *a, const column_id *b, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (p->renames.by_id[b[i]]->column.id != a[i])
            return false;
    return true;
}

static bool same_operator(struct pairing *p, const struct plan *a, const struct plan *b)
{
    size_t count = a->column_count;

    switch (a->kind) {
    case PLAN_SCAN:
        return a->scan.table == b->scan.table &&
               !memcmp(a->scan.sources, b->scan.sources, count * sizeof *a->scan.sources);
    case PLAN_SHARED:
        return a->shared.target == b->shared.target && a->shared.target->plan &&
               !memcmp(a->shared.sources, b->shared.sources, count * sizeof *a->shared.sources);
    case PLAN_FILTER:
        return same_expr(p, a->filter.condition, b->filter.condition);
    case PLAN_PROJECT:
        return same_exprs(p, a->project.exprs, b->project.exprs, count);
    case PLAN_AGGREGATE:
        return same_grouping(p, a, b) && same_calls(p, a, b);
    case PLAN_JOIN:
        return a->join.kind == b->join.kind && same_expr(p, a->join.condition, b->join.condition) &&
               same_expr(p, a->join.test, b->join.test);
    case PLAN_UNION:
        return same_ids(p, a->merge.from_input, b->merge.from_input, count) &&
               same_ids(p, a->merge.from_right, b->merge.from_right, count);
    default:
        return false;
    }
}

static bool same_tree(struct pairing *p, const struct plan *a, const struct plan *b)
{
    if (!a || !b)
        return a == b;
    if (a->kind != b->kind || a->column_count != b->column_count ||
        !same_tree(p, a->input, b->input) || !same_tree(p, a->right, b->right) ||
        !same_operator(p, a, b))
        return false;

    for (size_t i = 0; !p->rc && i < a->column_count; i++) {
        if (!id_set_has(p->paired, b->columns[i].id))
            p->rc = substitution_rename(&p->renames, &b->columns[i], a->columns[i].id);
        mask_set(p->paired->bits, b->columns[i].id);
    }
    return !p->rc;
}

/* Puts a reader in the aggregate's place, and the aggregate in a new shared plan. */
static int share(struct optimizer *o, struct plan *place)
{
    struct shared_plan *shared = EDIT_NEW(o, struct shared_plan, 1);
    struct plan *moved = edit_concat(o, place, 1, NULL, 0, sizeof *place);
    column_id *sources = EDIT_NEW(o, column_id, place->column_count);
    if (!shared || !moved || !sources ||
        !(moved->columns = edit_renumber(o, place->columns, place->column_count)))
        return edit_failure(o);

    for (size_t i = 0; i < place->column_count; i++)
        sources[i] = moved->columns[i].id;
    shared->plan = moved;
    *place = (struct plan){ PLAN_SHARED, .column_count = place->column_count,
                            .columns = place->columns, .shared = { shared, sources } };
    return 0;
}

/* Makes `plan`, whose calls have been restated as `calls`, a reader of `shared`. */
static int read_from(struct optimizer *o, struct plan *plan, const struct aggregate_call *calls,
                     struct shared_plan *shared)
{
    struct plan *target = shared->plan;
    size_t key_count = plan->aggregate.key_count;
    column_id *sources = EDIT_NEW(o, column_id, plan->column_count);
    if (!sources)
        return edit_failure(o);

    for (size_t i = 0; i < key_count; i++)
        sources[i] = target->columns[i].id;
    for (size_t i = key_count; i < plan->column_count; i++) {
        const struct expr *result = edit_add_call(o, target, &calls[i - key_count]);
        if (!result)
            return edit_failure(o);
        sources[i] = result->column.id;
    }
    *plan = (struct plan){ PLAN_SHARED, .column_count = plan->column_count,
                           .columns = plan->columns, .shared = { shared, sources } };
    return 0;
}

/* Sets `*calls` to those of `b` as `a` would have them, or to NULL if the two cannot be one. */
static int restate_calls(struct optimizer *o, struct plan *a, const struct plan *b,
                         struct aggregate_call **calls)
{
    struct pairing p = { .paired = id_set_of(o, NULL, 0) };
    const struct id_set *given = id_set_given_by(o, a->input);
    *calls = edit_concat(o, b->aggregate.calls, b->aggregate.call_count, NULL, 0, sizeof **calls);
    if (!p.paired || !given || !*calls)
        return edit_failure(o);

    TRY(substitution_init(&p.renames, o));
    bool same = operator_reads_only(a, given) && same_tree(&p, a->input, b->input) &&
                same_grouping(&p, a, b);
    for (size_t i = 0; same && i < b->aggregate.call_count; i++)
        same = rename_call(&p, &(*calls)[i]);
    if (!same)
        *calls = NULL;
    return p.rc;
}

static int share_with_later(struct optimizer *o, struct aggregates *list, size_t first)
{
    struct plan *place = list->items[first].plan;

    for (size_t i = list->items[first].end; i < list->count; i++) {
        struct listed *other = &list->items[i];
        struct aggregate_call *calls;
        if (!other->plan || other->shape != list->items[first].shape)
            continue;
        TRY(restate_calls(o, place->kind == PLAN_SHARED ? place->shared.target->plan : place,
                          other->plan, &calls));
        if (!calls)
            continue;
        if (place->kind != PLAN_SHARED)
            TRY(share(o, place));
        TRY(read_from(o, other->plan, calls, place->shared.target));
        for (size_t gone = i; gone < other->end; gone++)
            list->items[gone].plan = NULL;
    }
    return 0;
}

int share_repeats(struct optimizer *o, struct plan *root, bool only_totals)
{
    struct aggregates list = { only_totals };

    list_aggregates(&list, root);
    for (size_t i = 0; i < o->shared_count; i++)
        list_aggregates(&list, o->shared[i]->plan);
    for (size_t i = 0; i < list.count; i++)
        if (list.items[i].plan)
            TRY(share_with_later(o, &list, i));
    return 0;
}
