/* UPDATE and DELETE: a query that gives the id of each row, and for UPDATE all that replaces it. */
#include "query/sql/bind_change.h"
#include "query/sql/bind_from.h"
#include "query/sql/bind_query.h"
#include "query/sql/operators.h"
#include "query/sql/refuse.h"
#include "query/sql/subquery.h"
#include "query/sql/with.h"

struct modification {
    struct binder *binder;
    struct table *table;
    const struct plan_column *columns; /* of the table's scan; the row id follows them */
    struct scope scope;
    struct plan *plan;
    struct subqueries subqueries; /* of SET */
    const struct expr **outputs;  /* the row id, then the table's columns */
    struct row row;               /* that `SET (a, b) = ...` is taking apart */
};

static int scan_target(struct modification *m, const PgQuery__RangeVar *node)
{
    struct binder *b = m->binder;
    size_t count = m->table->contents.schema.column_count;
    const PgQuery__Alias *alias = node->alias;
    struct name name;

    TRY(read_table_name(b, node, &name));
    TRY(bind_status(b, m->plan = make_scan_with_ids(b, m->table)));
    if (!(m->outputs = ARENA_NEW(b->arena, const struct expr *, 1 + count)))
        return error_memory(b->err);
    b->target = &m->table->contents;
    m->columns = m->plan->columns;
    TRY(bind_status(b, m->outputs[0] = read_column(b, &m->columns[count])));
    return add_aliased(
        b, &m->scope, m->columns, count, name, alias,
        alias ? spelling_find_table_alias(&b->source, node->location, alias->aliasname) : 0);
}

static int bind_rows(struct modification *m, const PgQuery__RangeVar *target,
                     PgQuery__Node *const *from, size_t from_count, const PgQuery__Node *where)
{
    struct binder *b = m->binder;

    TRY(bind_target(b, target, true, &m->table));
    TRY(scan_target(m, target));
    for (size_t i = 0; i < from_count; i++)
        m->plan = bind_next_item(b, m->plan, from[i], &m->scope);
    return bind_status(b, m->plan = bind_where(b, where, &m->scope, m->plan));
}

static int finish(struct modification *m, enum statement_kind kind, size_t output_count)
{
    struct binder *b = m->binder;
    struct plan *plan = subqueries_attach(b, &m->subqueries, m->plan);

    b->statement->kind = kind;
    b->statement->modify.table = m->table;
    return bind_status(b, b->statement->plan = make_project(b, plan, m->outputs, output_count));
}

static const struct expr *bind_value(struct modification *m, const PgQuery__Node *node,
                                     const struct column *column)
{
    struct binder *b = m->binder;
    struct clause clause = { b, "UPDATE", &m->scope, .subqueries = &m->subqueries };

    if (node->node_case == NODE_KIND(SET_TO_DEFAULT))
        return bind_default(b, column);
    if (node->node_case != NODE_KIND(MULTI_ASSIGN_REF))
        return assign_to_column(b, bind_expr(&clause, node), column);

    const PgQuery__MultiAssignRef *part = node->multi_assign_ref;
    const PgQuery__Node *whole = part->source;
    if (is_scalar_subquery(whole) && part->colno == 1 &&
        bind_row_subquery(&clause, whole->sub_link, &m->row))
        return NULL;
    size_t count = is_row(whole)               ? whole->row_expr->n_args
                   : is_scalar_subquery(whole) ? m->row.count
                                               : 0;
    if (count != (size_t)part->ncolumns)
        return bind_failure(b, tree_location(&whole->base),
                            "SET needs a row or a subquery of %d values", part->ncolumns);
    if (is_row(whole))
        return bind_value(m, whole->row_expr->args[part->colno - 1], column);
    return assign_to_column(b, m->row.fields[part->colno - 1], column);
}

static int bind_assignments(struct modification *m, PgQuery__Node *const *targets, size_t count)
{
    struct binder *b = m->binder;
    const struct schema *schema = &m->table->contents.schema;
    const struct expr **values = m->outputs + 1;
    struct name_list names;

    TRY(list_column_names(b, schema, &names));
    for (size_t i = 0; i < count; i++) {
        const PgQuery__ResTarget *target = targets[i]->res_target;
        struct name name;
        TRY(refuse_other_fields(b, &target->base, "name val"));
        TRY(spelling_read(b, source_token_at(&b->source, target->location), target->name, &name));
        int at = find_column(b, &names, name);
        if (at < 0)
            return at;
        if (values[at])
            return sql_error(b->err, name.location, "column \"%s\" is set more than once",
                             name.text);
        b->exprs.position = name.location + 1;
        TRY(bind_status(b, values[at] = bind_value(m, target->val, &schema->columns[at])));
    }
    for (size_t i = 0; i < schema->column_count; i++)
        if (!values[i])
            TRY(bind_status(b, values[i] = read_column(b, &m->columns[i])));
    return finish(m, STATEMENT_UPDATE, 1 + schema->column_count);
}

int bind_update(struct binder *b, const PgQuery__UpdateStmt *update)
{
    struct modification m = { b };

    TRY(refuse_other_fields(b, &update->base,
                            "relation target_list where_clause from_clause with_clause"));
    TRY(bind_with(b, update->with_clause));
    TRY(bind_rows(&m, update->relation, update->from_clause, update->n_from_clause,
                  update->where_clause));
    return bind_assignments(&m, update->target_list, update->n_target_list);
}

int bind_delete(struct binder *b, const PgQuery__DeleteStmt *delete)
{
    struct modification m = { b };

    TRY(refuse_other_fields(b, &delete->base, "relation using_clause where_clause with_clause"));
    TRY(bind_with(b, delete->with_clause));
    TRY(bind_rows(&m, delete->relation, delete->using_clause, delete->n_using_clause,
                  delete->where_clause));
    return finish(&m, STATEMENT_DELETE, 1);
}

int bind_conflict_update(struct binder *b, const PgQuery__InsertStmt *insert, struct table *table,
                         struct table *excluded, const struct table_index *key)
{
    const PgQuery__OnConflictClause *clause = insert->on_conflict_clause;
    struct modification m = { b, table };

    TRY(scan_target(&m, insert->relation));
    struct plan *proposed = make_scan(b, excluded);
    TRY(bind_status(b, proposed));
    TRY(scope_add(b, &m.scope, (struct name){ "excluded", clause->location }, proposed->columns,
                  proposed->column_count));

    m.plan = make_join(b, JOIN_INNER, m.plan, proposed, NULL);
    for (size_t i = 0; i < key->column_count; i++) {
        int at = schema_find_id(&table->contents.schema, key->column_ids[i], 0);
        const struct expr *sides[] = { read_column(b, &m.columns[at]),
                                       read_column(b, &proposed->columns[at]) };
        m.plan = sides[0] && sides[1] ? make_filter(b, m.plan, apply_infix(b, "=", sides)) : NULL;
    }
    TRY(bind_status(b, m.plan = bind_where(b, clause->where_clause, &m.scope, m.plan)));
    return bind_assignments(&m, clause->target_list, clause->n_target_list);
}
