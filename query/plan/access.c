#include "query/plan/access.h"

#include <stdlib.h>

#include "query/scan/sample.h"

double access_expr_cost(const struct expr *expr)
{
    if (expr->kind == EXPR_COLUMN || expr->kind == EXPR_CONSTANT)
        return 0;

    bool on_text = expr->arg_count && type_lane(expr->args[0]->type) == LANE_TEXT;
    double cost = on_text ? COST_TEXT_OPERATION : COST_NUMBER_OPERATION;
    for (size_t i = 0; i < expr->arg_count; i++)
        cost += access_expr_cost(expr->args[i]);
    return cost;
}

/* The middle row group stands for the table. */
static struct column_cost column_cost(const struct scan_spec *spec, size_t source)
{
    enum lane lane = type_lane(spec->table->contents.schema.columns[source].type);
    if (!spec->group_count)
        return cost_of_column(lane, 0);

    const struct row_group *group = &spec->groups[spec->group_count / 2];
    return cost_of_column(lane, (double)group->chunks[source].encoded_bytes / group->row_count);
}

/* Lists the needed columns, then those that only the condition reads, and narrows the scan to the
 * needed ones. */
static int list_columns(struct optimizer *o, struct plan *scan, struct scan_spec *spec,
                        const bool *needed)
{
    struct arena *arena = o->exprs.arena;
    bool *filtered = ARENA_NEW(arena, bool, o->id_count);
    uint32_t *places = ARENA_NEW(arena, uint32_t, o->id_count);
    struct plan_column *outputs = ARENA_NEW(arena, struct plan_column, scan->column_count);
    spec->columns = ARENA_NEW(arena, struct scan_column, scan->column_count);
    if (!filtered || !places || !outputs || !spec->columns)
        return error_memory(o->exprs.err);

    if (spec->condition)
        expr_mark_columns(spec->condition, filtered);
    for (int pass = 0; pass < 2; pass++) {
        spec->output_count = spec->column_count;
        for (size_t i = 0; i < scan->column_count; i++) {
            column_id id = scan->columns[i].id;
            if (pass == 0 ? !needed[id] : needed[id] || !filtered[id])
                continue;
            places[id] = spec->column_count++;
            outputs[places[id]] = scan->columns[i];
            spec->columns[places[id]].source = scan->scan.sources[i];
            spec->columns[places[id]].cost = column_cost(spec, scan->scan.sources[i]);
        }
    }
    spec->places = places;
    scan->columns = outputs;
    scan->column_count = spec->output_count;
    scan->scan.sources = NULL;
    return 0;
}

/* The share of the rows reaching `child` that are left for the next child of `parent`. */
static double share_undecided(const struct predicate *parent, const struct predicate *child)
{
    return parent->kind == PREDICATE_ALL ? child->selectivity : 1 - child->selectivity;
}

/* Cheapest for each row that it decides, first. */
static int compare_ranks(const void *left, const void *right, void *parent)
{
    const struct predicate *a = *(struct predicate *const *)left;
    const struct predicate *b = *(struct predicate *const *)right;
    double rank_a = a->cost * (1 - share_undecided(parent, b));
    double rank_b = b->cost * (1 - share_undecided(parent, a));

    return (rank_a > rank_b) - (rank_a < rank_b);
}

/* Orders the children of each node, and sets its cost in an ImpliedIndexScan. A child that can fail
 * goes after all that cannot and keeps its written order, so `x <> 0 AND 1 / x > 0` stays safe. */
static void order_and_cost(const struct scan_spec *spec, struct predicate *node)
{
    if (node->kind == PREDICATE_RANGE) {
        node->cost = spec->columns[node->places[0]].cost.filter;
        return;
    }
    if (node->kind == PREDICATE_EXPR) {
        node->cost = access_expr_cost(node->expr);
        for (size_t i = 0; i < node->column_count; i++)
            node->cost += spec->columns[node->places[i]].cost.decode;
        return;
    }

    size_t first_failing = node->child_count;
    for (size_t i = node->child_count; i-- > 0;) {
        struct predicate *child = node->children[i];
        order_and_cost(spec, child);
        if (child->expr->can_fail) {
            node->children[i] = node->children[--first_failing];
            node->children[first_failing] = child;
        }
    }
    qsort_r(node->children, first_failing, sizeof *node->children, compare_ranks, node);

    /* A later child is spared a block only when the earlier ones have decided nearly all of it. */
    double undecided = 1;
    for (size_t i = 0; i < node->child_count; i++) {
        node->cost += node->children[i]->cost * MIN(1, undecided * COST_SPARSE_FILTER_FACTOR);
        undecided *= share_undecided(node, node->children[i]);
    }
}

static double projection_cost(const struct scan_spec *spec)
{
    double cost = spec->condition ? access_expr_cost(spec->condition) : 0;

    for (size_t i = 0; i < spec->column_count; i++)
        cost += spec->columns[i].cost.decode;
    return cost;
}

static double implied_index_cost(const struct scan_spec *spec)
{
    double decode = 0, gather = 0;

    for (size_t i = 0; i < spec->output_count; i++) {
        decode += spec->columns[i].cost.decode;
        gather += spec->columns[i].cost.gather * spec->predicate->selectivity;
    }
    return spec->predicate->cost + MIN(decode, gather);
}

static int choose_path(struct optimizer *o, struct plan *scan, struct scan_spec *spec)
{
    TRY(predicate_build(spec, &o->exprs));
    for (size_t i = 0; i < spec->group_count; i++)
        if (scan_may_match(spec, &spec->groups[i]))
            spec->candidate_rows += spec->groups[i].row_count;
    sample_selectivities(spec, o->runtime);
    order_and_cost(spec, spec->predicate);

    double projection = projection_cost(spec), implied_index = implied_index_cost(spec);
    enum choice choice = o->settings->implied_index;
    bool implied = choice == CHOICE_AUTO ? implied_index < projection : choice == CHOICE_ON;
    spec->path = implied ? SCAN_IMPLIED_INDEX : SCAN_PROJECTION;
    spec->other_path_cost = (double)spec->candidate_rows * (implied ? projection : implied_index);
    scan->cost = (double)spec->candidate_rows * (implied ? implied_index : projection);
    scan->rows = (double)spec->candidate_rows * spec->predicate->selectivity;
    return 0;
}

int access_choose(struct optimizer *o, struct plan *scan, const struct expr *condition,
                  const bool *needed)
{
    struct scan_spec *spec = ARENA_NEW(o->exprs.arena, struct scan_spec, 1);
    if (!spec)
        return error_memory(o->exprs.err);

    scan->scan.access = spec;
    spec->table = scan->scan.table;
    spec->condition = condition;
    spec->skip_blocks = o->settings->pushdown;
    TRY(table_row_groups(spec->table, &spec->groups, &spec->group_count, o->exprs.err));
    TRY(list_columns(o, scan, spec, needed));
    if (condition)
        return choose_path(o, scan, spec);

    spec->path = SCAN_PROJECTION;
    spec->candidate_rows = spec->table->rows.row_count;
    scan->rows = (double)spec->candidate_rows;
    scan->cost = scan->rows * projection_cost(spec);
    return 0;
}
