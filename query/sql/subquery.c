#include "query/sql/subquery.h"

#include "query/sql/bind_query.h"
#include "query/sql/grouping.h"
#include "query/sql/literal.h"
#include "query/sql/operators.h"
#include "query/sql/refuse.h"
#include "query/sql/type_names.h"

#define SUBQUERY_KIND(name) PG_QUERY__SUB_LINK_TYPE__##name##_SUBLINK

struct plan *subqueries_attach(struct binder *b, const struct subqueries *list, struct plan *input)
{
    for (size_t i = 0; i < list->count; i++)
        input = attach_step(b, list->items[i].step, input);
    return input;
}

int subqueries_read(struct binder *b, const struct subqueries *list, const struct plan *rows,
                    bool *reads)
{
    const struct expr *column = NULL;

    for (size_t i = 0; !column && i < list->count; i++)
        TRY(find_read(b, list->items[i].step, NULL, rows, &column));
    *reads = column;
    return 0;
}

/* A condition that is true for the rows that reach this part of the expression. */
static const struct expr *guard_condition(struct binder *b, const struct guard *guard)
{
    if (!guard)
        return bind_boolean(b, true);

    size_t count = 2 * guard->test_count + 1;
    const struct expr **arms = ARENA_NEW(b->scratch, const struct expr *, count);
    if (!arms)
        return bind_no_memory(b);
    for (size_t i = 0; i + 1 < count; i++)
        arms[i] = i % 2 ? bind_boolean(b, false) : guard->tests[i / 2];
    arms[count - 1] = guard->entry ? guard->entry : bind_boolean(b, true);

    const struct expr *nested[] = { guard_condition(b, guard->outer),
                                    expr_case(&b->exprs, arms, count), bind_boolean(b, false) };
    return expr_case(&b->exprs, nested, COUNT_OF(nested));
}

static int stop_at_failing(void *context, const struct expr **expr)
{
    (void)context;
    return (*expr)->can_fail;
}

static bool can_fail(struct plan *plan)
{
    if (!plan)
        return false;
    return (plan->kind == PLAN_JOIN && plan->join.kind == JOIN_SINGLE) ||
           plan_visit_exprs(plan, stop_at_failing, NULL) || can_fail(plan->input) ||
           can_fail(plan->right);
}

/* A subquery that might fail is joined only to the rows that need its value. A volatile guard could
 * decide otherwise here than in its own place. */
static int add_join(const struct clause *clause, struct plan *step)
{
    struct binder *b = clause->binder;
    struct subqueries *list = clause->subqueries;
    TRY(bind_status(b, step));

    bool may_have_many = step->join.kind == JOIN_SINGLE && !plan_is_one_row(step->right);
    if (clause->guard && (may_have_many || can_fail(step->right) ||
                          (step->join.test && step->join.test->can_fail))) {
        const struct expr *guard = guard_condition(b, clause->guard);
        TRY(bind_status(b, guard));
        bool is_true = guard->kind == EXPR_CONSTANT && guard->constant.integer;
        step->join.condition = is_true || guard->is_volatile ? NULL : guard;
    }
    step->join.dependent = true;
    if (!ARENA_PUSH(b->scratch, list->items, list->count, (struct subquery){ step }))
        return error_memory(b->err);
    return 0;
}

static struct plan *bind_rows(const struct clause *clause, const PgQuery__SubLink *node)
{
    struct binder *b = clause->binder;

    if (!clause->subqueries)
        return bind_failure(b, node->location, "a subquery is not supported in %s", clause->name);
    if (clause->subqueries->count == PLAN_MAX_DEPTH)
        return bind_failure(b, node->location, "a clause has more than the limit of %d subqueries",
                            PLAN_MAX_DEPTH);
    if (node->sub_link_type == SUBQUERY_KIND(EXISTS))
        return bind_tested_query(b, clause, node->subselect->select_stmt);
    return bind_inner_query(b, clause, node->subselect->select_stmt);
}

static int read_row(struct binder *b, const struct plan *plan, struct row *out)
{
    out->count = plan->column_count;
    if (!(out->fields = ARENA_NEW(b->scratch, const struct expr *, out->count)))
        return error_memory(b->err);
    for (size_t i = 0; i < out->count; i++)
        TRY(bind_status(b, out->fields[i] = read_column(b, &plan->columns[i])));
    return 0;
}

int bind_row_subquery(const struct clause *clause, const PgQuery__SubLink *node, struct row *out)
{
    struct binder *b = clause->binder;
    struct plan *plan = bind_rows(clause, node);
    TRY(bind_status(b, plan));
    TRY(read_row(b, plan, out));

    /* The select list of one sure row can be computed in the CASE itself, and so only if needed. */
    if (clause->guard && plan->kind == PLAN_PROJECT && plan_is_one_row(plan) &&
        !plan_is_volatile(plan)) {
        memcpy(out->fields, plan->project.exprs, out->count * sizeof *out->fields);
        plan = plan->input;
    }
    return add_join(clause, make_join_step(b, JOIN_SINGLE, plan, NULL));
}

static const struct expr *bind_scalar(const struct clause *clause, const PgQuery__SubLink *node)
{
    struct row row;

    if (bind_row_subquery(clause, node, &row))
        return NULL;
    if (row.count > 1)
        return bind_failure(clause->binder, node->location,
                            "this subquery must have one column, but has %zu", row.count);
    return row.fields[0];
}

/* An inequality with ANY or ALL of one column is decided by its least or greatest value, and by
 * whether it has a NULL. So two rows at most can stand for all. */
static struct plan *keep_extreme(struct binder *b, struct plan *rows, const char *name, bool is_all)
{
    bool is_less = !strcmp(name, "<") || !strcmp(name, "<=");
    if (rows->column_count != 1 || !(is_less || !strcmp(name, ">") || !strcmp(name, ">=")))
        return rows;

    struct plan *plan = make_operator(b, PLAN_AGGREGATE, rows);
    const struct expr *value = read_column(b, rows->columns);
    if (!plan || !value)
        return NULL;
    plan->columns = ARENA_NEW(b->arena, struct plan_column, 2);
    plan->aggregate.keys = ARENA_NEW(b->arena, const struct expr *, 1);
    plan->aggregate.calls = ARENA_NEW(b->arena, struct aggregate_call, 1);
    if (!plan->columns || !plan->aggregate.keys || !plan->aggregate.calls)
        return bind_no_memory(b);
    if (!(plan->aggregate.keys[0] = expr_is_null(&b->exprs, value)) ||
        aggregate_resolve(&b->exprs, is_less == is_all ? "min" : "max", &value, 1,
                          plan->aggregate.calls))
        return NULL;
    plan->aggregate.key_count = plan->aggregate.call_count = 1;
    plan->column_count = 2;
    plan->columns[0] = new_column(b, TYPE_OF(TYPE_BOOLEAN), "is_null");
    plan->columns[1] = new_column(b, plan->aggregate.calls->type, rows->columns->name);
    return make_selection(b, plan, &plan->columns[1], 1);
}

/* `x op ALL (rows)` is the negation of `NOT (x op row)` for ANY row. */
static const struct expr *bind_test(const struct clause *clause, const PgQuery__SubLink *node,
                                    struct plan **rows)
{
    struct binder *b = clause->binder;
    struct row left, right;
    const char *name =
        node->n_oper_name ? bind_builtin_name(b, node->oper_name, node->n_oper_name, node->location)
                          : "=";

    if (!name || bind_row(clause, node->testexpr, &left) ||
        !(*rows = keep_extreme(b, *rows, name, node->sub_link_type == SUBQUERY_KIND(ALL))) ||
        read_row(b, *rows, &right))
        return NULL;
    const struct expr *test = compare_rows(b, name, left, right);
    if (test && test->type.id != TYPE_BOOLEAN)
        return bind_failure(b, node->location, "operator %s must give a boolean here", name);
    return node->sub_link_type == SUBQUERY_KIND(ALL) ? expr_not(&b->exprs, test) : test;
}

static const struct expr *bind_mark(const struct clause *clause, const PgQuery__SubLink *node)
{
    struct binder *b = clause->binder;
    struct plan *step = make_join_step(b, JOIN_MARK, bind_rows(clause, node), NULL);

    if (!step || (node->testexpr && !(step->join.test = bind_test(clause, node, &step->right))) ||
        add_join(clause, step))
        return NULL;
    const struct expr *mark = read_column(b, step->columns);
    return node->sub_link_type == SUBQUERY_KIND(ALL) ? expr_not(&b->exprs, mark) : mark;
}

/* The left side of IN, ANY and ALL is not part of the text that is compared. */
static bool same_text(const struct source *source, const PgQuery__SubLink *a,
                      const PgQuery__SubLink *b)
{
    if (a == b || a->testexpr || b->testexpr)
        return a == b;

    size_t first = source_token_at(source, a->location);
    size_t other = source_token_at(source, b->location);
    size_t last = source_closing_bracket(source, a->location);
    while (first <= last &&
           text_equal(source_token_text(source, first), source_token_text(source, other)))
        first++, other++;
    return first > last;
}

/* What is also a grouping key, or stands twice in a clause, is evaluated once. */
static const struct expr *find_value(const struct clause *clause, const PgQuery__SubLink *node)
{
    const struct source *source = &clause->binder->source;
    const struct grouping *grouping = clause->grouping;
    const struct subqueries *own = clause->subqueries;

    for (size_t i = 0; grouping && i < grouping->key_subquery_count; i++) {
        const struct subquery *key = &grouping->subqueries.items[i];
        if (key->node && same_text(source, key->node, node))
            return key->value;
    }
    for (size_t i = 0; own && i < own->count; i++)
        if (own->items[i].is_reusable && same_text(source, own->items[i].node, node))
            return own->items[i].value;
    return NULL;
}

const struct expr *bind_subquery(const struct clause *clause, const PgQuery__SubLink *node)
{
    const struct expr *value = find_value(clause, node);
    if (value)
        return value;

    if (node->sub_link_type == SUBQUERY_KIND(ARRAY)) {
        refuse_feature(clause->binder, node->location, "an array");
        return NULL;
    }
    value = node->sub_link_type == SUBQUERY_KIND(EXPR) ? bind_scalar(clause, node)
                                                       : bind_mark(clause, node);
    if (!value)
        return NULL;

    struct subquery *added = &clause->subqueries->items[clause->subqueries->count - 1];
    added->node = node;
    added->value = value;
    added->is_reusable = !added->step->join.condition && !plan_is_volatile(added->step);
    return value;
}
