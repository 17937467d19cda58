#include "query/plan/join_size.h"

#include "query/plan/access.h"
#include "query/scan/cost.h"

static struct link empty_link(void)
{
    struct link_side side = { 1, INFINITY, ~(relation_set)0 };

    return (struct link){ .all = { .match = 1, .sides = { side, side } } };
}

static void add_link_key(struct link *link, const struct expr *expr,
                         const struct column_estimate *const sides[2], const relation_set *reached,
                         bool is_composite)
{
    struct link_key key = { cost_of_key(expr->type), is_composite ? estimate_equal(sides, 2) : 0 };

    link->all.cost += key.cost;
    for (size_t i = 0; i < 2; i++) {
        double span = estimate_span(sides[i]);
        key.sides[i] = (struct link_side){ sides[i]->distinct, span, reached[i] };
        link->all.sides[i].distinct *= sides[i]->distinct;
        link->all.sides[i].span = link->key_count ? INFINITY : span;
        link->all.sides[i].reached &= reached[i];
    }
    if (link->key_count < LINK_MAX_KEYS)
        link->keys[link->key_count] = key;
    link->key_count++;
}

/* The share of rows that pass the conjuncts of one branch of an OR that read just `set`. */
static double branch_share(const struct join_graph *g, const struct expr *branch, relation_set set)
{
    double share = 1;

    for (size_t i = 0; branch->kind == EXPR_AND && i < branch->arg_count; i++)
        share *= branch_share(g, branch->args[i], set);
    if (branch->kind == EXPR_AND)
        return share;

    return join_graph_relations(g, branch) == set
               ? MAX(estimate_selectivity(g->planner->columns, branch), 1 / ROWS_CEILING)
               : 1;
}

/* What an OR implies about one relation alone is in that relation's filter already. */
double join_size_selectivity(const struct join_graph *g, const struct expr *conjunct)
{
    double share = estimate_selectivity(g->planner->columns, conjunct);
    if (conjunct->kind != EXPR_OR)
        return share;

    relation_set read = join_graph_relations(g, conjunct);
    for (relation_set rest = read & ~g->attached; rest && !relation_alone(read); rest &= rest - 1) {
        double implied = 0;
        for (size_t i = 0; i < conjunct->arg_count; i++)
            implied += (1 - implied) * branch_share(g, conjunct->args[i], rest & -rest);
        share /= implied;
    }
    return MIN(share, 1);
}

/* The rows given for a left row, which has `matches` on average and any with the chance `hit`. */
static double growth(enum join_kind kind, double matches, double hit)
{
    switch (kind) {
    case JOIN_INNER:
        return matches;
    case JOIN_SEMI:
        return hit;
    case JOIN_ANTI:
        return MAX(1 - hit, ANTI_JOIN_FLOOR);
    case JOIN_LEFT:
    case JOIN_FULL:
        return matches + 1 - hit;
    default:
        return 1;
    }
}

void join_size_attached(struct join_graph *g, struct relation *relation)
{
    const struct column_estimate *columns = g->planner->columns;
    struct column_estimate sides[ESTIMATE_MAX_KEYS][2];
    struct key_estimate left = { 0 }, right = { 0 };
    struct link *link = &relation->link;
    double rows = MAX(relation->plan->rows, 1), passing = 1;

    *link = empty_link();
    for (size_t i = 0; i < MIN(relation->key_count, ESTIMATE_MAX_KEYS); i++) {
        const struct join_key *key = &relation->keys[i];
        sides[i][0] = estimate_expr(columns, key->left);
        sides[i][1] = estimate_expr(columns, key->right);
        if (key->nulls_match)
            sides[i][0].null_share = sides[i][1].null_share = 0;
        key_estimate_add(&left, &sides[i][0]);
        key_estimate_add(&right, &sides[i][1]);
        relation_set reached[2] = { 0 };
        for (size_t side = 0; side < 2 && !key->nulls_match; side++)
            reached[side] = join_graph_reach(g, side ? key->right : key->left);
        add_link_key(link, key->left,
                     (const struct column_estimate *[]){ &sides[i][0], &sides[i][1] }, reached,
                     relation->key_count > 1);
    }
    for (size_t i = 0; i < relation->conditions.count; i++) {
        passing *= estimate_selectivity(columns, relation->conditions.items[i]);
        link->condition_cost += access_expr_cost(relation->conditions.items[i]);
    }
    link->all.match = estimate_match(&left, &right);

    double keys = estimate_distinct(&right, rows), matches = link->all.match * rows * passing;
    double hit = MIN(link->all.match * keys, 1) * (1 - pow(1 - passing, rows / keys));
    relation->growth = growth(relation->join->join.kind, matches, MIN(hit, matches));
}

/* The member that stands for the class among these relations: that with the fewest values. */
static const struct class_member *narrowest_member(const struct equal_class *class,
                                                   relation_set set, relation_set *reached)
{
    const struct class_member *best = NULL;

    for (size_t i = 0; i < class->member_count; i++) {
        const struct class_member *member = &class->members[i];
        if (!(member->relation & set))
            continue;
        if (!best || member->estimate.distinct < best->estimate.distinct)
            best = member;
        *reached |= member->reached ? member->relation : 0;
    }
    return best;
}

static int add_composite(struct join_graph *g, size_t a, size_t b)
{
    struct composite_key composite = { relation_bit(a) };
    struct relation *relation = &g->relations[b];
    struct key_estimate key_a = { 0 }, key_b = { 0 };
    relation_set both = relation_bit(a) | relation_bit(b), reached = 0;

    for (size_t i = 0; i < g->class_count; i++) {
        const struct equal_class *class = &g->classes[i];
        if ((class->relations & both) != both)
            continue;
        composite.classes |= UINT64_C(1) << i % 64;
        key_estimate_add(&key_a, &narrowest_member(class, relation_bit(a), &reached)->estimate);
        key_estimate_add(&key_b, &narrowest_member(class, relation_bit(b), &reached)->estimate);
    }
    if (key_a.count < 2)
        return 0;
    composite.dependence = estimate_dependence(&key_a, &key_b);
    for (size_t i = 0; i < relation->composite_count; i++) {
        struct composite_key *known = &relation->composites[i];
        if (known->classes == composite.classes && known->dependence == composite.dependence) {
            known->others |= composite.others;
            return 0;
        }
    }
    if (!ARENA_PUSH(g->planner->arena, relation->composites, relation->composite_count, composite))
        return error_memory(g->planner->err);
    return 0;
}

int join_size_find_composites(struct join_graph *g)
{
    for (size_t b = 1; b < g->relation_count && g->class_count > 1; b++)
        for (size_t a = 0; a < b; a++)
            if (g->relations[b].neighbours & relation_bit(a))
                TRY(add_composite(g, a, b));
    return 0;
}

static double class_selectivity(const struct equal_class *class, relation_set set)
{
    const struct column_estimate *members[GRAPH_MAX_RELATIONS];
    size_t count = 0;

    for (size_t i = 0; i < class->member_count && count < COUNT_OF(members); i++)
        if (class->members[i].relation & set)
            members[count++] = &class->members[i].estimate;
    return estimate_equal(members, count);
}

/* Among three relations with the same composite key, the third pair follows from the other two. */
static double composite_dependence(const struct relation *relation, relation_set set)
{
    double dependence = 1;
    uint64_t covered = 0;

    for (size_t i = 0; i < relation->composite_count; i++) {
        const struct composite_key *key = &relation->composites[i];
        if (set & key->others && __builtin_popcountll(key->classes & covered) < 2) {
            dependence *= key->dependence;
            covered |= key->classes;
        }
    }
    return dependence;
}

/* The keys by which a table is sorted rise together, as a calendar's days and weeks do. So where
 * the joins confine several of them, the narrowest range is taken to lie within the others. */
static double sorted_dependence(const struct join_graph *g, relation_set self, relation_set set)
{
    double product = 1, least = 1;

    for (const struct equal_class *class = g->classes; class < g->classes + g->class_count;
         class ++) {
        relation_set reached = 0;
        const struct class_member *own = narrowest_member(class, self, &reached);
        const struct class_member *other = narrowest_member(class, set & ~self, &reached);
        if (!own || !other || !own->estimate.sorted)
            continue;
        double share =
            MAX(estimate_overlap(&own->estimate, &other->estimate), 1 / own->estimate.domain);
        product *= share;
        least = MIN(least, share);
    }
    return least / product;
}

double join_size_rows(const struct join_graph *g, relation_set set)
{
    long double rows = 1; /* holds the product of any 64 tables */

    for (relation_set rest = set; rest; rest &= rest - 1) {
        const struct relation *relation = &g->relations[__builtin_ctzll(rest)];
        rows *= relation->join ? relation->growth : MAX(relation->plan->rows, 1);
        rows *= composite_dependence(relation, set);
        if (relation->sorted_keys > 1)
            rows *= sorted_dependence(g, rest & -rest, set);
    }
    for (size_t i = 0; i < g->class_count; i++)
        if (!relation_alone(g->classes[i].relations & set))
            rows *= class_selectivity(&g->classes[i], set);
    for (size_t i = 0; i < g->conjunct_count; i++)
        if (!(g->conjuncts[i].needs & ~set))
            rows *= g->conjuncts[i].selectivity;
    return rows > 1 ? (double)MIN(rows, ROWS_CEILING) : 1;
}

static bool class_joins(const struct equal_class *class, relation_set a, relation_set b)
{
    return class->relations & a && class->relations & b;
}

void join_size_link(const struct join_graph *g, relation_set a, relation_set b, double selectivity,
                    struct link *out)
{
    size_t key_count = 0;

    *out = empty_link();
    for (size_t i = 0; i < g->class_count; i++)
        key_count += class_joins(&g->classes[i], a, b);
    for (size_t i = 0; i < g->conjunct_count; i++) {
        const struct graph_conjunct *conjunct = &g->conjuncts[i];
        if (!join_graph_tests(conjunct, a, b))
            continue;
        if (join_graph_splits(conjunct, a, b)) {
            struct column_estimate unknown = estimate_unknown(NULL, ROWS_CEILING);
            add_link_key(out, conjunct->expr,
                         (const struct column_estimate *[]){ &unknown, &unknown },
                         (relation_set[2]){ 0 }, false);
            key_count++;
        } else {
            selectivity /= MAX(conjunct->selectivity, 1 / ROWS_CEILING);
            out->condition_cost += conjunct->cost;
        }
    }
    for (size_t i = 0; i < g->class_count; i++) {
        const struct equal_class *class = &g->classes[i];
        relation_set reached[2] = { 0 };
        if (!class_joins(class, a, b))
            continue;
        const struct class_member *left = narrowest_member(class, a, &reached[0]);
        const struct class_member *right = narrowest_member(class, b, &reached[1]);
        assert(left && right);
        add_link_key(out, left->expr,
                     (const struct column_estimate *[]){ &left->estimate, &right->estimate },
                     reached, key_count > 1);
    }
    out->all.match = key_count ? MIN(selectivity, 1) : 1;
}
