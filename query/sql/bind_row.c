#include "query/sql/bind_row.h"

#include "query/sql/literal.h"
#include "query/sql/operators.h"
#include "query/sql/refuse.h"
#include "query/sql/subquery.h"
#include "query/sql/type_names.h"

#define OPERATOR_KIND(name) PG_QUERY__A__EXPR__KIND__AEXPR_##name

int bind_row(const struct clause *clause, const PgQuery__Node *node, struct row *out)
{
    PgQuery__Node *const only[] = { (PgQuery__Node *)node };

    out->count = is_row(node) ? node->row_expr->n_args : 1;
    if (!out->count)
        return sql_error(clause->binder->err, node->row_expr->location,
                         "a row of no fields is not supported");
    out->fields = bind_exprs(clause, is_row(node) ? node->row_expr->args : only, out->count);
    return bind_status(clause->binder, out->fields);
}

static int check_lengths(struct binder *b, struct row left, struct row right)
{
    if (left.count != right.count)
        return sql_error(b->err, b->exprs.position - 1, "cannot compare %zu columns with %zu",
                         left.count, right.count);
    return 0;
}

static const struct expr *compare_field(struct binder *b, const char *name, struct row left,
                                        struct row right, size_t i)
{
    return apply_infix(b, name, (const struct expr *[]){ left.fields[i], right.fields[i] });
}

/* The first fields that differ decide. */
static const struct expr *compare_in_order(struct binder *b, const char *name, struct row left,
                                           struct row right)
{
    const char strictly[] = { name[0], '\0' };
    const struct expr *result = compare_field(b, name, left, right, left.count - 1);

    for (size_t i = left.count - 1; result && i-- > 0;) {
        const struct expr *tie[] = { compare_field(b, "=", left, right, i), result };
        if (!tie[0])
            return NULL;
        const struct expr *ways[] = { compare_field(b, strictly, left, right, i),
                                      expr_logic(&b->exprs, EXPR_AND, tie, 2) };
        result = expr_logic(&b->exprs, EXPR_OR, ways, 2);
    }
    return result;
}

const struct expr *compare_rows(struct binder *b, const char *name, struct row left,
                                struct row right)
{
    struct text symbol = { name, strlen(name) };

    if (check_lengths(b, left, right))
        return NULL;
    if (left.count == 1 || word_is_among(symbol, "< <= > >="))
        return compare_in_order(b, name, left, right);
    if (!word_is_among(symbol, "= <>"))
        return bind_failure(b, b->exprs.position - 1, "operator %s on rows is not supported", name);

    const struct expr **terms = ARENA_NEW(b->scratch, const struct expr *, left.count);
    if (!terms)
        return bind_no_memory(b);
    for (size_t i = 0; i < left.count; i++)
        if (!(terms[i] = compare_field(b, name, left, right, i)))
            return NULL;
    return expr_logic(&b->exprs, *name == '=' ? EXPR_AND : EXPR_OR, terms, left.count);
}

/* What `left` is compared with; a subquery may then have several columns. */
static int bind_other_row(const struct clause *clause, struct row left, const PgQuery__Node *node,
                          struct row *out)
{
    if (left.count > 1 && is_scalar_subquery(node))
        return bind_row_subquery(clause, node->sub_link, out);
    return bind_row(clause, node, out);
}

/* The AND or the OR of the comparisons of `left` with each item. */
static const struct expr *compare_with_list(const struct clause *clause, const char *name,
                                            const PgQuery__Node *left, enum expr_kind logic,
                                            PgQuery__Node *const *items, size_t count)
{
    struct binder *b = clause->binder;
    const struct expr **terms = ARENA_NEW(b->scratch, const struct expr *, count);
    struct row row, item;

    if (!terms)
        return bind_no_memory(b);
    if (bind_row(clause, left, &row))
        return NULL;
    for (size_t i = 0; i < count; i++)
        if (bind_other_row(clause, row, items[i], &item) ||
            !(terms[i] = compare_rows(b, name, row, item)))
            return NULL;
    return count ? expr_logic(&b->exprs, logic, terms, count) : bind_boolean(b, logic == EXPR_AND);
}

static const struct expr *bind_distinct_rows(const struct clause *clause,
                                             const PgQuery__AExpr *node)
{
    struct binder *b = clause->binder;
    struct row left, right;

    if (bind_row(clause, node->lexpr, &left) || bind_other_row(clause, left, node->rexpr, &right) ||
        check_lengths(b, left, right))
        return NULL;
    for (size_t i = 0; i < left.count; i++)
        if (!(left.fields[i] = is_distinct_from(b, left.fields[i], right.fields[i])))
            return NULL;
    const struct expr *differ = expr_logic(&b->exprs, EXPR_OR, left.fields, left.count);
    return node->kind == OPERATOR_KIND(DISTINCT) ? differ : expr_not(&b->exprs, differ);
}

const struct expr *bind_row_operator(const struct clause *clause, const PgQuery__AExpr *node)
{
    struct binder *b = clause->binder;
    const PgQuery__Node *right = node->rexpr;
    const char *name = bind_builtin_name(b, node->name, node->n_name, node->location);
    if (!name)
        return NULL;

    switch (node->kind) {
    case OPERATOR_KIND(OP):
        return compare_with_list(clause, name, node->lexpr, EXPR_AND, &node->rexpr, 1);
    case OPERATOR_KIND(IN):
        return compare_with_list(clause, name, node->lexpr, *name == '=' ? EXPR_OR : EXPR_AND,
                                 right->list->items, right->list->n_items);
    case OPERATOR_KIND(DISTINCT):
    case OPERATOR_KIND(NOT_DISTINCT):
        return bind_distinct_rows(clause, node);
    case OPERATOR_KIND(OP_ANY):
    case OPERATOR_KIND(OP_ALL):
        if (right->node_case != NODE_KIND(A_ARRAY_EXPR))
            return bind_failure(b, node->location,
                                "ANY or ALL is not supported here: it takes a subquery or "
                                "ARRAY[...]");
        return compare_with_list(clause, name, node->lexpr,
                                 node->kind == OPERATOR_KIND(OP_ANY) ? EXPR_OR : EXPR_AND,
                                 right->a_array_expr->elements, right->a_array_expr->n_elements);
    default:
        refuse_node(b, node->lexpr);
        return NULL;
    }
}

const struct expr *bind_null_test(const struct clause *clause, const PgQuery__NullTest *test)
{
    struct expr_builder *exprs = &clause->binder->exprs;
    struct row row;

    if (bind_row(clause, test->arg, &row))
        return NULL;
    for (size_t i = 0; i < row.count; i++) {
        row.fields[i] = expr_is_null(exprs, row.fields[i]);
        if (test->nulltesttype != PG_QUERY__NULL_TEST_TYPE__IS_NULL)
            row.fields[i] = expr_not(exprs, row.fields[i]);
    }
    return expr_logic(exprs, EXPR_AND, row.fields, row.count);
}
