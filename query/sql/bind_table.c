/* CREATE TABLE and DROP TABLE. */
#include "query/sql/bind_change.h"

#include "query/sql/bind_query.h"
#include "query/sql/operators.h"
#include "query/sql/refuse.h"
#include "query/sql/scope.h"
#include "query/sql/type_names.h"

#define CONSTRAINT_KIND(name) PG_QUERY__CONSTR_TYPE__CONSTR_##name

static int refuse_constraint(struct binder *b, const PgQuery__Constraint *constraint)
{
    static const char *const names[] = {
        [CONSTRAINT_KIND(DEFAULT)] = "DEFAULT",     [CONSTRAINT_KIND(IDENTITY)] = "IDENTITY",
        [CONSTRAINT_KIND(GENERATED)] = "GENERATED", [CONSTRAINT_KIND(CHECK)] = "CHECK",
        [CONSTRAINT_KIND(PRIMARY)] = "PRIMARY KEY", [CONSTRAINT_KIND(UNIQUE)] = "UNIQUE",
        [CONSTRAINT_KIND(EXCLUSION)] = "EXCLUDE",   [CONSTRAINT_KIND(FOREIGN)] = "a foreign key",
    };
    size_t kind = constraint->contype;

    return refuse_feature(b, constraint->location,
                          kind < COUNT_OF(names) && names[kind] ? names[kind] : "DEFERRABLE");
}

static int bind_constraints(struct binder *b, const PgQuery__ColumnDef *node, struct column *column)
{
    for (size_t i = 0; i < node->n_constraints; i++) {
        const PgQuery__Constraint *constraint = node->constraints[i]->constraint;
        bool not_null = constraint->contype == CONSTRAINT_KIND(NOTNULL);

        if (!not_null && constraint->contype != CONSTRAINT_KIND(NULL))
            return refuse_constraint(b, constraint);
        /* PostgreSQL does not keep the name of such a constraint either. */
        TRY(refuse_other_fields(b, &constraint->base, "contype conname"));
        if (i && not_null != column->not_null)
            return sql_error(b->err, constraint->location,
                             "column \"%s\" is declared both NULL and NOT NULL", column->name);
        column->not_null = not_null;
    }
    return 0;
}

/* Only in quotes can a name differ from an earlier one by its letter case alone. */
static int add_column_name(struct binder *b, struct name_list *names, struct name name)
{
    if (name.quoted ? name_list_has_exactly(names, name.text)
                    : name_list_find(names, name.text, NULL, NULL) != NAME_MISSING)
        return sql_error(b->err, name.location, "column \"%s\" is named more than once", name.text);
    return name_list_add(names, b->scratch, name.text) ? 0 : error_memory(b->err);
}

static int bind_definition(struct binder *b, const PgQuery__Node *element, struct name_list *names,
                           struct column *out)
{
    if (element->node_case == NODE_KIND(CONSTRAINT))
        return refuse_constraint(b, element->constraint);
    if (element->node_case != NODE_KIND(COLUMN_DEF))
        return refuse_node(b, element);

    const PgQuery__ColumnDef *node = element->column_def;
    struct name name;
    TRY(refuse_other_fields(b, &node->base, "colname type_name is_local constraints"));
    TRY(spelling_read(b, source_token_at(&b->source, node->location), node->colname, &name));
    TRY(add_column_name(b, names, name));
    TRY(check_column_count(b, names->count, name.location));

    *out = (struct column){ .name = name.text, .id = names->count };
    TRY(bind_type(b, node->type_name, &out->type));
    return bind_constraints(b, node, out);
}

static int read_new_name(struct binder *b, const PgQuery__RangeVar *node, bool may_exist,
                         struct name *name, struct table **existing)
{
    TRY(read_table_name(b, node, name));
    if (name->quoted)
        *existing = snapshot_find(b->snapshot, name->text);
    else
        TRY(find_table(b, *name, false, existing));
    if (*existing && !may_exist)
        return sql_error(b->err, name->location, "table \"%s\" already exists",
                         (*existing)->contents.name);
    return 0;
}

int bind_create_table(struct binder *b, const PgQuery__CreateStmt *create)
{
    struct name name;
    struct table *existing = NULL;
    struct name_list names = { 0 };

    TRY(refuse_other_fields(b, &create->base, "relation table_elts if_not_exists"));
    TRY(read_new_name(b, create->relation, create->if_not_exists, &name, &existing));
    if (!create->n_table_elts)
        return refuse_feature(b, name.location, "a table of no columns");

    struct column *columns = ARENA_NEW(b->arena, struct column, create->n_table_elts);
    if (!columns)
        return error_memory(b->err);
    for (size_t i = 0; i < create->n_table_elts; i++)
        TRY(bind_definition(b, create->table_elts[i], &names, &columns[i]));

    struct statement *statement = b->statement;
    statement->kind = STATEMENT_CREATE_TABLE;
    statement->create_table.name = existing ? existing->contents.name : name.text;
    statement->create_table.schema = (struct schema){ create->n_table_elts, columns };
    statement->create_table.if_not_exists = create->if_not_exists;
    return 0;
}

int bind_create_table_as(struct binder *b, const PgQuery__CreateTableAsStmt *create)
{
    const PgQuery__IntoClause *into = create->into;
    struct name_list names = { 0 };
    struct name name;
    struct table *existing;

    if (create->objtype != PG_QUERY__OBJECT_TYPE__OBJECT_TABLE)
        return refuse_feature(b, -1, "CREATE MATERIALIZED VIEW");
    if (create->query->node_case != NODE_KIND(SELECT_STMT))
        return refuse_feature(b, -1, "CREATE TABLE AS EXECUTE");
    TRY(refuse_other_fields(b, &into->base, "rel col_names skip_data"));
    TRY(read_new_name(b, into->rel, create->if_not_exists, &name, &existing));

    struct plan *plan = bind_query(b, create->query->select_stmt, NULL);
    TRY(bind_status(b, plan));
    TRY(rename_columns(b, plan->columns, plan->column_count, name, into->col_names,
                       into->n_col_names));
    struct column *columns = ARENA_NEW(b->arena, struct column, plan->column_count);
    if (!columns)
        return error_memory(b->err);
    for (size_t i = 0; i < plan->column_count; i++) {
        const struct plan_column *column = &plan->columns[i];
        TRY(add_column_name(b, &names, (struct name){ column->name, name.location, true }));
        columns[i] = (struct column){ .name = column->name, .type = column->type, .id = i + 1 };
    }

    struct statement *statement = b->statement;
    statement->kind = STATEMENT_CREATE_TABLE;
    statement->create_table.name = existing ? existing->contents.name : name.text;
    statement->create_table.schema = (struct schema){ plan->column_count, columns };
    statement->create_table.if_not_exists = create->if_not_exists;
    statement->create_table.plan = existing || into->skip_data ? NULL : plan;
    return 0;
}

int bind_drop_table(struct binder *b, const PgQuery__DropStmt *drop)
{
    struct name_list names = { 0 };

    /* Nothing depends on a table, so CASCADE and RESTRICT agree. */
    TRY(refuse_other_fields(b, &drop->base, "objects remove_type missing_ok behavior"));

    for (size_t i = 0; i < drop->n_objects; i++) {
        struct name name;
        struct table *table;

        TRY(read_dropped_name(b, drop, i, &name));
        TRY(find_table(b, name, !drop->missing_ok, &table));
        if (table && !name_list_has_exactly(&names, table->contents.name) &&
            !name_list_add(&names, b->arena, table->contents.name))
            return error_memory(b->err);
    }
    b->statement->kind = STATEMENT_DROP_TABLE;
    b->statement->drop_table.count = names.count;
    b->statement->drop_table.names = names.names;
    return 0;
}
