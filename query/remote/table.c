#include "query/remote/table.h"

#include <stdlib.h>

#include "store/table/widen.h"

#define INFERRED_MARK "colfs: inferred types"
#define NOTE_KEY "note"

static const struct {
    const char *name, *condition;
} shelves[] = {
    [SERVER_TABLES] = { "c.relname", "pg_table_is_visible(c.oid) and "
                                     "n.nspname !~ '^(pg_|information_schema$|gp_toolkit$)'" },
    [SERVER_TRASH] = { "obj_description(n.oid, 'pg_namespace')", IS_TRASH_SQL },
};

/* A domain counts as the type beneath it. */
static const char describe_sql[] =
    "with t as materialized (select c.oid, c.relkind, n.nspname, c.relname,"
    " obj_description(c.oid, 'pg_class') as comment,"
    " exists (select from pg_depend d left join pg_rewrite r on r.oid = d.objid"
    "  left join pg_constraint k on k.oid = d.objid"
    "  where d.refclassid = 'pg_class'::regclass and d.refobjid = c.oid and d.deptype = 'n' and"
    "  (d.classid = 'pg_rewrite'::regclass and r.ev_class <> c.oid or"
    "   d.classid = 'pg_constraint'::regclass and k.conrelid <> c.oid)) as has_dependents,"
    " c.relkind = 'r' and c.relacl is null and c.relchecks = 0 and not (c.relhasindex or"
    "  c.relhastriggers or c.relhasrules or c.relrowsecurity or c.relhassubclass) as is_bare"
    " from pg_class c join pg_namespace n on n.oid = c.relnamespace"
    " where c.relkind in ('r', 'p', 'f', 'v', 'm') and not c.relispartition and %s and %s = %L)"
    " select t.oid, relkind, nspname, relname, case when row_number() over (order by attnum) = 1"
    " then comment end, has_dependents, is_bare and not atthasdef and not attnotnull, attname,"
    " case y.typtype when 'd' then typbasetype else atttypid end,"
    " case y.typtype when 'd' then typtypmod else atttypmod end, attnotnull, attgenerated <> ''"
    " from t join pg_attribute on attrelid = t.oid and attnum > 0 and not attisdropped"
    " join pg_type y on y.oid = atttypid order by attnum";

enum {
    FIELD_OID,
    FIELD_KIND,
    FIELD_NAMESPACE,
    FIELD_RELATION,
    FIELD_COMMENT,
    FIELD_HAS_DEPENDENTS,
    FIELD_IS_BARE,
    FIELD_COLUMN,
    FIELD_TYPE,
    FIELD_MODIFIER,
    FIELD_NOT_NULL,
    FIELD_IS_GENERATED
};

int server_table_list(struct link *link, enum server_shelf shelf, struct arena *arena,
                      const char ***names, size_t *count, struct error *err)
{
    TRY(link_run(link, err,
                 "select %s collate \"C\" from pg_class c join pg_namespace n"
                 " on n.oid = c.relnamespace where c.relkind in ('r', 'p', 'f', 'v', 'm')"
                 " and not c.relispartition and %s and exists (select from pg_attribute"
                 " where attrelid = c.oid and attnum > 0 and not attisdropped) order by 1",
                 shelves[shelf].name, shelves[shelf].condition));
    *count = PQntuples(link->result);
    bool complete = (*names = ARENA_NEW(arena, const char *, *count)) != NULL;
    for (size_t i = 0; complete && i < *count; i++)
        complete = ((*names)[i] = arena_strdup(arena, link_value(link, (int)i, 0))) != NULL;
    return complete ? 0 : error_memory(err);
}

/* A line that starts with a space continues the one before. */
static void write_entry(struct buffer *out, const char *key, const char *value)
{
    buffer_printf(out, "\n%s=", key);
    for (; *value; value++)
        buffer_append(out, *value == '\n' ? "\n " : value, *value == '\n' ? 2 : 1);
}

static char *cut_entry(char **rest)
{
    char *entry = *rest, *from = entry, *to = entry;

    while (*from && (*from != '\n' || from[1] == ' ')) {
        *to++ = *from;
        from += *from == '\n' ? 2 : 1;
    }
    *rest = *from ? from + 1 : NULL;
    *to = '\0';
    return entry;
}

static int read_comment(char *rest, struct arena *arena, struct table_contents *out,
                        struct error *err)
{
    struct table_option *options = NULL;
    const char **notes = NULL;

    out->declared = strcmp(cut_entry(&rest), INFERRED_MARK) != 0;
    while (!out->declared && rest) {
        char *value = cut_entry(&rest);
        const char *key = strsep(&value, "=");
        if (value &&
            (strcmp(key, NOTE_KEY) == 0 ? !ARENA_PUSH(arena, notes, out->note_count, value)
                                        : !ARENA_PUSH(arena, options, out->option_count,
                                                      (struct table_option){ key, value })))
            return error_memory(err);
    }
    out->notes = notes;
    out->options = options;
    return 0;
}

int server_table_name(struct link *link, const char *namespace, const char *relation,
                      const char **out, struct error *err)
{
    struct buffer name;

    buffer_init(&name, link->arena.budget);
    int rc = sql_append(&name, err, "%I.%I", namespace, relation);
    if (!rc && !(*out = arena_strdup(&link->arena, name.data)))
        rc = error_memory(err);
    buffer_fini(&name);
    return rc;
}

static int read_columns(struct link *link, struct server_table *out, struct error *err)
{
    int count = PQntuples(link->result);
    struct column *columns = ARENA_NEW(&link->arena, struct column, count);

    out->types = ARENA_NEW(&link->arena, struct server_type, count);
    out->is_generated = ARENA_NEW(&link->arena, bool, count);
    if (!columns || !out->types || !out->is_generated)
        return error_memory(err);
    for (int i = 0; i < count; i++) {
        out->types[i].oid = strtoul(link_value(link, i, FIELD_TYPE), NULL, 10);
        out->types[i].modifier = (int)strtol(link_value(link, i, FIELD_MODIFIER), NULL, 10);
        out->is_generated[i] = link_is_true(link, i, FIELD_IS_GENERATED);
        out->is_plain &= link_is_true(link, i, FIELD_IS_BARE);
        columns[i] =
            (struct column){ arena_strdup(&link->arena, link_value(link, i, FIELD_COLUMN)),
                             .not_null = link_is_true(link, i, FIELD_NOT_NULL), .id = i + 1 };
        type_from_server(out->types[i], &columns[i].type);
        if (!columns[i].name)
            return error_memory(err);
    }
    out->contents.schema = (struct schema){ count, columns };
    return 0;
}

int server_table_describe(struct link *link, enum server_shelf shelf, const char *name,
                          struct server_table *out, struct error *err)
{
    *out = (struct server_table){ 0 };
    if (shelf == SERVER_TABLES && strlen(name) > SERVER_NAME_MAX_BYTES)
        return 0;
    TRY(link_run(link, err, describe_sql, shelves[shelf].condition, shelves[shelf].name, name));
    if (!(out->is_found = PQntuples(link->result) > 0))
        return 0;

    char *comment = arena_strdup(&link->arena, link_value(link, 0, FIELD_COMMENT));
    out->oid = strtoull(link_value(link, 0, FIELD_OID), NULL, 10);
    out->kind = *link_value(link, 0, FIELD_KIND);
    out->namespace = arena_strdup(&link->arena, link_value(link, 0, FIELD_NAMESPACE));
    out->relation = arena_strdup(&link->arena, link_value(link, 0, FIELD_RELATION));
    if (!comment || !out->namespace || !out->relation)
        return error_memory(err);
    out->is_copy = strcmp(comment, COPY_MARK) == 0;
    out->has_dependents = link_is_true(link, 0, FIELD_HAS_DEPENDENTS);
    TRY(read_comment(comment, &link->arena, &out->contents, err));
    out->is_plain = !out->contents.declared && !out->has_dependents;
    TRY(read_columns(link, out, err));
    return server_table_name(link, out->namespace, out->relation, &out->sql_name, err);
}

int server_table_lock(struct link *link, const char *name, struct server_table *out,
                      struct error *err)
{
    TRY(link_run(link, err, "select pg_advisory_xact_lock(hashtext('colfs'), hashtext(%L))", name));
    return server_table_describe(link, SERVER_TABLES, name, out, err);
}

/* Citus refuses a NULL in the column that it distributes by, and spreads rows best by one with
 * many values. A table that has no such column is copied to every node instead. */
static int distribute(struct link *link, const char *sql_name, struct table *rows,
                      struct error *err)
{
    const struct schema *schema = &rows->contents.schema;
    const char *best = NULL;
    double most = 0;

    for (size_t i = 0; i < schema->column_count; i++) {
        struct column_summary summary;
        TRY(table_summarise(rows, i, &summary, err));
        if (!summary.null_count && (!best || summary.distinct > most)) {
            best = schema->columns[i].name;
            most = summary.distinct;
        }
    }
    return best ? link_run(link, err, "select create_distributed_table(%L, %L)", sql_name, best)
                : link_run(link, err, "select create_reference_table(%L)", sql_name);
}

static int create(struct link *link, const char *sql_name, struct table *rows, struct buffer *text,
                  struct error *err)
{
    const struct table_contents *contents = &rows->contents;
    enum server_kind kind = link->remote->kind;

    for (size_t i = 0; i < contents->schema.column_count; i++) {
        const struct column *column = &contents->schema.columns[i];
        TRY(sql_append(text, err, "%s%I %s", i ? ", " : "", column->name,
                       type_name(column->type).text));
    }
    TRY(link_run(link, err, "create table %s (%s)%s", sql_name, text->data,
                 kind == SERVER_GREENPLUM ? " with (appendoptimized = true, orientation = column,"
                                            " compresstype = zstd) distributed randomly"
                                          : ""));
    if (kind == SERVER_CITUS)
        TRY(distribute(link, sql_name, rows, err));

    text->size = 0;
    buffer_puts(text, INFERRED_MARK);
    for (size_t i = 0; i < contents->option_count; i++)
        write_entry(text, contents->options[i].key, contents->options[i].value);
    for (size_t i = 0; i < contents->note_count; i++)
        write_entry(text, NOTE_KEY, contents->notes[i]);
    buffer_append(text, "", 1);
    TRY(buffer_check(text, err));
    return link_run(link, err, "comment on table %s is %L", sql_name, text->data);
}

int server_table_create(struct link *link, const char *sql_name, struct table *rows,
                        struct error *err)
{
    struct buffer text;

    buffer_init(&text, link->arena.budget);
    int rc = create(link, sql_name, rows, &text, err);
    buffer_fini(&text);
    return rc;
}

int server_column_is_all_null(struct link *link, const struct server_table *table, size_t column,
                              bool *out, struct error *err)
{
    TRY(link_run(link, err, "select not exists (select from %s where %I is not null)",
                 table->sql_name, table->contents.schema.columns[column].name));
    *out = link_is_true(link, 0, 0);
    return 0;
}

static int refuse_misfit(const struct column *old, struct type type, struct error *err)
{
    return error_set(err, -EINVAL, "column \"%s\" is %s, and cannot become %s without loss",
                     old->name, type_name(old->type).text, type_name(type).text);
}

static int widen_column(struct link *link, const struct server_table *table, size_t index,
                        struct type type, struct error *err)
{
    const struct column *old = &table->contents.schema.columns[index];
    struct type wide;
    bool widens = type_widen(old->type, type, &wide), is_all_null;

    if (widens && type_equal(wide, old->type))
        return 0;
    TRY(link_run(link, err, "lock table %s", table->sql_name));
    if (!widens) {
        TRY(server_column_is_all_null(link, table, index, &is_all_null, err));
        if (!is_all_null)
            return refuse_misfit(old, type, err);
        return link_run(link, err, "alter table %s alter %I type %s using null", table->sql_name,
                        old->name, type_name(type).text);
    }
    if (wide.id == TYPE_DOUBLE && old->type.id != TYPE_REAL) {
        TRY(link_run(link, err,
                     "select exists (select from %s where %I::float8::text::numeric <> %I)",
                     table->sql_name, old->name, old->name));
        if (link_is_true(link, 0, 0))
            return refuse_misfit(old, wide, err);
    }
    return link_run(link, err, "alter table %s alter %I type %s", table->sql_name, old->name,
                    type_name(wide).text);
}

int server_table_widen(struct link *link, const struct server_table *table,
                       const struct schema *schema, struct error *err)
{
    for (size_t i = 0; i < schema->column_count; i++) {
        const struct column *column = &schema->columns[i];
        int index = schema_find(&table->contents.schema, column->name);

        if (index >= 0)
            TRY(widen_column(link, table, index, column->type, err));
        else
            TRY(link_run(link, err, "alter table %s add %I %s", table->sql_name, column->name,
                         type_name(column->type).text));
    }
    return 0;
}
