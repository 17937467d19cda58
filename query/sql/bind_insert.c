/* INSERT: a query, and a projection of its columns onto the table's. */
#include "query/sql/bind_change.h"

#include "query/sql/bind_query.h"
#include "query/sql/operators.h"
#include "query/sql/refuse.h"
#include "query/sql/with.h"

/* Which columns of the table the query fills. */
struct destination {
    struct schema schema;
    size_t *sources; /* for each column of the table, 1 + its place in `schema`, or 0 */
};

static int read_column_list(struct binder *b, const PgQuery__InsertStmt *insert,
                            const struct schema *table, struct destination *out)
{
    struct name_list names = { 0 };
    struct column *columns = ARENA_NEW(b->scratch, struct column, insert->n_cols);
    if (!columns)
        return error_memory(b->err);
    for (size_t i = 0; i < table->column_count; i++)
        if (!name_list_add(&names, b->scratch, table->columns[i].name))
            return error_memory(b->err);

    for (size_t i = 0; i < insert->n_cols; i++) {
        const PgQuery__ResTarget *target = insert->cols[i]->res_target;
        struct name name;

        TRY(refuse_other_fields(b, &target->base, "name"));
        TRY(spelling_read(b, source_token_at(&b->source, target->location), target->name, &name));
        int found = find_column(b, &names, name);
        if (found < 0)
            return found;
        if (out->sources[found])
            return sql_error(b->err, name.location, "column \"%s\" is named more than once",
                             name.text);
        out->sources[found] = i + 1;
        columns[i] = table->columns[found];
    }
    out->schema = (struct schema){ insert->n_cols, columns };
    return 0;
}

static int read_destination(struct binder *b, const PgQuery__InsertStmt *insert,
                            const struct schema *table, struct destination *out)
{
    out->sources = ARENA_NEW(b->scratch, size_t, table->column_count);
    if (!out->sources)
        return error_memory(b->err);
    if (insert->n_cols)
        return read_column_list(b, insert, table, out);

    out->schema = *table;
    for (size_t i = 0; i < table->column_count; i++)
        out->sources[i] = i + 1;
    return 0;
}

/* Columns that the query does not give are NULL. */
static struct plan *fill_table(struct binder *b, struct plan *input, const struct schema *table,
                               const size_t *sources)
{
    const struct expr **exprs = ARENA_NEW(b->arena, const struct expr *, table->column_count);
    if (!exprs)
        return bind_no_memory(b);

    for (size_t i = 0; i < table->column_count; i++) {
        const struct expr *value = sources[i] && sources[i] <= input->column_count
                                       ? read_column(b, &input->columns[sources[i] - 1])
                                       : expr_untyped(&b->exprs, NULL);
        if (!(exprs[i] = assign_to_column(b, value, &table->columns[i])))
            return NULL;
    }
    return make_project(b, input, exprs, table->column_count);
}

int bind_insert(struct binder *b, const PgQuery__InsertStmt *insert)
{
    struct name name;
    struct table *table;
    struct destination destination;

    TRY(refuse_other_fields(b, &insert->base, "relation cols select_stmt with_clause"));
    TRY(bind_with(b, insert->with_clause));
    TRY(read_table_name(b, insert->relation, &name));
    TRY(find_table(b, name, true, &table));
    TRY(read_destination(b, insert, &table->contents.schema, &destination));

    /* DEFAULT VALUES has no query. */
    const PgQuery__Node *query = insert->select_stmt;
    struct plan *plan =
        query ? bind_query(b, query->select_stmt, &destination.schema) : make_values(b, NULL, 1, 0);
    TRY(bind_status(b, plan));

    int location = query ? tree_location(&query->base) : name.location;
    if (plan->column_count > destination.schema.column_count || plan->column_count < insert->n_cols)
        return sql_error(b->err, location, "INSERT has %zu values for %zu columns",
                         plan->column_count, destination.schema.column_count);

    b->exprs.position = location + 1;
    b->statement->kind = STATEMENT_INSERT;
    b->statement->insert.table = table;
    b->statement->insert.plan = fill_table(b, plan, &table->contents.schema, destination.sources);
    return bind_status(b, b->statement->insert.plan);
}
