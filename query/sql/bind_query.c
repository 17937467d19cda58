/* A query becomes these steps, each only if it is needed: its source, WHERE, the aggregation,
 * HAVING, the select list with any further terms of ORDER BY, DISTINCT, the sort, the limit, and
 * the removal of those further terms. */
#include "query/sql/bind_query.h"

#include "query/sql/bind_from.h"
#include "query/sql/operators.h"
#include "query/sql/refuse.h"
#include "query/sql/select_list.h"

struct query_parts {
    struct binder *binder;
    const PgQuery__SelectStmt *select;
    struct scope scope;
    struct select_list list;
    struct grouping grouping;
    struct expr_list outputs; /* the select list, then what only ORDER BY needs */
    const struct expr *having;
    size_t key_count;
    struct sort_key *keys; /* until the sort is made, `column` is the number of an output */
};

static struct clause grouped_clause(struct query_parts *parts, const char *name)
{
    return (struct clause){ parts->binder, name, &parts->scope, &parts->grouping };
}

static int add_group_terms(struct query_parts *parts, PgQuery__Node *const *terms,
                           size_t term_count, struct item **keys, size_t *count)
{
    struct binder *b = parts->binder;
    struct clause clause = grouped_clause(parts, "GROUP BY");

    for (size_t i = 0; i < term_count; i++) {
        const PgQuery__Node *term = terms[i];
        int found;

        /* GROUP BY (a, b) is GROUP BY a, b. */
        if (term->node_case == NODE_KIND(ROW_EXPR) &&
            term->row_expr->row_format == PG_QUERY__COERCION_FORM__COERCE_IMPLICIT_CAST) {
            TRY(add_group_terms(parts, term->row_expr->args, term->row_expr->n_args, keys, count));
            continue;
        }
        TRY(select_list_find(&clause, &parts->list, term, &parts->scope.all.names, NULL, &found));
        struct item key = { .node = term, .location = tree_location(&term->base) };
        TRY(check_column_count(b, *count + 1, key.location));
        if (!ARENA_PUSH(b->scratch, *keys, *count, found < 0 ? key : parts->list.items[found]))
            return error_memory(b->err);
    }
    return 0;
}

static int bind_group_by(struct query_parts *parts)
{
    const PgQuery__SelectStmt *select = parts->select;
    struct item *keys = NULL;
    size_t count = 0;

    TRY(add_group_terms(parts, select->group_clause, select->n_group_clause, &keys, &count));
    return grouping_bind(parts->binder, &parts->scope, keys, count, &parts->grouping);
}

static int bind_outputs(struct query_parts *parts, const struct schema *destination)
{
    struct binder *b = parts->binder;
    struct clause clause = grouped_clause(parts, "SELECT");

    for (size_t i = 0; i < parts->list.count; i++) {
        const struct expr *expr = bind_item(&clause, &parts->list.items[i]);
        if (expr && expr->untyped && destination && i < destination->column_count)
            expr = assign_to_column(b, expr, &destination->columns[i]);
        TRY(bind_status(b, expr = settle_type(b, expr)));
        if (!expr_list_add(&parts->outputs, b->arena, expr))
            return error_memory(b->err);
    }
    return 0;
}

/* Finds or adds the output that a term of ORDER BY means. */
static int find_sort_output(struct query_parts *parts, const PgQuery__Node *term, int *found)
{
    struct binder *b = parts->binder;
    struct clause clause = grouped_clause(parts, "ORDER BY");

    TRY(select_list_find(&clause, &parts->list, term, NULL, parts->outputs.exprs, found));
    if (*found >= 0)
        return 0;
    const struct expr *expr = settle_type(b, bind_expr(&clause, term));
    TRY(bind_status(b, expr));
    if ((*found = expr_list_find(&parts->outputs, expr)) >= 0)
        return 0;

    if (parts->select->n_distinct_clause)
        return sql_error(b->err, tree_location(&term->base),
                         "with DISTINCT, what ORDER BY sorts by must be in the select list");
    *found = (int)parts->outputs.count;
    return expr_list_add(&parts->outputs, b->arena, expr) ? 0 : error_memory(b->err);
}

static int bind_order_by(struct query_parts *parts)
{
    struct binder *b = parts->binder;

    for (size_t i = 0; i < parts->select->n_sort_clause; i++) {
        const PgQuery__SortBy *term = parts->select->sort_clause[i]->sort_by;
        int output;

        TRY(refuse_other_fields(b, &term->base, "node sortby_dir sortby_nulls"));
        TRY(find_sort_output(parts, term->node, &output));
        TRY(check_column_count(b, MAX(i + 1, parts->outputs.count), tree_location(&term->base)));

        struct sort_key key = { .column = output };
        key.descending = term->sortby_dir == PG_QUERY__SORT_BY_DIR__SORTBY_DESC;
        key.nulls_first = term->sortby_nulls == PG_QUERY__SORT_BY_NULLS__SORTBY_NULLS_DEFAULT
                              ? key.descending
                              : term->sortby_nulls == PG_QUERY__SORT_BY_NULLS__SORTBY_NULLS_FIRST;
        if (!ARENA_PUSH(b->arena, parts->keys, parts->key_count, key))
            return error_memory(b->err);
    }
    return 0;
}

static int bind_having(struct query_parts *parts)
{
    struct clause clause = grouped_clause(parts, "HAVING");

    if (!parts->select->having_clause)
        return 0;
    parts->having = bind_condition(&clause, parts->select->having_clause, "HAVING");
    return bind_status(parts->binder, parts->having);
}

static struct plan *add_where(struct query_parts *parts, struct plan *input)
{
    struct clause clause = { parts->binder, "WHERE", &parts->scope };
    const PgQuery__Node *where = parts->select->where_clause;

    if (!input || !where)
        return input;
    return make_filter(parts->binder, input, bind_condition(&clause, where, "WHERE"));
}

static struct plan *add_aggregation(struct query_parts *parts, struct plan *input)
{
    struct binder *b = parts->binder;
    const struct grouping *grouping = &parts->grouping;

    if (!grouping->column_count && !parts->having)
        return input;
    for (size_t i = 0; i < parts->outputs.count; i++)
        if (grouping_check(b, grouping, parts->outputs.exprs[i]))
            return NULL;
    if (parts->having && grouping_check(b, grouping, parts->having))
        return NULL;

    struct plan *plan = make_operator(b, PLAN_AGGREGATE, input);
    if (!plan)
        return NULL;
    plan->column_count = grouping->column_count;
    plan->columns = grouping->columns;
    plan->aggregate.key_count = grouping->keys.count;
    plan->aggregate.keys = grouping->keys.exprs;
    plan->aggregate.call_count = grouping->call_count;
    plan->aggregate.calls = grouping->calls;
    return parts->having ? make_filter(b, plan, parts->having) : plan;
}

static struct plan *add_outputs(struct query_parts *parts, struct plan *input)
{
    struct binder *b = parts->binder;
    struct plan *plan = make_project(b, input, parts->outputs.exprs, parts->outputs.count);

    for (size_t i = 0; plan && i < parts->list.count; i++)
        plan->columns[i].name = parts->list.names.names[i];
    return parts->select->n_distinct_clause ? make_distinct(b, plan) : plan;
}

static struct plan *add_sort(struct query_parts *parts, struct plan *input)
{
    if (!parts->key_count)
        return input;
    struct plan *plan = make_operator(parts->binder, PLAN_SORT, input);
    if (!plan)
        return NULL;

    for (size_t i = 0; i < parts->key_count; i++)
        parts->keys[i].column = plan->columns[parts->keys[i].column].id;
    plan->sort.key_count = parts->key_count;
    plan->sort.keys = parts->keys;
    return plan;
}

/* Leaves `*out` alone if the clause is missing or NULL. */
static int bind_row_count(struct binder *b, const PgQuery__Node *node, const char *name,
                          uint64_t *out)
{
    struct clause clause = { b, name, &(struct scope){ 0 } };
    struct value value;

    if (!node)
        return 0;
    int location = tree_location(&node->base);
    b->exprs.position = location + 1;
    const struct expr *expr =
        expr_cast(&b->exprs, bind_expr(&clause, node), TYPE_OF(TYPE_BIGINT), CAST_ASSIGNMENT);
    if (!expr || expr_evaluate(&b->exprs, expr, &value))
        return error_wrap(b->err, error_code(b->err->code), "%s", name);
    if (!value.is_null && value.integer < 0)
        return sql_error(b->err, location, "%s must not be negative", name);
    if (!value.is_null)
        *out = value.integer;
    return 0;
}

static struct plan *add_limit(struct query_parts *parts, struct plan *input)
{
    struct binder *b = parts->binder;
    uint64_t count = LIMIT_NONE, offset = 0;

    if (!input || bind_row_count(b, parts->select->limit_count, "LIMIT", &count) ||
        bind_row_count(b, parts->select->limit_offset, "OFFSET", &offset))
        return NULL;
    if (count == LIMIT_NONE && !offset)
        return input;

    struct plan *plan = make_operator(b, PLAN_LIMIT, input);
    if (plan) {
        plan->limit.count = count;
        plan->limit.offset = offset;
    }
    return plan;
}

static int refuse_other_clauses(struct binder *b, const PgQuery__SelectStmt *select)
{
    /* GROUP BY DISTINCT changes nothing without grouping sets. */
    TRY(refuse_other_fields(b, &select->base,
                            "target_list from_clause where_clause group_clause sort_clause "
                            "limit_option limit_count limit_offset having_clause distinct_clause "
                            "values_lists group_distinct"));
    if (select->n_distinct_clause && select->distinct_clause[0]->node_case != NODE_KIND(_NOT_SET))
        return refuse_feature(b, tree_location(&select->distinct_clause[0]->base), "DISTINCT ON");
    if (select->limit_option == PG_QUERY__LIMIT_OPTION__LIMIT_OPTION_WITH_TIES)
        return refuse_feature(b, tree_location(&select->limit_count->base), "WITH TIES");
    return 0;
}

static struct plan *bind_source(struct query_parts *parts, const struct schema *destination)
{
    struct binder *b = parts->binder;
    const PgQuery__SelectStmt *select = parts->select;

    if (!select->n_values_lists)
        return bind_from(b, select->from_clause, select->n_from_clause, &parts->scope);

    /* VALUES that are sorted keep their own types until then. */
    struct plan *plan = bind_values(b, select->values_lists, select->n_values_lists,
                                    select->n_sort_clause ? NULL : destination);
    if (!plan || scope_add(b, &parts->scope, (struct name){ 0 }, plan->columns, plan->column_count))
        return NULL;
    return plan;
}

struct plan *bind_inner_query(struct binder *b, const struct clause *outer,
                              const PgQuery__SelectStmt *select)
{
    const struct clause *around = b->outer;

    b->outer = outer;
    struct plan *plan = bind_query(b, select, NULL);
    b->outer = around;
    return plan;
}

struct plan *bind_query(struct binder *b, const PgQuery__SelectStmt *select,
                        const struct schema *destination)
{
    struct query_parts parts = { .binder = b, .select = select, .scope.outer = b->outer };
    struct clause clause = grouped_clause(&parts, "SELECT");

    if (refuse_other_clauses(b, select))
        return NULL;
    struct plan *plan = bind_source(&parts, destination);
    if (!plan || select_list_read(&clause, select, &parts.list) ||
        !(plan = add_where(&parts, plan)) || bind_group_by(&parts) ||
        bind_outputs(&parts, destination) || bind_having(&parts) || bind_order_by(&parts))
        return NULL;

    plan = add_aggregation(&parts, plan);
    plan = add_outputs(&parts, plan);
    plan = add_sort(&parts, plan);
    plan = add_limit(&parts, plan);
    return make_prefix(b, plan, parts.list.count);
}
