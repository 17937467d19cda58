/* The order of the logical passes, and what they need done across shared plans. */
#include "query/plan/logical.h"

#include "query/plan/copy.h"
#include "query/plan/partial_calls.h"

struct reader {
    struct plan *plan;
    const struct plan *filter; /* the one directly above it, or NULL */
    bool repeats;              /* it is in the recursive part of a query */
};

/* Every reader of a shared plan under a root and under the shared plans themselves. */
struct census {
    struct optimizer *o;
    size_t reader_count;
    struct reader *readers;
};

static int count_readers(struct census *c, struct plan *plan, const struct plan *parent,
                         bool repeats)
{
    struct optimizer *o = c->o;
    if (!plan)
        return 0;

    if (plan->kind != PLAN_SHARED) {
        TRY(count_readers(c, plan->input, plan, repeats));
        return count_readers(c, plan->right, plan, repeats || plan->kind == PLAN_RECURSIVE);
    }
    struct shared_plan *target = plan->shared.target;
    struct reader reader = { plan, parent && parent->kind == PLAN_FILTER ? parent : NULL, repeats };
    if (!target->plan)
        return 0;
    if (!ARENA_PUSH(o->exprs.arena, c->readers, c->reader_count, reader))
        return error_memory(o->exprs.err);
    if (target->number - 1 < o->shared_count && o->shared[target->number - 1] == target)
        return 0;
    TRY(count_readers(c, target->plan, NULL, false));
    target->number = o->shared_count + 1;
    return ARENA_PUSH(o->exprs.arena, o->shared, o->shared_count, target)
               ? 0
               : error_memory(o->exprs.err);
}

/* Also lists the shared plans in the optimiser. */
static int take_census(struct optimizer *o, struct plan **root, struct census *c)
{
    *c = (struct census){ o };
    o->shared = NULL;
    o->shared_count = 0;
    return count_readers(c, *root, NULL, false);
}

int inline_reader(struct optimizer *o, struct plan *reader, bool copies)
{
    struct plan *plan = reader->shared.target->plan;
    struct substitution renames;

    if (copies) {
        TRY(edit_place(o, &plan, copy_renumbered(o, plan, &renames)));
        substitute_ids(&renames, reader);
    }
    struct plan *project = edit_rename(o, plan, reader->shared.sources, reader);
    if (!project)
        return edit_failure(o);
    *reader = *project;
    return 0;
}

static bool reads(const struct reader *reader, const struct shared_plan *target)
{
    return reader->plan->kind == PLAN_SHARED && reader->plan->shared.target == target;
}

/* Its readers; none if it would run more than once, or give other rows, in the place of one. */
static size_t count_places(const struct census *c, const struct shared_plan *shared)
{
    size_t count = 0;

    for (size_t i = 0; i < c->reader_count; i++) {
        if (reads(&c->readers[i], shared) && c->readers[i].repeats)
            return 0;
        count += reads(&c->readers[i], shared);
    }
    return shared->is_materialized || plan_is_volatile(shared->plan) ? 0 : count;
}

/* A shared plan takes the place of its only reader; one that is to be copied, of each. */
static int inline_readers(struct optimizer *o, struct plan **root)
{
    struct census c;

    TRY(take_census(o, root, &c));
    for (size_t s = 0; s < o->shared_count; s++) {
        const struct shared_plan *shared = o->shared[s];
        size_t count = count_places(&c, shared);
        for (size_t i = 0; (count == 1 || shared->copied) && i < c.reader_count; i++)
            if (reads(&c.readers[i], shared))
                TRY(inline_reader(o, c.readers[i].plan, count > 1));
    }
    return 0;
}

/* What a reader's filter says of the shared plan's own columns, or NULL. */
static int filter_on_target(struct optimizer *o, const struct reader *reader,
                            const struct expr **out)
{
    const struct plan *plan = reader->plan;
    const struct id_set *given = id_set_given_by(o, plan);
    struct conjuncts all = { 0 }, safe = { 0 };
    struct substitution s;
    if (!given)
        return edit_failure(o);

    TRY(conjuncts_add(&o->exprs, &all, reader->filter ? reader->filter->filter.condition : NULL));
    TRY(substitution_init(&s, o));
    for (size_t i = 0; i < plan->column_count; i++)
        TRY(substitution_rename(&s, &plan->columns[i], plan->shared.sources[i]));
    for (size_t i = 0; i < all.count; i++) {
        const struct expr *conjunct = all.items[i];
        if (conjunct->can_fail || conjunct->is_volatile || !expr_reads_only(conjunct, given))
            continue;
        conjunct = substitute(&s, conjunct);
        TRY(conjunct ? conjuncts_add(&o->exprs, &safe, conjunct) : edit_failure(o));
    }
    return conjuncts_join(&o->exprs, &safe, out);
}

/* A shared plan need only give the rows that some reader's filter keeps. */
static int filter_by_readers(struct optimizer *o, const struct census *c,
                             struct shared_plan *target)
{
    const struct expr **wishes = EDIT_NEW(o, const struct expr *, c->reader_count);
    size_t count = 0;
    if (!wishes)
        return edit_failure(o);

    for (size_t i = 0; i < c->reader_count; i++) {
        if (!reads(&c->readers[i], target))
            continue;
        TRY(filter_on_target(o, &c->readers[i], &wishes[count]));
        if (!wishes[count++])
            return 0;
    }
    if (!count)
        return 0;
    const struct expr *any = expr_logic(&o->exprs, EXPR_OR, wishes, count);
    return edit_place(o, &target->plan,
                      any ? edit_filter(o, target->plan, &(struct conjuncts){ 1, &any }) : NULL);
}

/* Readers first, so that their filters stand above them when their shared plan's turn comes. */
static int push_all_filters(struct optimizer *o, struct plan **root)
{
    struct census c;

    TRY(push_filters(o, root));
    TRY(take_census(o, root, &c));
    struct shared_plan **shared = o->shared;
    for (size_t i = o->shared_count; i-- > 0;) {
        TRY(filter_by_readers(o, &c, shared[i]));
        TRY(push_filters(o, &shared[i]->plan));
        TRY(take_census(o, root, &c));
    }
    return 0;
}

/* The passes know only left outer joins. Also finds the highest column id. */
static int prepare(struct optimizer *o, struct plan *plan)
{
    if (!plan)
        return 0;

    for (size_t i = 0; i < plan->column_count; i++)
        o->id_count = MAX(o->id_count, (size_t)plan->columns[i].id + 1);
    if (plan->kind == PLAN_JOIN && plan->join.kind == JOIN_RIGHT) {
        struct plan *left = plan->input;
        plan->input = plan->right;
        plan->right = left;
        plan->join.kind = JOIN_LEFT;
    }
    TRY(prepare(o, plan->input));
    TRY(prepare(o, plan->right));
    return edit_refresh(o, plan);
}

/* The passes reorder and add columns, so a projection keeps the result's (L3). It goes under a top
 * limit, which can then stop a stream. */
static int pin_result(struct optimizer *o, struct plan **root)
{
    struct plan *top = *root;

    if (top->kind == PLAN_PROJECT && top->input->kind == PLAN_LIMIT && plan_only_renames(top)) {
        *root = top->input;
        top->input = (*root)->input;
        (*root)->input = top;
        return edit_refresh(o, *root);
    }
    struct plan **link = top->kind == PLAN_LIMIT ? &top->input : root;
    if ((*link)->kind == PLAN_PROJECT)
        return 0;
    return edit_place(o, link, edit_project(o, *link, top->columns, top->column_count));
}

static int narrow_all(struct optimizer *o, struct plan **root)
{
    struct substitution aliases;
    struct census c;
    bool *needed = EDIT_NEW(o, bool, o->id_count);
    if (!needed)
        return edit_failure(o);

    for (size_t i = 0; i < (*root)->column_count; i++)
        needed[(*root)->columns[i].id] = true;
    TRY(take_census(o, root, &c));
    TRY(prune_columns(o, root, needed));
    for (size_t i = o->shared_count; i-- > 0;)
        TRY(prune_columns(o, &o->shared[i]->plan, needed));

    /* Aliases never cross into a shared plan's readers: its root keeps its ids. */
    TRY(take_census(o, root, &c));
    for (size_t i = 0; i <= o->shared_count; i++) {
        struct plan **top = i < o->shared_count ? &o->shared[i]->plan : root;
        if (top == root && (*root)->kind == PLAN_LIMIT)
            top = &(*root)->input;
        if ((*top)->kind != PLAN_PROJECT)
            TRY(edit_place(o, top, edit_project(o, *top, (*top)->columns, (*top)->column_count)));
        TRY(substitution_init(&aliases, o));
        TRY(drop_renames(&aliases, *top));
    }
    return edit_refresh(o, *root);
}

/* Whether a copy is sure to give the same rows. A limit or a window may break ties as it likes, and
 * a float sum depends on the order of its terms. */
static bool is_repeatable(const struct plan *plan)
{
    if (!plan)
        return true;
    for (size_t i = 0; plan->kind == PLAN_AGGREGATE && i < plan->aggregate.call_count; i++)
        if (!partial_calls_exact(&plan->aggregate.calls[i]))
            return false;
    return plan->kind != PLAN_RECURSIVE && plan->kind != PLAN_LIMIT && plan->kind != PLAN_WINDOW &&
           is_repeatable(plan->input) && is_repeatable(plan->right);
}

int optimize_prepare(struct optimizer *o, struct plan **root)
{
    struct census c;

    TRY(take_census(o, root, &c));
    TRY(pin_result(o, root));
    TRY(prepare(o, *root));
    for (size_t i = 0; i < o->shared_count; i++)
        TRY(prepare(o, o->shared[i]->plan));
    /* Always, since a LIMIT can stop an endless recursion only if it reads that directly. */
    TRY(inline_readers(o, root));
    TRY(take_census(o, root, &c));
    if (!o->settings->optimizer)
        return 0;

    TRY(divide_after_sums(o, root));
    for (size_t i = 0; i < o->shared_count; i++)
        TRY(divide_after_sums(o, &o->shared[i]->plan));
    TRY(share_repeats(o, *root, false));
    TRY(inline_readers(o, root)); /* a repeat may have held a plan's other reader */
    TRY(take_census(o, root, &c));
    for (size_t i = 0; i < o->shared_count; i++)
        o->shared[i]->may_copy =
            count_places(&c, o->shared[i]) > 1 && is_repeatable(o->shared[i]->plan);
    return 0;
}

int optimize_logical(struct optimizer *o, struct plan **root)
{
    bool optimizing = o->settings->optimizer, unnested = false;
    struct census c;

    if (optimizing) {
        TRY(inline_readers(o, root));
        TRY(take_census(o, root, &c));
        /* Nothing can reach into a total, so its copies gain nothing. */
        TRY(share_repeats(o, *root, true));
        TRY(take_census(o, root, &c));
        TRY(decorrelate(o, root));
        for (size_t i = 0; i < o->shared_count; i++)
            TRY(decorrelate(o, &o->shared[i]->plan));
        /* Unnesting shares a join's left side, which by then must have its filters. */
        TRY(push_all_filters(o, root));
    }
    TRY(unnest(o, root, &unnested));
    for (size_t i = 0; i < o->shared_count; i++)
        TRY(unnest(o, &o->shared[i]->plan, &unnested));
    if (optimizing && unnested)
        TRY(push_all_filters(o, root));
    TRY(narrow_all(o, root));
    if (!optimizing)
        return 0;

    bool changed = false;
    for (size_t i = 0; i <= o->shared_count; i++) {
        struct plan **top = i < o->shared_count ? &o->shared[i]->plan : root;
        TRY(fetch_late(o, top, &changed));
        TRY(lighten_windows(o, top, &changed));
    }
    return changed ? narrow_all(o, root) : 0;
}
