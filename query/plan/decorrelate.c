#include "query/plan/logical.h"

struct lifting {
    struct optimizer *o;
    const struct id_set *outer;
    struct conjuncts lifted;
};

int aggregate_add_keys(struct optimizer *o, struct plan *plan, const struct plan_column *columns,
                       const struct expr *const *exprs, size_t count)
{
    plan->columns =
        edit_concat(o, columns, count, plan->columns, plan->column_count, sizeof *columns);
    plan->aggregate.keys = edit_concat(o, exprs, count, plan->aggregate.keys,
                                       plan->aggregate.key_count, sizeof *exprs);
    plan->column_count += count;
    plan->aggregate.key_count += count;
    return plan->columns && plan->aggregate.keys ? 0 : edit_failure(o);
}

struct plan *aggregate_join_groups(struct optimizer *o, struct plan *left, struct plan *aggregate,
                                   const struct conjuncts *conditions)
{
    size_t key_count = aggregate->aggregate.key_count, call_count = aggregate->aggregate.call_count;
    const struct plan_column *results = aggregate->columns + key_count;
    const struct plan_column *inner = edit_renumber(o, results, call_count);
    if (!inner || !(aggregate->columns = edit_concat(o, aggregate->columns, key_count, inner,
                                                     call_count, sizeof *inner)))
        return NULL;

    struct plan *join = edit_join(o, JOIN_LEFT, left, aggregate, conditions);
    struct plan *project = edit_project(o, join, results, call_count);
    for (size_t i = 0; project && i < call_count; i++) {
        const struct expr *result = edit_column(o, &inner[i]);
        if (aggregate_counts(&aggregate->aggregate.calls[i]))
            result = expr_coalesce(
                &o->exprs, (const struct expr *[]){ result, edit_integer(o, TYPE_BIGINT, 0) }, 2);
        if (!(project->project.exprs[i] = result))
            return NULL;
    }
    return project && !edit_hand_on(o, project, left->columns, left->column_count) ? project : NULL;
}

/* If the conjunct equates something of the outer row with something of the inner, the number of its
 * inner argument; else -1. */
static int inner_side(const struct expr *conjunct, const struct id_set *outer)
{
    if (conjunct->kind != EXPR_COMPARE || conjunct->comparison != COMPARE_EQUAL)
        return -1;
    for (int side = 0; side < 2; side++)
        if (!expr_reads_any(conjunct->args[side], outer) &&
            expr_reads_only(conjunct->args[1 - side], outer))
            return side;
    return -1;
}

/* Under an aggregate, only an equality picks whole groups. */
static bool can_lift_from(const struct expr *condition, const struct id_set *outer, bool grouped)
{
    if (!expr_reads_any(condition, outer))
        return true;
    if (condition->kind != EXPR_AND)
        return !condition->is_volatile &&
               (!grouped || inner_side(condition, outer) >= 0 || expr_reads_only(condition, outer));
    for (size_t i = 0; i < condition->arg_count; i++)
        if (!can_lift_from(condition->args[i], outer, grouped))
            return false;
    return true;
}

static bool can_lift(struct plan *plan, const struct id_set *outer, bool grouped);

static bool can_lift_through_groups(struct plan *aggregate, const struct id_set *outer)
{
    return !aggregate->aggregate.set_count && !operator_reads_any(aggregate, outer) &&
           can_lift(aggregate->input, outer, true);
}

/* A conjunct can rise through whatever keeps or drops each of its rows by itself. */
static bool can_lift(struct plan *plan, const struct id_set *outer, bool grouped)
{
    switch (plan->kind) {
    case PLAN_FILTER:
        return can_lift_from(plan->filter.condition, outer, grouped) &&
               can_lift(plan->input, outer, grouped);
    case PLAN_PROJECT:
    case PLAN_SORT:
        return !operator_reads_any(plan, outer) && can_lift(plan->input, outer, grouped);
    case PLAN_AGGREGATE:
        if (plan->aggregate.key_count && can_lift_through_groups(plan, outer))
            return true;
        break;
    case PLAN_JOIN:
        if (plan->join.kind == JOIN_INNER && !plan->join.dependent)
            return can_lift_from(plan->join.condition, outer, grouped) &&
                   can_lift(plan->input, outer, grouped) && can_lift(plan->right, outer, grouped);
        if (plan->join.kind != JOIN_FULL)
            return !operator_reads_any(plan, outer) && !tree_reads_any(plan->right, outer) &&
                   can_lift(plan->input, outer, grouped);
        break;
    default:
        break;
    }
    return !tree_reads_any(plan, outer);
}

static int lift_from(struct lifting *l, const struct expr **condition)
{
    struct conjuncts all = { 0 }, staying = { 0 };
    struct expr_builder *b = &l->o->exprs;

    TRY(conjuncts_add(b, &all, *condition));
    for (size_t i = 0; i < all.count; i++)
        TRY(conjuncts_add(b, expr_reads_any(all.items[i], l->outer) ? &l->lifted : &staying,
                          all.items[i]));
    return conjuncts_join(b, &staying, condition);
}

/* The inner side of each equality lifted since `first` becomes a key. */
static int lift_through_groups(struct lifting *l, struct plan *aggregate, size_t first)
{
    struct optimizer *o = l->o;

    for (size_t i = first; i < l->lifted.count; i++) {
        const struct expr *equality = l->lifted.items[i];
        if (expr_reads_only(equality, l->outer))
            continue;
        int side = inner_side(equality, l->outer);
        const struct expr *inner = equality->args[side];
        struct plan_column key = { o->id_count++, inner->type,
                                   inner->kind == EXPR_COLUMN ? inner->column.name : "key" };
        TRY(aggregate_add_keys(o, aggregate, &key, &inner, 1));
        l->lifted.items[i] =
            expr_compare(&o->exprs, COMPARE_EQUAL, equality->args[1 - side], edit_column(o, &key));
        if (!l->lifted.items[i])
            return edit_failure(o);
    }
    return 0;
}

static int lift(struct lifting *l, struct plan **link)
{
    struct plan *plan = *link;
    size_t first = l->lifted.count;
    if (!tree_reads_any(plan, l->outer))
        return 0;

    TRY(lift(l, &plan->input));
    TRY(lift(l, &plan->right));
    if (plan->kind == PLAN_PROJECT)
        return edit_hand_on(l->o, plan, plan->input->columns, plan->input->column_count);
    if (plan->kind == PLAN_AGGREGATE)
        return lift_through_groups(l, plan, first);
    if (plan->kind == PLAN_JOIN)
        TRY(lift_from(l, &plan->join.condition));
    if (plan->kind == PLAN_FILTER) {
        TRY(lift_from(l, &plan->filter.condition));
        if (!plan->filter.condition)
            *link = plan->input;
    }
    return edit_refresh(l->o, plan);
}

/* For a right side of just one row, made by projections over VALUES with no columns or over an
 * aggregate with no keys: those projections move above the join, where they can read both sides.
 * Sets `*out` to what replaces the join, or leaves it NULL. */
static int hoist_one_row(struct lifting *l, struct plan *left, struct plan *right,
                         struct plan **out)
{
    if (right->kind == PLAN_PROJECT) {
        TRY(hoist_one_row(l, left, right->input, out));
        if (!*out)
            return 0;
        right->input = *out;
        *out = right;
        return edit_hand_on(l->o, right, left->columns, left->column_count);
    }
    if (right->kind == PLAN_VALUES && !right->column_count)
        *out = left;
    if (right->kind != PLAN_AGGREGATE || !can_lift_through_groups(right, l->outer))
        return 0;
    TRY(lift(l, &right));
    return edit_place(l->o, out, aggregate_join_groups(l->o, left, right, &l->lifted));
}

/* Whether a side has a row does not depend on its order, its columns, or a limit of at least one.
 */
static void strip_to_existence(struct plan *join)
{
    if (join->join.kind != JOIN_MARK || join->join.test || join->join.condition)
        return;
    for (struct plan *right = join->right;; right = join->right = right->input) {
        bool keeps_a_row = right->kind == PLAN_LIMIT && right->limit.count && !right->limit.offset;
        if (right->kind != PLAN_PROJECT && right->kind != PLAN_SORT && !keeps_a_row)
            return;
    }
}

/* generate_series() in FROM, which can run on the left side's rows themselves. */
static bool is_bare_series(const struct plan *plan)
{
    return plan->kind == PLAN_SERIES && plan->input->kind == PLAN_VALUES &&
           plan_is_one_row(plan->input) && !plan->input->column_count;
}

static int decorrelate_join(struct optimizer *o, struct plan **link)
{
    struct plan *join = *link, *hoisted = NULL;
    struct lifting l = { o, id_set_given_by(o, join->input) };
    if (!l.outer)
        return edit_failure(o);

    strip_to_existence(join);
    join->join.dependent = tree_reads_any(join->right, l.outer);
    if (!join->join.dependent)
        return 0;
    if (is_bare_series(join->right) && join->join.kind == JOIN_INNER) {
        struct conjuncts conditions = { 0 };
        join->right->input = join->input;
        TRY(edit_refresh(o, join->right));
        TRY(conjuncts_add(&o->exprs, &conditions, join->join.condition));
        return edit_place(o, link, edit_filter(o, join->right, &conditions));
    }
    if (plan_is_one_row(join->right) && join_gives_right(join->join.kind) && !join->join.condition)
        TRY(hoist_one_row(&l, join->input, join->right, &hoisted));
    if (hoisted) {
        *link = hoisted;
        return 0;
    }
    if (!can_lift(join->right, l.outer, false))
        return 0;

    TRY(lift(&l, &join->right));
    TRY(conjuncts_add(&o->exprs, &l.lifted, join->join.condition));
    join->join.dependent = false;
    return conjuncts_join(&o->exprs, &l.lifted, &join->join.condition);
}

/* A scalar subquery that reads nothing of its left side is one row, which can join anywhere. */
static int free_single(struct optimizer *o, struct plan *join)
{
    if (join->join.kind != JOIN_SINGLE || join->join.dependent || join->join.condition)
        return 0;

    join->join.kind = JOIN_INNER;
    if (plan_is_one_row(join->right))
        return 0;
    struct plan *one_row = edit_operator(o, PLAN_VALUES, NULL);
    if (one_row)
        one_row->values.row_count = 1;
    return edit_place(o, &join->right, edit_join(o, JOIN_SINGLE, one_row, join->right, NULL));
}

int decorrelate(struct optimizer *o, struct plan **link)
{
    if (!*link)
        return 0;

    TRY(decorrelate(o, &(*link)->input));
    TRY(decorrelate(o, &(*link)->right));
    if ((*link)->kind == PLAN_JOIN && (*link)->join.dependent)
        TRY(decorrelate_join(o, link));
    if ((*link)->kind == PLAN_JOIN)
        TRY(free_single(o, *link));
    return edit_refresh(o, *link);
}
