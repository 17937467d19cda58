/* A query becomes these steps, each only if it is needed: its source, WHERE, the aggregation,
 * HAVING, the windows, the select list with any further terms of ORDER BY, DISTINCT, the sort, the
 * limit, and the removal of those further terms. The subqueries of each come just before it. */
#include "query/sql/bind_query.h"

#include "query/sql/bind_from.h"
#include "query/sql/operators.h"
#include "query/sql/query_parts.h"
#include "query/sql/refuse.h"
#include "query/sql/set_operation.h"
#include "query/sql/with.h"

/* Where a query's rows go, which decides the types of its literals. */
struct purpose {
    const struct schema *destination;
    bool is_operand; /* of a set operation */
    bool is_tested;  /* by EXISTS, so it needs no column */
};

static struct plan *bind_source(struct query_parts *parts, const struct schema *destination)
{
    struct binder *b = parts->binder;
    const PgQuery__SelectStmt *select = parts->select;

    if (!select->n_values_lists && !select->larg)
        return bind_from(b, select->from_clause, select->n_from_clause, &parts->scope);

    /* VALUES that are sorted keep their own types until then. */
    struct plan *plan = select->larg ? bind_set_operation(b, select)
                                     : bind_values(b, select->values_lists, select->n_values_lists,
                                                   select->n_sort_clause ? NULL : destination);
    if (!plan || scope_add(b, &parts->scope, (struct name){ 0 }, plan->columns, plan->column_count))
        return NULL;
    return plan;
}

struct plan *bind_where(struct binder *b, const PgQuery__Node *where, struct scope *scope,
                        struct plan *input)
{
    struct subqueries subqueries = { 0 };
    struct clause clause = { b, "WHERE", scope, .subqueries = &subqueries };

    if (!input || !where)
        return input;
    const struct expr *condition = bind_condition(&clause, where, "WHERE");
    return condition ? make_filter(b, subqueries_attach(b, &subqueries, input), condition) : NULL;
}

static int bind_outputs(struct query_parts *parts, struct purpose purpose)
{
    struct binder *b = parts->binder;
    const PgQuery__SelectStmt *select = parts->select;
    const struct schema *destination = purpose.destination;
    struct clause clause = output_clause(parts, "SELECT");
    bool stays_untyped =
        purpose.is_operand && !select->n_distinct_clause && !select_is_ordered(select);

    clause.allows_series = true;
    for (size_t i = 0; i < parts->list.count; i++) {
        const struct expr *expr = bind_item(&clause, &parts->list.items[i]);
        if (expr && expr->untyped && destination && i < destination->column_count)
            expr = assign_to_column(b, expr, &destination->columns[i]);
        TRY(bind_status(b, expr = stays_untyped ? expr : settle_type(b, expr)));
        if (!expr_list_add(&parts->outputs, b->arena, expr))
            return error_memory(b->err);
    }
    return 0;
}

static int bind_having(struct query_parts *parts)
{
    struct clause clause = { parts->binder, "HAVING", &parts->scope, &parts->grouping,
                             &parts->having_subqueries };

    if (!parts->select->having_clause)
        return 0;
    parts->having = bind_condition(&clause, parts->select->having_clause, "HAVING");
    return bind_status(parts->binder, parts->having);
}

/* From the aggregation to the select list. */
static struct plan *add_outputs(struct query_parts *parts, struct plan *plan)
{
    struct binder *b = parts->binder;
    struct plan *aggregation = NULL;

    if (parts->select->n_group_clause || parts->grouping.call_count || parts->having)
        plan = aggregation = make_aggregation(b, &parts->grouping, plan);
    if (parts->having)
        plan = make_filter(b, subqueries_attach(b, &parts->having_subqueries, plan), parts->having);
    plan = windows_attach(b, &parts->windows, plan);
    plan = subqueries_attach(b, &parts->subqueries, plan);
    plan = make_project(b, plan, parts->outputs.exprs, parts->outputs.count);
    if (!plan || (aggregation && grouping_check(b, plan, aggregation)))
        return NULL;

    for (size_t i = 0; i < parts->list.count; i++)
        plan->columns[i].name = parts->list.names.names[i];
    return plan;
}

static struct plan *bind_clauses(struct binder *b, const PgQuery__SelectStmt *select,
                                 struct purpose purpose)
{
    struct query_parts parts = { .binder = b, .select = select, .scope.outer = b->outer };
    struct clause clause = output_clause(&parts, "SELECT");

    if (refuse_other_fields(b, &select->base,
                            "target_list from_clause where_clause group_clause sort_clause "
                            "limit_option limit_count limit_offset having_clause distinct_clause "
                            "values_lists group_distinct window_clause with_clause op all larg "
                            "rarg") ||
        bind_with(b, select->with_clause))
        return NULL;
    if (select->larg && !select_is_ordered(select))
        return bind_set_operation(b, select);

    struct plan *plan = bind_source(&parts, purpose.destination);
    if (!plan || select_list_read(&clause, select, purpose.is_tested, &parts.list) ||
        !(plan = bind_where(b, select->where_clause, &parts.scope, plan)) ||
        bind_group_by(&parts) || grouping_add_dependents(b, &parts.grouping, plan) ||
        windows_define(b, select, &parts.windows) || bind_outputs(&parts, purpose) ||
        bind_having(&parts) || bind_order_by(&parts))
        return NULL;
    return make_prefix(b, add_order(&parts, add_outputs(&parts, plan)), parts.list.count);
}

static struct plan *bind_for(struct binder *b, const PgQuery__SelectStmt *select,
                             struct purpose purpose)
{
    struct with_query *around = b->with;
    int position = b->exprs.position;

    struct plan *plan = bind_clauses(b, select, purpose);
    b->with = around;
    b->exprs.position = position;
    return plan;
}

struct plan *bind_query(struct binder *b, const PgQuery__SelectStmt *select,
                        const struct schema *destination)
{
    return bind_for(b, select, (struct purpose){ .destination = destination });
}

struct plan *bind_operand(struct binder *b, const PgQuery__SelectStmt *select)
{
    return bind_for(b, select, (struct purpose){ .is_operand = true });
}

static struct plan *bind_within(struct binder *b, const struct clause *outer,
                                const PgQuery__SelectStmt *select, struct purpose purpose)
{
    const struct clause *around = b->outer;

    b->outer = outer;
    struct plan *plan = bind_for(b, select, purpose);
    b->outer = around;
    return plan;
}

struct plan *bind_inner_query(struct binder *b, const struct clause *outer,
                              const PgQuery__SelectStmt *select)
{
    return bind_within(b, outer, select, (struct purpose){ 0 });
}

struct plan *bind_tested_query(struct binder *b, const struct clause *outer,
                               const PgQuery__SelectStmt *select)
{
    return bind_within(b, outer, select, (struct purpose){ .is_tested = true });
}
