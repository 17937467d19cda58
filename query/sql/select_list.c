#include "query/sql/select_list.h"

#include "query/sql/literal.h"
#include "query/sql/operators.h"
#include "query/sql/refuse.h"
#include "query/sql/type_names.h"

static const char *clock_name(const PgQuery__SQLValueFunction *function)
{
    switch (function->op) {
    case PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_CURRENT_DATE:
        return "current_date";
    case PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_LOCALTIME:
        return "localtime";
    case PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_LOCALTIMESTAMP:
        return "localtimestamp";
    default:
        return "current_timestamp";
    }
}

/* The name that a construct has whatever is inside it, or NULL. */
static const char *keyword_name(const PgQuery__Node *node)
{
    switch (node->node_case) {
    case NODE_KIND(A_EXPR):
        return node->a_expr->kind == PG_QUERY__A__EXPR__KIND__AEXPR_NULLIF ? "nullif" : NULL;
    case NODE_KIND(COALESCE_EXPR):
        return "coalesce";
    case NODE_KIND(GROUPING_FUNC):
        return "grouping";
    case NODE_KIND(SUB_LINK):
        return node->sub_link->sub_link_type == PG_QUERY__SUB_LINK_TYPE__EXISTS_SUBLINK ? "exists"
                                                                                        : NULL;
    case NODE_KIND(MIN_MAX_EXPR):
        return node->min_max_expr->op == PG_QUERY__MIN_MAX_OP__IS_GREATEST ? "greatest" : "least";
    case NODE_KIND(SQLVALUE_FUNCTION):
        return clock_name(node->sqlvalue_function);
    default:
        return NULL;
    }
}

/* A cast and a CASE take the name of their argument and their ELSE, if that has one. */
static const PgQuery__Node *naming_part(const PgQuery__Node *node)
{
    if (node->node_case == NODE_KIND(TYPE_CAST))
        return naming_part(node->type_cast->arg);
    if (node->node_case == NODE_KIND(CASE_EXPR) && node->case_expr->defresult)
        return naming_part(node->case_expr->defresult);
    return node;
}

static const char *target_name(struct binder *b, const struct clause *clause,
                               const PgQuery__ResTarget *target);

/* A scalar subquery has the name of its column. Its scope is not known yet. */
static const char *subquery_name(struct binder *b, const PgQuery__SubLink *subquery)
{
    const PgQuery__SelectStmt *select = subquery->subselect->select_stmt;

    while (select->larg)
        select = select->larg;
    return select->n_target_list ? target_name(b, NULL, select->target_list[0]->res_target)
                                 : "column1";
}

static const char *written_name(struct binder *b, const PgQuery__Node *reference)
{
    struct name name = { "?column?" };

    if (reference->node_case == NODE_KIND(COLUMN_REF) &&
        read_last_field(b, reference->column_ref, &name))
        return NULL;
    return name.text;
}

static const char *default_name(struct binder *b, const struct clause *clause,
                                const PgQuery__Node *node)
{
    const PgQuery__Node *part = naming_part(node);

    if (is_scalar_subquery(part))
        return subquery_name(b, part->sub_link);
    if (!clause && is_column_reference(b, part))
        return written_name(b, part);
    if (is_column_reference(b, part)) {
        const struct plan_column *column = scope_resolve(&clause, part);
        return column ? column->name : NULL;
    }
    if (part->node_case == NODE_KIND(FUNC_CALL)) {
        const PgQuery__FuncCall *call = part->func_call;
        return bind_builtin_name(b, call->funcname, call->n_funcname, call->location);
    }
    if (keyword_name(part))
        return keyword_name(part);
    if (node->node_case == NODE_KIND(TYPE_CAST)) {
        const PgQuery__TypeName *type = node->type_cast->type_name;
        return bind_builtin_name(b, type->names, type->n_names, type->location);
    }
    return node->node_case == NODE_KIND(CASE_EXPR) ? "case" : "?column?";
}

static const char *target_name(struct binder *b, const struct clause *clause,
                               const PgQuery__ResTarget *target)
{
    struct name label;

    if (!*target->name)
        return default_name(b, clause, target->val);
    size_t token = spelling_find_label(&b->source, target->location, target->name);
    return spelling_read(b, token, target->name, &label) ? NULL : label.text;
}

static int add_item(struct binder *b, struct select_list *list, struct item item, const char *name)
{
    TRY(check_column_count(b, list->count + 1, item.location));
    if (!name_list_add(&list->names, b->scratch, name) ||
        !ARENA_PUSH(b->scratch, list->items, list->count, item))
        return error_memory(b->err);
    return 0;
}

static int add_columns(const struct clause *owner, struct select_list *list,
                       const struct relation *relation, int location)
{
    for (size_t i = 0; i < relation->count; i++) {
        struct item item = { .column = &relation->columns[i], .location = location };
        TRY(add_item(owner->binder, list, item, item.column->name));
    }
    return 0;
}

static int add_target(const struct clause *clause, struct select_list *list,
                      const PgQuery__ResTarget *target)
{
    struct binder *b = clause->binder;
    struct item item = { .node = target->val, .location = target->location };

    if (is_star(target->val)) {
        if (*target->name)
            return refuse_feature(b, target->location, "an alias for *");
        const struct clause *owner = clause;
        const struct relation *relation = scope_expand_star(&owner, target->val->column_ref);
        TRY(bind_status(b, relation));
        if (owner != clause && owner->grouping)
            return refuse_feature(b, target->location, "* of an outer query's table here");
        return add_columns(clause, list, relation, target->location);
    }
    const char *name = target_name(b, clause, target);
    TRY(bind_status(b, name));
    return add_item(b, list, item, name);
}

int select_list_read(const struct clause *clause, const PgQuery__SelectStmt *select,
                     bool may_be_empty, struct select_list *out)
{
    int location = tree_location(&select->base);

    if (select->n_values_lists || select->larg)
        return add_columns(clause, out, &clause->scope->all, location);
    if (!select->n_target_list && !may_be_empty)
        return refuse_feature(clause->binder, location, "a SELECT of no columns");
    for (size_t i = 0; i < select->n_target_list; i++)
        TRY(add_target(clause, out, select->target_list[i]->res_target));
    return 0;
}

static int find_by_position(const struct clause *clause, const struct select_list *list,
                            const PgQuery__Node *term, int *found)
{
    struct error *err = clause->binder->err;
    int location = term->a_const->location;

    if (!literal_of_kind(term, PG_QUERY__A__CONST__VAL_IVAL))
        return sql_error(err, location, "a constant in %s must be a position in the select list",
                         clause->name);
    int position = term->a_const->ival->ival;
    if (position < 1 || (size_t)position > list->count)
        return sql_error(err, location, "%s position %d is not in the select list", clause->name,
                         position);
    *found = position - 1;
    return 0;
}

static bool same_expr(const void *context, int a, int b)
{
    const struct expr *const *exprs = context;
    return exprs && expr_equal(exprs[a], exprs[b]);
}

int select_list_find(const struct clause *clause, const struct select_list *list,
                     const PgQuery__Node *term, const struct name_list *preferred,
                     const struct expr *const *exprs, int *found)
{
    struct binder *b = clause->binder;
    struct name name;

    *found = -1;
    if (term->node_case == NODE_KIND(A_CONST))
        return find_by_position(clause, list, term, found);
    if (!is_bare_name(term))
        return 0;

    TRY(read_last_field(b, term->column_ref, &name));
    int item = name_list_find(&list->names, name.text, same_expr, exprs);
    if (preferred && name_list_find(preferred, name.text, NULL, NULL) != NAME_MISSING)
        return 0;
    if (item == NAME_AMBIGUOUS)
        return sql_error(b->err, name.location, "%s \"%s\" is ambiguous", clause->name, name.text);
    *found = item;
    return 0;
}
