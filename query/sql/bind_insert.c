/* INSERT: a query, and a projection of its columns onto the table's. */
#include "query/sql/bind_change.h"

#include "query/sql/bind_query.h"
#include "query/sql/definition.h"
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
    struct name_list names;
    struct column *columns = ARENA_NEW(b->scratch, struct column, insert->n_cols);
    if (!columns)
        return error_memory(b->err);
    TRY(list_column_names(b, table, &names));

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

/* Columns that the query does not give take their defaults. */
static struct plan *fill_table(struct binder *b, struct plan *input, const struct schema *table,
                               const size_t *sources)
{
    const struct expr **exprs = ARENA_NEW(b->arena, const struct expr *, table->column_count);
    if (!exprs)
        return bind_no_memory(b);

    for (size_t i = 0; i < table->column_count; i++) {
        const struct expr *value = sources[i] && sources[i] <= input->column_count
                                       ? read_column(b, &input->columns[sources[i] - 1])
                                       : bind_default(b, &table->columns[i]);
        if (!(exprs[i] = assign_to_column(b, value, &table->columns[i])))
            return NULL;
    }
    return make_project(b, input, exprs, table->column_count);
}

/* The columns that ON CONFLICT lists. */
static int read_conflict_columns(struct binder *b, const PgQuery__InferClause *infer,
                                 const struct schema *schema, struct table_index *out)
{
    uint32_t *ids = ARENA_NEW(b->scratch, uint32_t, infer->n_index_elems);
    size_t token = source_token_at(&b->source, infer->location) + 1;
    struct name_list names;

    if (!(out->column_ids = ids))
        return error_memory(b->err);
    TRY(list_column_names(b, schema, &names));
    for (size_t i = 0; i < infer->n_index_elems; i++, token = end_of_item(&b->source, token) + 1) {
        const PgQuery__IndexElem *element = infer->index_elems[i]->index_elem;
        struct name name;
        if (element->expr || element->n_collation || element->n_opclass || infer->where_clause)
            return refuse_feature(b, infer->location, "ON CONFLICT on anything but columns");
        TRY(spelling_read(b, token, element->name, &name));
        int at = find_column(b, &names, name);
        if (at < 0)
            return at;
        if (!index_has_column(out, schema->columns[at].id))
            ids[out->column_count++] = schema->columns[at].id;
    }
    return 0;
}

static bool is_meant(const struct table_index *index, const struct table_index *wanted)
{
    if (wanted->name)
        return name_matches(index->name, wanted->name);
    for (size_t i = 0; i < wanted->column_count; i++)
        if (!index_has_column(index, wanted->column_ids[i]))
            return false;
    return !wanted->column_count || wanted->column_count == index->column_count;
}

/* Sets the statement's arbiters, and `*key` to one of them. */
static int find_arbiters(struct binder *b, const PgQuery__InferClause *infer,
                         const struct table_contents *table, const struct table_index **key)
{
    bool *arbiters = ARENA_NEW(b->arena, bool, table->index_count);
    struct table_index wanted = { 0 };
    struct name name = { 0 };

    if (!(b->statement->insert.arbiters = arbiters))
        return error_memory(b->err);
    if (infer && *infer->conname)
        TRY(spelling_read(b, source_token_at(&b->source, infer->location) + 2, infer->conname,
                          &name));
    else if (infer)
        TRY(read_conflict_columns(b, infer, &table->schema, &wanted));
    wanted.name = name.text;

    for (size_t i = 0; i < table->index_count; i++)
        if ((arbiters[i] =
                 table->indexes[i].kind != INDEX_PLAIN && is_meant(&table->indexes[i], &wanted)))
            *key = &table->indexes[i];
    if (infer && !*key)
        return sql_error(b->err, infer->location,
                         "table \"%s\" has no such PRIMARY KEY or UNIQUE constraint", table->name);
    return 0;
}

/* Until there are rows for `excluded`, the table stands in for them and the UPDATE is only checked.
 */
static int bind_on_conflict(struct binder *b, const PgQuery__InsertStmt *insert,
                            struct table *table)
{
    const PgQuery__OnConflictClause *clause = insert->on_conflict_clause;
    const struct table_index *key = NULL;

    TRY(find_arbiters(b, clause->infer, &table->contents, &key));
    if (!(b->statement->insert.updates = clause->n_target_list > 0))
        return 0;
    if (!clause->infer || !key)
        return sql_error(b->err, clause->location,
                         "ON CONFLICT DO UPDATE needs the columns or the name of a constraint");
    return bind_conflict_update(b, insert, table, b->excluded ? b->excluded : table, key);
}

int bind_insert(struct binder *b, const PgQuery__InsertStmt *insert)
{
    struct table *table;
    struct destination destination;

    TRY(refuse_other_fields(b, &insert->base,
                            "relation cols select_stmt on_conflict_clause with_clause"));
    TRY(bind_with(b, insert->with_clause));
    TRY(bind_target(b, insert->relation, true, &table));
    if (insert->on_conflict_clause)
        TRY(bind_on_conflict(b, insert, table));
    if (b->excluded)
        return 0;
    b->target = &table->contents;
    TRY(read_destination(b, insert, &table->contents.schema, &destination));

    /* DEFAULT VALUES has no query. */
    const PgQuery__Node *query = insert->select_stmt;
    struct plan *plan =
        query ? bind_query(b, query->select_stmt, &destination.schema) : make_values(b, NULL, 1, 0);
    TRY(bind_status(b, plan));

    int location = query ? tree_location(&query->base) : insert->relation->location;
    if (plan->column_count > destination.schema.column_count || plan->column_count < insert->n_cols)
        return sql_error(b->err, location, "INSERT has %zu values for %zu columns",
                         plan->column_count, destination.schema.column_count);

    b->exprs.position = location + 1;
    b->statement->kind = STATEMENT_INSERT;
    b->statement->insert.table = table;
    b->statement->plan = fill_table(b, plan, &table->contents.schema, destination.sources);
    return bind_status(b, b->statement->plan);
}
