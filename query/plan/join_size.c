#include "query/plan/join_size.h"

#include "query/plan/access.h"
#include "query/scan/cost.h"

static void add_link_key(struct link *link, const struct expr *expr,
                         const struct column_estimate *const sides[2])
{
    link->key_count++;
    link->key_cost += type_lane(expr->type) == LANE_TEXT ? COST_TEXT_KEY : COST_NUMBER_KEY;
    for (size_t i = 0; i < 2; i++) {
        bool has_span = link->key_count == 1 && sides[i]->bounded;
        link->sides[i].distinct *= sides[i]->distinct;
        link->sides[i].span = has_span ? sides[i]->max - sides[i]->min + 1 : INFINITY;
    }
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

void join_size_attached(const struct join_graph *g, struct relation *relation)
{
    const struct column_estimate *columns = g->planner->columns;
    struct column_estimate sides[ESTIMATE_MAX_KEYS][2];
    struct key_estimate left = { 0 }, right = { 0 };
    struct link *link = &relation->link;
    double rows = MAX(relation->plan->rows, 1), passing = 1;

    link->sides[0].distinct = link->sides[1].distinct = 1;
    for (size_t i = 0; i < MIN(relation->key_count, ESTIMATE_MAX_KEYS); i++) {
        const struct join_key *key = &relation->keys[i];
        sides[i][0] = estimate_expr(columns, key->left);
        sides[i][1] = estimate_expr(columns, key->right);
        if (key->nulls_match)
            sides[i][0].null_share = sides[i][1].null_share = 0;
        key_estimate_add(&left, &sides[i][0]);
        key_estimate_add(&right, &sides[i][1]);
        add_link_key(link, key->left,
                     (const struct column_estimate *[]){ &sides[i][0], &sides[i][1] });
    }
    for (size_t i = 0; i < relation->conditions.count; i++) {
        passing *= estimate_selectivity(columns, relation->conditions.items[i]);
        link->condition_cost += access_expr_cost(relation->conditions.items[i]);
    }
    link->match = estimate_match(&left, &right);

    double keys = estimate_distinct(&right, rows), matches = link->match * rows * passing;
    double hit = MIN(link->match * keys, 1) * (1 - pow(1 - passing, rows / keys));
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
    struct composite_key composite = { { a, b } };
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
    if (!ARENA_PUSH(g->planner->arena, g->composites, g->composite_count, composite))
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
static double dependence_within(const struct join_graph *g, relation_set set)
{
    double dependence = 1;
    uint64_t covered = 0;

    for (size_t i = 0; i < g->composite_count; i++) {
        const struct composite_key *key = &g->composites[i];
        relation_set both = relation_bit(key->relations[0]) | relation_bit(key->relations[1]);
        if (i && key->relations[1] != key[-1].relations[1])
            covered = 0;
        if ((set & both) == both && __builtin_popcountll(key->classes & covered) < 2) {
            dependence *= key->dependence;
            covered |= key->classes;
        }
    }
    return dependence;
}

double join_size_rows(const struct join_graph *g, relation_set set)
{
    long double rows = dependence_within(g, set); /* holds the product of any 64 tables */

    for (relation_set rest = set; rest; rest &= rest - 1) {
        const struct relation *relation = &g->relations[__builtin_ctzll(rest)];
        rows *= relation->join ? relation->growth : MAX(relation->plan->rows, 1);
    }
    for (size_t i = 0; i < g->class_count; i++)
        if (!relation_alone(g->classes[i].relations & set))
            rows *= class_selectivity(&g->classes[i], set);
    for (size_t i = 0; i < g->conjunct_count; i++)
        if (!(g->conjuncts[i].needs & ~set))
            rows *= g->conjuncts[i].selectivity;
    return rows > 1 ? (double)MIN(rows, ROWS_CEILING) : 1;
}

void join_size_link(const struct join_graph *g, relation_set a, relation_set b, double selectivity,
                    struct link *out)
{
    *out = (struct link){ .match = selectivity, .sides = { { 1, INFINITY }, { 1, INFINITY } } };
    for (size_t i = 0; i < g->class_count; i++) {
        const struct equal_class *class = &g->classes[i];
        if (!(class->relations & a) || !(class->relations & b))
            continue;
        const struct class_member *left = narrowest_member(class, a, &out->sides[0].reached);
        const struct class_member *right = narrowest_member(class, b, &out->sides[1].reached);
        add_link_key(out, left->expr,
                     (const struct column_estimate *[]){ &left->estimate, &right->estimate });
    }
    for (size_t i = 0; i < g->conjunct_count; i++) {
        const struct graph_conjunct *conjunct = &g->conjuncts[i];
        if (!join_graph_tests(conjunct, a, b))
            continue;
        if (join_graph_splits(conjunct, a, b)) {
            struct column_estimate unknown = estimate_unknown(NULL, ROWS_CEILING);
            add_link_key(out, conjunct->expr, (const struct column_estimate *[]){ &unknown, &unknown });
        } else {
            out->match /= MAX(conjunct->selectivity, SELECTIVITY_FLOOR);
            out->condition_cost += conjunct->cost;
        }
    }
    out->match = out->key_count ? MIN(out->match, 1) : 1;
}
