#include "query/exec/column_source.h"

#include "query/scan/scan.h"

enum { REPEATING_MIN_ROWS = 32 << 10, REPEATING_ROWS_PER_VALUE = 8 };

/* The scan under `plan` whose column the expression hands on, and its index in the table; or NULL.
 */
static const struct scan_spec *find_scan(const struct expr *expr, const struct plan *plan,
                                         size_t *source)
{
    while (expr->kind == EXPR_COLUMN) {
        int place = plan_find_column(plan, expr->column.id);
        if (place < 0 || plan->kind == PLAN_UNION || plan->kind == PLAN_RECURSIVE)
            break;
        if (plan->kind == PLAN_SCAN) {
            const struct scan_spec *spec = plan->scan.access;
            *source = spec->columns[spec->places[expr->column.id]].source;
            return *source == COLUMN_ROW_ID ? NULL : spec;
        }
        if (!plan->input ||
            (plan->kind == PLAN_AGGREGATE && (size_t)place >= plan->aggregate.key_count))
            break;
        if (plan->kind == PLAN_PROJECT || plan->kind == PLAN_AGGREGATE)
            expr = plan->kind == PLAN_PROJECT ? plan->project.exprs[place]
                                              : plan->aggregate.keys[place];
        bool from_right =
            plan->kind == PLAN_JOIN && plan_find_column(plan->input, expr->column.id) < 0;
        plan = from_right ? plan->right : plan->input;
    }
    return NULL;
}

bool column_source_bounds(const struct expr *expr, const struct plan *input, struct zone *out)
{
    size_t source;
    const struct scan_spec *spec =
        type_lane(expr->type) < LANE_I128 ? find_scan(expr, input, &source) : NULL;

    *out = ZONE_EMPTY;
    for (size_t i = 0; spec && i < spec->group_count; i++) {
        const struct chunk *chunk = &spec->groups[i].chunks[source];
        if (chunk->bounds.min > chunk->bounds.max)
            continue;
        if (!type_equal(chunk->type, expr->type))
            return false;
        *out = (struct zone){ MIN(out->min, chunk->bounds.min), MAX(out->max, chunk->bounds.max) };
    }
    return out->min <= out->max;
}

size_t column_source_repeating(const struct expr *expr, const struct plan *input)
{
    struct column_summary summary;
    struct error ignored; /* the scan will meet it again */
    size_t source;

    if (type_lane(expr->type) != LANE_TEXT || input->rows < REPEATING_MIN_ROWS)
        return 0;
    const struct scan_spec *spec = find_scan(expr, input, &source);
    if (!spec || table_summarise(spec->table, source, &summary, &ignored) ||
        summary.distinct * REPEATING_ROWS_PER_VALUE > input->rows)
        return 0;
    return 1 + (size_t)summary.distinct;
}
