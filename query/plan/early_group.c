#include "query/plan/early_group.h"

#include "query/plan/access.h"
#include "query/plan/early_filter.h"
#include "query/plan/outputs.h"
#include "query/plan/partial_calls.h"
#include "query/scan/cost.h"

enum { MAX_STEPS = 8 };
enum { SPELLING_MIN_ROWS = 32 << 10, SPELLING_ROWS_PER_GROUP = 8 };

/* A bit for each step. */
typedef unsigned step_set;

/* The joins and filters on the way down to the most rows, lowest first. */
struct spine {
    struct planner *p;
    struct plan *aggregate, *base;
    size_t step_count;
    struct step {
        struct plan *plan;
        bool flipped;   /* the way goes down its build side */
        step_set needs; /* the steps whose columns it reads */
        double growth;
    } steps[MAX_STEPS];
    step_set early;    /* those whose columns are summed */
    double first_cost; /* of the partial aggregate's calls, for a row */
    double last_cost;  /* of the calls and the conditions that the aggregate keeps */
    uint64_t summed;   /* a bit for each value that is summed, by its hash */
};

/* The keys that the rows must keep for what comes after the partial aggregate. */
struct kept {
    const struct spine *spine;
    step_set late;
    size_t count;
    const struct expr *columns[ESTIMATE_MAX_KEYS];
};

static bool is_flipped(const struct plan *plan)
{
    return plan->kind == PLAN_JOIN &&
           (plan->join.kind == JOIN_RIGHT ||
            (plan->join.kind == JOIN_INNER && plan->right->rows > plan->input->rows));
}

static bool is_step(struct plan *plan)
{
    bool by_left_row = plan->kind == PLAN_JOIN && plan->join.kind != JOIN_MARK &&
                       join_gives_left(plan->join.kind) && !join_keeps_right(plan->join.kind);

    return (by_left_row || is_flipped(plan) || plan->kind == PLAN_FILTER) &&
           !plan_operator_is_volatile(plan);
}

/* The step that brings a column, or none if the base does. */
static step_set source_of(const struct spine *s, column_id id)
{
    for (size_t i = 0; i < s->step_count; i++) {
        const struct step *step = &s->steps[i];
        const struct plan *side = step->flipped ? step->plan->input : step->plan->right;
        if (side && plan_find_column(side, id) >= 0)
            return 1U << i;
    }
    return 0;
}

static step_set sources_of(const struct spine *s, const struct expr *expr)
{
    step_set set = expr->kind == EXPR_COLUMN ? source_of(s, expr->column.id) : 0;

    for (size_t i = 0; i < expr->arg_count; i++)
        set |= sources_of(s, expr->args[i]);
    return set;
}

static int add_needs(void *context, const struct expr **expr)
{
    struct spine *s = context;

    s->steps[s->step_count - 1].needs |= sources_of(s, *expr);
    return 0;
}

static int list_steps(struct spine *s, struct plan *plan, size_t depth)
{
    if (depth == MAX_STEPS || !is_step(plan)) {
        s->base = plan;
        return 0;
    }
    bool flipped = is_flipped(plan);
    struct plan *next = flipped ? plan->right : plan->input;
    TRY(list_steps(s, next, depth + 1));
    s->steps[s->step_count++] = (struct step){ plan, flipped, 0, plan->rows / MAX(next->rows, 1) };
    return plan_visit_exprs(plan, add_needs, s);
}

/* What is summed early meets the rows that a later join drops, so it must not fail on them. */
static int note_summed(void *context, const struct expr **expr)
{
    struct spine *s = context;

    s->early |= sources_of(s, *expr);
    if (!(s->summed >> (*expr)->hash % 64 & 1))
        s->first_cost += COST_GROUP_CALL + access_expr_cost(*expr);
    s->summed |= UINT64_C(1) << (*expr)->hash % 64;
    return early_filter_is_fragile(*expr);
}

static int note_condition(void *context, const struct expr **expr)
{
    ((struct spine *)context)->last_cost += access_expr_cost(*expr);
    return 0;
}

static int keep_columns(struct kept *kept, const struct expr *expr)
{
    for (size_t i = 0; i < expr->arg_count; i++)
        TRY(keep_columns(kept, expr->args[i]));
    if (expr->kind != EXPR_COLUMN || source_of(kept->spine, expr->column.id) & kept->late)
        return 0;

    for (size_t i = 0; i < kept->count; i++)
        if (kept->columns[i]->column.id == expr->column.id)
            return 0;
    /* Values of these lanes can be equal and yet be told apart: 0 and -0, 1 day and 24 hours. */
    enum lane lane = type_lane(expr->type);
    if (kept->count == COUNT_OF(kept->columns) || lane == LANE_F64 || lane == LANE_INTERVAL)
        return 1;
    kept->columns[kept->count++] = expr;
    return 0;
}

static int keep_read(void *kept, const struct expr **expr)
{
    return keep_columns(kept, *expr);
}

/* Says whether the steps in `late` can all come after the others. */
static bool list_kept(const struct spine *s, step_set late, struct kept *kept)
{
    const struct plan *aggregate = s->aggregate;

    *kept = (struct kept){ s, late };
    for (size_t i = 0; i < s->step_count; i++)
        if (late >> i & 1 ? plan_visit_exprs(s->steps[i].plan, keep_read, kept) != 0
                          : s->steps[i].needs & late)
            return false;
    for (size_t i = 0; i < aggregate->aggregate.key_count; i++)
        if (keep_columns(kept, aggregate->aggregate.keys[i]))
            return false;
    return !partial_calls_visit(aggregate, NULL, keep_read, kept) && kept->count;
}

/* For each row that comes to it. */
static double step_cost(const struct step *step)
{
    const struct row_costs *costs = &step->plan->notes->costs;

    return (step->flipped ? costs->right : costs->input) + costs->output * step->growth;
}

/* The estimates describe the rows that pass all the steps; `passing` is their share of `rows`. */
static double count_partial_groups(const struct kept *kept, double rows, double passing)
{
    struct key_estimate key = { 0 };

    for (size_t i = 0; i < kept->count; i++)
        key_estimate_add(&key, &kept->spine->p->columns[kept->columns[i]->column.id]);
    return estimate_groups(&key, rows * passing) / MAX(passing, 1 / ROWS_CEILING);
}

/* Of the steps and the aggregates, with the joins' early filters at work. A late join's filter
 * thins the rows before they are grouped. */
static double price(const struct spine *s, const struct kept *kept, double final_cost)
{
    double rows = s->base->rows, cost = 0, passing = 1, growths[MAX_STEPS];

    for (size_t i = 0; i < s->step_count; i++) {
        const struct plan *plan = s->steps[i].plan;
        bool filters = plan->kind == PLAN_JOIN && early_filter_allowed(s->p, plan->join.kind) &&
                       !s->steps[i].flipped && !plan->join.condition &&
                       s->steps[i].needs == 1U << i && s->steps[i].growth < FILTER_MAX_SHARE;
        rows *= filters ? s->steps[i].growth : 1;
        growths[i] = filters ? 1 : s->steps[i].growth;
        passing *= kept->late >> i & 1 ? MIN(growths[i], 1) : 1;
    }
    for (size_t late = 0; late < 2; late++) {
        for (size_t i = 0; i < s->step_count; i++) {
            if ((kept->late >> i & 1) != late)
                continue;
            cost += rows * step_cost(&s->steps[i]);
            rows *= growths[i];
        }
        if (late || !kept->late)
            continue;
        double groups = count_partial_groups(kept, rows, passing);
        struct row_costs costs = planner_group_costs(s->p, kept->columns, kept->count, groups);
        cost += COST_GROUP_START + rows * (costs.input + s->first_cost) + groups * costs.output;
        rows = groups;
    }
    return cost + rows * (final_cost + MAX(s->first_cost, s->last_cost));
}

static void choose_late_steps(const struct spine *s, struct kept *best)
{
    const struct plan *aggregate = s->aggregate;
    const struct expr *const *keys = aggregate->aggregate.keys;
    size_t key_count = aggregate->aggregate.key_count;
    double groups = planner_count_groups(s->p, keys, key_count, aggregate->input->rows);
    double final_cost = planner_group_costs(s->p, keys, key_count, groups).input;
    step_set movable = ((1U << s->step_count) - 1) & ~s->early;

    *best = (struct kept){ s };
    double least = price(s, best, final_cost) * EARLY_GROUP_MARGIN;
    for (step_set late = movable; late && least > COST_GROUP_START; late = (late - 1) & movable) {
        struct kept kept;
        double cost = list_kept(s, late, &kept) ? price(s, &kept, final_cost) : INFINITY;
        if (cost < least) {
            least = cost;
            *best = kept;
        }
    }
}

/* Text of one column is computed once for each entry of its dictionary anyway. */
static int spells_columns(void *spine, const struct expr **expr)
{
    struct kept read = { spine };

    return type_lane((*expr)->type) == LANE_TEXT && !keep_columns(&read, *expr) && read.count > 1;
}

/* With no step to put off, it still pays to make text only once for each combination of columns. */
static bool spares_spelling(struct spine *s, struct kept *kept)
{
    const struct plan *aggregate = s->aggregate;
    bool spells = partial_calls_visit(aggregate, NULL, spells_columns, s) != 0;
    double rows = aggregate->input->rows;

    for (size_t i = 0; i < aggregate->aggregate.key_count; i++)
        spells |= spells_columns(s, &aggregate->aggregate.keys[i]);
    return spells && rows >= SPELLING_MIN_ROWS && list_kept(s, 0, kept) &&
           count_partial_groups(kept, rows, 1) * SPELLING_ROWS_PER_GROUP <= rows;
}

/* Stands the early or the late steps on `*top`, in their order. */
static int stack_steps(const struct spine *s, step_set steps, struct plan **top)
{
    for (size_t i = 0; i < s->step_count; i++) {
        struct plan *plan = s->steps[i].plan;
        if (!(steps >> i & 1))
            continue;
        *(s->steps[i].flipped ? &plan->right : &plan->input) = *top;
        TRY(edit_refresh(s->p->optimizer, plan));
        planner_finish(plan, (*top)->rows * s->steps[i].growth);
        *top = plan;
    }
    return 0;
}

int early_group_try(struct planner *p, struct plan *aggregate, struct plan **results)
{
    struct optimizer *o = p->optimizer;
    struct spine s = { p, aggregate,
                       .last_cost = COST_GROUP_CALL * (double)aggregate->aggregate.call_count };
    struct kept kept;

    *results = NULL;
    if (!p->settings->optimizer || !partial_calls_possible(aggregate))
        return 0;
    TRY(list_steps(&s, aggregate->input, 0));
    if (partial_calls_visit(aggregate, note_summed, note_condition, &s))
        return 0;
    choose_late_steps(&s, &kept);
    if (!kept.late && !spares_spelling(&s, &kept))
        return 0;

    struct plan *top = s.base;
    TRY(stack_steps(&s, ~kept.late, &top));
    TRY(edit_place(o, &top, partial_calls_create(o, kept.columns, kept.count, top)));
    TRY(partial_calls_split(o, aggregate, top, results));
    double passing = 1;
    for (size_t i = 0; i < s.step_count; i++)
        passing *= kept.late >> i & 1 ? MIN(s.steps[i].growth, 1) : 1;
    double groups = count_partial_groups(&kept, top->input->rows, passing);
    TRY(planner_estimate(p, top));
    planner_finish(top, groups);
    TRY(stack_steps(&s, kept.late, &top));
    aggregate->input = top;
    return 0;
}
