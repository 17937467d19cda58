/* ALTER TABLE. The tree has no locations for its actions, so their tokens are counted. */
#include "query/func/typing.h"
#include "query/sql/bind_expr.h"
#include "query/sql/bind_query.h"
#include "query/sql/definition.h"
#include "query/sql/operators.h"
#include "query/sql/refuse.h"
#include "query/sql/type_names.h"
#include "store/table/widen.h"

#define ACTION(name) PG_QUERY__ALTER_TABLE_TYPE__AT_##name
#define OBJECT(name) PG_QUERY__OBJECT_TYPE__OBJECT_##name

struct alteration {
    struct binder *binder;
    struct table *table;
    struct definition definition;
    struct plan *scan;
    struct scope scope;
    /* By id, the new values of the columns that cannot stay as they are stored. */
    const struct expr **values;
    bool rewrites;
};

static int add_column(struct alteration *a, const PgQuery__AlterTableCmd *action)
{
    struct definition *d = &a->definition;
    const PgQuery__ColumnDef *node = action->def->column_def;
    size_t default_count = d->contents.default_count;
    struct name name;

    TRY(spelling_read(a->binder, source_token_at(&a->binder->source, node->location), node->colname,
                      &name));
    if (definition_check_name(d, name))
        return action->missing_ok ? 0
                                  : sql_error(a->binder->err, name.location,
                                              "column \"%s\" already exists", name.text);
    TRY(definition_add_column(d, node));
    const struct column *column = &d->columns[d->names.count - 1];
    a->rewrites |= d->contents.default_count > default_count;
    return bind_status(a->binder, a->values[column->id] = bind_default(a->binder, column));
}

/* The column as the actions so far have left it. */
static const struct expr *current_value(struct alteration *a, const struct column *column)
{
    if (a->values[column->id])
        return a->values[column->id];
    return read_column(
        a->binder, &a->scan->columns[schema_find_id(&a->table->contents.schema, column->id, 0)]);
}

static int change_type(struct alteration *a, struct column *column, const PgQuery__ColumnDef *node)
{
    struct binder *b = a->binder;
    struct clause clause = { b, "USING", &a->scope };
    struct type old = column->type;

    TRY(refuse_other_fields(b, &node->base, "type_name raw_default"));
    TRY(bind_type(b, node->type_name, &column->type));
    if (!node->raw_default && !type_converts(old.id, column->type.id, CAST_ASSIGNMENT)) {
        int rc = sql_error(b->err, node->location, "column \"%s\" cannot be cast to %s by itself",
                           column->name, type_name(column->type).text);
        error_hint(b->err, "add USING %s::%s", column->name, type_name(column->type).text);
        return rc;
    }
    a->rewrites |= node->raw_default || !type_is_stored_alike(old, column->type);
    b->exprs.position = node->location + 1;
    const struct expr *value =
        node->raw_default ? bind_expr(&clause, node->raw_default) : current_value(a, column);
    TRY(bind_status(b, a->values[column->id] = assign_to_column(b, value, column)));
    return bind_status(b, bind_default(b, column));
}

static int drop_not_null(struct alteration *a, struct column *column, int location)
{
    const struct table_contents *contents = &a->definition.contents;
    for (size_t i = 0; i < contents->index_count; i++)
        if (contents->indexes[i].kind == INDEX_PRIMARY_KEY &&
            index_has_column(&contents->indexes[i], column->id))
            return sql_error(a->binder->err, location, "column \"%s\" is in the primary key",
                             column->name);
    column->not_null = false;
    return 0;
}

/* `token` is that of the column's name. */
static int change_column(struct alteration *a, const PgQuery__AlterTableCmd *action, size_t token)
{
    struct binder *b = a->binder;
    struct definition *d = &a->definition;
    struct name name;

    TRY(spelling_read(b, token, action->name, &name));
    if (action->missing_ok && name_list_find(&d->names, name.text, NULL, NULL) == NAME_MISSING)
        return 0;
    int at = find_column(b, &d->names, name);
    if (at < 0)
        return at;
    if (action->subtype == ACTION(DropColumn))
        return definition_drop_column(d, at);

    d->contents.declared = true;
    switch (action->subtype) {
    case ACTION(AlterColumnType):
        return change_type(a, &d->columns[at], action->def->column_def);
    case ACTION(DropNotNull):
        return drop_not_null(a, &d->columns[at], name.location);
    case ACTION(SetNotNull):
        d->columns[at].not_null = true;
        return 0;
    default:
        definition_drop_default(d, at);
        return action->def ? definition_set_default(d, at, token + 3, SIZE_MAX) : 0;
    }
}

static int drop_constraint(struct alteration *a, const PgQuery__AlterTableCmd *action, size_t token)
{
    struct name name;
    TRY(spelling_read(a->binder, token, action->name, &name));
    int at = definition_find_index(&a->definition.contents, name.text);
    if (at >= 0)
        definition_drop_index(&a->definition, at);
    else if (!action->missing_ok)
        return sql_error(a->binder->err, name.location, "table \"%s\" has no constraint \"%s\"",
                         a->table->contents.name, name.text);
    return 0;
}

/* `first` is the action's first token. */
static int bind_action(struct alteration *a, const PgQuery__AlterTableCmd *action, size_t first)
{
    const struct source *source = &a->binder->source;
    size_t name = first + 1 + source_is_word(source, first + 1, "column constraint") +
                  (action->missing_ok ? 2 : 0);

    switch (action->subtype) {
    case ACTION(AddColumn):
        return add_column(a, action);
    case ACTION(DropColumn):
    case ACTION(AlterColumnType):
    case ACTION(ColumnDefault):
    case ACTION(SetNotNull):
    case ACTION(DropNotNull):
        return change_column(a, action, name);
    case ACTION(AddConstraint):
        a->definition.contents.declared = true;
        return definition_add_constraint(&a->definition, action->def->constraint);
    case ACTION(DropConstraint):
        return drop_constraint(a, action, name);
    default:
        return refuse_feature(a->binder, source_location(source, first),
                              "this form of ALTER TABLE");
    }
}

static struct plan *plan_rewrite(struct alteration *a)
{
    const struct schema *schema = &a->definition.contents.schema;
    const struct expr **exprs =
        ARENA_NEW(a->binder->arena, const struct expr *, schema->column_count);
    if (!exprs)
        return bind_no_memory(a->binder);
    for (size_t i = 0; i < schema->column_count; i++)
        if (!(exprs[i] = current_value(a, &schema->columns[i])))
            return NULL;
    return make_project(a->binder, a->scan, exprs, schema->column_count);
}

static int bind_actions(struct alteration *a, const PgQuery__AlterTableStmt *alter)
{
    struct binder *b = a->binder;
    const struct table_contents *old = &a->table->contents;

    TRY(definition_init(&a->definition, b, old));
    TRY(bind_status(b, a->scan = make_scan(b, a->table)));
    TRY(scope_add(b, &a->scope, (struct name){ old->name }, a->scan->columns,
                  a->scan->column_count));
    if (!(a->values =
              ARENA_NEW(b->scratch, const struct expr *, old->last_column_id + alter->n_cmds + 1)))
        return error_memory(b->err);

    size_t token = source_token_at(&b->source, alter->relation->location) + 1;
    for (size_t i = 0; i < alter->n_cmds; i++, token = end_of_item(&b->source, token) + 1)
        TRY(bind_action(a, alter->cmds[i]->alter_table_cmd, token));
    if (!a->definition.contents.schema.column_count)
        return refuse_feature(b, alter->relation->location, "a table of no columns");

    b->statement->kind = STATEMENT_ALTER_TABLE;
    b->statement->alter.contents = a->definition.contents;
    return a->rewrites ? bind_status(b, b->statement->plan = plan_rewrite(a)) : 0;
}

int bind_alter_table(struct binder *b, const PgQuery__AlterTableStmt *alter)
{
    struct alteration a = { b };

    TRY(bind_target(b, alter->relation, !alter->missing_ok, &a.table));
    int rc = a.table ? bind_actions(&a, alter) : 0;
    b->target = NULL;
    return rc;
}

static int rename_table(struct binder *b, struct table *table, struct name to)
{
    struct table *namesake;

    TRY(find_namesake(b, to, &namesake));
    if (namesake && (namesake != table || strcmp(to.text, table->contents.name) == 0))
        return sql_error(b->err, to.location, "table \"%s\" already exists",
                         namesake->contents.name);
    b->statement->kind = STATEMENT_RENAME_TABLE;
    return add_changed(b, to.text);
}

static int rename_column(struct definition *d, struct name from, struct name to)
{
    struct binder *b = d->binder;
    int at = find_column(b, &d->names, from);
    if (at < 0)
        return at;

    const char *old = d->columns[at].name;
    bool changes_case = name_matches(old, to.text) && !name_list_has_exactly(&d->names, to.text);
    if (!changes_case && definition_check_name(d, to))
        return sql_error(b->err, to.location, "column \"%s\" already exists", to.text);
    d->columns[at].name = to.text;
    b->statement->kind = STATEMENT_ALTER_TABLE;
    b->statement->alter.contents = d->contents;
    return 0;
}

int bind_rename(struct binder *b, const PgQuery__RenameStmt *rename)
{
    size_t last = b->source.token_count - 1;
    struct definition definition;
    struct table *table;
    struct name from, to;

    if (rename->rename_type != OBJECT(TABLE) && rename->rename_type != OBJECT(COLUMN))
        return refuse_feature(b, source_location(&b->source, last), "this form of ALTER TABLE");
    TRY(bind_target(b, rename->relation, !rename->missing_ok, &table));
    TRY(spelling_read(b, last, rename->newname, &to));
    if (!table)
        return 0;
    if (rename->rename_type == OBJECT(TABLE))
        return rename_table(b, table, to);

    TRY(spelling_read(b, last - 2, rename->subname, &from));
    int rc = definition_init(&definition, b, &table->contents);
    b->target = NULL;
    return rc ? rc : rename_column(&definition, from, to);
}
