/* What follows the select list: DISTINCT, ORDER BY and the limit. */
#include "query/sql/operators.h"
#include "query/sql/query_parts.h"

static bool has_distinct_on(const PgQuery__SelectStmt *select)
{
    return select->n_distinct_clause &&
           select->distinct_clause[0]->node_case != NODE_KIND(_NOT_SET);
}

/* Finds or adds the output that a term means. */
static int find_output(struct query_parts *parts, const char *name, const PgQuery__Node *term,
                       int *found)
{
    struct binder *b = parts->binder;
    struct clause clause = output_clause(parts, name);
    int location = tree_location(&term->base);

    TRY(select_list_find(&clause, &parts->list, term, NULL, parts->outputs.exprs, found));
    if (*found >= 0)
        return 0;
    const struct expr *expr = settle_type(b, bind_expr(&clause, term));
    TRY(bind_status(b, expr));
    if ((*found = expr_list_find(&parts->outputs, expr)) >= 0)
        return 0;

    if (parts->select->n_distinct_clause && !has_distinct_on(parts->select))
        return sql_error(b->err, location,
                         "with DISTINCT, what ORDER BY sorts by must be in the select list");
    *found = (int)parts->outputs.count;
    TRY(check_column_count(b, parts->outputs.count + 1, location));
    return expr_list_add(&parts->outputs, b->arena, expr) ? 0 : error_memory(b->err);
}

static bool has_key(const struct query_parts *parts, const struct sort_key *keys, size_t count,
                    size_t output)
{
    for (size_t i = 0; i < count; i++)
        if (expr_equal(parts->outputs.exprs[keys[i].column], parts->outputs.exprs[output]))
            return true;
    return false;
}

/* The sort may use no other term before it has used all of these. */
static int bind_distinct_on(struct query_parts *parts)
{
    struct binder *b = parts->binder;
    const PgQuery__SelectStmt *select = parts->select;
    size_t leading = 0;

    for (size_t i = 0; i < select->n_distinct_clause; i++) {
        int output;
        TRY(check_column_count(b, i + 1, tree_location(&select->distinct_clause[i]->base)));
        TRY(find_output(parts, "DISTINCT ON", select->distinct_clause[i], &output));
        if (!ARENA_PUSH(b->scratch, parts->distinct_keys, parts->distinct_count,
                        (struct sort_key){ output }))
            return error_memory(b->err);
    }
    while (leading < parts->key_count &&
           has_key(parts, parts->distinct_keys, parts->distinct_count, parts->keys[leading].column))
        leading++;
    for (size_t i = 0; leading < parts->key_count && i < parts->distinct_count; i++)
        if (!has_key(parts, parts->keys, leading, parts->distinct_keys[i].column))
            return sql_error(b->err, tree_location(&select->distinct_clause[i]->base),
                             "ORDER BY must start with the terms of DISTINCT ON");
    return 0;
}

int bind_order_by(struct query_parts *parts)
{
    struct binder *b = parts->binder;

    for (size_t i = 0; i < parts->select->n_sort_clause; i++) {
        const PgQuery__SortBy *term = parts->select->sort_clause[i]->sort_by;
        struct order_term order;
        int output;

        TRY(read_direction(b, term, &order));
        TRY(check_column_count(b, i + 1, tree_location(&term->base)));
        TRY(find_output(parts, "ORDER BY", term->node, &output));
        if (!ARENA_PUSH(b->scratch, parts->keys, parts->key_count,
                        (struct sort_key){ output, order.descending, order.nulls_first }))
            return error_memory(b->err);
    }
    return has_distinct_on(parts->select) ? bind_distinct_on(parts) : 0;
}

/* The keys of DISTINCT ON if they are wanted, then those of ORDER BY, as columns of `plan`. */
static struct sort_key *keys_in(const struct query_parts *parts, const struct plan *plan,
                                size_t distinct_count)
{
    size_t count = distinct_count + parts->key_count;
    struct sort_key *keys = ARENA_NEW(parts->binder->arena, struct sort_key, count);
    if (!keys)
        return bind_no_memory(parts->binder);

    for (size_t i = 0; i < count; i++) {
        keys[i] = i < distinct_count ? parts->distinct_keys[i] : parts->keys[i - distinct_count];
        keys[i].column = plan->columns[keys[i].column].id;
    }
    return keys;
}

/* Keeps the rows that the ranking `function` numbers up to `last`, in the order of ORDER BY. */
static struct plan *keep_ranks(const struct query_parts *parts, struct plan *input,
                               const char *function, size_t partition_count, uint64_t last)
{
    struct binder *b = parts->binder;
    if (!input)
        return NULL;

    struct plan *ranks = make_ranking(b, input, function, keys_in(parts, input, partition_count),
                                      partition_count, partition_count + parts->key_count);
    if (!ranks)
        return NULL;
    const struct expr *rank = read_column(b, &ranks->columns[ranks->column_count - 1]);
    return make_filter(b, ranks,
                       expr_compare(&b->exprs, COMPARE_LESS_EQUAL, rank,
                                    make_integer(b, TYPE_BIGINT, MIN(last, INT64_MAX))));
}

static struct plan *add_sort(const struct query_parts *parts, struct plan *input)
{
    if (!parts->key_count)
        return input;
    struct plan *plan = make_operator(parts->binder, PLAN_SORT, input);
    if (!plan || !(plan->sort.keys = keys_in(parts, plan, 0)))
        return NULL;
    plan->sort.key_count = parts->key_count;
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

struct plan *add_order(struct query_parts *parts, struct plan *plan)
{
    struct binder *b = parts->binder;
    const PgQuery__SelectStmt *select = parts->select;
    uint64_t count = LIMIT_NONE, offset = 0;

    if (!plan || bind_row_count(b, select->limit_count, "LIMIT", &count) ||
        bind_row_count(b, select->limit_offset, "OFFSET", &offset))
        return NULL;
    if (parts->distinct_count)
        plan = keep_ranks(parts, plan, "row_number", parts->distinct_count, 1);
    else if (select->n_distinct_clause)
        plan = make_distinct(b, plan);
    if (select->limit_option == PG_QUERY__LIMIT_OPTION__LIMIT_OPTION_WITH_TIES && count &&
        count != LIMIT_NONE) {
        plan = keep_ranks(parts, plan, "rank", 0, offset + count);
        count = LIMIT_NONE;
    }
    plan = add_sort(parts, plan);
    if (count == LIMIT_NONE && !offset)
        return plan;

    if ((plan = make_operator(b, PLAN_LIMIT, plan))) {
        plan->limit.count = count;
        plan->limit.offset = offset;
    }
    return plan;
}
