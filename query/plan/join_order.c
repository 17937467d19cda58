/* Dynamic programming over connected subgraphs, after Moerkotte and Neumann. While a graph has too
 * many of them for the size of the query, the two parts whose join shrinks most are made one. */
#include "query/plan/join_order.h"

#include "query/plan/join_size.h"
#include "query/scan/cost.h"

enum { SEARCH_MAX_PARTS = 12, SEARCH_MIN_PAIRS = 40, SEARCH_MAX_PAIRS = 30000 };

/* The search may take this share of the time that reading the relations would. */
#define SEARCH_TIME_SHARE 0.05

/* A bit for each part. */
typedef uint16_t part_set;

struct search {
    const struct join_graph *graph;
    size_t part_count;
    struct part {
        struct join_order *order;
        relation_set neighbours;
        size_t partner; /* its best for a greedy step, or SIZE_MAX if that must be found again */
        double partner_score;
    } parts[GRAPH_MAX_RELATIONS];

    part_set neighbours[SEARCH_MAX_PARTS];
    size_t pair_count, pair_limit;
    struct pair {
        part_set a, b;
        uint8_t size; /* of both together */
    } * pairs;
};

/* Pricing. */

/* What an early filter on the keys of these relations could act on. */
static struct exposure exposure_of(const struct join_graph *g, const struct join_order *order,
                                   relation_set reached)
{
    if (!(order->set & reached))
        return (struct exposure){ 0 };
    if (!order->probe)
        return g->relations[__builtin_ctzll(order->set)].exposure;

    struct exposure probe = exposure_of(g, order->probe, reached);
    struct exposure build = exposure_of(g, order->build, reached);
    double share = order->filter_share, cost = order->costs.output * order->rows;
    double probing = order->costs.input * order->probe->rows * share;
    if (order->probe->set & reached)
        cost += probing + MAX(probe.cost * share, probe.cost - order->filter_saving);
    else if (order->filtered) /* a smaller build side makes this join's own filter stronger */
        cost += probing + order->filter_saving * share / (1 - share);
    if (order->build->set & reached)
        cost += build.cost + order->costs.right * order->build->rows;
    return (struct exposure){ cost,
                              build.rows + probe.rows * (order->filtered & reached ? share : 1) };
}

/* Notes the filter on `key`, which may be the join's whole key, in `order`, if it would gain more
 * than `*best_gain`. */
static void price_filter(const struct join_graph *g, struct join_order *order,
                         const struct link_key *key, bool is_whole, size_t build_side,
                         double *best_gain)
{
    const struct link_side *side = &key->sides[build_side];
    relation_set reached = key->sides[!build_side].reached;
    double keys = MIN(side->distinct, order->build->rows), share = key->match * keys;
    if (!reached || share > FILTER_MAX_SHARE)
        return;

    struct exposure exposure = exposure_of(g, order->probe, reached);
    share += FILTER_DOUBT * (1 - share);
    double saving = exposure.cost * (1 - share);
    double gain =
        saving + order->miss_cost * order->probe->rows * (1 - share) -
        cost_of_filter_build(order->build->rows, is_whole && keys_are_dense(keys, side->span)) -
        exposure.rows * cost_of_filter_test(keys, side->span, key->cost);
    if (gain > *best_gain) {
        *best_gain = gain;
        order->filtered = reached;
        order->filter_share = share;
        order->filter_saving = saving;
    }
}

static void price_filters(const struct join_graph *g, struct join_order *order,
                          const struct link *link, size_t build_side)
{
    double gain = 0;

    order->filtered = 0;
    order->filter_share = 1;
    order->filter_saving = 0;
    if (!link->key_count || !early_filter_allowed(g->planner, order->kind))
        return;
    price_filter(g, order, &link->all, true, build_side, &gain);
    for (size_t i = 0; link->key_count > 1 && i < MIN(link->key_count, LINK_MAX_KEYS); i++)
        price_filter(g, order, &link->keys[i], false, build_side, &gain);
    order->cost -= gain;
}

/* Prices `trial`, whose sides and kind are set. */
static void price(const struct join_graph *g, struct join_order *trial, const struct link *link,
                  size_t build_side)
{
    const struct join_order *probe = trial->probe, *build = trial->build;
    bool gives_left = join_gives_left(trial->kind), gives_right = join_gives_right(trial->kind);
    bool needs_pairs = gives_right || link->condition_cost > 0;
    double payload = needs_pairs ? build->width : 0;
    struct table_cost table =
        cost_of_table(build->rows, link->all.sides[build_side].span, link->all.cost);

    trial->width = (gives_left ? probe->width : 0) + (gives_right ? build->width : 0);
    trial->costs.right = table.build + COST_BUILD_COLUMN * payload;
    trial->costs.input = trial->miss_cost = table.probe;
    if (needs_pairs)
        trial->costs.input += link->all.match * build->rows * (COST_PAIR + link->condition_cost);
    trial->costs.output = gives_right ? COST_JOIN_COLUMN * build->width : 0;
    if (needs_pairs && build->rows > 2 * link->all.sides[build_side].distinct) {
        trial->costs.right += COST_REPEATED_KEY;
        trial->costs.output += gives_left ? COST_JOIN_COLUMN * probe->width : 0;
    }
    trial->cost = probe->cost + build->cost + trial->costs.input * probe->rows +
                  trial->costs.right * build->rows + trial->costs.output * trial->rows;
    price_filters(g, trial, link, build_side);
}

/* The kind that gives the same rows with the sides exchanged. */
static bool mirror(enum join_kind *kind)
{
    if (*kind == JOIN_SINGLE || *kind == JOIN_MARK)
        return false;
    if (*kind == JOIN_LEFT)
        *kind = JOIN_RIGHT;
    else if (*kind == JOIN_SEMI)
        *kind = JOIN_RIGHT_SEMI;
    else if (*kind == JOIN_ANTI)
        *kind = JOIN_RIGHT_ANTI;
    return true;
}

static const struct relation *unattached(const struct join_graph *g, const struct join_order *order)
{
    return !order->probe && order->set & g->attached ? &g->relations[__builtin_ctzll(order->set)]
                                                     : NULL;
}

static bool may_attach(const struct join_graph *g, const struct join_order *left,
                       const struct join_order *right)
{
    const struct relation *relation = unattached(g, right);

    return !unattached(g, left) && (!relation || !(relation->needs & ~left->set));
}

/* Improves `best`, which is zero or joins the same set, with the joins of these two, if any. */
static void try_join(const struct join_graph *g, const struct join_order *a,
                     const struct join_order *b, struct join_order *best)
{
    const struct join_order *left = unattached(g, a) ? b : a, *right = left == a ? b : a;
    if (!may_attach(g, left, right))
        return;

    struct join_order trial = { a->set | b->set, left, right, unattached(g, right), JOIN_INNER };
    struct link link;
    trial.rows = best->probe ? best->rows : join_size_rows(g, trial.set);
    if (trial.attached) {
        trial.kind = trial.attached->join->join.kind;
        link = trial.attached->link;
    } else {
        join_size_link(g, left->set, right->set, trial.rows / left->rows / right->rows, &link);
    }
    struct join_order exchanged = { trial.set,  right,      left, trial.attached,
                                    trial.kind, trial.rows, NAN };
    price(g, &trial, &link, 1);
    if (!g->fixed && mirror(&exchanged.kind))
        price(g, &exchanged, &link, 0);

    const struct join_order *better = exchanged.cost < trial.cost ? &exchanged : &trial;
    if (!best->probe || better->cost < best->cost) {
        *best = *better;
        best->exchange_cost = fabs(exchanged.cost - trial.cost);
    }
}

/* Greedy steps. */

/* The lower, the sooner the join should be made; cross products come last. */
static double greedy_score(const struct search *s, const struct part *a, const struct part *b)
{
    const struct join_graph *g = s->graph;
    if (!may_attach(g, a->order, b->order) && !may_attach(g, b->order, a->order))
        return INFINITY;

    double rows = join_size_rows(g, a->order->set | b->order->set);
    if (!(a->neighbours & b->order->set))
        return ROWS_CEILING * rows;
    double rows_a = unattached(g, a->order) ? 0 : a->order->rows;
    double rows_b = unattached(g, b->order) ? 0 : b->order->rows;
    return rows / MAX(rows_a, rows_b);
}

static void find_partner(struct search *s, struct part *part, bool adjacent_only)
{
    part->partner_score = INFINITY;
    for (size_t i = 0; i < s->part_count; i++) {
        const struct part *other = &s->parts[i];
        if (other == part || (adjacent_only && !(part->neighbours & other->order->set)))
            continue;
        double score = greedy_score(s, part, other);
        if (score < part->partner_score) {
            part->partner = i;
            part->partner_score = score;
        }
    }
}

static size_t best_part(struct search *s, bool adjacent_only)
{
    size_t best = 0;

    for (size_t i = 0; i < s->part_count; i++) {
        if (s->parts[i].partner == SIZE_MAX || !adjacent_only)
            find_partner(s, &s->parts[i], adjacent_only);
        if (s->parts[i].partner_score < s->parts[best].partner_score)
            best = i;
    }
    return best;
}

static int greedy_step(struct search *s)
{
    struct planner *p = s->graph->planner;
    struct join_order *order = ARENA_NEW(p->arena, struct join_order, 1);
    if (!order)
        return error_memory(p->err);

    size_t best = best_part(s, true);
    if (s->parts[best].partner_score == INFINITY)
        best = best_part(s, false);
    size_t kept = MIN(best, s->parts[best].partner), gone = MAX(best, s->parts[best].partner);
    try_join(s->graph, s->parts[kept].order, s->parts[gone].order, order);
    assert(order->probe);

    s->parts[kept] =
        (struct part){ order, s->parts[kept].neighbours | s->parts[gone].neighbours, SIZE_MAX };
    s->parts[gone] = s->parts[--s->part_count];
    for (size_t i = 0; i < s->part_count; i++) {
        struct part *part = &s->parts[i];
        if (part->partner == kept || part->partner == gone)
            part->partner = SIZE_MAX;
        else if (part->partner == s->part_count)
            part->partner = gone;
    }
    return 0;
}

/* Listing each pair of connected, disjoint and adjacent sets once. These return false past the
 * limit. */

static part_set neighbours_of(const struct search *s, part_set set)
{
    part_set neighbours = 0;

    for (; set; set &= set - 1)
        neighbours |= s->neighbours[__builtin_ctz(set)];
    return neighbours;
}

static part_set up_to(size_t part)
{
    return (2U << part) - 1;
}

static bool list_complements(struct search *s, part_set first);

/* Visits `set` and every connected superset of it outside `barred`: as complements of `first`, or
 * if that is empty as the first sets of pairs. */
static bool grow(struct search *s, part_set first, part_set set, part_set barred)
{
    if (first && s->pair_count == s->pair_limit)
        return false;
    if (first)
        s->pairs[s->pair_count++] = (struct pair){ first, set, __builtin_popcount(first | set) };
    else if (!list_complements(s, set))
        return false;

    part_set next = neighbours_of(s, set) & ~barred;
    for (part_set more = next; more; more = (more - 1) & next)
        if (!grow(s, first, set | more, barred | next))
            return false;
    return true;
}

static bool list_complements(struct search *s, part_set first)
{
    part_set barred = first | up_to(__builtin_ctz(first)), next = neighbours_of(s, first) & ~barred;

    for (part_set rest = next; rest; rest &= rest - 1) {
        size_t part = __builtin_ctz(rest);
        if (!grow(s, first, 1U << part, barred | (next & up_to(part))))
            return false;
    }
    return true;
}

static bool list_pairs(struct search *s)
{
    if (s->part_count > SEARCH_MAX_PARTS)
        return false;

    for (size_t i = 0; i < s->part_count; i++) {
        s->neighbours[i] = 0;
        for (size_t j = 0; j < s->part_count; j++)
            if (j != i && s->parts[i].neighbours & s->parts[j].order->set)
                s->neighbours[i] |= 1U << j;
    }
    s->pair_count = 0;
    for (size_t i = 0; i < s->part_count; i++)
        if (!grow(s, 0, 1U << i, up_to(i)))
            return false;
    return true;
}

/* Sets `*out` to the best order of all parts, or NULL if the pairs allow none. */
static int search_pairs(struct search *s, const struct join_order **out)
{
    struct planner *p = s->graph->planner;
    size_t set_count = (size_t)1 << s->part_count;
    struct join_order **best = ARENA_NEW(p->arena, struct join_order *, set_count);
    if (!best)
        return error_memory(p->err);

    for (size_t i = 0; i < s->part_count; i++)
        best[1U << i] = s->parts[i].order;
    for (size_t size = 2; size <= s->part_count; size++) {
        for (const struct pair *pair = s->pairs; pair < s->pairs + s->pair_count; pair++) {
            if (pair->size != size || !best[pair->a] || !best[pair->b])
                continue;
            struct join_order **known = &best[pair->a | pair->b], first = { 0 };
            try_join(s->graph, best[pair->a], best[pair->b], *known ? *known : &first);
            if (first.probe && !(*known = arena_copy(p->arena, &first, sizeof first)))
                return error_memory(p->err);
        }
    }
    *out = best[set_count - 1];
    return 0;
}

int join_order_find(const struct join_graph *g, const struct join_order **out)
{
    struct planner *p = g->planner;
    struct search *s = ARENA_NEW(p->arena, struct search, 1);
    struct join_order *leaves = ARENA_NEW(p->arena, struct join_order, g->relation_count);
    double work = 0;
    if (!s || !leaves)
        return error_memory(p->err);

    s->graph = g;
    for (size_t i = 0; i < g->relation_count; i++) {
        const struct plan *plan = g->relations[i].plan;
        leaves[i] =
            (struct join_order){ .set = relation_bit(i),
                                 .rows = MAX(plan->rows, 1),
                                 .cost = plan->cost,
                                 .width = MAX(planner_width(plan) - 1, 0) /* one is a key */ };
        s->parts[s->part_count++] =
            (struct part){ &leaves[i], g->relations[i].neighbours, SIZE_MAX };
        work += plan->cost + plan->rows * COST_PAIR;
    }
    double affordable = work * SEARCH_TIME_SHARE / COST_SEARCH_PAIR;
    s->pair_limit = (size_t)MIN(SEARCH_MIN_PAIRS + affordable,
                                MIN(SEARCH_MAX_PAIRS, pow(3, (double)s->part_count)));
    if (!(s->pairs = arena_alloc(p->arena, s->pair_limit * sizeof *s->pairs)))
        return error_memory(p->err);

    for (*out = NULL;;) {
        if (list_pairs(s))
            TRY(search_pairs(s, out));
        if (*out)
            return 0;
        TRY(greedy_step(s));
    }
}
