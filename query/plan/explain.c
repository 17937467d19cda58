#include "query/plan/explain.h"

#include <inttypes.h>

#include "query/plan/plan_list.h"
#include "query/plan/planner.h"
#include "query/scan/index_lookup.h"
#include "query/scan/summary.h"
#include "store/format/escape.h"

#define NS_PER_US 1000.0

struct printer {
    struct buffer *out;
    int indent;
    struct plan_list operators;
};

static void print_name(struct printer *p, const char *name)
{
    escape_controls(p->out, name, strlen(name));
}

/* Starts a line of detail under the current operator. */
static void print_label(struct printer *p, const char *label)
{
    buffer_printf(p->out, "\n%*s%s", p->indent + 4, "", label);
}

/* Starts item `i` of a list on a line of detail. */
static void print_item(struct printer *p, const char *label, size_t i)
{
    if (i == 0)
        print_label(p, label);
    else
        buffer_puts(p->out, ", ");
}

static void print_exprs(struct printer *p, const char *label, const struct expr *const *exprs,
                        size_t count)
{
    for (size_t i = 0; i < count; i++) {
        print_item(p, label, i);
        expr_print(exprs[i], p->out);
    }
}

static void print_lookup(struct printer *p, const struct index_lookup *node)
{
    print_label(p, node->test ? "from the index: " : node->unites ? "any of:" : "all of:");
    for (size_t i = 0; node->test && i < node->predicate_count; i++) {
        buffer_puts(p->out, i ? ", " : "");
        expr_print(node->predicates[i]->expr, p->out);
    }
    if (node->test)
        buffer_printf(p->out, "  (postings=%.0f)", node->postings);
    p->indent += 2;
    for (size_t i = 0; i < node->child_count; i++)
        print_lookup(p, node->children[i]);
    p->indent -= 2;
}

/* Leaves out what the lookup answers, if there is one. */
static void print_predicate(struct printer *p, const struct predicate *node, bool has_lookup)
{
    static const char *const labels[] = { [PREDICATE_ALL] = "all of:",
                                          [PREDICATE_ANY] = "any of:",
                                          [PREDICATE_RANGE] = "on encoded values: ",
                                          [PREDICATE_NULL] = "on encoded values: ",
                                          [PREDICATE_EXPR] = "on decoded values: " };

    if (has_lookup && node->is_looked_up)
        return;
    print_label(p, labels[node->kind]);
    if (!node->child_count)
        expr_print(node->expr, p->out);
    buffer_printf(p->out, "  (keeps %.3g%%)", 100 * node->selectivity);
    p->indent += 2;
    for (size_t i = 0; i < node->child_count; i++)
        print_predicate(p, node->children[i], has_lookup);
    p->indent -= 2;
}

static void print_column(struct printer *p, const struct plan *plan, column_id id)
{
    for (size_t i = 0; i < plan->column_count; i++)
        if (plan->columns[i].id == id) {
            print_name(p, plan->columns[i].name);
            return;
        }
}

static void print_probe(struct printer *p, const struct plan *scan, const struct join_probe *probe)
{
    print_label(p, "");
    buffer_printf(p->out, "EarlyJoinFilter %zu on: ", probe->filter->number);
    for (size_t i = 0; i < probe->filter->key_count; i++) {
        buffer_puts(p->out, i ? ", " : "");
        print_column(p, scan, probe->columns[i]);
    }
    buffer_printf(p->out, "  (keeps %.3g%%)", 100 * probe->selectivity);
    buffer_puts(p->out, probe->uses_index ? "  from the index" : "");
}

static void print_summary(struct printer *p, const struct scan_spec *spec)
{
    static const char *const names[] = { "left to scan", "from statistics", "from dictionaries",
                                         "from the index", "from the index's totals" };

    buffer_printf(p->out, "aggregate; of %zu row groups", spec->group_count);
    for (size_t i = ANSWER_COUNT; i-- > 0;)
        if (spec->summary->group_counts[i])
            buffer_printf(p->out, ", %zu %s", spec->summary->group_counts[i], names[i]);
}

/* What the scan does for the operator above it. */
static void print_pushed(struct printer *p, const struct scan_spec *spec)
{
    if (spec->not_pushed) {
        print_label(p, "not pushed down: ");
        buffer_puts(p->out, spec->not_pushed);
    }
    if (spec->beaten) {
        print_label(p, "pushed down: ");
        buffer_printf(p->out, "TopN; the bounds leave %" PRIu64 " rows", spec->candidate_rows);
    }
    if (!spec->summary && !spec->limit && !spec->offset)
        return;
    print_label(p, "pushed down: ");
    if (spec->summary)
        print_summary(p, spec);
    else if (spec->limit)
        buffer_printf(p->out, "first %" PRIu64 " rows", spec->limit);
    else
        buffer_puts(p->out, "rows");
    if (spec->offset)
        buffer_printf(p->out, " after %" PRIu64, spec->offset);
    if (spec->order.place != NO_PLACE) {
        buffer_puts(p->out, " by ");
        print_name(p, scan_column_name(spec, spec->order.place));
        buffer_puts(p->out, spec->order.test ? ", from the index" : ", best zones first");
    }
}

/* On a table that has indexes, also says which columns would have been of use. */
static void print_indexes(struct printer *p, const struct scan_spec *spec)
{
    const struct table_contents *contents = &spec->table->contents;
    bool has_index = false;

    for (size_t i = 0; i < contents->index_count; i++)
        has_index |= contents->indexes[i].has_postings;
    if (spec->uses_lookup)
        print_lookup(p, spec->lookup);
    for (size_t i = 0, shown = 0; has_index && i < spec->column_count; i++) {
        if (spec->columns[i].wants_index && !scan_column_is_indexed(spec, i)) {
            print_item(p, "no index on: ", shown++);
            print_name(p, scan_column_name(spec, i));
        }
    }
    for (size_t i = 0, shown = 0; has_index && i < spec->leaf_count; i++) {
        if (!index_can_answer(spec->leaves[i])) {
            print_item(p, "no index can answer: ", shown++);
            expr_print(spec->leaves[i]->expr, p->out);
        }
    }
}

static void print_alternative(struct printer *p, const char *path, double cost)
{
    print_label(p, "not taken: ");
    buffer_printf(p->out, "%s  (cost=%.1f)", path, cost / NS_PER_US);
}

static void print_scan(struct printer *p, const struct plan *scan)
{
    const struct scan_spec *spec = scan->scan.access;
    bool implied = spec->path == SCAN_IMPLIED_INDEX;

    print_pushed(p, spec);
    if (spec->summary && !spec->summary->group_counts[ANSWER_SCAN])
        return;
    print_indexes(p, spec);
    if (implied && spec->predicate)
        print_predicate(p, spec->predicate, spec->uses_lookup);
    for (size_t i = 0; i < spec->probe_count; i++)
        print_probe(p, scan, &spec->probes[i]);
    for (size_t i = 0; i < (implied ? spec->output_count : spec->column_count); i++) {
        print_item(p, implied ? "then fetch: " : "decode: ", i);
        print_name(p, scan_column_name(spec, i));
    }
    if (!implied && !spec->condition)
        return;

    if (!implied)
        print_exprs(p, "then filter: ", &spec->condition, 1);
    for (size_t i = 0, shown = 0; spec->skip_blocks && i < spec->leaf_count; i++) {
        if (spec->leaves[i]->has_range) {
            print_item(p, "skip blocks by min/max: ", shown++);
            expr_print(spec->leaves[i]->expr, p->out);
        }
    }
    if (!spec->uses_lookup)
        print_alternative(p, implied ? "decode first" : "filter first", spec->other_path_cost);
    if (spec->lookup)
        print_alternative(p, spec->uses_lookup ? "no index" : "the index",
                          spec->uses_lookup ? spec->cost_without_lookup : spec->lookup_cost);
}

static void print_keys(struct printer *p, const struct plan *plan, const char *label,
                       const struct sort_key *keys, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        print_item(p, label, i);
        print_column(p, plan->input, keys[i].column);
        buffer_puts(p->out, keys[i].descending ? " DESC" : "");
        if (keys[i].nulls_first != keys[i].descending)
            buffer_puts(p->out, keys[i].nulls_first ? " NULLS FIRST" : " NULLS LAST");
    }
}

static void print_aggregate(struct printer *p, const struct plan *plan)
{
    print_exprs(p, "group by: ", plan->aggregate.keys, plan->aggregate.key_count);
    for (size_t i = 0; i < plan->aggregate.set_count; i++) {
        print_item(p, "grouping sets: ", i);
        buffer_puts(p->out, "(");
        for (uint64_t rest = plan->aggregate.sets[i]; rest; rest &= rest - 1) {
            buffer_puts(p->out, rest == plan->aggregate.sets[i] ? "" : ", ");
            expr_print(plan->aggregate.keys[__builtin_ctzll(rest)], p->out);
        }
        buffer_puts(p->out, ")");
    }
    for (size_t i = 0; i < plan->aggregate.call_count; i++) {
        print_item(p, "compute: ", i);
        aggregate_print(&plan->aggregate.calls[i], p->out);
    }
}

static void print_window(struct printer *p, const struct plan *plan)
{
    size_t partition_count = plan->window.partition_count;

    print_keys(p, plan, "partition by: ", plan->window.keys, partition_count);
    if (plan->window.key_count > partition_count)
        print_keys(p, plan, "order by: ", plan->window.keys + partition_count,
                   plan->window.key_count - partition_count);
    for (size_t i = 0; i < plan->window.call_count; i++) {
        print_item(p, "compute: ", i);
        window_print(&plan->window.calls[i], p->out);
    }
    if (plan->window.keep) {
        print_label(p, "keep ranks up to: ");
        buffer_printf(p->out, "%zu", plan->window.keep);
    }
}

static void print_filter(struct printer *p, const struct plan *join,
                         const struct join_filter *filter)
{
    size_t shown = 0;

    print_label(p, "");
    buffer_printf(p->out, "EarlyJoinFilter %zu from: ", filter->number);
    for (size_t i = 0; i < filter->key_count; i++) {
        buffer_puts(p->out, i ? ", " : "");
        expr_print(join->join.keys[filter->keys[i]].right, p->out);
    }
    buffer_printf(p->out, "  (keys=%.0f)", filter->build_keys);
    for (size_t i = 0; i < p->operators.count; i++) {
        const struct plan *plan = p->operators.items[i].plan;
        if (plan->kind == PLAN_SCAN && scan_has_probe(plan->scan.access, filter)) {
            buffer_puts(p->out, shown++ ? ", " : "  into: ");
            print_name(p, plan->scan.table->contents.name);
        }
    }
}

static void print_not_taken(struct printer *p, const char *path, double extra_cost)
{
    if (isnan(extra_cost))
        return;
    print_label(p, "not taken: ");
    buffer_printf(p->out, "%s  (cost=%+.1f)", path, extra_cost / NS_PER_US + 0.0);
}

static void print_join(struct printer *p, const struct plan *plan)
{
    for (size_t i = 0; i < plan->join.key_count; i++) {
        const struct join_key *key = &plan->join.keys[i];
        print_item(p, "on: ", i);
        expr_print(key->left, p->out);
        buffer_puts(p->out, key->nulls_match ? " IS NOT DISTINCT FROM " : " = ");
        expr_print(key->right, p->out);
    }
    print_exprs(p, "where: ", &plan->join.condition, plan->join.condition != NULL);
    print_exprs(p, "test: ", &plan->join.test, plan->join.test != NULL);
    for (size_t i = 0; i < plan->join.filter_count; i++)
        print_filter(p, plan, plan->join.filters[i]);
    print_not_taken(p, "build the other side", plan->notes->exchange_cost);
    if (plan->join.filter_count)
        print_not_taken(p, "no early filter", plan->notes->filter_saving);
    else
        print_not_taken(p, "filter early", -plan->notes->filter_saving);
}

static void print_details(struct printer *p, const struct plan *plan)
{
    switch (plan->kind) {
    case PLAN_SCAN:
        print_scan(p, plan);
        break;
    case PLAN_VALUES:
    case PLAN_UNION:
    case PLAN_SHARED:
        break;
    case PLAN_FILTER:
        print_exprs(p, "keep: ", &plan->filter.condition, 1);
        break;
    case PLAN_PROJECT:
        print_exprs(p, "give: ", plan->project.exprs, plan->column_count);
        break;
    case PLAN_AGGREGATE:
        print_aggregate(p, plan);
        break;
    case PLAN_SORT:
        print_keys(p, plan, "by: ", plan->sort.keys, plan->sort.key_count);
        break;
    case PLAN_LIMIT:
        print_label(p, "");
        if (plan->limit.count != LIMIT_NONE)
            buffer_printf(p->out, "count: %" PRIu64 ", ", plan->limit.count);
        buffer_printf(p->out, "offset: %" PRIu64, plan->limit.offset);
        break;
    case PLAN_JOIN:
        print_join(p, plan);
        break;
    case PLAN_WINDOW:
        print_window(p, plan);
        break;
    case PLAN_SERIES:
        print_exprs(
            p, "start, stop, step: ",
            (const struct expr *[]){ plan->series.start, plan->series.stop, plan->series.step }, 3);
        break;
    case PLAN_RECURSIVE:
        print_label(p, plan->merge.distinct ? "give: new rows only" : "give: all rows");
        break;
    }
}

static void print_shared_name(struct printer *p, const struct shared_plan *shared)
{
    buffer_printf(p->out, "%zu", shared->number);
    if (shared->name) {
        buffer_puts(p->out, " ");
        print_name(p, shared->name);
    }
}

static void print_heading(struct printer *p, const struct plan *plan)
{
    static const char *const names[] = {
        [PLAN_VALUES] = "Values",       [PLAN_FILTER] = "Filter",       [PLAN_PROJECT] = "Project",
        [PLAN_SORT] = "Sort",           [PLAN_AGGREGATE] = "Aggregate", [PLAN_LIMIT] = "Limit",
        [PLAN_UNION] = "UnionAll",      [PLAN_WINDOW] = "Window",       [PLAN_SERIES] = "Series",
        [PLAN_SHARED] = "WorkingTable", [PLAN_RECURSIVE] = "Recursion",
    };

    buffer_printf(p->out, "%*s", p->indent, "");
    if (plan->kind == PLAN_SCAN) {
        buffer_printf(p->out, "%s on ", scan_path_name(plan->scan.access));
        print_name(p, plan->scan.table->contents.name);
    } else if (plan->kind == PLAN_JOIN) {
        buffer_printf(p->out, "%s %s", plan->join.key_count ? "HashJoin" : "LoopJoin",
                      join_kind_name(plan->join.kind));
    } else if (plan->kind == PLAN_SHARED && plan->shared.target->plan) {
        buffer_puts(p->out, "Read shared ");
        print_shared_name(p, plan->shared.target);
    } else {
        buffer_puts(p->out,
                    plan->kind == PLAN_SORT && plan->sort.keep ? "TopN" : names[plan->kind]);
    }
    buffer_printf(p->out, "  (rows=%.0f cost=%.1f)", plan->rows, plan->cost / NS_PER_US);
}

int explain_plan(const struct plan *plan, struct buffer *out, struct error *err)
{
    struct printer p = { out };
    int rc = plan_list_init(&p.operators, plan, out->budget, err);

    for (size_t i = 0; !rc && i < p.operators.count; i++) {
        const struct listed_plan *item = &p.operators.items[i];
        if (item->heads) {
            buffer_puts(out, "Shared ");
            print_shared_name(&p, item->heads);
            buffer_puts(out, "\n");
        }
        p.indent = 2 * item->depth;
        print_heading(&p, item->plan);
        print_details(&p, item->plan);
        buffer_puts(out, "\n");
    }
    plan_list_fini(&p.operators);
    return rc ? rc : buffer_check(out, err);
}
