#include "query/sql/bind_expr.h"

#include "query/sql/bind_row.h"
#include "query/sql/grouping.h"
#include "query/sql/literal.h"
#include "query/sql/operators.h"
#include "query/sql/refuse.h"
#include "query/sql/system.h"
#include "query/sql/type_names.h"

const struct expr **bind_exprs(const struct clause *clause, PgQuery__Node *const *nodes,
                               size_t count)
{
    const struct expr **exprs = ARENA_NEW(clause->binder->scratch, const struct expr *, count);
    if (!exprs)
        return bind_no_memory(clause->binder);

    for (size_t i = 0; i < count; i++)
        if (!(exprs[i] = bind_expr(clause, nodes[i])))
            return NULL;
    return exprs;
}

const struct expr *bind_condition(const struct clause *clause, const PgQuery__Node *node,
                                  const char *construct)
{
    struct binder *b = clause->binder;
    const struct expr *expr = bind_expr(clause, node);

    if (!expr || expr->type.id == TYPE_BOOLEAN)
        return expr;
    if (expr->untyped)
        return expr_cast(&b->exprs, expr, TYPE_OF(TYPE_BOOLEAN), CAST_IMPLICIT);
    return bind_failure(b, tree_location(&node->base), "argument of %s must be boolean, not %s",
                        construct, type_name(expr->type).text);
}

const struct expr *bind_column(const struct clause *clause, const struct plan_column *column)
{
    return column ? grouping_substitute(clause, read_column(clause->binder, column)) : NULL;
}

int read_direction(struct binder *b, const PgQuery__SortBy *term, struct order_term *out)
{
    out->descending = term->sortby_dir == PG_QUERY__SORT_BY_DIR__SORTBY_DESC;
    out->nulls_first = term->sortby_nulls == PG_QUERY__SORT_BY_NULLS__SORTBY_NULLS_DEFAULT
                           ? out->descending
                           : term->sortby_nulls == PG_QUERY__SORT_BY_NULLS__SORTBY_NULLS_FIRST;
    return refuse_other_fields(b, &term->base, "node sortby_dir sortby_nulls");
}

int bind_order_terms(const struct clause *clause, PgQuery__Node *const *terms, size_t count,
                     struct order_term *out)
{
    struct binder *b = clause->binder;

    for (size_t i = 0; i < count; i++) {
        const PgQuery__SortBy *term = terms[i]->sort_by;
        TRY(read_direction(b, term, &out[i]));
        TRY(bind_status(b, out[i].expr = settle_type(b, bind_expr(clause, term->node))));
    }
    return 0;
}

const struct expr *settle_type(struct binder *b, const struct expr *expr)
{
    if (!expr || !expr->untyped)
        return expr;
    return expr_cast(&b->exprs, expr, TYPE_OF(TYPE_TEXT), CAST_IMPLICIT);
}

const struct expr *cast_explicitly(struct binder *b, const struct expr *arg, struct type type,
                                   bool has_modifiers)
{
    if (arg && type.id == TYPE_NUMERIC && !has_modifiers) {
        enum type_id from = arg->type.id;
        if (from == TYPE_NUMERIC)
            return arg;
        if (from == TYPE_SMALLINT || from == TYPE_INTEGER || from == TYPE_BIGINT)
            type = TYPE_NUMERIC_OF(NUMERIC_MAX_DIGITS, 0);
        if (arg->untyped && !arg->constant.is_null && literal_numeric_type(arg->constant.text).id)
            type = literal_numeric_type(arg->constant.text);
    }
    return expr_cast(&b->exprs, arg, type, CAST_EXPLICIT);
}

/* A literal that does not parse is cast as text, which fails only when it is evaluated. */
static const struct expr *try_cast(struct binder *b, const struct expr *arg, struct type type,
                                   bool has_modifiers)
{
    const struct expr *cast = cast_explicitly(b, arg, type, has_modifiers);

    if (!cast && arg && arg->untyped && b->err->code == -EINVAL)
        return expr_cast(&b->exprs, settle_type(b, arg), type, CAST_TRY);
    return cast && cast->kind == EXPR_CAST ? expr_cast(&b->exprs, arg, cast->type, CAST_TRY) : cast;
}

static const struct expr *bind_cast(const struct clause *clause, const PgQuery__TypeCast *cast)
{
    struct binder *b = clause->binder;
    struct type type;

    if (is_interval_with_fields(cast))
        return bind_interval_with_fields(b, cast);
    if (bind_type(b, cast->type_name, &type))
        return NULL;

    bool tries =
        cast->location >= 0 &&
        source_is_word(&b->source, source_token_at(&b->source, cast->location), "try_cast");
    const PgQuery__TypeName *name = cast->type_name;
    const struct expr *arg = bind_expr(clause, cast->arg);
    if (names_json(name->names[name->n_names - 1]->string->sval))
        return expr_call(&b->exprs, tries ? "try_json" : "json", &arg, 1);
    return (tries ? try_cast : cast_explicitly)(b, arg, type, name->n_typmods > 0);
}

static const struct expr *bind_logic(const struct clause *clause, const PgQuery__BoolExpr *logic)
{
    struct binder *b = clause->binder;
    bool is_and = logic->boolop == PG_QUERY__BOOL_EXPR_TYPE__AND_EXPR;

    if (logic->boolop == PG_QUERY__BOOL_EXPR_TYPE__NOT_EXPR)
        return expr_not(&b->exprs, bind_condition(clause, logic->args[0], "NOT"));

    const struct expr **args = ARENA_NEW(b->scratch, const struct expr *, logic->n_args);
    if (!args)
        return bind_no_memory(b);
    for (size_t i = 0; i < logic->n_args; i++)
        if (!(args[i] = bind_condition(clause, logic->args[i], is_and ? "AND" : "OR")))
            return NULL;
    return expr_logic(&b->exprs, is_and ? EXPR_AND : EXPR_OR, args, logic->n_args);
}

static const struct expr *bind_boolean_test(const struct clause *clause,
                                            const PgQuery__BooleanTest *test)
{
    /* Each is IS NULL or coalesce(x, for_null), perhaps negated. */
    static const struct {
        const char *name;
        bool is_null_test, for_null, negated;
    } tests[] = {
        [PG_QUERY__BOOL_TEST_TYPE__IS_TRUE] = { "IS TRUE" },
        [PG_QUERY__BOOL_TEST_TYPE__IS_NOT_TRUE] = { "IS NOT TRUE", .negated = true },
        [PG_QUERY__BOOL_TEST_TYPE__IS_FALSE] = { "IS FALSE", .for_null = true, .negated = true },
        [PG_QUERY__BOOL_TEST_TYPE__IS_NOT_FALSE] = { "IS NOT FALSE", .for_null = true },
        [PG_QUERY__BOOL_TEST_TYPE__IS_UNKNOWN] = { "IS UNKNOWN", .is_null_test = true },
        [PG_QUERY__BOOL_TEST_TYPE__IS_NOT_UNKNOWN] = { "IS NOT UNKNOWN", .is_null_test = true,
                                                       .negated = true },
    };
    struct binder *b = clause->binder;
    size_t kind = test->booltesttype;

    const struct expr *expr = bind_condition(clause, test->arg, tests[kind].name);
    if (!expr)
        return NULL;
    const struct expr *args[] = { expr, bind_boolean(b, tests[kind].for_null) };
    expr = tests[kind].is_null_test ? expr_is_null(&b->exprs, expr)
                                    : expr_coalesce(&b->exprs, args, COUNT_OF(args));
    return tests[kind].negated ? expr_not(&b->exprs, expr) : expr;
}

static const struct expr *bind_case(const struct clause *clause, const PgQuery__CaseExpr *node)
{
    struct binder *b = clause->binder;
    const struct expr *subject = NULL;
    size_t count = 0;

    if (node->arg && !(subject = settle_type(b, bind_expr(clause, node->arg))))
        return NULL;
    const struct expr **args = ARENA_NEW(b->scratch, const struct expr *, 2 * node->n_args + 1);
    const struct expr **tests = ARENA_NEW(b->scratch, const struct expr *, node->n_args);
    if (!args || !tests)
        return bind_no_memory(b);

    struct guard guard = { clause->guard, tests };
    struct clause arm = *clause;
    arm.guard = &guard;
    for (size_t i = 0; i < node->n_args; i++) {
        const PgQuery__CaseWhen *when = node->args[i]->case_when;
        args[count++] = guard.entry = tests[i] =
            subject ? expr_compare(&b->exprs, COMPARE_EQUAL, subject, bind_expr(&arm, when->expr))
                    : bind_condition(&arm, when->expr, "WHEN");
        if (!tests[i] || !(args[count++] = bind_expr(&arm, when->result)))
            return NULL;
        guard.entry = NULL;
        guard.test_count++;
    }
    args[count++] =
        node->defresult ? bind_expr(&arm, node->defresult) : expr_untyped(&b->exprs, NULL);
    return expr_case(&b->exprs, args, count);
}

static const struct expr *bind_coalesce(const struct clause *clause,
                                        const PgQuery__CoalesceExpr *node)
{
    struct binder *b = clause->binder;
    const struct expr **args = ARENA_NEW(b->scratch, const struct expr *, 2 * node->n_args);
    if (!args)
        return bind_no_memory(b);

    const struct expr **tests = args + node->n_args;
    struct guard guard = { clause->guard, tests };
    struct clause arm = *clause;
    arm.guard = &guard;
    for (size_t i = 0; i < node->n_args; i++, guard.test_count++) {
        args[i] = bind_expr(&arm, node->args[i]);
        if (!(tests[i] = expr_not(&b->exprs, expr_is_null(&b->exprs, args[i]))))
            return NULL;
    }
    return expr_coalesce(&b->exprs, args, node->n_args);
}

static const struct expr *bind_extreme(const struct clause *clause, const PgQuery__MinMaxExpr *node)
{
    const char *name = node->op == PG_QUERY__MIN_MAX_OP__IS_GREATEST ? "greatest" : "least";
    const struct expr **args = bind_exprs(clause, node->args, node->n_args);
    return args ? expr_call(&clause->binder->exprs, name, args, node->n_args) : NULL;
}

static const struct expr *bind_by_kind(const struct clause *clause, const PgQuery__Node *node)
{
    struct binder *b = clause->binder;

    switch (node->node_case) {
    case NODE_KIND(A_CONST):
        return bind_literal(b, node->a_const);
    case NODE_KIND(A_EXPR):
        return bind_operator(clause, node->a_expr);
    case NODE_KIND(BOOL_EXPR):
        return bind_logic(clause, node->bool_expr);
    case NODE_KIND(BOOLEAN_TEST):
        return bind_boolean_test(clause, node->boolean_test);
    case NODE_KIND(CASE_EXPR):
        return bind_case(clause, node->case_expr);
    case NODE_KIND(COALESCE_EXPR):
        return bind_coalesce(clause, node->coalesce_expr);
    case NODE_KIND(FUNC_CALL):
        return bind_call(clause, node->func_call);
    case NODE_KIND(GROUPING_FUNC):
        return bind_grouping_mask(clause, node->grouping_func);
    case NODE_KIND(MIN_MAX_EXPR):
        return bind_extreme(clause, node->min_max_expr);
    case NODE_KIND(NULL_TEST):
        return bind_null_test(clause, node->null_test);
    case NODE_KIND(PARAM_REF):
        return bind_parameter(b, node->param_ref);
    case NODE_KIND(SQLVALUE_FUNCTION):
        return bind_clock(b, node->sqlvalue_function);
    case NODE_KIND(SUB_LINK):
        return bind_subquery(clause, node->sub_link);
    case NODE_KIND(TYPE_CAST):
        return bind_cast(clause, node->type_cast);
    default:
        if (is_star(node))
            refuse_feature(b, node->column_ref->location, "* in an expression");
        else
            refuse_node(b, node);
        return NULL;
    }
}

static const struct expr *bind_reference(const struct clause *clause, const PgQuery__Node *node)
{
    const struct clause *owner = clause;
    const struct plan_column *column = scope_resolve(&owner, node);
    const struct expr *expr = bind_column(owner, column);
    return owner == clause ? expr : grouping_substitute(clause, expr);
}

const struct expr *bind_expr(const struct clause *clause, const PgQuery__Node *node)
{
    struct binder *b = clause->binder;
    int outer_position = b->exprs.position;

    b->exprs.position = tree_location(&node->base) + 1;
    const struct expr *expr = is_column_reference(b, node)
                                  ? bind_reference(clause, node)
                                  : grouping_substitute(clause, bind_by_kind(clause, node));
    b->exprs.position = outer_position;
    return expr;
}
