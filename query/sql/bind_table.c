/* CREATE TABLE, and the statements that act on a list of tables. */
#include "query/sql/bind_query.h"
#include "query/sql/definition.h"
#include "query/sql/refuse.h"

int add_changed(struct binder *b, const char *name)
{
    struct statement *statement = b->statement;

    for (size_t i = 0; i < statement->changed_count; i++)
        if (strcmp(statement->changed[i], name) == 0)
            return 0;
    if (!(name = arena_strdup(b->arena, name)) ||
        !ARENA_PUSH(b->arena, statement->changed, statement->changed_count, name))
        return error_memory(b->err);
    return 0;
}

int bind_target(struct binder *b, const PgQuery__RangeVar *node, bool must_exist,
                struct table **out)
{
    struct name name;

    TRY(read_table_name(b, node, &name));
    TRY(find_table(b, name, must_exist, out));
    if (*out && !ARENA_PUSH(b->arena, b->statement->tables, b->statement->table_count, *out))
        return error_memory(b->err);
    return *out ? add_changed(b, (*out)->contents.name) : 0;
}

int find_namesake(struct binder *b, struct name name, struct table **out)
{
    *out = snapshot_find(b->snapshot, name.text);
    return name.quoted ? 0 : find_table(b, name, false, out);
}

/* The table's constraints come last, since they may name any column. */
static int bind_elements(struct definition *d, PgQuery__Node *const *elements, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (elements[i]->node_case == NODE_KIND(COLUMN_DEF))
            TRY(definition_add_column(d, elements[i]->column_def));
        else if (elements[i]->node_case != NODE_KIND(CONSTRAINT))
            return refuse_node(d->binder, elements[i]);
    }
    for (size_t i = 0; i < count; i++)
        if (elements[i]->node_case == NODE_KIND(CONSTRAINT))
            TRY(definition_add_constraint(d, elements[i]->constraint));
    return 0;
}

/* Sets `*is_void` if IF NOT EXISTS has found the table. */
static int bind_new_name(struct binder *b, const PgQuery__RangeVar *node, bool if_not_exists,
                         struct name *name, bool *is_void)
{
    struct table *existing;

    TRY(read_table_name(b, node, name));
    TRY(find_namesake(b, *name, &existing));
    if ((*is_void = existing != NULL) && !if_not_exists) {
        (void)sql_error(b->err, name->location, "table \"%s\" already exists",
                        existing->contents.name);
        return error_classify(b->err, STATE_DUPLICATE_TABLE);
    }
    return add_changed(b, name->text);
}

int bind_create_table(struct binder *b, const PgQuery__CreateStmt *create)
{
    struct name name;
    struct definition definition;
    bool is_void;

    TRY(refuse_other_fields(b, &create->base, "relation table_elts if_not_exists"));
    TRY(bind_new_name(b, create->relation, create->if_not_exists, &name, &is_void));
    if (!create->n_table_elts)
        return refuse_feature(b, name.location, "a table of no columns");

    int rc =
        definition_init(&definition, b, &(struct table_contents){ name.text, .declared = true });
    if (!rc)
        rc = bind_elements(&definition, create->table_elts, create->n_table_elts);
    b->target = NULL;
    b->statement->kind = is_void ? STATEMENT_EMPTY : STATEMENT_CREATE_TABLE;
    b->statement->create_table.contents = definition.contents;
    return rc;
}

int bind_create_table_as(struct binder *b, const PgQuery__CreateTableAsStmt *create)
{
    const PgQuery__IntoClause *into = create->into;
    struct name_list names = { 0 };
    struct name name;
    bool is_void;

    if (create->objtype != PG_QUERY__OBJECT_TYPE__OBJECT_TABLE)
        return refuse_feature(b, -1, "CREATE MATERIALIZED VIEW");
    if (create->query->node_case != NODE_KIND(SELECT_STMT))
        return refuse_feature(b, -1, "CREATE TABLE AS EXECUTE");
    TRY(refuse_other_fields(b, &into->base, "rel col_names skip_data"));
    TRY(bind_new_name(b, into->rel, create->if_not_exists, &name, &is_void));

    struct plan *plan = bind_query(b, create->query->select_stmt, NULL);
    TRY(bind_status(b, plan));
    TRY(rename_columns(b, plan->columns, plan->column_count, name, into->col_names,
                       into->n_col_names));
    struct column *columns = ARENA_NEW(b->arena, struct column, plan->column_count);
    if (!columns)
        return error_memory(b->err);
    for (size_t i = 0; i < plan->column_count; i++) {
        const struct plan_column *column = &plan->columns[i];
        if (name_list_has_exactly(&names, column->name))
            return sql_error(b->err, name.location, "column \"%s\" is named more than once",
                             column->name);
        if (!name_list_add(&names, b->scratch, column->name))
            return error_memory(b->err);
        columns[i] = (struct column){ .name = column->name, .type = column->type, .id = i + 1 };
        columns[i].type.is_decimal = false;
    }

    struct statement *statement = b->statement;
    statement->kind = is_void ? STATEMENT_EMPTY : STATEMENT_CREATE_TABLE;
    statement->create_table.contents =
        (struct table_contents){ name.text, { plan->column_count, columns }, .declared = true };
    statement->plan = is_void || into->skip_data ? NULL : plan;
    return 0;
}

int bind_drop_table(struct binder *b, const PgQuery__DropStmt *drop)
{
    /* Nothing depends on a table, so CASCADE and RESTRICT agree. */
    TRY(refuse_other_fields(b, &drop->base, "objects remove_type missing_ok behavior"));

    for (size_t i = 0; i < drop->n_objects; i++) {
        struct name name;
        struct table *table;

        TRY(read_dropped_name(b, drop, i, &name));
        TRY(find_table(b, name, !drop->missing_ok, &table));
        if (table)
            TRY(add_changed(b, table->contents.name));
    }
    b->statement->kind = STATEMENT_DROP_TABLE;
    return 0;
}

/* There are no sequences to restart, and no foreign keys to cascade along. */
int bind_truncate(struct binder *b, const PgQuery__TruncateStmt *truncate)
{
    struct table *table;

    b->statement->kind = STATEMENT_TRUNCATE;
    for (size_t i = 0; i < truncate->n_relations; i++)
        TRY(bind_target(b, truncate->relations[i]->range_var, true, &table));
    return 0;
}

/* Every VACUUM is full and statistics are always current, so its options change nothing. */
int bind_vacuum(struct binder *b, const PgQuery__VacuumStmt *vacuum)
{
    struct table *table;

    b->statement->kind = STATEMENT_VACUUM;
    for (size_t i = 0; i < vacuum->n_rels; i++)
        TRY(bind_target(b, vacuum->rels[i]->vacuum_relation->relation, true, &table));
    for (size_t i = 0; !vacuum->n_rels && i < b->snapshot->table_count; i++)
        TRY(add_changed(b, b->snapshot->tables[i]->contents.name));
    return 0;
}
