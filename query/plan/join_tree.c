#include "query/plan/join_tree.h"

#include "query/plan/access.h"
#include "query/plan/join_order.h"

static int add_key(struct planner *p, struct plan *join, struct join_key key)
{
    return ARENA_PUSH(p->arena, join->join.keys, join->join.key_count, key) ? 0
                                                                            : error_memory(p->err);
}

/* That of the largest relation, which probes and so has its columns at hand. */
static const struct class_member *main_member(const struct join_graph *g,
                                              const struct equal_class *class, relation_set set)
{
    const struct class_member *best = NULL;
    double most = -1;

    for (size_t i = 0; i < class->member_count; i++) {
        const struct class_member *member = &class->members[i];
        double rows = g->relations[__builtin_ctzll(member->relation)].plan->rows;
        if (member->relation & set && rows > most) {
            best = member;
            most = rows;
        }
    }
    return best;
}

/* One key makes the whole class equal, if the members on each side are so already. They are once
 * two relations have met; those of a lone relation each need a key. */
static int add_class_keys(const struct join_graph *g, const struct equal_class *class,
                          const struct join_order *order, struct plan *join)
{
    relation_set on_left = class->relations & order->probe->set;
    relation_set on_right = class->relations & order->build->set;
    if (!on_left || !on_right)
        return 0;

    const struct class_member *left = main_member(g, class, on_left);
    const struct class_member *right = main_member(g, class, on_right);
    TRY(add_key(g->planner, join,
                (struct join_key){ left->expr, right->expr, class->nulls_match }));
    for (size_t i = 0; i < class->member_count; i++) {
        const struct class_member *member = &class->members[i];
        if (member != left && member->relation == on_left)
            TRY(add_key(g->planner, join, (struct join_key){ member->expr, right->expr }));
        if (member != right && member->relation == on_right)
            TRY(add_key(g->planner, join, (struct join_key){ left->expr, member->expr }));
    }
    return 0;
}

static int add_conjunct_key(struct planner *p, const struct graph_conjunct *conjunct,
                            const struct join_order *order, struct plan *join)
{
    bool nulls_match, flipped = conjunct->sides[0] & order->build->set;
    const struct expr *const *sides = conjunct_equality(conjunct->expr, &nulls_match)->args;

    return add_key(p, join, (struct join_key){ sides[flipped], sides[!flipped], nulls_match });
}

static int attach(const struct join_graph *g, const struct join_order *order, struct plan *join)
{
    const struct relation *relation = order->attached;
    bool flipped = join->right != relation->plan;

    for (size_t i = 0; i < relation->key_count; i++) {
        struct join_key key = relation->keys[i];
        TRY(add_key(g->planner, join,
                    flipped ? (struct join_key){ key.right, key.left, key.nulls_match } : key));
    }
    join->join.test = relation->join->join.test;
    return conjuncts_join(g->planner->exprs, &relation->conditions, &join->join.condition);
}

static int list_columns(struct planner *p, const struct join_order *order, struct plan *join)
{
    enum join_kind kind = order->kind;
    size_t left = join_gives_left(kind) ? join->input->column_count : 0;
    size_t right = join_gives_right(kind) ? join->right->column_count : 0;

    join->column_count = left + right + (kind == JOIN_MARK);
    if (!(join->columns = ARENA_NEW(p->arena, struct plan_column, join->column_count)))
        return error_memory(p->err);
    for (size_t i = 0; i < left + right; i++)
        join->columns[i] = i < left ? join->input->columns[i] : join->right->columns[i - left];
    if (kind == JOIN_MARK) {
        const struct plan *written = order->attached->join;
        join->columns[left] = written->columns[written->column_count - 1];
    }
    return 0;
}

/* Where a key loses some of its values, its table loses their rows. */
static void keep_matched(struct planner *p, const struct plan *side, column_id key,
                         const struct column_estimate *before)
{
    double rows = before->origin_rows_left * p->columns[key].distinct / before->distinct;

    p->columns[key].origin_rows_left = MAX(rows, 1);
    for (size_t i = 0; before->origin && i < side->column_count; i++) {
        struct column_estimate *column = &p->columns[side->columns[i].id];
        if (column->origin != before->origin || side->columns[i].id == key)
            continue;
        estimate_follow(column, before, &p->columns[key]);
        estimate_cap(column, rows);
    }
}

static void equate_keys(struct planner *p, const struct plan *join, column_id left, column_id right)
{
    estimate_cap(&p->columns[left], join->input->rows);

    const struct column_estimate left_before = p->columns[left], right_before = p->columns[right];
    estimate_equate(&p->columns[left], &p->columns[right]);
    keep_matched(p, join->input, left, &left_before);
    keep_matched(p, join->right, right, &right_before);
}

static int estimate_keys(struct planner *p, struct plan *join)
{
    enum join_kind kind = join->join.kind;
    bool all_match = kind == JOIN_INNER || kind == JOIN_SEMI || kind == JOIN_RIGHT_SEMI;

    if (!(join->notes->columns = ARENA_NEW(p->arena, struct column_estimate, join->join.key_count)))
        return error_memory(p->err);
    for (size_t i = 0; i < join->join.key_count; i++) {
        const struct join_key *key = &join->join.keys[i];
        join->notes->columns[i] = estimate_expr(p->columns, key->right);
        if (all_match && key->left->kind == EXPR_COLUMN && key->right->kind == EXPR_COLUMN)
            equate_keys(p, join, key->left->column.id, key->right->column.id);
    }
    return 0;
}

static int add_filter(struct planner *p, const struct conjuncts *conjuncts, double rows,
                      struct plan **link)
{
    struct plan *filter = planner_create(p, PLAN_FILTER, *link);
    if (!filter)
        return error_memory(p->err);

    TRY(conjuncts_join(p->exprs, conjuncts, &filter->filter.condition));
    filter->notes->costs.input = access_expr_cost(filter->filter.condition);
    planner_finish(filter, rows);
    *link = filter;
    return 0;
}

static int build_tree(const struct join_graph *g, const struct join_order *order, struct plan **out)
{
    struct planner *p = g->planner;
    struct plan *probe, *join;
    struct conjuncts rest = { 0 };

    if (!order->probe) {
        *out = g->relations[__builtin_ctzll(order->set)].plan;
        return 0;
    }
    TRY(build_tree(g, order->probe, &probe));
    if (!(*out = join = planner_create(p, PLAN_JOIN, probe)))
        return error_memory(p->err);
    TRY(build_tree(g, order->build, &join->right));
    join->join.kind = order->kind;
    join->notes->costs = order->costs;
    join->notes->exchange_cost = order->exchange_cost;
    join->notes->filter_saving = NAN;
    join->notes->graph = g->relations;

    for (size_t i = 0; i < g->class_count; i++)
        TRY(add_class_keys(g, &g->classes[i], order, join));
    for (size_t i = 0; i < g->conjunct_count; i++) {
        const struct graph_conjunct *conjunct = &g->conjuncts[i];
        if (!join_graph_tests(conjunct, order->probe->set, order->build->set))
            continue;
        if (!order->attached && join_graph_splits(conjunct, order->probe->set, order->build->set))
            TRY(add_conjunct_key(p, conjunct, order, join));
        else
            TRY(conjuncts_add(p->exprs, &rest, conjunct->expr));
    }
    TRY(order->attached ? attach(g, order, join)
                        : conjuncts_join(p->exprs, &rest, &join->join.condition));
    TRY(list_columns(p, order, join));
    /* Down a probe side that only shrinks, the estimates stay good for grouping at any point. */
    planner_cap(p, join->right);
    if (order->rows > probe->rows)
        planner_cap(p, probe);
    TRY(estimate_keys(p, join));
    if (!order->attached || !rest.count) {
        planner_finish(join, order->rows);
        return 0;
    }
    const struct join_order *left =
        join->right == order->attached->plan ? order->probe : order->build;
    planner_finish(join, left->rows * order->attached->growth);
    return add_filter(p, &rest, order->rows, out);
}

int join_tree_plan(struct planner *planner, struct plan **link)
{
    struct join_graph graph;
    const struct join_order *order;

    TRY(join_graph_build(planner, *link, &graph));
    TRY(join_order_find(&graph, &order));
    return build_tree(&graph, order, link);
}
