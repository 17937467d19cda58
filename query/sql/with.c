#include "query/sql/with.h"

#include "query/sql/bind_expr.h"
#include "query/sql/bind_query.h"
#include "query/sql/operators.h"
#include "query/sql/refuse.h"
#include "query/sql/set_operation.h"

/* Names are searched one by one. A recursion's types settle in two rounds, or never. */
enum { WITH_MAX_QUERIES = 1000, RECURSION_ROUNDS = 3 };

/* The table that the recursive part of a query reads, while that part is bound. */
struct working_table {
    struct shared_plan *shared;
    struct plan_column *columns;
    size_t column_count;
    struct scope scope; /* has no names: reading it marks what may not be shared */
};

struct with_query {
    struct with_query *next; /* the one to search after this */
    struct name name;
    const PgQuery__CommonTableExpr *node;
    bool may_recurse;
    struct with_query *sees; /* what b->with and b->outer are in its text */
    const struct clause *outer;

    bool is_being_bound;
    struct working_table *working_table;
    struct shared_plan *shared; /* once it is bound */
    const struct clause *reads; /* the nearest outer clause whose columns it reads, or NULL */
    bool is_volatile, is_used;
};

static size_t count_readers(const struct plan *plan, const struct shared_plan *target)
{
    if (!plan)
        return 0;
    return (plan->kind == PLAN_SHARED && plan->shared.target == target) +
           count_readers(plan->input, target) + count_readers(plan->right, target);
}

static int name_columns(struct binder *b, const struct with_query *query,
                        struct plan_column *columns, size_t count)
{
    return rename_columns(b, columns, count, query->name, query->node->aliascolnames,
                          query->node->n_aliascolnames);
}

/* Binds the right side of the UNION, over a working table with these types. */
static struct plan *bind_recursive_part(struct binder *b, struct with_query *query,
                                        const struct plan *first, const struct type *types,
                                        struct working_table *table)
{
    struct clause marker = { b, "a recursive query", &table->scope };

    *table = (struct working_table){
        .shared = ARENA_NEW(b->arena, struct shared_plan, 1),
        .columns = ARENA_NEW(b->arena, struct plan_column, first->column_count),
        .column_count = first->column_count,
        .scope.outer = b->outer,
    };
    if (!table->shared || !table->columns)
        return bind_no_memory(b);
    table->shared->name = query->name.text;
    for (size_t i = 0; i < first->column_count; i++)
        table->columns[i] = new_column(b, types[i], first->columns[i].name);
    if (name_columns(b, query, table->columns, table->column_count))
        return NULL;

    query->working_table = table;
    b->outer = &marker;
    struct plan *plan = bind_operand(b, query->node->ctequery->select_stmt->rarg);
    b->outer = table->scope.outer;
    query->working_table = NULL;
    return plan;
}

/* Values may grow with every round, so a numeric gets all the digits that there are. */
static struct type roomy(struct type type)
{
    return type.id == TYPE_NUMERIC ? TYPE_NUMERIC_OF(NUMERIC_MAX_DIGITS, type.scale) : type;
}

static struct plan *make_recursion(struct binder *b, const struct with_query *query,
                                   struct plan *first, struct plan *rest, const struct type *types,
                                   const struct working_table *table)
{
    const PgQuery__SelectStmt *select = query->node->ctequery->select_stmt;

    if (count_readers(rest, table->shared) > 1)
        return bind_failure(b, query->name.location,
                            "recursive query \"%s\" must not read itself more than once",
                            query->name.text);
    if (!(first = operand_convert(b, first, types)) || !(rest = operand_convert(b, rest, types)))
        return NULL;

    struct plan *plan = make_merge(b, PLAN_RECURSIVE, first, rest, table->columns);
    if (plan) {
        plan->merge.working_table = table->shared;
        plan->merge.distinct = !select->all;
    }
    return plan;
}

/* The columns start with the types of the first part, and widen to hold what the other gives. */
static struct plan *bind_recursion(struct binder *b, struct with_query *query)
{
    const PgQuery__SelectStmt *select = query->node->ctequery->select_stmt;
    struct plan *first = bind_with(b, select->with_clause) ? NULL : bind_operand(b, select->larg);
    if (!first)
        return NULL;

    size_t count = first->column_count, unsettled = 0;
    struct type *types = ARENA_NEW(b->scratch, struct type, 2 * count), *wanted = types + count;
    if (!types)
        return bind_no_memory(b);
    for (size_t i = 0; i < count; i++)
        types[i] = roomy(first->columns[i].type);

    for (int round = 0; round < RECURSION_ROUNDS; round++) {
        struct working_table table;
        struct plan *rest = bind_recursive_part(b, query, first, types, &table);
        if (!rest)
            return NULL;
        if (!count_readers(rest, table.shared))
            return operands_combine(b, select, first, rest);
        if (operands_unify(b, select, first, rest, wanted))
            return NULL;

        unsettled = count;
        for (size_t i = 0; i < count; i++) {
            unsettled = type_equal(types[i], roomy(wanted[i])) ? unsettled : i;
            types[i] = roomy(wanted[i]);
        }
        if (unsettled == count)
            return make_recursion(b, query, first, rest, types, &table);
    }
    (void)sql_error(b->err, query->name.location,
                    "column %zu of recursive query \"%s\" needs a wider type in every round",
                    unsettled + 1, query->name.text);
    error_hint(b->err, "round or cast it in the recursive part");
    return NULL;
}

static struct plan *bind_text(struct binder *b, struct with_query *query)
{
    const PgQuery__SelectStmt *select = query->node->ctequery->select_stmt;
    struct with_query *with = b->with;
    const struct clause *outer = b->outer;
    bool recurses = query->may_recurse && select->op == PG_QUERY__SET_OPERATION__SETOP_UNION &&
                    !select_is_ordered(select) && !select->n_locking_clause;

    b->with = query->sees;
    b->outer = query->outer;
    query->is_being_bound = true;
    struct plan *plan = recurses ? bind_recursion(b, query) : bind_query(b, select, NULL);
    query->is_being_bound = false;
    b->with = with;
    b->outer = outer;

    /* Column arrays may be shared between operators, but only the top one's names count. */
    return !plan || name_columns(b, query, plan->columns, plan->column_count) ? NULL : plan;
}

static int define(struct binder *b, struct with_query *query)
{
    uint64_t since = b->read_count;
    if (query->shared)
        return 0;

    struct plan *plan = bind_text(b, query);
    TRY(bind_status(b, query->shared = make_shared(b, plan, query->name.text)));
    query->shared->is_materialized =
        query->node->ctematerialized == PG_QUERY__CTEMATERIALIZE__CTEMaterializeAlways;
    query->reads = nearest_read(query->outer, since);
    query->is_volatile = plan_is_volatile(plan);
    return 0;
}

static int declare(struct binder *b, const PgQuery__CommonTableExpr *node, struct with_query *all,
                   size_t number)
{
    struct with_query *query = &all[number];

    TRY(refuse_other_fields(b, &node->base, "ctename aliascolnames ctematerialized ctequery"));
    if (node->ctequery->node_case != NODE_KIND(SELECT_STMT))
        return refuse_feature(b, node->location, "a statement that changes data in WITH");
    TRY(spelling_read(b, source_token_at(&b->source, node->location), node->ctename, &query->name));
    for (size_t i = 0; i < number; i++)
        if (strcmp(all[i].name.text, query->name.text) == 0)
            return sql_error(b->err, node->location, "WITH query \"%s\" is named more than once",
                             query->name.text);
    query->node = node;
    query->outer = b->outer;
    query->next = query->sees = b->with;
    b->with = query;
    return 0;
}

int bind_with(struct binder *b, const PgQuery__WithClause *with)
{
    if (!with)
        return 0;
    if (with->n_ctes > WITH_MAX_QUERIES)
        return sql_error(b->err, with->location, "WITH has more than the limit of %d queries",
                         WITH_MAX_QUERIES);
    struct with_query *queries = ARENA_NEW(b->scratch, struct with_query, with->n_ctes);
    if (!queries)
        return error_memory(b->err);

    for (size_t i = 0; i < with->n_ctes; i++)
        TRY(declare(b, with->ctes[i]->common_table_expr, queries, i));
    for (size_t i = 0; with->recursive && i < with->n_ctes; i++) {
        queries[i].may_recurse = true;
        queries[i].sees = b->with;
    }
    for (size_t i = 0; i < with->n_ctes; i++)
        TRY(define(b, &queries[i]));
    return 0;
}

struct with_query *with_find(const struct binder *b, const char *name)
{
    struct with_query *loose = NULL;

    for (struct with_query *query = b->with; query; query = query->next) {
        if (strcmp(query->name.text, name) == 0)
            return query;
        if (!loose && name_matches(query->name.text, name))
            loose = query;
    }
    return loose;
}

void with_offer_names(const struct binder *b, struct suggestion *suggestion)
{
    for (const struct with_query *query = b->with; query; query = query->next)
        suggestion_offer(suggestion, query->name.text);
}

static struct plan *read_itself(struct binder *b, const struct with_query *query, int location)
{
    struct working_table *table = query->working_table;

    /* Another query of the same WITH may have led here, from outside the recursive part. */
    const struct clause *around = b->outer;
    while (table && around && around->scope != &table->scope)
        around = around->scope->outer;
    if (table && around) {
        scope_note_read(b, &table->scope);
        return make_reader(b, table->shared, table->columns, table->column_count);
    }
    (void)sql_error(b->err, location, "recursive query \"%s\" cannot read itself here",
                    query->name.text);
    error_hint(b->err, "it must be a UNION, with no ORDER BY or LIMIT, whose last part reads it");
    return NULL;
}

struct plan *with_read(struct binder *b, struct with_query *query, int location)
{
    if (query->is_being_bound)
        return read_itself(b, query, location);
    if ((!query->shared || query->reads) && bind_check_stack(b, location))
        return NULL;
    if (define(b, query))
        return NULL;

    struct plan *plan = query->shared->plan;
    bool was_used = query->is_used;
    query->is_used = true;
    if (query->reads) {
        scope_note_read(b, query->reads->scope);
        if (was_used && query->is_volatile)
            return bind_failure(b, location,
                                "a second use of a WITH query that reads an outer query and "
                                "calls random() is not supported");
        return was_used ? bind_text(b, query) : plan;
    }
    return make_reader(b, query->shared, plan->columns, plan->column_count);
}
