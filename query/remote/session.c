#include "query/remote/session.h"

#include <stdlib.h>

#include "query/remote/query.h"
#include "query/remote/trash.h"

struct remote_session {
    struct remote *remote;
    enum session_scope scope;
    bool has_settings; /* since its first SET; until then it follows the engine's */
    struct settings settings;
    struct link *link;           /* NULL until it is needed */
    struct remote_query *reader; /* that is using the link */
    bool has_begun;              /* its last statement left a transaction open */
};

static struct remote_session *session_of(struct session *session)
{
    return (struct remote_session *)session;
}

int remote_session_open(struct engine *engine, enum session_scope scope, struct session **out,
                        struct error *err)
{
    struct remote_session *s = malloc(sizeof *s);
    if (!s)
        return error_memory(err);

    *s = (struct remote_session){ remote_of(engine), scope };
    *out = (struct session *)s;
    return 0;
}

void remote_session_close(struct session *session)
{
    struct remote_session *s = session_of(session);

    if (s && s->reader)
        s->reader->session_slot = NULL; /* it returns the link */
    else if (s)
        link_return(s->link);
    free(s);
}

/* What follows a lost BEGIN must not run outside its transaction. */
static int connect_session(struct remote_session *s, const struct source *source, struct job *job,
                           struct error *err)
{
    if (s->link && !link_is_alive(s->link)) {
        s->link->is_lost = true;
        link_return(s->link);
        s->link = NULL;
    }
    if (!s->link && s->has_begun) {
        s->has_begun = !source_is_word(source, 0, "commit end rollback abort");
        if (!source_is_word(source, 0, "rollback abort"))
            return error_set(err, -ECONNRESET,
                             "the connection to the server was lost, and the transaction with it");
    }
    if (!s->link)
        TRY(link_take(s->remote, job, &s->link, err));
    s->link->job = job;
    s->link->is_private = true;
    return 0;
}

/* The token of the first name in DROP TABLE [IF EXISTS] a, b; 0 for any other statement. */
static size_t find_dropped(const struct translation *t)
{
    const struct source *source = &t->source;
    size_t first = source_is_word(source, 2, "if") && source_is_word(source, 3, "exists") ? 4 : 2;
    size_t i = first;

    if (!source_is_word(source, 0, "drop") || !source_is_word(source, 1, "table"))
        return 0;
    while (translation_name(t, i) && source_symbol(source, i + 1) == ',')
        i += 2;
    return translation_name(t, i) && i + 1 == source->token_count ? first : 0;
}

/* Leaves to the server what is no table of the tree, such as a temporary one. */
static int drop_tables(struct link *link, const struct translation *t, size_t first,
                       struct error *err)
{
    for (size_t i = first; i < t->source.token_count; i += 2) {
        const char *name = translation_name(t, i);
        struct server_table table;
        int rc = name ? server_table_lock(link, name, &table, err) : error_memory(err);

        if (!rc && table.is_found && server_table_is_stored(&table))
            rc = trash_move(link, &table, err);
        else if (!rc)
            rc = link_run(link, err, "drop table %s %I", first > 2 ? "if exists" : "", name);
        TRY(rc);
    }
    return 0;
}

static int run_drop(struct link *link, const struct translation *t, size_t first, struct error *err)
{
    bool is_alone = !link_in_transaction(link);
    struct error ignored;

    if (is_alone)
        TRY(link_run(link, err, "begin"));
    int rc = drop_tables(link, t, first, err);
    if (rc)
        (void)!link_run(link, &ignored, is_alone ? "rollback" : "select 1 / 0");
    return rc || !is_alone ? rc : trash_commit(link, err);
}

static int run_command(struct link *link, const struct translation *t, struct error *err)
{
    int rc = link_finish(link, translation_send(t, link), err);

    link->remote->changes++;
    if (rc)
        translation_locate(t, err);
    else if (source_is_word(&t->source, 0, "commit end") &&
             strcmp(PQcmdStatus(link->result), "ROLLBACK") == 0)
        return error_set(err, -EINVAL,
                         "the transaction was rolled back, as a statement in it failed");
    return rc;
}

/* A query is described and run in one transaction, so that its columns cannot change between. */
static int run_on_server(struct remote_session *s, struct remote_query *q, struct error *err)
{
    struct translation *t = &q->translation;
    struct link *link = s->link;
    size_t first_dropped = find_dropped(t);

    if (first_dropped)
        return run_drop(link, t, first_dropped, err);
    q->link = link;
    q->session_slot = &s->reader;
    s->reader = q;
    if ((q->has_own_transaction = translation_is_query(t) && !link_in_transaction(link)))
        TRY(link_run(link, err, "begin"));
    TRY(translation_describe(t, link, err));
    if (PQnfields(link->result))
        return remote_query_describe(q, err);
    TRY(run_command(link, t, err));
    q->row_count = strtoull(PQcmdTuples(link->result), NULL, 10);
    return q->has_own_transaction ? link_commit(link, err) : 0;
}

static int set(struct remote_session *s, const struct statement *statement, struct error *err)
{
    if (s->scope == SCOPE_ENGINE)
        return embedded_set(s->remote->local, statement, err);
    TRY(embedded_set_copy(s->remote->local, statement, &s->settings, err));
    s->has_settings = true;
    return 0;
}

/* Makes the query that every statement starts as. The caller closes it, if there is one. */
static int take_call(struct remote_session *s, const struct sql_call *call, struct job *job,
                     struct remote_query **out, struct error *err)
{
    if (s->reader)
        remote_query_detach(s->reader, job);
    s->settings = s->has_settings ? embedded_within_limits(s->remote->local, s->settings)
                                  : embedded_settings(s->remote->local);
    TRY(remote_query_create(s->remote, out, err));

    struct remote_query *q = *out;
    struct text copy = { arena_strndup(&q->arena, call->sql.data, call->sql.size), call->sql.size };
    q->settings = s->settings;
    TRY(copy.data ? translation_init(&q->translation, copy, &q->arena, err) : error_memory(err));
    return translation_bind(&q->translation, call, err);
}

/* Sets `*needs_plan` for a query that is to run as a query file does. */
static int run(struct remote_session *s, struct remote_query *q, struct job *job, bool *needs_plan,
               struct error *err)
{
    struct translation *t = &q->translation;
    struct statement setting;

    if (!t->source.token_count)
        return 0;
    TRY(remote_bind_setting(t, &setting, err));
    if (setting.kind == STATEMENT_SET)
        return set(s, &setting, err);
    if (source_is_word(&t->source, 0, "copy"))
        return sql_error(err, source_location(&t->source, 0), "COPY is not supported; use cp");
    if (s->scope == SCOPE_READER && !(*needs_plan = translation_is_query(t)))
        return error_set(err, -EACCES, "only the database's owner can change it");
    if (s->scope == SCOPE_READER)
        return 0;
    if (s->remote->read_only && t->parameter_count)
        return error_set(err, -EOPNOTSUPP, "a read-only --engine does not support parameters");
    if (s->remote->read_only)
        return (*needs_plan = translation_is_query(t)) ? 0 : remote_check_writable(s->remote, err);

    TRY(connect_session(s, &t->source, job, err));
    int64_t outer_deadline_ns = start_timer(job, &q->settings, 0);
    int rc = run_on_server(s, q, err);
    job->deadline_ns = outer_deadline_ns;
    if (!s->link->is_lost)
        s->has_begun = link_in_transaction(s->link) && !q->has_own_transaction;
    return rc;
}

static int execute(struct remote_session *s, const struct sql_call *call, struct job *job,
                   struct sql_outcome *out, struct error *err)
{
    struct remote_query *q = NULL;
    bool needs_plan = false;
    int rc = take_call(s, call, job, &q, err);

    if (rc || (rc = run(s, q, job, &needs_plan, err)))
        sql_locate_error(call->sql, call->first_line, err);
    *out = (struct sql_outcome){ .row_count = rc ? 0 : q->row_count };
    if (!rc && q->query.schema.column_count)
        out->query = &q->query;
    else if (q)
        remote_query_close(&q->query);
    if (needs_plan)
        return remote_query_plan(s->remote, call->sql, call->first_line, job, &out->query, err);
    return rc;
}

int remote_session_execute(struct session *session, struct text sql, unsigned first_line,
                           struct job *job, struct query **query, struct error *err)
{
    struct sql_outcome outcome;
    int rc =
        execute(session_of(session), &(struct sql_call){ sql, first_line }, job, &outcome, err);

    *query = outcome.query;
    return rc;
}

int remote_session_run(struct session *session, const struct sql_call *call, struct job *job,
                       struct sql_outcome *out, struct error *err)
{
    TRY(execute(session_of(session), call, job, out, err));
    if (out->query)
        remote_query_of(out->query)->keeps_schema = true;
    return 0;
}

static int describe(struct remote_session *s, struct remote_query *q, const struct sql_call *call,
                    struct arena *arena, struct schema *out, struct error *err)
{
    struct translation *t = &q->translation;

    if (!translation_is_planned(t) && !source_is_word(&t->source, 0, "show"))
        return 0;
    TRY(connect_session(s, &t->source, NULL, err));
    TRY(translation_describe(t, s->link, err));
    for (int i = 0; i < t->parameter_count; i++) {
        struct server_type server = { PQparamtype(s->link->result, i), -1 };
        struct type type;
        if (!call->parameters[i].type && type_from_server(server, &type))
            call->parameters[i].type = type.id;
    }
    if (!PQnfields(s->link->result))
        return 0;
    TRY(receiver_init(&q->receiver, s->link, &q->arena, err));
    return schema_copy(&q->receiver.schema, arena, out, err);
}

int remote_session_describe(struct session *session, const struct sql_call *call,
                            struct arena *arena, struct schema *out, struct error *err)
{
    struct remote_session *s = session_of(session);
    struct remote_query *q = NULL;
    int rc = take_call(s, call, &(struct job){ 0 }, &q, err);

    *out = (struct schema){ 0 };
    if (rc || (rc = describe(s, q, call, arena, out, err)))
        sql_locate_error(call->sql, call->first_line, err);
    if (q)
        remote_query_close(&q->query);
    return rc;
}
