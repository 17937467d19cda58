#include "query/remote/catalogue.h"

#include "query/remote/table_rows.h"
#include "query/remote/trash.h"

static int list(struct engine *engine, enum server_shelf shelf, struct arena *arena,
                const char ***names, size_t *count, struct error *err)
{
    struct link *link;

    TRY(link_take(remote_of(engine), NULL, &link, err));
    int rc = server_table_list(link, shelf, arena, names, count, err);
    link_return(link);
    return rc;
}

int remote_table_list(struct engine *engine, struct arena *arena, const char ***names,
                      size_t *count, struct error *err)
{
    return list(engine, SERVER_TABLES, arena, names, count, err);
}

int remote_trash_list(struct engine *engine, struct arena *arena, const char ***names,
                      size_t *count, struct error *err)
{
    return list(engine, SERVER_TRASH, arena, names, count, err);
}

static int view(struct engine *engine, enum server_shelf shelf, const char *name,
                struct table_view *out, struct error *err)
{
    struct link *link;

    TRY(link_take(remote_of(engine), NULL, &link, err));
    int rc = table_rows_open(link, shelf, name, out, err);
    link_return(link);
    return rc;
}

int remote_table_open(struct engine *engine, const char *name, struct table_view *out,
                      struct error *err)
{
    return view(engine, SERVER_TABLES, name, out, err);
}

int remote_trash_open(struct engine *engine, const char *name, struct table_view *out,
                      struct error *err)
{
    return view(engine, SERVER_TRASH, name, out, err);
}

/* Moves a table from either shelf to the name `to`, or without one a step towards oblivion. */
static int move_locked(struct link *link, enum server_shelf shelf, const char *name, const char *to,
                       struct error *err)
{
    struct server_table table, old = { 0 };

    TRY(link_run(link, err, "begin"));
    if (to)
        TRY(server_table_lock(link, to, &old, err));
    TRY(shelf == SERVER_TRASH ? server_table_describe(link, shelf, name, &table, err)
                              : server_table_lock(link, name, &table, err));
    if (!table.is_found)
        return error_set(err, -ENOENT, "table \"%s\" does not exist", name);
    if (shelf == SERVER_TRASH)
        return to ? trash_restore(link, &table, &old, to, err) : trash_purge(link, &table, err);
    if (!to)
        return trash_move(link, &table, err);
    if (old.oid == table.oid)
        return 0;
    if (old.is_found)
        TRY(trash_move(link, &old, err));
    return link_run(link, err, "alter table %s rename to %I", table.sql_name, to);
}

static int move(struct engine *engine, enum server_shelf shelf, const char *name, const char *to,
                struct job *job, struct error *err)
{
    struct link *link;

    TRY(remote_check_writable(remote_of(engine), err));
    TRY(link_take(remote_of(engine), job, &link, err));
    int rc = move_locked(link, shelf, name, to, err);
    if (!rc)
        rc = trash_commit(link, err);
    link_return(link);
    return rc;
}

int remote_table_drop(struct engine *engine, const char *name, struct job *job, struct error *err)
{
    return move(engine, SERVER_TABLES, name, NULL, job, err);
}

int remote_table_rename(struct engine *engine, const char *name, const char *to, struct job *job,
                        struct error *err)
{
    return move(engine, SERVER_TABLES, name, to, job, err);
}

int remote_trash_restore(struct engine *engine, const char *name, const char *to, struct job *job,
                         struct error *err)
{
    return move(engine, SERVER_TRASH, name, to, job, err);
}

int remote_trash_purge(struct engine *engine, const char *name, struct error *err)
{
    return move(engine, SERVER_TRASH, name, NULL, NULL, err);
}
