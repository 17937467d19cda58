#include "query/plan/explain.h"

#include <inttypes.h>

#include "query/scan/scan.h"
#include "store/base/yaml_out.h"
#include "store/format/escape.h"

#define NS_PER_US 1000.0

struct printer {
    struct buffer *out;
    int indent;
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

static void print_predicate(struct printer *p, const struct predicate *node)
{
    static const char *const labels[] = { [PREDICATE_ALL] = "all of:",
                                          [PREDICATE_ANY] = "any of:",
                                          [PREDICATE_RANGE] = "on encoded values: ",
                                          [PREDICATE_EXPR] = "on decoded values: " };

    print_label(p, labels[node->kind]);
    if (!node->child_count)
        expr_print(node->expr, p->out);
    buffer_printf(p->out, "  (keeps %.3g%%)", 100 * node->selectivity);
    p->indent += 2;
    for (size_t i = 0; i < node->child_count; i++)
        print_predicate(p, node->children[i]);
    p->indent -= 2;
}

static const char *source_name(const struct scan_spec *spec, size_t place)
{
    return spec->table->contents.schema.columns[spec->columns[place].source].name;
}

static void print_scan(struct printer *p, const struct scan_spec *spec)
{
    bool implied = spec->path == SCAN_IMPLIED_INDEX;

    if (implied)
        print_predicate(p, spec->predicate);
    for (size_t i = 0; i < (implied ? spec->output_count : spec->column_count); i++) {
        print_item(p, implied ? "then fetch: " : "decode: ", i);
        print_name(p, source_name(spec, i));
    }
    if (!spec->condition)
        return;

    if (!implied)
        print_exprs(p, "then filter: ", &spec->condition, 1);
    for (size_t i = 0, shown = 0; spec->skip_blocks && i < spec->leaf_count; i++) {
        if (spec->leaves[i]->has_range) {
            print_item(p, "skip blocks by min/max: ", shown++);
            expr_print(spec->leaves[i]->expr, p->out);
        }
    }
    print_label(p, implied ? "not taken: decode first" : "not taken: filter first");
    buffer_printf(p->out, "  (cost=%.1f)", spec->other_path_cost / NS_PER_US);
}

static void print_sort_keys(struct printer *p, const struct plan *plan)
{
    for (size_t i = 0; i < plan->sort.key_count; i++) {
        const struct sort_key *key = &plan->sort.keys[i];
        print_item(p, "by: ", i);
        for (size_t c = 0; c < plan->column_count; c++)
            if (plan->columns[c].id == key->column)
                print_name(p, plan->columns[c].name);
        buffer_puts(p->out, key->descending ? " DESC" : "");
        if (key->nulls_first != key->descending)
            buffer_puts(p->out, key->nulls_first ? " NULLS FIRST" : " NULLS LAST");
    }
}

static void print_details(struct printer *p, const struct plan *plan)
{
    switch (plan->kind) {
    case PLAN_SCAN:
        print_scan(p, plan->scan.access);
        break;
    default:
        break;
    case PLAN_FILTER:
        print_exprs(p, "keep: ", &plan->filter.condition, 1);
        break;
    case PLAN_PROJECT:
        print_exprs(p, "give: ", plan->project.exprs, plan->column_count);
        break;
    case PLAN_AGGREGATE:
        print_exprs(p, "group by: ", plan->aggregate.keys, plan->aggregate.key_count);
        for (size_t i = 0; i < plan->aggregate.call_count; i++) {
            print_item(p, "compute: ", i);
            aggregate_print(&plan->aggregate.calls[i], p->out);
        }
        break;
    case PLAN_SORT:
        print_sort_keys(p, plan);
        break;
    case PLAN_LIMIT:
        print_label(p, "");
        if (plan->limit.count != LIMIT_NONE)
            buffer_printf(p->out, "count: %" PRIu64 ", ", plan->limit.count);
        buffer_printf(p->out, "offset: %" PRIu64, plan->limit.offset);
        break;
    }
}

int explain_plan(const struct plan *plan, struct buffer *out, struct error *err)
{
    static const char *const names[] = {
        [PLAN_VALUES] = "Values",       [PLAN_FILTER] = "Filter", [PLAN_PROJECT] = "Project",
        [PLAN_AGGREGATE] = "Aggregate", [PLAN_SORT] = "Sort",     [PLAN_LIMIT] = "Limit",
    };

    for (struct printer p = { out, 0 }; plan; plan = plan->input, p.indent += 2) {
        buffer_printf(out, "%*s", p.indent, "");
        if (plan->kind == PLAN_SCAN) {
            buffer_printf(out, "%s on ", scan_path_name(plan->scan.access->path));
            print_name(&p, plan->scan.table->contents.name);
        } else {
            buffer_puts(out,
                        plan->kind == PLAN_SORT && plan->sort.keep ? "TopN" : names[plan->kind]);
        }
        buffer_printf(out, "  (rows=%.0f cost=%.1f)", plan->rows, plan->cost / NS_PER_US);
        print_details(&p, plan);
        buffer_puts(out, "\n");
    }
    return buffer_check(out, err);
}

static void profile_scan(struct yaml_out *yaml, const struct scan_spec *spec)
{
    yaml_out_open(yaml, NULL, YAML_OUT_MAP);
    yaml_out_text(yaml, "table", spec->table->contents.name);
    yaml_out_text(yaml, "path", scan_path_name(spec->path));
    yaml_out_integer(yaml, "rows_scanned", spec->rows_scanned);
    yaml_out_integer(yaml, "rows_out", spec->rows_out);
    yaml_out_open(yaml, "values_decoded", YAML_OUT_INLINE_MAP);
    for (size_t i = 0; i < spec->column_count; i++)
        yaml_out_integer(yaml, source_name(spec, i),
                         MAX(spec->columns[i].values_tested, spec->columns[i].values_fetched));
    yaml_out_close(yaml);
    yaml_out_close(yaml);
}

int explain_profile(const struct plan *plan, double elapsed_ms, uint64_t row_count,
                    struct buffer *out, struct error *err)
{
    struct yaml_out yaml;

    yaml_out_start(&yaml, out);
    yaml_out_real(&yaml, "elapsed_ms", elapsed_ms);
    yaml_out_integer(&yaml, "rows", row_count);
    yaml_out_open(&yaml, "scans", YAML_OUT_LIST);
    for (; plan; plan = plan->input)
        if (plan->kind == PLAN_SCAN)
            profile_scan(&yaml, plan->scan.access);
    yaml_out_close(&yaml);
    yaml_out_open(&yaml, "join_filters", YAML_OUT_LIST);
    yaml_out_close(&yaml);
    return yaml_out_finish(&yaml, err);
}
