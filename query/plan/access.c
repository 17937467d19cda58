#include "query/plan/access.h"

#include <stdlib.h>

#include "query/scan/index_lookup.h"
#include "query/scan/quota.h"
#include "query/scan/sample.h"
#include "query/scan/summary.h"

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
    if (source == COLUMN_ROW_ID)
        return cost_of_column(LANE_I64, 0);

    enum lane lane = type_lane(spec->table->contents.schema.columns[source].type);
    if (!spec->group_count)
        return cost_of_column(lane, 0);

    const struct row_group *group = &spec->groups[spec->group_count / 2];
    return cost_of_column(lane, (double)group->chunks[source].encoded_bytes / group->row_count);
}

/* Lists the used columns, then those that only the condition reads. */
static int list_columns(struct planner *p, struct plan *scan, struct scan_spec *spec)
{
    struct plan_column *listed = ARENA_NEW(p->arena, struct plan_column, scan->column_count);
    spec->columns = ARENA_NEW(p->arena, struct scan_column, scan->column_count);
    if (!listed || !spec->columns)
        return error_memory(p->err);

    for (int pass = 0; pass < 2; pass++) {
        spec->output_count = spec->column_count;
        for (size_t i = 0; i < scan->column_count; i++) {
            column_id id = scan->columns[i].id;
            if (pass == 0 ? !p->used[id] : p->used[id] || !p->filtered[id])
                continue;
            size_t place = p->places[id] = spec->column_count++;
            listed[place] = scan->columns[i];
            spec->columns[place].source = scan->scan.sources[i];
            spec->columns[place].cost = column_cost(spec, scan->scan.sources[i]);
        }
    }
    spec->places = p->places;
    scan->columns = listed;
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
    if (node->kind == PREDICATE_RANGE || node->kind == PREDICATE_NULL) {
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

/* The cost of reading columns for `share` of a block's rows, for each of its rows. */
static double read_cost(struct column_cost columns, double share)
{
    return MIN(columns.decode, columns.gather * share);
}

static double fetch_cost(const struct scan_spec *spec, double share)
{
    double cost = 0;

    for (size_t i = 0; i < spec->output_count; i++)
        cost += read_cost(spec->columns[i].cost, share);
    return cost;
}

static double predicate_share(const struct scan_spec *spec)
{
    return spec->predicate ? spec->predicate->selectivity : 1;
}

/* Where a new probe goes: the cheapest for each row that it rejects is first. */
static size_t probe_place(const struct scan_spec *spec, const struct join_probe *probe)
{
    size_t place = 0;

    while (place < spec->probe_count && spec->probes[place].cost * (1 - probe->selectivity) <=
                                            probe->cost * (1 - spec->probes[place].selectivity))
        place++;
    return place;
}

/* Of reading its keys and testing them, for `share` of a block's rows, for each of its rows. */
static double probe_cost(const struct scan_spec *spec, const struct join_probe *probe, double share)
{
    const struct scan_column *first = &spec->columns[spec->places[probe->columns[0]]];
    double cost = probe->cost * share;

    for (size_t k = 0; k < probe->filter->key_count; k++)
        cost += read_cost(spec->columns[spec->places[probe->columns[k]]].cost, share);
    if (probe->filter->key_count == 1 && first->counts_up)
        return MIN(cost, COST_TEST_BY_POSITION);
    if (probe->filter->key_count == 1 && first->run_share > 0)
        return MIN(cost, cost_by_runs(probe->cost + first->cost.decode, first->run_share));
    return cost;
}

/* An output column that is tested first is still in the CPU's cache when it is fetched. */
static double cached_by_filter(const struct scan_spec *spec, double share)
{
    const struct predicate *first = spec->predicate;

    while (first && first->child_count)
        first = first->children[0];
    if (!first || first->kind != PREDICATE_RANGE || first->places[0] >= spec->output_count)
        return 0;

    struct column_cost cost = spec->columns[first->places[0]].cost;
    return read_cost(cost, share) * cost.stream / cost.decode;
}

/* For each candidate row, with `extra` among the probes unless it is NULL. The rows that pass all
 * lie in the blocks that are read. */
static double implied_index_cost(const struct scan_spec *spec, const struct join_probe *extra,
                                 double read_share)
{
    size_t extra_place = extra ? probe_place(spec, extra) : SIZE_MAX;
    double cost = spec->predicate ? spec->predicate->cost : 0;
    double share = predicate_share(spec), passing = share;

    for (size_t i = 0; i < spec->probe_count + (extra != NULL); i++) {
        const struct join_probe *probe =
            i == extra_place ? extra : &spec->probes[i - (i > extra_place)];
        cost += probe_cost(spec, probe, share);
        passing *= probe->selectivity;
        share = MIN(share, passing / read_share);
    }
    cost += fetch_cost(spec, share) - cached_by_filter(spec, share);
    for (size_t i = 0; i <= spec->probe_count; i++) {
        const struct join_probe *probe = i < spec->probe_count ? &spec->probes[i] : extra;
        if (probe && probe->spares_keys)
            cost -= read_cost(spec->columns[spec->places[probe->columns[0]]].cost, share);
    }
    return read_share * cost;
}

static void choose_reading(const struct planner *p, struct plan *scan)
{
    struct scan_spec *spec = scan->scan.access;
    double rows = (double)spec->candidate_rows, projection = projection_cost(spec);
    double implied_index = implied_index_cost(spec, NULL, scan->notes->read_share);
    enum choice choice = p->settings->implied_index;
    bool preferred = choice == CHOICE_AUTO ? implied_index < projection : choice == CHOICE_ON;
    bool implied = spec->probe_count || (spec->condition && preferred);

    spec->path = implied ? SCAN_IMPLIED_INDEX : SCAN_PROJECTION;
    spec->other_path_cost = rows * (implied ? projection : implied_index);
    scan->cost = rows * (implied ? implied_index : projection);
}

/* The stored rows for which some column of the lookup has no index. */
static double unindexed_rows(const struct scan_spec *spec, const struct index_lookup *node)
{
    double rows = 0;

    if (node->test)
        rows = (double)spec->table->rows.row_count - (double)node->test->column->indexed_rows;
    for (size_t i = 0; i < node->child_count; i++)
        rows = fmax(rows, unindexed_rows(spec, node->children[i]));
    return fmax(rows, 0);
}

/* Of finding rows by their postings, and filtering those that have none. */
static double selection_cost(const struct scan_spec *spec, double postings, double unindexed)
{
    double blocks = (double)spec->table->rows.batch_count;

    return postings * COST_POSTING + MIN(postings, blocks) * COST_MARKED_BLOCK +
           unindexed * COST_SCAN_GUESS;
}

static double lookup_cost(const struct scan_spec *spec)
{
    const struct index_lookup *lookup = spec->lookup;

    return selection_cost(spec, lookup->postings, unindexed_rows(spec, lookup)) +
           (spec->predicate->is_looked_up ? 0 : lookup->rows * COST_SPARSE_TEST);
}

/* The cost of finding a probe's rows by their keys; INFINITY if there is no index for that. */
static double key_lookup_cost(const struct scan_spec *spec, const struct join_probe *probe)
{
    const struct scan_column *column = &spec->columns[spec->places[probe->columns[0]]];
    double rows = (double)column->indexed_rows;

    if (probe->filter->key_count > 1 || !column->run_count)
        return INFINITY;
    return probe->filter->build_keys * (double)column->run_count * COST_INDEX_SEARCH +
           selection_cost(spec, rows * probe->selectivity,
                          fmax((double)spec->table->rows.row_count - rows, 0));
}

/* Takes the indexes where they cost less than reading the rows does. A LIMIT stops a scan early,
 * but a lookup only if its postings are in load order. */
static void choose_indexes(struct plan *scan)
{
    struct scan_spec *spec = scan->scan.access;
    double rows = (double)spec->candidate_rows;
    double fetch = rows * fetch_cost(spec, scan->rows / MAX(rows, 1));
    double wanted = spec->limit && spec->order.place == NO_PLACE
                        ? MIN((double)spec->limit / MAX(scan->rows, 1), 1)
                        : 1;

    spec->cost_without_lookup = scan->cost *= wanted;
    if ((spec->uses_lookup = spec->lookup != NULL)) {
        spec->lookup_cost =
            lookup_cost(spec) * (scan_takes_first_postings(spec) ? wanted : 1) + fetch * wanted;
        spec->uses_lookup = spec->forces_indexes || spec->is_pinpointed || spec->order.test ||
                            spec->lookup_cost < scan->cost;
        scan->cost = spec->uses_lookup ? spec->lookup_cost : scan->cost;
    }
    for (struct join_probe *probe = spec->probes; probe < spec->probes + spec->probe_count;
         probe++) {
        double cost = key_lookup_cost(spec, probe) + fetch;
        if ((probe->uses_index = spec->forces_indexes ? isfinite(cost) : cost < scan->cost))
            scan->cost = MIN(scan->cost, cost);
    }
}

void access_choose_path(const struct planner *p, struct plan *scan)
{
    struct scan_spec *spec = scan->scan.access;
    const struct scan_summary *summary = spec->summary;
    double rows = MAX((double)spec->candidate_rows, 1);

    choose_reading(p, scan);
    choose_indexes(scan);
    if (summary) {
        spec->uses_lookup &= summary->rows_to_scan > 0;
        scan->cost *= (double)summary->rows_to_scan / rows;
    }
    if (spec->order.place != NO_PLACE && !spec->condition)
        scan->cost *= MIN((double)spec->limit * ZONE_ROWS / rows, 1);
    if (scan_selects_by_index(spec))
        spec->path = SCAN_IMPLIED_INDEX;
}

double access_cost_with(const struct plan *scan, const struct join_probe *probe, double read_share)
{
    const struct scan_spec *spec = scan->scan.access;

    return (double)spec->candidate_rows * implied_index_cost(spec, probe, read_share);
}

int access_add_probe(struct planner *p, struct plan *scan, const struct join_probe *probe,
                     double read_share)
{
    struct scan_spec *spec = scan->scan.access;
    size_t place = probe_place(spec, probe);

    if (!ARENA_PUSH(p->arena, spec->probes, spec->probe_count, *probe))
        return error_memory(p->err);
    for (size_t i = spec->probe_count - 1; i > place; i--)
        spec->probes[i] = spec->probes[i - 1];
    spec->probes[place] = *probe;
    scan->notes->read_share = read_share;
    if (scan->notes->columns[spec->places[probe->columns[0]]].sorted)
        scan->notes->probed_share = MIN(scan->notes->probed_share, probe->selectivity);
    scan->rows *= probe->selectivity;
    if (probe->filter->key_count == 1)
        TRY(scan_open_index(spec, spec->places[probe->columns[0]], p->arena, p->err));
    access_choose_path(p, scan);
    return 0;
}

double access_payload_cost(const struct plan *scan)
{
    const struct scan_spec *spec = scan->scan.access;

    return (double)spec->candidate_rows * fetch_cost(spec, predicate_share(spec));
}

static int load_statistics(struct planner *p, const struct plan *scan)
{
    const struct scan_spec *spec = scan->scan.access;

    for (size_t i = 0; i < spec->column_count; i++) {
        const struct plan_column *column = &scan->columns[i];
        struct column_summary summary;
        if (!p->has_joins && !p->has_groups) {
            p->columns[column->id] = estimate_unknown(scan, (double)spec->table->rows.row_count);
            continue;
        }
        TRY(table_summarise(spec->table, spec->columns[i].source, &summary, p->err));
        p->columns[column->id] = estimate_stored(scan, column->type, &summary);
        spec->columns[i].counts_up =
            spec->skip_blocks && summary.unique &&
            estimate_span(&p->columns[column->id]) == (double)spec->table->rows.row_count;
    }
    return 0;
}

/* Facts often come in runs that agree in several columns, as the lines of an order do. A column
 * that cannot be read is taken to have none: its error is for the run. */
static void measure_runs(struct planner *p, const struct plan *scan)
{
    struct scan_spec *spec = scan->scan.access;

    for (size_t i = 0; i < scan->column_count; i++) {
        struct type type = scan->columns[i].type;
        size_t source = spec->columns[i].source;
        struct column_runs runs;
        struct error ignored;
        if (source == COLUMN_ROW_ID || type.id == TYPE_NUMERIC ||
            !lane_is_integer(type_lane(type)) ||
            table_sample_runs(spec->table, source, p->runtime->isa, &runs, &ignored))
            runs = (struct column_runs){ .change_share = 1 };
        p->columns[scan->columns[i].id].change_share = runs.change_share;
        spec->columns[i].run_share = runs.run_share;
    }
}

/* A dimension is cheap to test whole. That also shows where its sorted keys begin and end, which is
 * what tells one year of a calendar from one day of each year. */
static void measure_exactly(struct planner *p, const struct plan *scan)
{
    struct scan_spec *spec = scan->scan.access;
    struct survivors survivors;
    struct zone bounds;

    if (!sample_all(spec, p->runtime, &survivors))
        return;
    spec->predicate->selectivity = MAX((double)survivors.count, 0.5) / (double)spec->candidate_rows;
    for (size_t i = 0; survivors.count && i < spec->output_count; i++) {
        struct column_estimate *column = &p->columns[scan->columns[i].id];
        if (column->clustered && column->bounded &&
            sample_ends(spec, p->runtime, &survivors, i, &bounds))
            estimate_bound(column, (double)bounds.min, (double)bounds.max);
    }
}

static void sample_candidates(const struct planner *p, struct scan_spec *spec)
{
    spec->candidate_rows = 0;
    for (size_t i = 0; i < spec->group_count; i++)
        if (scan_may_match(spec, &spec->groups[i]))
            spec->candidate_rows += spec->groups[i].row_count;
    sample_selectivities(spec, !p->has_joins, p->runtime);
}

/* The postings are counted, where a sample can only say that a value is rare. */
static void bound_by_lookup(struct scan_spec *spec)
{
    double rows = (double)spec->table->rows.row_count;
    double found = spec->lookup->rows * rows / MAX(rows - unindexed_rows(spec, spec->lookup), 1);
    double share = MIN(MAX(found, 0.5) / MAX((double)spec->candidate_rows, 1), 1);
    struct predicate *root = spec->predicate;

    if (spec->is_pinpointed ||
        (spec->lookup->test && (root->is_looked_up || share < root->selectivity)))
        root->selectivity = share;
}

static int estimate_condition(struct planner *p, const struct plan *scan)
{
    struct scan_spec *spec = scan->scan.access;

    TRY(predicate_build(spec, p->exprs));
    TRY(index_lookup_plan(spec, p->runtime, p->arena, p->err));
    spec->is_pinpointed =
        spec->lookup &&
        lookup_cost(spec) < COST_SAMPLING + COST_GROUP_CHECK * (double)spec->group_count;
    if (!spec->is_pinpointed)
        sample_candidates(p, spec);
    if (spec->lookup)
        bound_by_lookup(spec);
    order_and_cost(spec, spec->predicate);

    double rows = (double)spec->candidate_rows;
    if (p->has_joins && rows && !spec->is_pinpointed && !spec->condition->is_volatile &&
        rows * spec->predicate->cost <= MAX(COST_EXACT_LIMIT, p->stored_rows * COST_EXACT_PER_ROW))
        measure_exactly(p, scan);
    estimate_apply(p->columns, spec->condition);
    return 0;
}

static int apply_settings(struct planner *p, struct scan_spec *spec)
{
    const struct settings *settings = p->settings;

    spec->skip_blocks = settings->pushdown;
    spec->may_use_indexes = settings->multi_index == CHOICE_AUTO
                                ? settings->optimizer
                                : settings->multi_index == CHOICE_ON;
    spec->forces_indexes =
        settings->multi_index == CHOICE_ON || spec->table->rows.row_count > settings->scan_quota;
    if (settings->scan_quota == UINT64_MAX)
        return 0;
    if (!p->quota && !(p->quota = ARENA_NEW(p->arena, struct scan_quota, 1)))
        return error_memory(p->err);
    p->quota->limit = settings->scan_quota;
    spec->quota = p->quota;
    return 0;
}

int access_plan(struct planner *p, struct plan *scan, const struct expr *condition)
{
    struct scan_spec *spec = ARENA_NEW(p->arena, struct scan_spec, 1);
    struct plan_notes *notes = ARENA_NEW(p->arena, struct plan_notes, 1);
    struct column_estimate *columns =
        ARENA_NEW(p->arena, struct column_estimate, scan->column_count);
    if (!spec || !notes || !columns)
        return error_memory(p->err);

    *notes = (struct plan_notes){ .columns = columns, .probed_share = 1, .read_share = 1 };
    scan->notes = notes;
    scan->scan.access = spec;
    spec->table = scan->scan.table;
    spec->condition = condition;
    spec->order.place = NO_PLACE;
    TRY(apply_settings(p, spec));
    spec->candidate_rows = spec->table->rows.row_count;
    TRY(table_row_groups(spec->table, &spec->groups, &spec->group_count, p->err));
    TRY(list_columns(p, scan, spec));
    TRY(load_statistics(p, scan));
    if (p->has_joins && spec->group_count > 1)
        measure_runs(p, scan);
    for (size_t i = 0; i < scan->column_count; i++)
        columns[i] = p->columns[scan->columns[i].id];
    if (condition)
        TRY(estimate_condition(p, scan));

    scan->rows = (double)spec->candidate_rows * predicate_share(spec);
    access_choose_path(p, scan);
    for (size_t i = 0; i < scan->column_count; i++) {
        struct column_estimate *column = &p->columns[scan->columns[i].id];
        if (condition)
            estimate_thin(column, &columns[i], MIN(scan->rows / column->origin_rows, 1));
        columns[i] = *column;
    }
    return 0;
}
