#include "query/sql/grouping.h"

#include <stdlib.h>

#include "query/sql/operators.h"

enum { GROUPING_MAX_ARGS = 31 };

struct group_term {
    struct item item;
    size_t key, size;
};

/* A literal is no pattern, so one that is a key is known by its place in the select list. */
static const struct plan_column *find_literal_key(const struct grouping *grouping,
                                                  const struct item *item)
{
    for (size_t i = 0; i < grouping->term_count; i++)
        if (grouping->terms[i].item.node == item->node)
            return &grouping->columns[grouping->terms[i].key];
    return NULL;
}

static const struct expr *bind_text(const struct clause *clause, const struct item *item)
{
    clause->binder->exprs.position = item->location + 1;
    return item->node ? bind_expr(clause, item->node) : bind_column(clause, item->column);
}

const struct expr *bind_item(const struct clause *clause, const struct item *item)
{
    const struct expr *expr = bind_text(clause, item);
    const struct plan_column *key = NULL;

    if (expr && expr->kind == EXPR_CONSTANT && clause->grouping && clause->grouping->set_count)
        key = find_literal_key(clause->grouping, item);
    return key ? read_column(clause->binder, key) : expr;
}

static int add_column(struct binder *b, struct grouping *grouping, struct plan_column column)
{
    if (!ARENA_PUSH(b->arena, grouping->columns, grouping->column_count, column))
        return error_memory(b->err);
    return 0;
}

int grouping_add_key(const struct clause *clause, struct grouping *grouping, struct item item,
                     size_t *key)
{
    struct binder *b = clause->binder;
    struct clause inside = *clause;

    inside.subqueries = &grouping->subqueries;
    TRY(check_column_count(b, grouping->term_count + 1, item.location));
    const struct expr *expr = settle_type(b, bind_text(&inside, &item));
    TRY(bind_status(b, expr));

    int found = expr_list_find(&grouping->keys, expr);
    *key = found < 0 ? grouping->keys.count : (size_t)found;
    if (!ARENA_PUSH(b->scratch, grouping->terms, grouping->term_count,
                    (struct group_term){ item, *key, expr->size }))
        return error_memory(b->err);
    if (found >= 0)
        return 0;
    if (!expr_list_add(&grouping->keys, b->arena, expr))
        return error_memory(b->err);
    return add_column(
        b, grouping,
        new_column(b, expr->type, expr->kind == EXPR_COLUMN ? expr->column.name : "key"));
}

/* A constant needs no key to stand for it. */
static int add_pattern(const struct clause *clause, const struct group_term *term)
{
    struct binder *b = clause->binder;
    struct grouping *grouping = clause->grouping;

    const struct expr *pattern = bind_text(clause, &term->item);
    TRY(bind_status(b, pattern));
    if (pattern->kind == EXPR_CONSTANT)
        return 0;
    grouping->pattern_keys[grouping->patterns.count] = term->key;
    return expr_list_add(&grouping->patterns, b->scratch, pattern) ? 0 : error_memory(b->err);
}

static int compare_sizes(const void *a, const void *b)
{
    const struct group_term *left = a, *right = b;
    return (left->size > right->size) - (left->size < right->size);
}

int grouping_close_keys(struct binder *b, struct scope *scope, struct grouping *grouping)
{
    struct clause clause = { b, "GROUP BY", scope, grouping, &grouping->subqueries };

    if (!grouping->term_count && !grouping->set_count)
        return 0;
    grouping->key_subquery_count = grouping->subqueries.count;
    grouping->set_column = new_column(b, TYPE_OF(TYPE_BIGINT), "grouping set");
    if (!(grouping->pattern_keys = ARENA_NEW(b->scratch, size_t, grouping->term_count)))
        return error_memory(b->err);
    if (grouping->term_count)
        qsort(grouping->terms, grouping->term_count, sizeof *grouping->terms, compare_sizes);
    for (size_t i = 0; i < grouping->term_count; i++)
        TRY(add_pattern(&clause, &grouping->terms[i]));
    return 0;
}

static bool is_key(const struct grouping *grouping, column_id id)
{
    for (size_t i = 0; i < grouping->keys.count; i++)
        if (grouping->keys.exprs[i]->kind == EXPR_COLUMN &&
            grouping->keys.exprs[i]->column.id == id)
            return true;
    return false;
}

static bool groups_by_primary_key(const struct grouping *grouping, const struct plan *scan)
{
    const struct table_contents *table = &scan->scan.table->contents;

    for (const struct table_index *index = table->indexes;
         index < table->indexes + table->index_count; index++) {
        bool is_whole = index->kind == INDEX_PRIMARY_KEY;
        for (size_t i = 0; is_whole && i < index->column_count; i++)
            is_whole =
                is_key(grouping,
                       scan->columns[schema_find_id(&table->schema, index->column_ids[i], 0)].id);
        if (is_whole)
            return true;
    }
    return false;
}

int grouping_add_dependents(struct binder *b, struct grouping *grouping, const struct plan *input)
{
    if (!input || !grouping->keys.count || grouping->set_count)
        return 0;
    if (input->kind != PLAN_SCAN) {
        TRY(grouping_add_dependents(b, grouping, input->input));
        return grouping_add_dependents(b, grouping, input->right);
    }
    size_t count = groups_by_primary_key(grouping, input) ? input->column_count : 0;
    for (size_t i = 0; i < count; i++)
        if (!lookup_add(&grouping->dependents, b->scratch, input->columns[i].id))
            return error_memory(b->err);
    return 0;
}

const struct expr *grouping_add_call(struct binder *b, struct grouping *grouping,
                                     const struct aggregate_call *call, const char *name)
{
    uint64_t hash = (uint64_t)(call->args[0] ? call->args[0]->hash : 0) << 32 |
                    (call->filter ? call->filter->hash : 0);
    int found = lookup_first(&grouping->call_lookup, hash);

    while (found >= 0 && !aggregate_call_equal(&grouping->calls[found], call))
        found = lookup_next(&grouping->call_lookup, found);
    if (found < 0) {
        found = (int)grouping->call_count;
        if (!lookup_add(&grouping->call_lookup, b->scratch, hash) ||
            !ARENA_PUSH(b->arena, grouping->calls, grouping->call_count, *call))
            return bind_no_memory(b);
        if (add_column(b, grouping, new_column(b, call->type, name)))
            return NULL;
    }
    return read_column(b, &grouping->columns[grouping->keys.count + found]);
}

/* All the rows of a group have the same value there, so any will do. */
static const struct expr *substitute_dependent(const struct clause *clause, const struct expr *expr)
{
    struct binder *b = clause->binder;
    struct aggregate_call call = { 0 };

    if (expr->kind != EXPR_COLUMN ||
        lookup_first(&clause->grouping->dependents, expr->column.id) < 0)
        return expr;
    if (aggregate_resolve(&b->exprs, "any_value", &expr, 1, &call))
        return NULL;
    return grouping_add_call(b, clause->grouping, &call, expr->column.name);
}

const struct expr *grouping_substitute(const struct clause *clause, const struct expr *expr)
{
    const struct grouping *grouping = clause->grouping;

    if (!expr || !grouping)
        return expr;
    int found = expr_list_find(&grouping->patterns, expr);
    if (found < 0)
        return substitute_dependent(clause, expr);
    return read_column(clause->binder, &grouping->columns[grouping->pattern_keys[found]]);
}

static int find_key(const struct clause *clause, const PgQuery__Node *node, size_t *key)
{
    const struct grouping *grouping = clause->grouping;
    const struct expr *expr = bind_expr(clause, node);
    TRY(bind_status(clause->binder, expr));

    for (*key = 0; expr->kind == EXPR_COLUMN && *key < grouping->keys.count; ++*key)
        if (grouping->columns[*key].id == expr->column.id)
            return 0;
    return sql_error(clause->binder->err, tree_location(&node->base),
                     "an argument of GROUPING must be a term of GROUP BY");
}

/* `weight` where the row's set lacks the key, else 0. */
static const struct expr *weigh_absence(struct binder *b, const struct grouping *grouping,
                                        size_t key, int weight)
{
    const struct expr **list = ARENA_NEW(b->scratch, const struct expr *, grouping->set_count + 1);
    size_t count = 1;
    if (!list)
        return bind_no_memory(b);

    for (size_t i = 0; i < grouping->set_count; i++)
        if (!(grouping->sets[i] >> key & 1))
            list[count++] = make_integer(b, TYPE_BIGINT, grouping->sets[i]);
    if (count == 1)
        return make_integer(b, TYPE_INTEGER, 0);
    list[0] = read_column(b, &grouping->set_column);
    const struct expr *arms[] = { expr_in(&b->exprs, list, count),
                                  make_integer(b, TYPE_INTEGER, weight),
                                  make_integer(b, TYPE_INTEGER, 0) };
    return expr_case(&b->exprs, arms, COUNT_OF(arms));
}

const struct expr *bind_grouping_mask(const struct clause *clause,
                                      const PgQuery__GroupingFunc *node)
{
    struct binder *b = clause->binder;
    const struct expr *sum[2] = { 0 };

    if (!clause->grouping)
        return bind_failure(b, node->location, "GROUPING is not allowed in %s", clause->name);
    if (node->n_args > GROUPING_MAX_ARGS)
        return bind_failure(b, node->location, "GROUPING has more than the limit of %d arguments",
                            GROUPING_MAX_ARGS);
    for (size_t i = 0; i < node->n_args; i++) {
        size_t key;
        if (find_key(clause, node->args[i], &key))
            return NULL;
        sum[1] = weigh_absence(b, clause->grouping, key, 1 << (node->n_args - 1 - i));
        if (!(sum[0] = i ? expr_call(&b->exprs, "+", sum, 2) : sum[1]))
            return NULL;
    }
    return sum[0];
}

struct plan *make_aggregation(struct binder *b, struct grouping *grouping, struct plan *input)
{
    struct plan *plan =
        make_operator(b, PLAN_AGGREGATE, subqueries_attach(b, &grouping->subqueries, input));
    if (!plan || (grouping->set_count && add_column(b, grouping, grouping->set_column)))
        return NULL;

    plan->column_count = grouping->column_count;
    plan->columns = grouping->columns;
    plan->aggregate.key_count = grouping->keys.count;
    plan->aggregate.keys = grouping->keys.exprs;
    plan->aggregate.call_count = grouping->call_count;
    plan->aggregate.calls = grouping->calls;
    plan->aggregate.set_count = grouping->set_count;
    plan->aggregate.sets = grouping->sets;
    return plan;
}

int grouping_check(struct binder *b, struct plan *top, const struct plan *aggregation)
{
    const struct expr *column;

    TRY(find_read(b, top, aggregation, aggregation->input, &column));
    if (column)
        return sql_error(b->err, column->position - 1,
                         "column \"%s\" must appear in GROUP BY or be used in an aggregate",
                         column->column.name);
    return 0;
}
