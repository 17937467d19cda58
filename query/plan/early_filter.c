#include "query/plan/early_filter.h"

#include "query/func/function.h"
#include "query/plan/access.h"
#include "query/plan/decided_joins.h"
#include "query/scan/sample.h"

enum { FILTER_MAX_KEYS = 8 };

/* One filter on its way down. Without a join, only the exposure is measured. */
struct push {
    struct planner *planner;
    struct plan *join;
    size_t key_count, keys[FILTER_MAX_KEYS];
    struct join_filter *filter; /* NULL until a scan takes it */
    struct exposure exposure;
    int rc;
};

/* Where it stands. */
struct position {
    column_id columns[FILTER_MAX_KEYS];
    double exposed; /* the cost above, up to the join, that shrinks with these rows */
    bool fragile;   /* something above might fail on a value that only a dropped row brings about */
};

static double push_down(struct push *push, struct plan *plan, struct position at);

bool early_filter_allowed(const struct planner *p, enum join_kind kind)
{
    const struct settings *settings = p->settings;
    bool wanted = settings->early_join_filter == CHOICE_AUTO
                      ? settings->optimizer
                      : settings->early_join_filter == CHOICE_ON;

    return wanted && settings->implied_index != CHOICE_OFF && !join_keeps_left(kind);
}

static bool is_filterable(struct type type)
{
    enum lane lane = type_lane(type);

    return lane == LANE_I32 || lane == LANE_I64 || lane == LANE_TEXT;
}

bool early_filter_column(const struct expr *expr, column_id *id)
{
    while (expr->kind == EXPR_CAST && expr->type.id <= TYPE_BIGINT &&
           expr->args[0]->type.id > TYPE_BOOLEAN && expr->args[0]->type.id <= expr->type.id)
        expr = expr->args[0];
    if (expr->kind == EXPR_COLUMN)
        *id = expr->column.id;
    return expr->kind == EXPR_COLUMN;
}

static bool only_overflows(const struct expr *call)
{
    const struct expr *last = call->arg_count ? call->args[call->arg_count - 1] : NULL;

    if (call->function->name[0] != '/' || !last || last->kind != EXPR_CONSTANT)
        return strchr("+-*", call->function->name[0]) && !call->function->name[1];
    return type_lane(last->type) == LANE_F64 ? last->constant.real != 0
                                             : last->constant.integer != 0;
}

/* A filter that is tried on only some rows leaves partial groups, and rows without their match.
 * The join rejects them in the end, but their sums or NULLs must not raise an error on the way, as
 * they could in a division. Overflow is no likelier in a part than in the whole. */
bool early_filter_is_fragile(const struct expr *expr)
{
    if (!expr->can_fail)
        return false;
    if (expr->kind == EXPR_CAST && type_lane(expr->args[0]->type) == LANE_TEXT)
        return true;
    if (expr->kind == EXPR_CALL && !only_overflows(expr))
        return true;
    for (size_t i = 0; i < expr->arg_count; i++)
        if (early_filter_is_fragile(expr->args[i]))
            return true;
    return false;
}

static int find_fragile(void *context, const struct expr **expr)
{
    (void)context;
    return early_filter_is_fragile(*expr);
}

static bool has_fragile(struct plan *plan)
{
    return plan_visit_exprs(plan, find_fragile, NULL) != 0;
}

/* At a scan. */

static bool probes_under(const struct plan *plan, const struct join_filter *filter)
{
    if (plan->kind != PLAN_SCAN)
        return (plan->input && probes_under(plan->input, filter)) ||
               (plan->right && probes_under(plan->right, filter));
    return scan_has_probe(plan->scan.access, filter);
}

/* Whether an earlier probe rejects only rows that the new one would too: it tests some of the same
 * columns, for the same join or with a filter that has thinned the join's build side. */
static bool is_implied(const struct push *push, const struct join_probe *probe,
                       const column_id *columns)
{
    bool overlaps = false;

    for (size_t i = 0; i < probe->filter->key_count; i++)
        for (size_t k = 0; k < push->key_count; k++)
            overlaps |= probe->columns[i] == columns[k];
    for (size_t i = 0; overlaps && i < push->join->join.filter_count; i++)
        if (push->join->join.filters[i] == probe->filter)
            return true;
    return overlaps && probes_under(push->join->right, probe->filter);
}

/* Whether the filter is expected to decide its join. */
static bool should_decide(const struct plan *join, const struct plan *scan, double keys,
                          double span)
{
    return join->join.key_count == 1 && keys_are_dense(keys, span) &&
           (join->join.kind == JOIN_SEMI || keys > UNIQUE_MIN_SHARE * join->right->rows) &&
           join_may_be_decided(join, scan);
}

/* Sets the probe's selectivity and cost and whether it is expected to decide its join, and returns
 * the share of the scan's blocks that the filter's bounds leave. */
static double estimate_probe(const struct push *push, const struct plan *scan,
                             struct join_probe *probe)
{
    const struct scan_spec *spec = scan->scan.access;
    struct key_estimate tested = { 0 }, built = { 0 };
    double key_cost = 0;

    for (size_t i = 0; i < push->key_count; i++) {
        size_t place = spec->places[probe->columns[i]];
        key_estimate_add(&tested, &scan->notes->columns[place]);
        key_estimate_add(&built, &push->join->notes->columns[push->keys[i]]);
        key_cost += cost_of_key(scan->columns[place].type);
    }
    const struct column_estimate *key = built.columns[0];
    bool has_span = push->key_count == 1 && key->bounded;
    double span = has_span && !probe->filter->bloom_only ? estimate_span(key) : INFINITY;
    double keys = estimate_distinct(&built, push->join->right->rows);

    probe->filter->build_keys = keys;
    probe->cost = cost_of_filter_test(keys, span, key_cost);
    probe->spares_keys = should_decide(push->join, scan, keys, span);
    probe->selectivity = estimate_match(&tested, &built) * keys;
    /* A filter that has confined a sorted table to a range is taken to have left these keys. */
    if (has_span && key->sorted && key->origin && key->origin->kind == PLAN_SCAN)
        probe->selectivity /=
            MAX(key->origin->notes->probed_share, estimate_overlap(key, tested.columns[0]));
    for (size_t i = 0; i < spec->probe_count; i++)
        if (is_implied(push, &spec->probes[i], probe->columns))
            probe->selectivity /= spec->probes[i].selectivity;
    probe->selectivity = MIN(MAX(probe->selectivity, 1 / MAX(scan->rows, 1)), 1);
    if (!has_span || !spec->skip_blocks)
        return 1;
    return MAX(sample_zones(spec, spec->places[probe->columns[0]], key->min, key->max),
               probe->selectivity);
}

static struct join_filter *create_filter(const struct push *push)
{
    struct arena *arena = push->planner->arena;
    struct join_filter *filter = ARENA_NEW(arena, struct join_filter, 1);
    size_t *keys = arena_copy(arena, push->keys, push->key_count * sizeof *keys);
    if (!filter || !keys)
        return NULL;

    *filter = (struct join_filter){ .key_count = push->key_count,
                                    .keys = keys,
                                    .bloom_only = push->planner->settings->bloom_only };
    return filter;
}

static double build_cost(const struct plan *join)
{
    double rows = join->right->rows;

    return cost_of_filter_build(rows,
                                join->join.key_count == 1 &&
                                    keys_are_dense(rows, estimate_span(join->notes->columns)));
}

/* Gives the scan a probe, if the plan is then strictly cheaper or the settings ask for it. */
static int offer(struct push *push, struct plan *scan, const struct position *at)
{
    struct planner *p = push->planner;
    struct plan *join = push->join;
    if (push->filter && scan_has_probe(scan->scan.access, push->filter))
        return 0;

    struct join_probe probe = {
        .filter = push->filter ? push->filter : create_filter(push),
        .columns = arena_copy(p->arena, at->columns, push->key_count * sizeof(column_id)),
    };
    if (!probe.filter || !probe.columns)
        return error_memory(p->err);

    double read_share = MIN(scan->notes->read_share, estimate_probe(push, scan, &probe));
    double saving = at->exposed * (1 - probe.selectivity) +
                    saving_of_fuller_batches(scan->rows, probe.selectivity,
                                             (double)scan->scan.access->candidate_rows *
                                                 scan->notes->read_share) +
                    scan->cost - access_cost_with(scan, &probe, read_share) -
                    (push->filter ? 0 : build_cost(join));
    bool is_strong = probe.selectivity <= FILTER_MAX_SHARE || probe.spares_keys;
    if (probe.spares_keys)
        saving += join->notes->costs.input * join->input->rows * probe.selectivity;
    if (p->settings->early_join_filter == CHOICE_AUTO && (saving <= 0 || !is_strong)) {
        join->notes->filter_refused |= is_strong;
        if (!join->join.filter_count)
            join->notes->filter_saving = fmax(join->notes->filter_saving, MIN(saving, 0));
        return 0;
    }
    join->notes->filter_saving =
        saving + (join->join.filter_count ? join->notes->filter_saving : 0);

    if (!push->filter) {
        push->filter = probe.filter;
        push->filter->number = ++p->filter_count;
        join->notes->costs.right += build_cost(join) / MAX(join->right->rows, 1);
        if (!ARENA_PUSH(p->arena, join->join.filters, join->join.filter_count, probe.filter))
            return error_memory(p->err);
    }
    return access_add_probe(p, scan, &probe, read_share);
}

static double push_into_scan(struct push *push, struct plan *scan, const struct position *at)
{
    double rows = scan->rows;

    if (!push->join) {
        push->exposure.cost += at->exposed + access_payload_cost(scan);
        push->exposure.rows += MAX(rows, 1);
    } else if (!push->rc) {
        push->rc = offer(push, scan, at);
    }
    return rows > 0 ? scan->rows / rows : 1;
}

/* Through the other operators. */

static bool are_equal(const struct planner *p, const struct plan *join, column_id a, column_id b)
{
    const struct class_tag *tags = p->classes;

    return a == b || (tags[a].graph == join->notes->graph && tags[a].class == tags[b].class);
}

/* Moves a column to one side of a join, where it is itself or a key that it equals. */
static bool cross_join(const struct planner *p, const struct plan *join, bool to_right,
                       column_id *id)
{
    if (plan_find_column(to_right ? join->right : join->input, *id) >= 0)
        return true;

    for (size_t i = 0; i < join->join.key_count; i++) {
        const struct join_key *key = &join->join.keys[i];
        column_id from;
        if (early_filter_column(to_right ? key->left : key->right, &from) &&
            are_equal(p, join, from, *id) &&
            early_filter_column(to_right ? key->right : key->left, id))
            return true;
    }
    return false;
}

/* Returns the share of the join's rows that are left. A row dropped from one side takes its pairs
 * with it; a row of the other side that the join keeps regardless has the same keys or NULLs. */
static double push_into_side(struct push *push, struct plan *join, bool right, struct position at)
{
    enum join_kind kind = join->join.kind;
    bool other_kept = right ? join_keeps_left(kind) : join_keeps_right(kind);
    struct plan *side = right ? join->right : join->input;
    const struct row_costs *costs = &join->notes->costs;

    for (size_t i = 0; i < push->key_count; i++)
        if (!cross_join(push->planner, join, right, &at.columns[i]))
            return 1;
    if (other_kept && at.fragile)
        return 1;
    at.exposed = (other_kept ? 0 : at.exposed) + side->rows * (right ? costs->right : costs->input);
    at.fragile |= has_fragile(join);

    double share = push_down(push, side, at);
    return other_kept ? 1 : share;
}

static double push_through_join(struct push *push, struct plan *join, struct position at)
{
    const struct plan *probe = join->input;
    double before = push->exposure.rows, share = push_into_side(push, join, false, at);

    if (share < 1 || push->exposure.rows > before)
        at.exposed = 0;
    else if (early_filter_allowed(push->planner, join->join.kind))
        at.exposed += join->notes->costs.input * probe->rows; /* through the join's own filter */
    double right_share = push_into_side(push, join, true, at);
    return MIN(share, right_share);
}

static double push_through_union(struct push *push, struct plan *plan, struct position at)
{
    double rows = MAX(plan->input->rows + plan->right->rows, 1), dropped = 0;

    for (size_t side = 0; side < 2; side++) {
        struct plan *branch = side ? plan->right : plan->input;
        const column_id *sources = side ? plan->merge.from_right : plan->merge.from_input;
        struct position under = at;
        double weight = branch->rows / rows;
        for (size_t i = 0; i < push->key_count; i++)
            under.columns[i] = sources[plan_find_column(plan, at.columns[i])];
        under.exposed *= weight;
        dropped += weight * (1 - push_down(push, branch, under));
    }
    return 1 - dropped;
}

/* Moves a column to the input of an operator that has only one. */
static bool cross(const struct plan *plan, bool fragile, column_id *id)
{
    int place = plan_find_column(plan, *id);

    switch (plan->kind) {
    case PLAN_PROJECT:
        return early_filter_column(plan->project.exprs[place], id);
    case PLAN_AGGREGATE:
        return !fragile && (size_t)place < plan->aggregate.key_count &&
               early_filter_column(plan->aggregate.keys[place], id);
    case PLAN_WINDOW:
        for (size_t i = 0; !fragile && i < plan->window.partition_count; i++)
            if (plan->window.keys[i].column == *id)
                return true;
        return false;
    case PLAN_SERIES:
        return (size_t)place < plan->input->column_count;
    case PLAN_SORT:
        return !plan->sort.keep;
    default:
        return plan->kind == PLAN_FILTER;
    }
}

static double push_through(struct push *push, struct plan *plan, struct position at)
{
    for (size_t i = 0; i < push->key_count; i++)
        if (!cross(plan, at.fragile, &at.columns[i]))
            return 1;
    at.exposed += plan->notes->costs.input * plan->input->rows;
    at.fragile |= has_fragile(plan);
    return push_down(push, plan->input, at);
}

/* Returns the share of the plan's rows that are left. */
static double push_down(struct push *push, struct plan *plan, struct position at)
{
    if (plan->kind == PLAN_SCAN)
        return push_into_scan(push, plan, &at);

    at.exposed += plan->notes->costs.output * plan->rows;
    double share = plan->kind == PLAN_JOIN    ? push_through_join(push, plan, at)
                   : plan->kind == PLAN_UNION ? push_through_union(push, plan, at)
                                              : push_through(push, plan, at);
    plan->rows *= share;
    return share;
}

struct exposure early_filter_exposure(struct planner *planner, struct plan *plan,
                                      const struct expr *key)
{
    struct push push = { .planner = planner, .key_count = 1 };
    struct position at = { 0 };

    if (is_filterable(key->type) && early_filter_column(key, &at.columns[0]) &&
        plan_find_column(plan, at.columns[0]) >= 0)
        push_down(&push, plan, at);
    return push.exposure;
}

/* What a row without a match costs the join, now that other filters have thinned its build side. */
static double miss_cost(const struct plan *join)
{
    const struct column_estimate *first = &join->notes->columns[0];
    double key_cost = 0;

    for (size_t i = 0; i < join->join.key_count; i++)
        key_cost += cost_of_key(join->join.keys[i].right->type);
    double span = join->join.key_count == 1 ? estimate_span(first) : INFINITY;
    return cost_of_table(join->right->rows, span, key_cost).probe;
}

static int push_keys(struct push push, struct position at)
{
    struct plan *join = push.join;

    for (size_t i = 0; i < join->join.filter_count; i++) {
        struct join_filter *made = join->join.filters[i];
        if (made->key_count == push.key_count && made->keys[0] == push.keys[0])
            push.filter = made;
    }
    at.exposed = miss_cost(join) * join->input->rows;
    at.fragile = has_fragile(join);
    push_down(&push, join->input, at);
    return push.rc;
}

/* Each key is tried alone, which may make a bitmap or reach more scans, and then all together. */
static int make_filters(struct planner *p, struct plan *join)
{
    struct push all = { .planner = p, .join = join };
    struct position all_at = { 0 };

    for (size_t i = 0; i < join->join.key_count && all.key_count < FILTER_MAX_KEYS; i++) {
        const struct join_key *key = &join->join.keys[i];
        struct position at = { 0 };
        if (key->nulls_match || !is_filterable(key->left->type) ||
            !is_filterable(key->right->type) || !early_filter_column(key->left, &at.columns[0]))
            continue;
        TRY(push_keys((struct push){ p, join, 1, { i } }, at));
        all_at.columns[all.key_count] = at.columns[0];
        all.keys[all.key_count++] = i;
    }
    return all.key_count > 1 ? push_keys(all, all_at) : 0;
}

static bool is_worth_trying(const struct planner *p, const struct plan *join)
{
    return p->settings->early_join_filter == CHOICE_ON ||
           join->cost - join->right->cost > cost_of_filter_build(0, false);
}

/* In the order of execution, so that each build side has its final size when it is judged. The step
 * of a recursion runs many times, and gets none. */
static int place(struct planner *p, struct plan *plan, bool again)
{
    if (!plan->input)
        return 0;
    if (plan->right && plan->kind != PLAN_RECURSIVE)
        TRY(place(p, plan->right, again));
    if (plan->kind == PLAN_JOIN && plan->right && early_filter_allowed(p, plan->join.kind) &&
        is_worth_trying(p, plan) && (!again || plan->notes->filter_refused))
        TRY(make_filters(p, plan));
    TRY(place(p, plan->input, again));
    planner_sum_cost(plan);
    return 0;
}

/* A filter that does not pay alone may do so on the few rows that a later one leaves. */
int early_filters_place(struct planner *p, struct plan *plan)
{
    TRY(place(p, plan, false));
    return p->filter_count ? place(p, plan, true) : 0;
}
