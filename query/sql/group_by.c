/* GROUP BY: its terms, and the grouping sets that ROLLUP, CUBE and GROUPING SETS make of them. */
#include "query/sql/operators.h"
#include "query/sql/query_parts.h"

#define SET_KIND(name) PG_QUERY__GROUPING_SET_KIND__GROUPING_SET_##name

enum { MAX_SETS = 4096, CUBE_MAX_TERMS = 12 };

/* Bit i of a set stands for key i. */
struct sets {
    size_t count;
    uint64_t *masks;
};

struct expansion {
    struct query_parts *parts;
    bool has_sets;
    int location;
};

static int refuse_set_count(const struct expansion *e)
{
    return sql_error(e->parts->binder->err, e->location,
                     "there are more than the limit of %d grouping sets", MAX_SETS);
}

static int add_set(const struct expansion *e, struct sets *sets, uint64_t mask)
{
    struct binder *b = e->parts->binder;

    if (sets->count == MAX_SETS)
        return refuse_set_count(e);
    return ARENA_PUSH(b->arena, sets->masks, sets->count, mask) ? 0 : error_memory(b->err);
}

/* Makes keys of a term, or of a list of terms in brackets, and adds them to `*mask`. */
static int add_keys(const struct expansion *e, const PgQuery__Node *term, uint64_t *mask)
{
    struct query_parts *parts = e->parts;
    struct clause clause = { parts->binder, "GROUP BY", &parts->scope };
    struct item item = { .node = term, .location = tree_location(&term->base) };
    size_t key;
    int found;

    if (term->node_case == NODE_KIND(ROW_EXPR) &&
        term->row_expr->row_format == PG_QUERY__COERCION_FORM__COERCE_IMPLICIT_CAST) {
        for (size_t i = 0; i < term->row_expr->n_args; i++)
            TRY(add_keys(e, term->row_expr->args[i], mask));
        return 0;
    }
    TRY(select_list_find(&clause, &parts->list, term, &parts->scope.all.names, NULL, &found));
    TRY(grouping_add_key(&clause, &parts->grouping, found < 0 ? item : parts->list.items[found],
                         &key));
    if (!e->has_sets)
        return 0;
    if (key >= GROUPING_SET_MAX_KEYS)
        return sql_error(parts->binder->err, item.location,
                         "grouping sets have more than the limit of %d keys",
                         GROUPING_SET_MAX_KEYS);
    *mask |= UINT64_C(1) << key;
    return 0;
}

static int expand_cube(const struct expansion *e, const PgQuery__GroupingSet *cube,
                       struct sets *out)
{
    size_t first = out->count;

    if (cube->n_content > CUBE_MAX_TERMS)
        return refuse_set_count(e);
    TRY(add_set(e, out, 0));
    for (size_t i = 0; i < cube->n_content; i++) {
        uint64_t mask = 0;
        TRY(add_keys(e, cube->content[i], &mask));
        for (size_t without = first, end = out->count; without < end; without++)
            TRY(add_set(e, out, out->masks[without] | mask));
    }
    return 0;
}

/* Appends the sets that a term stands for. */
static int expand(const struct expansion *e, const PgQuery__Node *term, struct sets *out)
{
    uint64_t mask = 0;

    if (term->node_case != NODE_KIND(GROUPING_SET)) {
        TRY(add_keys(e, term, &mask));
        return add_set(e, out, mask);
    }
    const PgQuery__GroupingSet *set = term->grouping_set;
    if (set->kind == SET_KIND(CUBE))
        return expand_cube(e, set, out);
    if (set->kind == SET_KIND(SETS)) {
        for (size_t i = 0; i < set->n_content; i++)
            TRY(expand(e, set->content[i], out));
        return 0;
    }
    /* () is a ROLLUP of nothing. */
    for (size_t i = 0; i < set->n_content; i++) {
        TRY(add_set(e, out, mask));
        TRY(add_keys(e, set->content[i], &mask));
    }
    return add_set(e, out, mask);
}

static bool has_set(const struct sets *sets, uint64_t mask)
{
    for (size_t i = 0; i < sets->count; i++)
        if (sets->masks[i] == mask)
            return true;
    return false;
}

/* A list of terms means every union of one set from each. */
static int multiply(const struct expansion *e, struct sets *sets, const struct sets *by)
{
    bool distinct = e->parts->select->group_distinct;
    struct sets product = { 0 };

    if (sets->count * by->count > MAX_SETS)
        return refuse_set_count(e);
    for (size_t i = 0; i < sets->count * by->count; i++) {
        uint64_t mask = sets->masks[i / by->count] | by->masks[i % by->count];
        if (!distinct || !has_set(&product, mask))
            TRY(add_set(e, &product, mask));
    }
    *sets = product;
    return 0;
}

int bind_group_by(struct query_parts *parts)
{
    const PgQuery__SelectStmt *select = parts->select;
    struct grouping *grouping = &parts->grouping;
    struct expansion e = { parts };
    struct sets sets = { 1, (uint64_t[]){ 0 } };

    for (size_t i = 0; i < select->n_group_clause; i++)
        e.has_sets |= select->group_clause[i]->node_case == NODE_KIND(GROUPING_SET);
    for (size_t i = 0; i < select->n_group_clause; i++) {
        struct sets term = { 0 };
        e.location = tree_location(&select->group_clause[i]->base);
        TRY(expand(&e, select->group_clause[i], &term));
        TRY(multiply(&e, &sets, &term));
    }
    if (sets.count > 1) {
        grouping->set_count = sets.count;
        grouping->sets = sets.masks;
    }
    return grouping_close_keys(parts->binder, &parts->scope, grouping);
}
