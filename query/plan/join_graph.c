#include "query/plan/join_graph.h"

#include "query/plan/access.h"
#include "query/plan/join_size.h"

struct builder {
    struct join_graph *graph;
    struct planner *planner;
    size_t promised; /* the relations that the joins taken so far will have */
    struct conjuncts conjuncts;
};

static bool is_volatile(const struct expr *expr)
{
    return expr && expr->is_volatile;
}

static bool may_move(const struct planner *p, const struct plan *plan)
{
    if (!p->settings->optimizer)
        return false;
    if (plan->kind == PLAN_FILTER)
        return !is_volatile(plan->filter.condition) && may_move(p, plan->input);
    return plan->kind == PLAN_JOIN && plan->join.kind != JOIN_FULL &&
           !is_volatile(plan->join.condition) && !is_volatile(plan->join.test);
}

bool join_graph_starts_at(const struct planner *planner, const struct plan *plan)
{
    return plan->kind == PLAN_JOIN || may_move(planner, plan);
}

static int add_relation(struct builder *b, struct plan *plan, const struct plan *join)
{
    struct join_graph *g = b->graph;
    struct relation relation = { .plan = plan, .join = join };

    if (join)
        g->attached |= relation_bit(g->relation_count);
    if (!ARENA_PUSH(b->planner->arena, g->relations, g->relation_count, relation))
        return error_memory(b->planner->err);
    return 0;
}

/* A scalar subquery that decorrelate() has made a relation of one row, whose value can be a key. */
static bool is_scalar(const struct plan *plan)
{
    return plan->kind == PLAN_JOIN && plan->join.kind == JOIN_SINGLE &&
           plan->input->kind == PLAN_VALUES && plan_is_one_row(plan->input);
}

static int take_apart(struct builder *b, struct plan *plan)
{
    struct expr_builder *exprs = b->planner->exprs;

    if (b->promised == GRAPH_MAX_RELATIONS || !may_move(b->planner, plan) ||
        (b->promised > 1 && is_scalar(plan)))
        return add_relation(b, plan, NULL);
    b->promised += plan->kind == PLAN_JOIN;
    TRY(take_apart(b, plan->input));
    if (plan->kind == PLAN_FILTER)
        return conjuncts_add(exprs, &b->conjuncts, plan->filter.condition);
    if (plan->join.kind != JOIN_INNER)
        return add_relation(b, plan->right, plan);
    TRY(take_apart(b, plan->right));
    return conjuncts_add(exprs, &b->conjuncts, plan->join.condition);
}

/* All are planned before any is numbered, since they may hold graphs of their own. */
static int plan_relations(struct join_graph *g)
{
    struct planner *p = g->planner;

    for (size_t i = 0; i < g->relation_count; i++)
        TRY(planner_plan(p, &g->relations[i].plan));
    for (size_t i = 0; i < g->relation_count; i++) {
        const struct plan *plan = g->relations[i].plan, *join = g->relations[i].join;
        planner_cap(p, plan);
        for (size_t c = 0; c < plan->column_count; c++)
            p->relations[plan->columns[c].id] = i;
        if (join && join->join.kind == JOIN_MARK) {
            column_id mark = join->columns[join->column_count - 1].id;
            p->relations[mark] = i;
            p->columns[mark] = estimate_unknown(NULL, 2);
        }
    }
    return 0;
}

relation_set join_graph_relations(const struct join_graph *g, const struct expr *expr)
{
    if (!expr)
        return 0;
    if (expr->kind == EXPR_COLUMN)
        return relation_bit(g->planner->relations[expr->column.id]);

    relation_set set = 0;
    for (size_t i = 0; i < expr->arg_count; i++)
        set |= join_graph_relations(g, expr->args[i]);
    return set;
}

static void connect(struct join_graph *g, relation_set set)
{
    for (size_t i = 0; i < g->relation_count; i++)
        if (set & relation_bit(i))
            g->relations[i].neighbours |= set & ~relation_bit(i);
}

/* Also notes what the filter could act on. */
relation_set join_graph_reach(struct join_graph *g, const struct expr *key)
{
    relation_set set = join_graph_relations(g, key);
    if (!set || !relation_alone(set))
        return 0;

    struct relation *relation = &g->relations[__builtin_ctzll(set)];
    struct exposure exposure = early_filter_exposure(g->planner, relation->plan, key);
    if (exposure.cost >= relation->exposure.cost && exposure.rows > 0)
        relation->exposure = exposure;
    return exposure.rows > 0 ? set : 0;
}

static int split_condition(struct join_graph *g, struct relation *relation, relation_set self,
                           const struct expr *conjunct)
{
    struct planner *p = g->planner;
    bool nulls_match;
    const struct expr *equality = conjunct_equality(conjunct, &nulls_match);

    for (size_t right = 0; equality && !equality->is_volatile && right < 2; right++) {
        struct join_key key = { equality->args[!right], equality->args[right], nulls_match };
        relation_set left = join_graph_relations(g, key.left);
        if (!left || left & self || join_graph_relations(g, key.right) != self)
            continue;
        return ARENA_PUSH(p->arena, relation->keys, relation->key_count, key)
                   ? 0
                   : error_memory(p->err);
    }
    return conjuncts_add(p->exprs, &relation->conditions, conjunct);
}

static int describe_attached(struct join_graph *g, size_t index)
{
    struct relation *relation = &g->relations[index];
    const struct plan *join = relation->join;
    relation_set self = relation_bit(index);
    struct conjuncts all = { 0 };

    TRY(conjuncts_add(g->planner->exprs, &all, join->join.condition));
    for (size_t i = 0; i < all.count; i++)
        TRY(split_condition(g, relation, self, all.items[i]));
    relation->needs =
        (join_graph_relations(g, join->join.condition) | join_graph_relations(g, join->join.test)) &
        ~self;
    connect(g, relation->needs | self);
    join_size_attached(g, relation);
    return 0;
}

static struct equal_class *find_class(struct join_graph *g, const struct expr *expr)
{
    for (size_t i = 0; i < g->class_count; i++) {
        struct equal_class *class = &g->classes[i];
        for (size_t m = 0; m < class->member_count && !class->nulls_match; m++)
            if (class->members[m].expr->hash == expr->hash &&
                expr_equal(class->members[m].expr, expr))
                return class;
    }
    return NULL;
}

static int add_member(struct join_graph *g, struct equal_class *class, const struct expr *expr)
{
    struct planner *p = g->planner;
    struct class_member member = { expr, join_graph_relations(g, expr),
                                   estimate_expr(p->columns, expr) };

    if (class->nulls_match)
        member.estimate.null_share = 0;
    class->relations |= member.relation;
    return ARENA_PUSH(p->arena, class->members, class->member_count, member) ? 0
                                                                             : error_memory(p->err);
}

static int add_equality(struct join_graph *g, const struct expr *const *sides, bool nulls_match)
{
    struct equal_class *a = nulls_match ? NULL : find_class(g, sides[0]);
    struct equal_class *b = nulls_match ? NULL : find_class(g, sides[1]);

    if (!a && !b) {
        struct equal_class class = { .nulls_match = nulls_match };
        TRY(add_member(g, &class, sides[0]));
        TRY(add_member(g, &class, sides[1]));
        if (!ARENA_PUSH(g->planner->arena, g->classes, g->class_count, class))
            return error_memory(g->planner->err);
    } else if (!a || !b) {
        TRY(add_member(g, a ? a : b, sides[a != NULL]));
    } else if (a != b) {
        for (size_t i = 0; i < b->member_count; i++)
            TRY(add_member(g, a, b->members[i].expr));
        *b = g->classes[--g->class_count];
    }
    return 0;
}

static int add_conjunct(struct join_graph *g, const struct expr *expr)
{
    struct planner *p = g->planner;
    struct graph_conjunct conjunct = { .expr = expr, .needs = join_graph_relations(g, expr) };
    bool nulls_match;
    const struct expr *equality = conjunct_equality(expr, &nulls_match);

    if (equality) {
        relation_set left = join_graph_relations(g, equality->args[0]);
        relation_set right = join_graph_relations(g, equality->args[1]);
        bool splits = left && right && !(left & right);
        if (splits && relation_alone(left) && relation_alone(right) &&
            !(conjunct.needs & g->attached))
            return add_equality(g, equality->args, nulls_match);
        conjunct.sides[0] = splits ? left : 0;
        conjunct.sides[1] = splits ? right : 0;
    }
    connect(g, conjunct.needs);
    conjunct.selectivity = join_size_selectivity(g, expr);
    conjunct.cost = access_expr_cost(expr);
    return ARENA_PUSH(p->arena, g->conjuncts, g->conjunct_count, conjunct) ? 0
                                                                           : error_memory(p->err);
}

static void describe_class(struct join_graph *g, struct equal_class *class)
{
    connect(g, class->relations);
    for (size_t i = 0; i < class->member_count && !class->nulls_match; i++) {
        struct class_member *member = &class->members[i];
        g->relations[__builtin_ctzll(member->relation)].sorted_keys += member->estimate.sorted;
        member->reached = join_graph_reach(g, member->expr);
        if (member->expr->kind == EXPR_COLUMN)
            g->planner->classes[member->expr->column.id] =
                (struct class_tag){ g->relations, class };
    }
}

static relation_set component_of(const struct join_graph *g, size_t index)
{
    relation_set found = relation_bit(index), visited = 0;

    while (found != visited) {
        size_t next = __builtin_ctzll(found & ~visited);
        visited |= relation_bit(next);
        found |= g->relations[next].neighbours;
    }
    return found;
}

/* The smallest free relation of the set, if it has any; else its first. */
static size_t smallest_of(const struct join_graph *g, relation_set set)
{
    relation_set free = set & ~g->attached;
    size_t best = __builtin_ctzll(free ? free : set);

    for (size_t i = best; i < g->relation_count; i++)
        if (free & relation_bit(i) && g->relations[i].plan->rows < g->relations[best].plan->rows)
            best = i;
    return best;
}

/* Allows the cross products that cannot be avoided, where they are smallest. */
static void connect_components(struct join_graph *g)
{
    relation_set joined = component_of(g, 0);

    for (size_t i = 1; i < g->relation_count; i++) {
        if (joined & relation_bit(i))
            continue;
        relation_set other = component_of(g, i);
        connect(g, relation_bit(smallest_of(g, joined)) | relation_bit(smallest_of(g, other)));
        joined |= other;
    }
}

int join_graph_build(struct planner *p, struct plan *top, struct join_graph *g)
{
    struct builder b = { g, p, 1 };

    *g = (struct join_graph){ .planner = p, .fixed = !p->settings->optimizer };
    if (may_move(p, top)) {
        TRY(take_apart(&b, top));
    } else {
        TRY(add_relation(&b, top->input, NULL));
        TRY(add_relation(&b, top->right, top));
    }
    TRY(plan_relations(g));

    for (size_t i = 0; i < g->relation_count; i++)
        if (g->relations[i].join)
            TRY(describe_attached(g, i));
    for (size_t i = 0; i < b.conjuncts.count; i++)
        TRY(add_conjunct(g, b.conjuncts.items[i]));
    for (size_t i = 0; i < g->class_count; i++)
        describe_class(g, &g->classes[i]);
    for (size_t i = 0; i < g->conjunct_count; i++)
        if (!g->conjuncts[i].needs)
            g->conjuncts[i].needs = relation_bit(0);
    connect_components(g);
    return join_size_find_composites(g);
}

static bool tested_within(const struct graph_conjunct *conjunct, relation_set set)
{
    return !(conjunct->needs & ~set) && !relation_alone(set);
}

bool join_graph_tests(const struct graph_conjunct *conjunct, relation_set a, relation_set b)
{
    return tested_within(conjunct, a | b) && !tested_within(conjunct, a) &&
           !tested_within(conjunct, b);
}

bool join_graph_splits(const struct graph_conjunct *conjunct, relation_set a, relation_set b)
{
    const relation_set *sides = conjunct->sides;

    return sides[0] && (!(sides[0] & ~a || sides[1] & ~b) || !(sides[0] & ~b || sides[1] & ~a));
}
