#include "query/plan/explain.h"
#include "query/plan/plan_list.h"
#include "query/scan/scan.h"
#include "store/base/yaml_out.h"

static void profile_scan(struct yaml_out *yaml, const struct plan *scan)
{
    const struct scan_spec *spec = scan->scan.access;

    yaml_out_open(yaml, NULL, YAML_OUT_MAP);
    yaml_out_text(yaml, "table", spec->table->contents.name);
    yaml_out_text(yaml, "path", scan_path_name(spec));
    yaml_out_integer(yaml, "rows_scanned", spec->rows_scanned);
    yaml_out_integer(yaml, "rows_out", spec->rows_out);
    if (spec->summary)
        yaml_out_integer(yaml, "rows_summarised", spec->rows_summarised);
    if (scan_selects_by_index(spec))
        yaml_out_integer(yaml, "postings_read", spec->postings_read);
    yaml_out_open(yaml, "values_decoded", YAML_OUT_INLINE_MAP);
    for (size_t i = 0; i < spec->column_count; i++)
        yaml_out_integer(yaml, scan_column_name(spec, i),
                         MAX(spec->columns[i].values_tested, spec->columns[i].values_fetched));
    yaml_out_close(yaml);
    yaml_out_close(yaml);
}

static void profile_probes(struct yaml_out *yaml, const struct plan *scan)
{
    const struct scan_spec *spec = scan->scan.access;

    for (size_t i = 0; i < spec->probe_count; i++) {
        const struct join_probe *probe = &spec->probes[i];
        yaml_out_open(yaml, NULL, YAML_OUT_INLINE_MAP);
        yaml_out_text(yaml, "table", spec->table->contents.name);
        yaml_out_text(yaml, "kind", join_filter_kind_name(probe->filter->kind));
        yaml_out_integer(yaml, "rows_in", probe->rows_in);
        yaml_out_integer(yaml, "rows_out", probe->rows_out);
        yaml_out_text(yaml, "breaker", filter_breaker_name(join_probe_breaker(probe)));
        yaml_out_integer(yaml, "filter", probe->filter->number);
        yaml_out_close(yaml);
    }
}

static void profile_list(struct yaml_out *yaml, const char *key, const struct plan_list *operators,
                         enum plan_kind kind, void (*write)(struct yaml_out *, const struct plan *))
{
    yaml_out_open(yaml, key, YAML_OUT_LIST);
    for (size_t i = 0; i < operators->count; i++)
        if (operators->items[i].plan->kind == kind)
            write(yaml, operators->items[i].plan);
    yaml_out_close(yaml);
}

int explain_profile(const struct plan *plan, const struct run_totals *totals, struct buffer *out,
                    struct error *err)
{
    struct plan_list operators;
    struct yaml_out yaml;
    int rc = plan_list_init(&operators, plan, out->budget, err);

    if (!rc) {
        yaml_out_start(&yaml, out);
        yaml_out_real(&yaml, "elapsed_ms", totals->elapsed_ms);
        yaml_out_integer(&yaml, "rows", totals->row_count);
        yaml_out_integer(&yaml, "peak_memory_bytes", totals->peak_memory_bytes);
        yaml_out_integer(&yaml, "spilled_bytes", totals->spilled_bytes);
        profile_list(&yaml, "scans", &operators, PLAN_SCAN, profile_scan);
        profile_list(&yaml, "join_filters", &operators, PLAN_SCAN, profile_probes);
        rc = yaml_out_finish(&yaml, err);
    }
    plan_list_fini(&operators);
    return rc;
}
