#include "query/remote/trash.h"

#include <inttypes.h>
#include <stdio.h>

static const char name_sql[] =
    "select 'colfs_trash_' || (extract(epoch from clock_timestamp()) * 1e6)::bigint || '_' ||"
    " pg_backend_pid(), stem || coalesce('.' || (select 1 + max(coalesce(nullif("
    " substr(description, length(stem) + 2), '')::int, 1)) from pg_description"
    " where classoid = 'pg_namespace'::regclass and starts_with(description, stem)"
    " and substr(description, length(stem) + 1) ~ '^([.][0-9]{1,9})?$'), '')"
    " from (select %L || to_char(clock_timestamp() at time zone 'UTC',"
    " '@YYYYMMDD\"T\"HH24MISS\"Z\"') as stem) as s";

static int make_place(struct link *link, const char *name, const char **namespace,
                      struct error *err)
{
    TRY(link_run(link, err, name_sql, name));
    if (!(*namespace = arena_strdup(&link->arena, link_value(link, 0, 0))))
        return error_memory(err);
    return link_run(link, err, "create schema %I; comment on schema %I is %L", *namespace,
                    *namespace, link_value(link, 0, 1));
}

static int check_is_table(const struct server_table *table, struct error *err)
{
    if (table->kind != 'v' && table->kind != 'm')
        return 0;
    error_format(err, -EPERM, "\"%s\" is a view on the server", table->relation);
    error_hint(err, "write DROP VIEW to ctl");
    return -EPERM;
}

int trash_move(struct link *link, const struct server_table *table, struct error *err)
{
    const char *namespace;

    TRY(check_is_table(table, err));
    if (table->has_dependents)
        return error_set(err, -EBUSY, "a view or a foreign key depends on table \"%s\"",
                         table->relation);
    TRY(make_place(link, table->relation, &namespace, err));
    return link_run(link, err, "alter table %s set schema %I", table->sql_name, namespace);
}

/* Other tables' rows would be lost with no way back. */
static int check_no_cascade(struct link *link, const struct server_table *table, struct error *err)
{
    TRY(link_run(link, err,
                 "select conrelid::regclass from pg_constraint where confrelid = %L::regclass"
                 " and conrelid <> confrelid and confdeltype not in ('a', 'r')",
                 table->sql_name));
    if (!PQntuples(link->result))
        return 0;
    return error_set(err, -EBUSY, "replacing table \"%s\" would change %s, through a foreign key",
                     table->relation, link_value(link, 0, 0));
}

int trash_move_rows(struct link *link, const struct server_table *table, struct error *err)
{
    const char *namespace, *name = table->sql_name, *copy;

    TRY(check_is_table(table, err));
    if (server_table_is_stored(table))
        TRY(link_run(link, err, "lock table %s in exclusive mode", name));
    TRY(link_run(link, err, "select exists (select from %s)", name));
    if (!link_is_true(link, 0, 0))
        return 0;
    TRY(check_no_cascade(link, table, err));
    TRY(make_place(link, table->relation, &namespace, err));
    TRY(server_table_name(link, namespace, table->relation, &copy, err));
    return link_run(
        link, err, "create table %s as select * from %s; comment on table %s is %L; delete from %s",
        copy, name, copy, COPY_MARK, name);
}

int trash_purge(struct link *link, const struct server_table *table, struct error *err)
{
    return link_run(link, err, "drop %s %s; drop schema %I",
                    table->kind == 'f' ? "foreign table" : "table", table->sql_name,
                    table->namespace);
}

int trash_home_of(struct link *link, const struct server_table *old, const char **out,
                  struct error *err)
{
    if ((*out = old->namespace))
        return 0;
    TRY(link_run(link, err, "select current_schema()"));
    if (PQgetisnull(link->result, 0, 0))
        return error_set(err, -EINVAL, "the server's search_path has no schema to make a table in");
    *out = arena_strdup(&link->arena, link_value(link, 0, 0));
    return *out ? 0 : error_memory(err);
}

static int restore_rows(struct link *link, const struct server_table *table,
                        const struct server_table *to, struct error *err)
{
    struct buffer columns;
    int rc = 0;

    TRY(trash_move_rows(link, to, err));
    buffer_init(&columns, link->arena.budget);
    for (size_t i = 0; !rc && i < to->contents.schema.column_count; i++)
        if (!to->is_generated[i])
            rc = sql_append(&columns, err, columns.size ? ", %I" : "%I",
                            to->contents.schema.columns[i].name);
    if (!rc)
        rc = link_run(link, err, "insert into %s (%s) overriding system value select %s from %s",
                      to->sql_name, columns.data, columns.data, table->sql_name);
    buffer_fini(&columns);
    return rc ? rc : trash_purge(link, table, err);
}

static bool have_same_columns(const struct server_table *a, const struct server_table *b)
{
    const struct schema *left = &a->contents.schema, *right = &b->contents.schema;
    bool same = left->column_count == right->column_count;

    for (size_t i = 0; same && i < left->column_count; i++)
        same = strcmp(left->columns[i].name, right->columns[i].name) == 0 &&
               a->types[i].oid == b->types[i].oid && a->types[i].modifier == b->types[i].modifier;
    return same;
}

int trash_restore(struct link *link, const struct server_table *table,
                  const struct server_table *to, const char *name, struct error *err)
{
    const char *home;

    if (to->is_found && table->is_copy && have_same_columns(table, to))
        return restore_rows(link, table, to, err);
    TRY(trash_home_of(link, to, &home, err));
    if (to->is_found)
        TRY(trash_move(link, to, err));
    if (table->is_copy)
        TRY(link_run(link, err, "comment on table %s is null", table->sql_name));
    if (strcmp(table->relation, name) != 0)
        TRY(link_run(link, err, "alter table %s rename to %I", table->sql_name, name));
    return link_run(link, err, "alter table %I.%I set schema %I; drop schema %I", table->namespace,
                    name, home, table->namespace);
}

static int purge_old(struct link *link, struct error *err)
{
    char seconds[32];
    struct server_table table;

    snprintf(seconds, sizeof seconds, "%" PRIu64,
             embedded_settings(link->remote->local).trash_seconds);
    TRY(link_run(link, err,
                 "select obj_description(n.oid, 'pg_namespace') from pg_namespace n where case"
                 " when %s then split_part(nspname, '_', 3)::numeric / 1e6 + %s <="
                 " extract(epoch from clock_timestamp()) end",
                 IS_TRASH_SQL, seconds));
    PGresult *names = link->result;
    link->result = NULL;
    for (int i = 0; i < PQntuples(names) && !link->is_lost; i++) {
        bool failed =
            link_run(link, err, "begin; set local lock_timeout = 10") ||
            server_table_describe(link, SERVER_TRASH, PQgetvalue(names, i, 0), &table, err) ||
            (table.is_found && trash_purge(link, &table, err));
        (void)!link_run(link, err, failed ? "rollback" : "commit");
    }
    PQclear(names);
    return 0;
}

int trash_commit(struct link *link, struct error *err)
{
    struct error ignored;

    TRY(link_commit(link, err));
    (void)!purge_old(link, &ignored);
    return 0;
}
