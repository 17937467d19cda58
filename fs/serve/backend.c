#include "fs/serve/backend.h"

#include <stdio.h>
#include <unistd.h>

#include "fs/serve/portal.h"
#include "query/sql/split.h"

/* Whoever has not logged in takes nothing from the engine, and a cancel request needs nothing. */
enum { LOGIN_BUDGET_BYTES = 1 << 20 };

static const char *state_of(const struct error *err)
{
    static const struct {
        int number;
        const char *state;
    } states[] = {
        { EINVAL, STATE_DATA },
        { EPROTO, STATE_PROTOCOL_VIOLATION },
        { EAGAIN, STATE_SERIALIZATION },
        { ECANCELED, STATE_CANCELLED },
        { ETIMEDOUT, STATE_CANCELLED },
        { EROFS, STATE_READ_ONLY },
        { EOPNOTSUPP, STATE_NOT_SUPPORTED },
        { ENOENT, STATE_UNDEFINED_TABLE },
        { ENOMEM, STATE_OUT_OF_MEMORY },
        { ENOSPC, STATE_DISK_FULL },
        { EDQUOT, STATE_QUOTA },
        { EFBIG, STATE_LIMIT },
        { EIO, STATE_DAMAGED },
    };

    for (size_t i = 0; !*err->state && i < COUNT_OF(states); i++)
        if (err->code == -states[i].number)
            return states[i].state;
    return *err->state ? err->state : STATE_INTERNAL;
}

static void put_field(struct channel *channel, char field, const char *text)
{
    if (*text) {
        channel_put_number(channel, field, 1);
        channel_put_string(channel, text);
    }
}

static void send_report(struct channel *channel, char type, const char *severity,
                        const struct error *err)
{
    char position[16] = "";

    if (err->position > 0)
        snprintf(position, sizeof position, "%d", err->position);
    channel_begin(channel, type);
    put_field(channel, 'S', severity);
    put_field(channel, 'V', severity);
    put_field(channel, 'C', state_of(err));
    put_field(channel, 'M', err->message);
    put_field(channel, 'H', err->hint);
    put_field(channel, 'P', position);
    if (strcmp(err->message, STALE_STATEMENT) == 0) /* by this name JDBC knows to prepare again */
        put_field(channel, 'R', "RevalidateCachedQuery");
    channel_put_number(channel, 0, 1);
    channel_end(channel);
}

void backend_warn(struct backend *backend, const char *state, const char *message)
{
    struct error warning;

    (void)error_of_class(&warning, state, "%s", message);
    if (strcmp(backend->variables.values[VARIABLE_MESSAGES], "error") != 0)
        send_report(&backend->channel, 'N', "WARNING", &warning);
}

static bool ends_connection(int rc)
{
    return rc == -EPROTO || rc == -ECONNRESET;
}

/* Reports a failure that the connection outlives, and returns one that it does not. */
static int survive(struct backend *backend, int rc)
{
    if (!rc || ends_connection(rc) || backend->is_abandoned)
        return rc;
    send_report(&backend->channel, 'E', "ERROR", &backend->err);
    backend_fail(backend);
    return channel_flush(&backend->channel, &backend->err);
}

static int send_ready(struct backend *backend)
{
    TRY(survive(backend, backend_sync(backend)));
    backend->skips_to_sync = false;
    variables_report(&backend->variables, &backend->reported, &backend->channel);
    channel_begin(&backend->channel, 'Z');
    channel_put_number(&backend->channel, backend->block, 1);
    channel_end(&backend->channel);
    return channel_flush(&backend->channel, &backend->err);
}

struct text next_statement(struct text sql, size_t offset)
{
    while (offset < sql.size) {
        struct sql_splitter splitter = { 0 };
        struct text rest = { sql.data + offset, sql.size - offset };
        size_t size = sql_split(&splitter, rest);
        if (splitter.has_tokens)
            return (struct text){ rest.data, size ? size : rest.size };
        offset += size ? size : rest.size;
    }
    return (struct text){ sql.data + sql.size, 0 };
}

int backend_run(struct backend *backend, const struct sql_call *call, struct sql_outcome *out)
{
    work_begin(&backend->work, backend->service->host.work, &backend->job, geteuid(), "statement",
               call->sql);
    return backend->engine->ops->session_run(backend->session, call, &backend->job, out,
                                             &backend->err);
}

static int run_statement(struct backend *backend, struct portal *portal, struct text sql,
                         bool is_last)
{
    TRY(portal_init(portal, backend, sql));
    TRY(job_check(&backend->job, &backend->err));
    TRY(portal_run(portal, backend, is_last));
    if (portal->rows.query)
        send_columns(&backend->channel, &portal->rows.query->schema, portal->formats);
    else if (is_last) /* a change is not reported before it is committed */
        TRY(backend_sync(backend));
    return portal_answer(portal, backend, NO_ROW_LIMIT);
}

static int run_query(struct backend *backend, struct text sql)
{
    struct text next = next_statement(sql, 0);

    do {
        struct text statement = next;
        size_t offset = statement.data - sql.data;
        struct portal portal;

        next = next_statement(sql, offset + statement.size);
        int rc = run_statement(backend, &portal, statement, !next.size);
        portal_fini(&portal);
        TRY(locate_error(backend, sql, offset, rc));
    } while (next.size);
    return 0;
}

static int read_message(struct backend *backend, struct message *out)
{
    struct text body;
    char type;

    arena_reset(&backend->arena);
    TRY(channel_read(&backend->channel, MESSAGE_MAX_BYTES, &type, &body, &backend->err));
    return message_parse(type, body, &backend->arena, out, &backend->err);
}

static int handle(struct backend *backend, const struct message *message)
{
    if (backend->skips_to_sync && message->type != 'S')
        return 0;
    switch (message->type) {
    case 'S':
        return send_ready(backend);
    case 'Q':
        TRY(survive(backend, run_query(backend, message->text)));
        return send_ready(backend);
    case 'F':
        TRY(survive(backend,
                    error_set(&backend->err, -EOPNOTSUPP, "FunctionCall is not supported")));
        return send_ready(backend);
    case 'H':
        return channel_flush(&backend->channel, &backend->err);
    case 'd': /* data for a COPY that was refused */
    case 'c':
    case 'f':
        return 0;
    default: {
        int rc = extended_handle(backend, message);
        backend->skips_to_sync = rc != 0;
        TRY(survive(backend, rc));
        return channel_send(&backend->channel, text_empty, &backend->err);
    }
    }
}

static int serve_session(struct backend *backend)
{
    TRY(send_ready(backend));
    for (struct message message;;) {
        bool was_idle = !channel_peek(&backend->channel);
        TRY(read_message(backend, &message));
        if (message.type == 'X')
            return 0;
        /* A cancel request is for what was running when it came. */
        if (was_idle)
            backend->job.cancelled = false;
        if (backend->is_abandoned)
            return error_set(&backend->err, -ECONNRESET, "the connection is abandoned");
        TRY(handle(backend, &message));
        if (message.type == 'S' || message.type == 'Q') {
            work_end(&backend->work);
            backend->job.cancelled = false;
        }
    }
}

static void say_goodbye(struct backend *backend, int rc)
{
    const struct listener_host *host = &backend->service->host;
    struct error *err = &backend->err;

    work_end(&backend->work);
    if (backend->service->is_stopping)
        (void)error_of_class(err, STATE_SHUTDOWN, "the database is being unmounted");
    else if (!rc || rc == -ECONNRESET || backend->is_abandoned)
        return;
    send_report(&backend->channel, 'E', "FATAL", err);
    if (!backend->service->is_stopping) {
        error_prefix(err, "connection %u", backend->id);
        host->log(host->context, err);
    }
    if (channel_flush(&backend->channel, err))
        return; /* nobody is left to tell */
}

void backend_serve(struct backend *backend, int fd)
{
    struct budget login_budget;

    budget_init(&login_budget, NULL, LOGIN_BUDGET_BYTES);
    channel_init(&backend->channel, fd, &login_budget);
    arena_init(&backend->arena, &login_budget);
    backend->block = BLOCK_NONE;

    int rc = backend_log_in(backend);
    arena_fini(&backend->arena);
    arena_init(&backend->arena, backend->service->budget);
    if (!rc && backend->session)
        rc = serve_session(backend);

    extended_close_portals(backend);
    extended_close_statements(backend);
    if (backend->session)
        backend->engine->ops->session_close(backend->session);
    backend->service->session_count -= backend->is_logged_in;
    say_goodbye(backend, rc);
    arena_fini(&backend->arena);
    channel_fini(&backend->channel);
}
