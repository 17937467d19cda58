/* Joins in FROM. */
#include "query/sql/bind_from.h"

#include "query/sql/operators.h"
#include "query/sql/subquery.h"

#define JOIN_TYPE(name) PG_QUERY__JOIN_TYPE__JOIN_##name

struct join_parts {
    struct binder *binder;
    enum join_kind kind;
    int location;
    struct plan *left, *right;
    struct scope *scope; /* of the left side, until it becomes the join's */
    struct scope right_scope;
    bool is_lateral;
};

/* A column of USING, by its place on each side. */
struct common_column {
    int left, right;
};

static int bind_right_side(struct join_parts *j, const PgQuery__Node *item,
                           const struct clause *lateral)
{
    struct binder *b = j->binder;
    struct scope left = *j->scope;
    struct clause beside = { b, "FROM", &left };

    left.outer = lateral;
    left.last_read = 0;
    j->location = tree_location(&item->base);
    j->right_scope.outer = j->scope->outer;
    TRY(bind_status(b, j->right = bind_from_item(b, item, &beside, &j->right_scope)));
    j->is_lateral = left.last_read > 0;
    if (j->is_lateral && join_keeps_right(j->kind))
        return sql_error(b->err, j->location,
                         "a LATERAL item cannot read the left side of a RIGHT or FULL JOIN");
    return 0;
}

static struct plan *join_sides(const struct join_parts *j, const struct expr *condition)
{
    struct plan *join = make_join(j->binder, j->kind, j->left, j->right, condition);

    if (join)
        join->join.dependent = j->is_lateral;
    return join;
}

static struct plan *join_all(struct join_parts *j)
{
    struct binder *b = j->binder;

    return scope_merge(b, j->scope, &j->right_scope, j->location) ? NULL : join_sides(j, NULL);
}

struct plan *bind_next_item(struct binder *b, struct plan *left, const PgQuery__Node *item,
                            struct scope *scope)
{
    struct join_parts j = { b, JOIN_INNER, .left = left, .scope = scope };

    return !left || bind_right_side(&j, item, scope->outer) ? NULL : join_all(&j);
}

/* The condition of an outer join cannot move above it, so its subqueries go under it: on the side
 * that they read, or else on a side that is evaluated for each row of the other. */
static struct plan *join_with_subqueries(struct join_parts *j, const struct expr *condition,
                                         const struct subqueries *subqueries)
{
    struct binder *b = j->binder;

    if (j->kind == JOIN_INNER)
        return make_filter(b, subqueries_attach(b, subqueries, join_sides(j, NULL)), condition);
    bool reads_left, reads_right;
    if (subqueries_read(b, subqueries, j->left, &reads_left) ||
        subqueries_read(b, subqueries, j->right, &reads_right))
        return NULL;
    if (!reads_left) {
        j->right = subqueries_attach(b, subqueries, j->right);
        return join_sides(j, condition);
    }
    if (!reads_right) {
        j->left = subqueries_attach(b, subqueries, j->left);
        return join_sides(j, condition);
    }
    if (j->kind == JOIN_FULL)
        return bind_failure(b, j->location,
                            "a FULL JOIN on subqueries that read both sides is not supported");

    struct plan *kept = j->kind == JOIN_LEFT ? j->left : j->right;
    struct plan *other = j->kind == JOIN_LEFT ? j->right : j->left;
    j->kind = JOIN_LEFT;
    j->is_lateral = true;
    j->left = kept;
    j->right = make_filter(b, subqueries_attach(b, subqueries, other), condition);
    return join_sides(j, NULL);
}

static struct plan *join_on(struct join_parts *j, const PgQuery__Node *node)
{
    struct binder *b = j->binder;
    struct subqueries subqueries = { 0 };
    struct clause clause = { b, "a join condition", j->scope, .subqueries = &subqueries };

    if (scope_merge(b, j->scope, &j->right_scope, j->location))
        return NULL;
    const struct expr *condition = bind_condition(&clause, node, "ON");
    if (!condition)
        return NULL;
    return subqueries.count ? join_with_subqueries(j, condition, &subqueries)
                            : join_sides(j, condition);
}

static int add_common(struct join_parts *j, struct name name, struct common_column *common,
                      size_t *count)
{
    struct binder *b = j->binder;
    int left = find_column(b, &j->scope->all.names, name);
    if (left < 0)
        return error_wrap(b->err, left, "left side of the join");
    int right = find_column(b, &j->right_scope.all.names, name);
    if (right < 0)
        return error_wrap(b->err, right, "right side of the join");

    for (size_t i = 0; i < *count; i++)
        if (common[i].left == left || common[i].right == right)
            return sql_error(b->err, name.location, "column \"%s\" is named more than once",
                             name.text);
    common[(*count)++] = (struct common_column){ left, right };
    return 0;
}

static int find_common(struct join_parts *j, const PgQuery__JoinExpr *node,
                       struct common_column *common, size_t *count)
{
    struct binder *b = j->binder;
    const struct relation *left = &j->scope->all;
    struct name name = { .location = j->location };

    for (size_t i = 0; node->is_natural && i < left->count; i++) {
        name.text = left->columns[i].name;
        if (name_list_find(&j->right_scope.all.names, name.text, NULL, NULL) != NAME_MISSING)
            TRY(add_common(j, name, common, count));
    }
    if (node->is_natural)
        return 0;

    size_t token =
        spelling_find_using(&b->source, j->location, node->using_clause, node->n_using_clause);
    for (size_t i = 0; i < node->n_using_clause; i++) {
        TRY(spelling_read(b, token + 2 * i, node->using_clause[i]->string->sval, &name));
        TRY(add_common(j, name, common, count));
    }
    if (!node->join_using_alias)
        return 0;
    return sql_error(b->err, name.location, "an alias for USING is not supported");
}

static int add_other_columns(struct binder *b, struct relation *all, const struct relation *side,
                             const struct common_column *common, size_t count, bool is_right)
{
    bool *is_common = ARENA_NEW(b->scratch, bool, side->count);
    if (!is_common)
        return error_memory(b->err);

    for (size_t i = 0; i < count; i++)
        is_common[is_right ? common[i].right : common[i].left] = true;
    for (size_t i = 0; i < side->count; i++)
        if (!is_common[i])
            TRY(relation_add_column(b, all, side->columns[i]));
    return 0;
}

/* Each common column appears once, first, with the value of a side whose rows are all kept. */
static struct plan *join_using(struct join_parts *j, const PgQuery__JoinExpr *node)
{
    struct binder *b = j->binder;
    const struct relation left = j->scope->all, right = j->right_scope.all;
    struct common_column *common = ARENA_NEW(b->scratch, struct common_column, left.count);
    const struct expr **equal = ARENA_NEW(b->scratch, const struct expr *, left.count);
    const struct expr **values = ARENA_NEW(b->scratch, const struct expr *, left.count);
    struct plan_column *merged = ARENA_NEW(b->scratch, struct plan_column, left.count);
    struct relation all = { 0 };
    size_t count = 0;

    if (!common || !equal || !values || !merged)
        return bind_no_memory(b);
    if (find_common(j, node, common, &count))
        return NULL;
    if (!count)
        return join_all(j);

    b->exprs.position = j->location + 1;
    for (size_t i = 0; i < count; i++) {
        const struct expr *sides[] = { read_column(b, &left.columns[common[i].left]),
                                       read_column(b, &right.columns[common[i].right]) };
        if (!(equal[i] = expr_compare(&b->exprs, COMPARE_EQUAL, sides[0], sides[1])) ||
            expr_unify(&b->exprs, "USING", sides, 2))
            return NULL;
        values[i] = j->kind == JOIN_FULL ? expr_coalesce(&b->exprs, sides, 2)
                                         : sides[j->kind == JOIN_RIGHT];
        if (!values[i])
            return NULL;
    }
    const struct expr *condition = expr_logic(&b->exprs, EXPR_AND, equal, count);
    struct plan *plan =
        condition ? make_columns(b, join_sides(j, condition), values, count, merged) : NULL;

    for (size_t i = 0; plan && i < count; i++) {
        merged[i].name = left.columns[common[i].left].name;
        if (relation_add_column(b, &all, merged[i]))
            return NULL;
    }
    if (!plan || add_other_columns(b, &all, &left, common, count, false) ||
        add_other_columns(b, &all, &right, common, count, true) ||
        scope_merge(b, j->scope, &j->right_scope, j->location))
        return NULL;
    j->scope->all = all;
    return plan;
}

static enum join_kind kind_of(const PgQuery__JoinExpr *node)
{
    switch (node->jointype) {
    case JOIN_TYPE(LEFT):
        return JOIN_LEFT;
    case JOIN_TYPE(RIGHT):
        return JOIN_RIGHT;
    case JOIN_TYPE(FULL):
        return JOIN_FULL;
    default:
        return JOIN_INNER;
    }
}

struct plan *bind_join(struct binder *b, const PgQuery__JoinExpr *node,
                       const struct clause *lateral, struct scope *scope)
{
    struct join_parts j = { b, kind_of(node), .scope = scope };

    if (!(j.left = bind_from_item(b, node->larg, lateral, scope)) ||
        bind_right_side(&j, node->rarg, lateral))
        return NULL;
    struct plan *plan = node->is_natural || node->n_using_clause ? join_using(&j, node)
                        : node->quals                            ? join_on(&j, node->quals)
                                                                 : join_all(&j);
    if (!plan || !node->alias)
        return plan;

    /* An alias hides the names inside. */
    struct relation all = scope->all;
    size_t token = spelling_find_subquery_alias(&b->source, j.location, node->alias->aliasname);
    *scope = (struct scope){ .outer = scope->outer };
    return add_aliased(b, scope, all.columns, all.count, (struct name){ 0 }, node->alias, token)
               ? NULL
               : plan;
}
