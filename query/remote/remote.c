#include "query/remote/remote.h"

#include <stdlib.h>

#include "query/remote/catalogue.h"
#include "query/remote/load.h"
#include "query/remote/query.h"
#include "query/remote/scratch.h"
#include "query/remote/session.h"
#include "query/remote/table_rows.h"

static void close_engine(struct engine *engine)
{
    struct remote *remote = remote_of(engine);

    table_rows_forget(remote);
    links_close(remote);
    if (remote->local)
        remote->local->engine.ops->close(&remote->local->engine);
    if (remote->local_vfs)
        remote->local_vfs->ops->destroy(remote->local_vfs);
    free(remote->address);
    free(remote);
}

static void status(struct engine *engine, struct engine_status *out)
{
    struct remote *remote = remote_of(engine);

    remote->local->engine.ops->status(&remote->local->engine, out);
    out->generation += remote->changes;
}

static int refuse_upkeep(const char *what, const char *tool, struct error *err)
{
    error_format(err, -EOPNOTSUPP, "%s is not supported with --engine", what);
    error_hint(err, "use the server's own tools, such as %s", tool);
    return -EOPNOTSUPP;
}

static int backup(struct engine *engine, struct vfs *to, struct job *job, struct error *err)
{
    (void)engine, (void)to, (void)job;
    return refuse_upkeep("a backup", "pg_dump", err);
}

static int check(struct engine *engine, struct job *job, engine_damage_visitor *visit,
                 void *context, struct error *err)
{
    (void)engine, (void)job, (void)visit, (void)context;
    return refuse_upkeep("a check", "pg_amcheck", err);
}

static int view_set(struct engine *engine, const char *name, const struct text *sql,
                    struct error *err)
{
    return views_set(&remote_of(engine)->local->views, name, sql, err);
}

static const struct engine_ops remote_ops = {
    .close = close_engine,
    .status = status,
    .table_list = remote_table_list,
    .table_open = remote_table_open,
    .table_query = table_rows_query,
    .table_drop = remote_table_drop,
    .table_rename = remote_table_rename,
    .trash_list = remote_trash_list,
    .trash_open = remote_trash_open,
    .trash_restore = remote_trash_restore,
    .trash_purge = remote_trash_purge,
    .backup = backup,
    .check = check,
    .view_set = view_set,
    .session_open = remote_session_open,
    .session_close = remote_session_close,
    .session_execute = remote_session_execute,
    .session_run = remote_session_run,
    .session_describe = remote_session_describe,
    .query_open = remote_query_open,
    .query_close = remote_query_close,
    .query_fetch = remote_query_fetch,
    .query_is_current = remote_query_is_current,
    .query_explain = remote_query_explain,
    .query_profile = remote_query_profile,
    .load_open = remote_load_open,
    .load_write = remote_load_write,
    .load_checkpoint = remote_load_checkpoint,
    .load_commit = remote_load_commit,
    .load_report = remote_load_report,
    .load_close = remote_load_close,
};

/* libpq's messages quote an address that it cannot read, and the host, port and database of any
 * other. A stray @ or / would make part of a password one of those. */
static int check_address(const char *address, struct error *err)
{
    const char *scheme_end = strstr(address, "://"), *rest = scheme_end ? scheme_end + 3 : "";
    const char *last_at = strrchr(rest, '@');
    PQconninfoOption *options = PQconninfoParse(address, NULL);
    bool is_good = options && (!last_at || last_at == rest + strcspn(rest, "@/?")) &&
                   (strncmp(address, "postgresql://", rest - address) == 0 ||
                    strncmp(address, "postgres://", rest - address) == 0);

    PQconninfoFree(options);
    if (scheme_end && is_good)
        return 0;
    error_format(err, -EINVAL, "--engine takes postgresql://[USER@]HOST[:PORT]/DATABASE");
    error_hint(err, "write any other @, /, ? or %% in it as %%40, %%2F, %%3F or %%25");
    return -EINVAL;
}

static int identify(struct remote *remote, struct error *err)
{
    struct link *link;

    TRY(link_take(remote, NULL, &link, err));
    int rc = link_run(link, err,
                      "select to_regclass('gp_segment_configuration') is not null,"
                      " exists (select from pg_proc where proname = 'create_distributed_table')");
    if (!rc)
        remote->kind = link_is_true(link, 0, 0)   ? SERVER_GREENPLUM
                       : link_is_true(link, 0, 1) ? SERVER_CITUS
                                                  : SERVER_POSTGRESQL;
    link_return(link);
    return rc;
}

static int start(struct remote *remote, const char *address, const struct settings *settings,
                 struct error *err)
{
    struct engine *local;

    TRY(check_address(address, err));
    if (!(remote->address = strdup(address)))
        return error_memory(err);
    TRY(scratch_open(remote->vfs, &remote->local_vfs, err));
    TRY(engine_open_embedded(remote->local_vfs, settings, true, &local, err));
    remote->local = embedded_of(local);
    return identify(remote, err);
}

int engine_open_remote(const char *address, struct vfs *vfs, const struct settings *settings,
                       bool read_only, struct engine **out, struct error *err)
{
    struct remote *remote = malloc(sizeof *remote);
    if (!remote)
        return error_memory(err);

    *remote = (struct remote){ .engine = { &remote_ops, .is_remote = true },
                               .vfs = vfs,
                               .read_only = read_only,
                               .lock = PTHREAD_MUTEX_INITIALIZER };
    int rc = start(remote, address, settings, err);
    if (rc)
        close_engine(&remote->engine);
    else
        *out = &remote->engine;
    return rc;
}
