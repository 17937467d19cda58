#include "query/sql/set_operation.h"

#include "query/plan/conjunct.h"
#include "query/sql/bind_query.h"
#include "query/sql/operators.h"

#define OPERATION(name) PG_QUERY__SET_OPERATION__SETOP_##name

static const char *operation_name(const PgQuery__SelectStmt *select)
{
    return select->op == OPERATION(UNION)       ? "UNION"
           : select->op == OPERATION(INTERSECT) ? "INTERSECT"
                                                : "EXCEPT";
}

/* A literal takes its type from the other operand, so it is read from the select list itself. */
static const struct expr *operand_value(struct binder *b, const struct plan *operand, size_t column)
{
    if (operand->kind == PLAN_PROJECT && operand->project.exprs[column]->untyped)
        return operand->project.exprs[column];
    return read_column(b, &operand->columns[column]);
}

int operands_unify(struct binder *b, const PgQuery__SelectStmt *select, const struct plan *left,
                   const struct plan *right, struct type *types)
{
    int location = tree_location(&select->rarg->base);

    if (left->column_count != right->column_count)
        return sql_error(b->err, location, "the sides of %s have %zu and %zu columns",
                         operation_name(select), left->column_count, right->column_count);
    b->exprs.position = location + 1;
    for (size_t i = 0; i < left->column_count; i++) {
        const struct expr *sides[] = { operand_value(b, left, i), operand_value(b, right, i) };
        TRY(bind_status(b, sides[0] ? sides[1] : NULL));
        TRY(expr_unify(&b->exprs, operation_name(select), sides, COUNT_OF(sides)));
        types[i] = sides[0]->type;
    }
    return 0;
}

struct plan *operand_convert(struct binder *b, struct plan *operand, const struct type *types)
{
    const struct expr **exprs = ARENA_NEW(b->arena, const struct expr *, operand->column_count);
    bool changes = false;
    if (!exprs)
        return bind_no_memory(b);

    for (size_t i = 0; i < operand->column_count; i++) {
        const struct expr *value = operand_value(b, operand, i);
        if (!(exprs[i] = expr_cast(&b->exprs, value, types[i], CAST_IMPLICIT)))
            return NULL;
        changes |= exprs[i] != value;
    }
    if (!changes)
        return operand;

    struct plan *plan = make_project(b, operand, exprs, operand->column_count);
    for (size_t i = 0; plan && i < plan->column_count; i++)
        plan->columns[i].name = operand->columns[i].name;
    return plan;
}

/* Numbers the copies of each row, so that every copy has at most one match. */
static struct plan *number_copies(struct binder *b, struct plan *input)
{
    struct sort_key *keys = ARENA_NEW(b->arena, struct sort_key, input->column_count);
    if (!keys)
        return bind_no_memory(b);

    for (size_t i = 0; i < input->column_count; i++)
        keys[i].column = input->columns[i].id;
    return make_ranking(b, input, "row_number", keys, input->column_count, input->column_count);
}

/* The left rows that are, or are not, among the right ones. NULLs match. */
static struct plan *filter_by_rows(struct binder *b, enum join_kind kind, struct plan *left,
                                   struct plan *right)
{
    struct conjuncts same = { 0 };
    const struct expr *condition;

    for (size_t i = 0; i < left->column_count; i++) {
        condition = conjunct_not_distinct(&b->exprs, read_column(b, &left->columns[i]),
                                          read_column(b, &right->columns[i]));
        if (!condition || conjuncts_add(&b->exprs, &same, condition))
            return NULL;
    }
    return conjuncts_join(&b->exprs, &same, &condition)
               ? NULL
               : make_join(b, kind, left, right, condition);
}

struct plan *operands_combine(struct binder *b, const PgQuery__SelectStmt *select,
                              struct plan *left, struct plan *right)
{
    size_t count = left->column_count;
    struct type *types = ARENA_NEW(b->scratch, struct type, count);
    if (!types)
        return bind_no_memory(b);
    if (operands_unify(b, select, left, right, types) ||
        !(left = operand_convert(b, left, types)) || !(right = operand_convert(b, right, types)))
        return NULL;

    if (select->op == OPERATION(UNION)) {
        struct plan *plan = make_merge(b, PLAN_UNION, left, right, NULL);
        return select->all ? plan : make_distinct(b, plan);
    }
    enum join_kind kind = select->op == OPERATION(INTERSECT) ? JOIN_SEMI : JOIN_ANTI;
    if (!select->all)
        return make_distinct(b, filter_by_rows(b, kind, left, right));
    if (!(left = number_copies(b, left)) || !(right = number_copies(b, right)))
        return NULL;
    return make_prefix(b, filter_by_rows(b, kind, left, right), count);
}

/* Without ALL, an operand that is itself a set operation need not drop its own duplicates. */
static struct plan *bind_side(struct binder *b, const PgQuery__SelectStmt *select,
                              const PgQuery__SelectStmt *side)
{
    PgQuery__SelectStmt relaxed = *side;

    relaxed.all |= !select->all && side->op == OPERATION(UNION) && !select_is_ordered(side);
    if (relaxed.all == side->all || side->with_clause || side->n_locking_clause)
        return bind_operand(b, side);

    struct plan *left = bind_side(b, select, side->larg);
    struct plan *right = left ? bind_side(b, select, side->rarg) : NULL;
    return right ? operands_combine(b, &relaxed, left, right) : NULL;
}

struct plan *bind_set_operation(struct binder *b, const PgQuery__SelectStmt *select)
{
    struct plan *left = bind_side(b, select, select->larg);
    struct plan *right = left ? bind_side(b, select, select->rarg) : NULL;

    return right ? operands_combine(b, select, left, right) : NULL;
}
