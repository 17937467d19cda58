/* CREATE INDEX and DROP INDEX. An index's name belongs to its table, but a new one is refused if
 * any table has it, so that DROP INDEX finds it by that name alone. */
#include "query/sql/definition.h"
#include "query/sql/refuse.h"

/* The table that has an index of this name, or NULL. A renamed or restored table may bring a second
 * one, so `*count` says how many there are. */
static struct table *find_owner(const struct binder *b, const char *name, size_t *count)
{
    struct table *owner = NULL;

    *count = 0;
    for (size_t i = 0; i < b->snapshot->table_count; i++) {
        if (definition_find_index(&b->snapshot->tables[i]->contents, name) >= 0) {
            owner = b->snapshot->tables[i];
            ++*count;
        }
    }
    return owner;
}

/* Each column's index can be read in both directions, so an order changes nothing. */
static int bind_column(struct definition *d, const PgQuery__IndexElem *element, size_t token,
                       uint32_t *id)
{
    struct binder *b = d->binder;
    struct name name;

    if (element->expr || element->n_collation || element->n_opclass)
        return refuse_feature(b, source_location(&b->source, token),
                              element->expr ? "an index on an expression"
                                            : "a collation or operator class in an index");
    TRY(spelling_read(b, token, element->name, &name));
    int column = find_column(b, &d->names, name);
    if (column >= 0)
        *id = d->columns[column].id;
    return MIN(column, 0);
}

static int add_index(struct definition *d, const PgQuery__IndexStmt *create, const char *name)
{
    struct binder *b = d->binder;
    uint32_t *ids = ARENA_NEW(b->arena, uint32_t, create->n_index_params);
    struct table_index index = { name, create->unique ? INDEX_UNIQUE : INDEX_PLAIN, 0, ids, true };
    size_t token = source_token_at(&b->source, create->relation->location);
    if (!ids)
        return error_memory(b->err);

    while (token < b->source.token_count && source_symbol(&b->source, token) != '(')
        token++;
    for (size_t i = 0; i < create->n_index_params; i++, token = end_of_item(&b->source, token)) {
        uint32_t id = 0;
        TRY(bind_column(d, create->index_params[i]->index_elem, ++token, &id));
        if (!index_has_column(&index, id))
            ids[index.column_count++] = id;
    }
    return definition_add_index(d, index);
}

static int refuse_options(struct binder *b, const PgQuery__IndexStmt *create)
{
    if (create->where_clause)
        return refuse_feature(b, -1, "a partial index");
    if (create->n_index_including_params)
        return refuse_feature(b, -1, "INCLUDE");
    if (create->nulls_not_distinct)
        return refuse_feature(b, -1, "NULLS NOT DISTINCT");
    if (create->n_options || *create->table_space)
        return refuse_feature(b, -1, "a storage option of an index");
    if (strcmp(create->access_method, "btree") != 0)
        return refuse_feature(b, -1, "a choice of index method");
    return 0;
}

/* Every index is built as CONCURRENTLY asks. */
int bind_create_index(struct binder *b, const PgQuery__IndexStmt *create)
{
    struct definition definition;
    struct name name = { 0 };
    struct table *table;
    size_t count;

    TRY(refuse_options(b, create));
    TRY(bind_target(b, create->relation, true, &table));
    if (*create->idxname) {
        size_t token = 2 + create->unique + create->concurrent + 3 * create->if_not_exists;
        TRY(spelling_read(b, token, create->idxname, &name));
        if (find_owner(b, name.text, &count))
            return create->if_not_exists
                       ? 0
                       : sql_error(b->err, name.location, "index \"%s\" already exists", name.text);
    }
    int rc = definition_init(&definition, b, &table->contents);
    b->target = NULL;
    TRY(rc ? rc : add_index(&definition, create, name.text));
    b->statement->kind = STATEMENT_CREATE_INDEX;
    b->statement->alter.contents = definition.contents;
    return 0;
}

static int drop_from(struct binder *b, struct table *table, struct name name)
{
    struct statement *statement = b->statement;
    struct table_contents *all = statement->drop_index.tables;
    struct definition definition;
    size_t at = 0;

    while (at < statement->changed_count && strcmp(all[at].name, table->contents.name) != 0)
        at++;
    if (at == statement->changed_count) {
        all[at] = table->contents;
        TRY(add_changed(b, table->contents.name));
        if (!ARENA_PUSH(b->arena, statement->tables, statement->table_count, table))
            return error_memory(b->err);
    }
    int index = definition_find_index(&all[at], name.text);
    if (index < 0)
        return 0; /* it is named twice */
    if (!all[at].indexes[index].has_postings) {
        int rc = sql_error(b->err, name.location, "\"%s\" is a constraint of table \"%s\"",
                           name.text, table->contents.name);
        error_hint(b->err, "use ALTER TABLE ... DROP CONSTRAINT");
        return rc;
    }
    int rc = definition_init(&definition, b, &all[at]);
    b->target = NULL;
    TRY(rc);
    definition_drop_index(&definition, index);
    all[at] = definition.contents;
    return 0;
}

int bind_drop_index(struct binder *b, const PgQuery__DropStmt *drop)
{
    b->statement->kind = STATEMENT_DROP_INDEX;
    if (!(b->statement->drop_index.tables =
              ARENA_NEW(b->arena, struct table_contents, drop->n_objects)))
        return error_memory(b->err);

    for (size_t i = 0; i < drop->n_objects; i++) {
        struct name name;
        size_t count;

        TRY(read_dropped_name(b, drop, i, &name));
        struct table *table = find_owner(b, name.text, &count);
        if (count > 1) {
            int rc = sql_error(b->err, name.location, "%zu tables have an index \"%s\"", count,
                               name.text);
            error_hint(b->err, "use ALTER TABLE ... DROP CONSTRAINT");
            return rc;
        }
        if (table)
            TRY(drop_from(b, table, name));
        else if (!drop->missing_ok)
            return sql_error(b->err, name.location, "index \"%s\" does not exist", name.text);
    }
    return 0;
}
