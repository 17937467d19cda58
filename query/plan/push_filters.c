/* A volatile conjunct is still evaluated once for each of the same rows. One that can fail may meet
 * rows that a join would have dropped, but stays behind the conjuncts that were written before it
 * on the same rows. */
#include "query/plan/inference.h"
#include "query/plan/logical.h"

/* A conjunct passes a projection or an aggregate only if it stays this small, in nodes. */
enum { MAX_GROWN_SIZE = 1000 };

/* Replaces the plan with one that gives only its rows that pass `above`. */
static int push(struct optimizer *o, struct plan **link, struct conjuncts above);

/* Pushes `down` into the input, and filters the result by `staying`. */
static int descend(struct optimizer *o, struct plan **link, struct conjuncts down,
                   struct conjuncts staying)
{
    if ((*link)->input)
        TRY(push(o, &(*link)->input, down));
    TRY(edit_refresh(o, *link));
    return edit_place(o, link, edit_filter(o, *link, &staying));
}

static int add_all(struct optimizer *o, struct conjuncts *list, const struct conjuncts *more)
{
    for (size_t i = 0; i < more->count; i++)
        TRY(infer_conjuncts(o, list, more->items[i]));
    return 0;
}

/* Moves from `list` to `moved` the conjuncts that read none of `barred`. */
static int take_clear_of(struct optimizer *o, struct conjuncts *list, const struct id_set *barred,
                         struct conjuncts *moved)
{
    struct conjuncts rest = { 0 };

    for (size_t i = 0; i < list->count; i++) {
        const struct expr *conjunct = list->items[i];
        bool moves = !conjunct->is_volatile && !expr_reads_any(conjunct, barred);
        TRY(moves ? infer_conjuncts(o, moved, conjunct)
                  : conjuncts_add(&o->exprs, &rest, conjunct));
    }
    *list = rest;
    return 0;
}

static size_t grown_size(const struct substitution *s, const struct expr *expr)
{
    size_t size = 1;

    if (expr->kind == EXPR_COLUMN && expr->column.id < s->id_count && s->by_id[expr->column.id])
        return s->by_id[expr->column.id]->size;
    for (size_t i = 0; i < expr->arg_count; i++)
        size += grown_size(s, expr->args[i]);
    return size;
}

/* Pushes through an operator whose first `count` columns are `exprs` of one input row, and the same
 * for all the input rows that made an output row. `exprs[i]` is NULL where that is not so. */
static int push_past_exprs(struct optimizer *o, struct plan **link, struct conjuncts above,
                           const struct expr *const *exprs, size_t count)
{
    const struct plan *plan = *link;
    struct id_set *open = id_set_of(o, NULL, 0), *barred = id_set_given_by(o, plan);
    struct conjuncts passing = { 0 }, down = { 0 };
    struct substitution s;
    if (!open || !barred)
        return edit_failure(o);

    TRY(substitution_init(&s, o));
    for (size_t i = 0; i < count; i++) {
        if (!exprs[i] || exprs[i]->is_volatile)
            continue;
        s.by_id[plan->columns[i].id] = exprs[i];
        mask_set(open->bits, plan->columns[i].id);
        mask_clear(barred->bits, plan->columns[i].id);
    }
    TRY(take_clear_of(o, &above, barred, &passing));
    for (size_t i = 0; i < above.count; i++)
        TRY(infer_from_branches(o, above.items[i], open, &passing));

    for (size_t i = 0; i < passing.count; i++) {
        const struct expr *conjunct = passing.items[i];
        if (grown_size(&s, conjunct) > MAX(MAX_GROWN_SIZE, conjunct->size)) {
            TRY(conjuncts_add(&o->exprs, &above, conjunct));
            continue;
        }
        conjunct = substitute(&s, conjunct);
        TRY(conjunct ? infer_conjuncts(o, &down, conjunct) : edit_failure(o));
    }
    return descend(o, link, down, above);
}

/* A condition on a key drops whole groups, unless some grouping set lacks that key. A set of no
 * keys has its group whatever comes. */
static int push_past_groups(struct optimizer *o, struct plan **link, struct conjuncts above)
{
    const struct plan *plan = *link;
    size_t key_count = plan->aggregate.key_count;
    const struct expr **keys =
        edit_concat(o, plan->aggregate.keys, key_count, NULL, 0, sizeof *keys);
    bool has_keys = key_count > 0;
    if (!keys)
        return edit_failure(o);

    for (size_t s = 0; s < plan->aggregate.set_count; s++) {
        has_keys &= plan->aggregate.sets[s] != 0;
        for (size_t i = 0; i < key_count; i++)
            keys[i] = plan->aggregate.sets[s] >> i & 1 ? keys[i] : NULL;
    }
    if (!has_keys)
        return descend(o, link, (struct conjuncts){ 0 }, above);
    return push_past_exprs(o, link, above, keys, key_count);
}

/* Only a condition on the partition keys leaves a window's other rows as they were. */
static int push_past_own_columns(struct optimizer *o, struct plan **link, struct conjuncts above)
{
    const struct plan *plan = *link;
    struct conjuncts down = { 0 };
    struct id_set *barred = plan->kind == PLAN_WINDOW
                                ? id_set_given_by(o, plan)
                                : id_set_of(o, &plan->columns[plan->column_count - 1], 1);
    if (!barred)
        return edit_failure(o);

    for (size_t i = 0; plan->kind == PLAN_WINDOW && i < plan->window.partition_count; i++)
        mask_clear(barred->bits, plan->window.keys[i].column);
    TRY(take_clear_of(o, &above, barred, &down));
    return descend(o, link, down, above);
}

static int push_into_branch(struct optimizer *o, const struct plan *plan, struct plan **branch,
                            const column_id *sources, struct conjuncts above)
{
    struct conjuncts down = { 0 };
    struct substitution s;

    if (above.count)
        TRY(substitution_init(&s, o));
    for (size_t i = 0; above.count && i < plan->column_count; i++)
        TRY(substitution_rename(&s, &plan->columns[i], sources[i]));
    for (size_t i = 0; i < above.count; i++) {
        const struct expr *conjunct = substitute(&s, above.items[i]);
        TRY(conjunct ? infer_conjuncts(o, &down, conjunct) : edit_failure(o));
    }
    return push(o, branch, down);
}

static bool has_no_rows(const struct plan *plan)
{
    while (plan->kind == PLAN_PROJECT || plan->kind == PLAN_FILTER)
        plan = plan->input;
    return plan->kind == PLAN_VALUES && !plan->values.row_count;
}

static int drop_empty_branch(struct optimizer *o, struct plan **link)
{
    const struct plan *plan = *link;

    if (has_no_rows(plan->right))
        return edit_place(o, link, edit_rename(o, plan->input, plan->merge.from_input, plan));
    if (has_no_rows(plan->input))
        return edit_place(o, link, edit_rename(o, plan->right, plan->merge.from_right, plan));
    return 0;
}

/* An OR over several tables gives each a filter of its own, and stays to decide. */
static int filter_joined_tables(struct optimizer *o, struct plan **link,
                                const struct conjuncts *list)
{
    struct plan *plan = *link;
    struct conjuncts implied = { 0 };

    if (plan->kind == PLAN_JOIN) {
        if (plan->join.kind != JOIN_FULL)
            TRY(filter_joined_tables(o, &plan->input, list));
        return plan->join.kind == JOIN_INNER ? filter_joined_tables(o, &plan->right, list) : 0;
    }
    const struct id_set *given = id_set_given_by(o, plan);
    if (!given)
        return edit_failure(o);
    for (size_t i = 0; i < list->count; i++)
        TRY(infer_from_branches(o, list->items[i], given, &implied));
    return edit_place(o, link, edit_filter(o, plan, &implied));
}

static bool has_or(const struct conjuncts *list)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i]->kind == EXPR_OR)
            return true;
    return false;
}

/* A mark that must be true makes a semi join. One that must be false makes an anti join, unless it
 * has a test and so may be NULL. A projection supplies the mark to whatever else reads it. */
static int mark_to_filtering_join(struct optimizer *o, struct plan **link, struct conjuncts above)
{
    struct plan *join = *link;
    const struct plan_column mark = join->columns[join->column_count - 1];

    for (size_t i = 0; i < above.count; i++) {
        bool negated = above.items[i]->kind == EXPR_NOT;
        const struct expr *column = negated ? above.items[i]->args[0] : above.items[i];
        if (column->kind != EXPR_COLUMN || column->column.id != mark.id ||
            (negated && join->join.test))
            continue;

        struct conjuncts conditions = { 0 };
        TRY(conjuncts_add(&o->exprs, &conditions, join->join.condition));
        TRY(conjuncts_add(&o->exprs, &conditions, join->join.test));
        TRY(conjuncts_join(&o->exprs, &conditions, &join->join.condition));
        join->join.kind = negated ? JOIN_ANTI : JOIN_SEMI;
        join->join.test = NULL;
        TRY(edit_refresh(o, join));
        TRY(edit_place(o, link, edit_project(o, join, &mark, 1)));
        if (!((*link)->project.exprs[0] = edit_integer(o, TYPE_BOOLEAN, !negated)))
            return edit_failure(o);
        return edit_hand_on(o, *link, join->columns, join->column_count);
    }
    return 0;
}

/* A left join whose right column must be NULL, though no match has NULL there, is an anti join. A
 * projection supplies the NULLs. */
static int left_to_anti_join(struct optimizer *o, struct plan **link, struct conjuncts above)
{
    struct plan *join = *link;
    const struct plan *right = join->right;
    struct conjuncts own = { 0 };
    bool unmatched = false;

    for (size_t i = 0; !unmatched && i < above.count; i++) {
        const struct expr *test = above.items[i];
        if (test->kind != EXPR_IS_NULL || test->args[0]->kind != EXPR_COLUMN)
            continue;
        int place = plan_find_column(right, test->args[0]->column.id);
        const struct id_set *column = id_set_of(o, right->columns + MAX(place, 0), place >= 0);
        if (!own.count)
            TRY(conjuncts_add(&o->exprs, &own, join->join.condition));
        if (!column)
            return edit_failure(o);
        unmatched = infer_rejects_nulls(&own, column);
    }
    if (!unmatched)
        return 0;

    struct plan_column *nulls = right->columns;
    join->join.kind = JOIN_ANTI;
    TRY(edit_refresh(o, join));
    TRY(edit_place(o, link, edit_project(o, join, nulls, right->column_count)));
    for (size_t i = 0; i < right->column_count; i++)
        if (!((*link)->project.exprs[i] =
                  expr_constant(&o->exprs, nulls[i].type, (struct value){ .is_null = true })))
            return edit_failure(o);
    return edit_hand_on(o, *link, join->columns, join->column_count);
}

/* A side's NULL-extended rows need not be made if a condition above would drop them. */
static void narrow_outer_join(struct plan *join, const struct conjuncts *above,
                              struct id_set **left, struct id_set **right)
{
    if (join->join.kind == JOIN_FULL && infer_rejects_nulls(above, *right)) {
        struct id_set *set = *left;
        struct plan *side = join->input;
        *left = *right, *right = set;
        join->input = join->right, join->right = side;
        join->join.kind = JOIN_LEFT;
    } else if (join->join.kind == JOIN_FULL && infer_rejects_nulls(above, *left)) {
        join->join.kind = JOIN_LEFT;
    }
    if (join->join.kind == JOIN_LEFT && infer_rejects_nulls(above, *right))
        join->join.kind = JOIN_INNER;
}

/* The same under a join that drops the rows of this side which fail its condition. */
static int narrow_joins_under(struct optimizer *o, struct plan *plan, const struct conjuncts *own)
{
    if (plan->kind == PLAN_FILTER)
        return narrow_joins_under(o, plan->input, own);
    if (plan->kind != PLAN_JOIN)
        return 0;

    if (plan->join.kind == JOIN_LEFT || plan->join.kind == JOIN_FULL) {
        struct id_set *left = id_set_given_by(o, plan->input);
        struct id_set *right = id_set_given_by(o, plan->right);
        if (!left || !right)
            return edit_failure(o);
        narrow_outer_join(plan, own, &left, &right);
    }
    if (plan->join.kind != JOIN_FULL)
        TRY(narrow_joins_under(o, plan->input, own));
    return plan->join.kind == JOIN_INNER ? narrow_joins_under(o, plan->right, own) : 0;
}

/* Conditions from above reach a side whose rows are never NULL-extended. The join's own reach a
 * side whose unmatched rows it drops. */
static int push_into_join(struct optimizer *o, struct plan **link, struct conjuncts above)
{
    struct plan *join = *link;
    struct id_set *left = id_set_given_by(o, join->input), *right = id_set_given_by(o, join->right);
    struct conjuncts own = { 0 }, to_left = { 0 }, to_right = { 0 };
    if (!left || !right)
        return edit_failure(o);

    narrow_outer_join(join, &above, &left, &right);
    enum join_kind kind = join->join.kind;
    if (kind == JOIN_MARK)
        mask_set(right->bits, join->columns[join->column_count - 1].id);
    TRY(infer_conjuncts(o, &own, join->join.condition));
    if (kind == JOIN_INNER) {
        const struct id_set *both = id_set_given_by(o, join);
        struct conjuncts movable = above;
        above = (struct conjuncts){ 0 };
        for (size_t i = 0; i < movable.count; i++)
            TRY(infer_conjuncts(o, movable.items[i]->is_volatile ? &above : &own,
                                movable.items[i]));
        TRY(both ? infer_across_equalities(o, &own, &own, both, &own) : edit_failure(o));
    } else if (kind != JOIN_FULL) {
        TRY(take_clear_of(o, &above, right, &to_left));
        TRY(infer_across_equalities(o, &own, &to_left, right, &to_right));
    }
    if (kind == JOIN_INNER || kind == JOIN_SEMI)
        TRY(take_clear_of(o, &own, right, &to_left));
    if (kind != JOIN_FULL)
        TRY(take_clear_of(o, &own, left, &to_right));

    if (own.count && (kind == JOIN_INNER || kind == JOIN_SEMI))
        TRY(narrow_joins_under(o, join->input, &own));
    if (own.count && kind != JOIN_FULL)
        TRY(narrow_joins_under(o, join->right, &own));
    if (has_or(&above))
        TRY(filter_joined_tables(o, link, &above));
    if (kind == JOIN_INNER && has_or(&own))
        TRY(filter_joined_tables(o, link, &own));
    TRY(conjuncts_join(&o->exprs, &own, &join->join.condition));
    TRY(push(o, &join->right, to_right));
    return descend(o, link, to_left, above);
}

static bool is_never_true(const struct conjuncts *list)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i]->kind == EXPR_CONSTANT) /* infer_conjuncts() leaves out the true ones */
            return true;
    return false;
}

static int replace_with_no_rows(struct optimizer *o, struct plan **link)
{
    struct plan *empty = edit_operator(o, PLAN_VALUES, NULL);
    if (!empty)
        return edit_failure(o);

    empty->column_count = (*link)->column_count;
    empty->columns = (*link)->columns;
    *link = empty;
    return 0;
}

static int push(struct optimizer *o, struct plan **link, struct conjuncts above)
{
    struct conjuncts none = { 0 }, down = { 0 };

    if (is_never_true(&above))
        return replace_with_no_rows(o, link);
    if ((*link)->kind == PLAN_JOIN && (*link)->join.kind == JOIN_MARK)
        TRY(mark_to_filtering_join(o, link, above));
    if ((*link)->kind == PLAN_JOIN && (*link)->join.kind == JOIN_LEFT)
        TRY(left_to_anti_join(o, link, above));

    struct plan *plan = *link;
    switch (plan->kind) {
    case PLAN_FILTER:
        TRY(infer_conjuncts(o, &down, plan->filter.condition));
        TRY(add_all(o, &down, &above));
        *link = plan->input;
        return push(o, link, down);
    case PLAN_PROJECT:
        if (!above.count)
            break;
        return push_past_exprs(o, link, above, plan->project.exprs, plan->column_count);
    case PLAN_AGGREGATE:
        return push_past_groups(o, link, above);
    case PLAN_SORT:
        return descend(o, link, above, none);
    case PLAN_WINDOW:
    case PLAN_SERIES:
        return push_past_own_columns(o, link, above);
    case PLAN_JOIN:
        return push_into_join(o, link, above);
    case PLAN_UNION:
        TRY(push_into_branch(o, plan, &plan->input, plan->merge.from_input, above));
        TRY(push_into_branch(o, plan, &plan->right, plan->merge.from_right, above));
        return drop_empty_branch(o, link);
    case PLAN_RECURSIVE:
        TRY(push(o, &plan->right, none));
        break;
    default:
        break;
    }
    return descend(o, link, none, above);
}

int push_filters(struct optimizer *o, struct plan **link)
{
    return push(o, link, (struct conjuncts){ 0 });
}
