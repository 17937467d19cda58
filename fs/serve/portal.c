#include "fs/serve/portal.h"

#include <inttypes.h>
#include <stdio.h>

#include "fs/serve/pg_types.h"

int portal_init(struct portal *portal, struct backend *backend, struct text sql)
{
    const struct listener_host *host = &backend->service->host;

    /* A transaction has its snapshot, and on a server may hold what those writes wait for. */
    if (!backend->engine_has_transaction)
        host->catch_up(host->context);
    *portal = (struct portal){ 0 };
    arena_init(&portal->arena, backend->service->budget);
    portal->request.sql =
        (struct text){ arena_strndup(&portal->arena, sql.data, sql.size), sql.size };
    if (!portal->request.sql.data)
        return error_memory(&backend->err);
    TRY(verb_read(portal->request.sql, &portal->arena, &portal->verb, &backend->err));
    return backend_check_usable(backend, &portal->verb);
}

void portal_fini(struct portal *portal)
{
    row_sender_fini(&portal->rows);
    arena_fini(&portal->arena);
}

int locate_error(struct backend *backend, struct text sql, size_t offset, int rc)
{
    struct error *err = &backend->err;

    if (rc && err->position > 0) {
        size_t end = MIN(offset + err->position - 1, sql.size);
        err->position = 1;
        for (size_t at = 0; at < end; at++)
            err->position += (sql.data[at] & 0xc0) != 0x80;
    }
    return rc;
}

void send_columns(struct channel *channel, const struct schema *schema, struct formats formats)
{
    if (!schema->columns) {
        channel_signal(channel, 'n');
        return;
    }
    channel_begin(channel, 'T');
    channel_put_number(channel, schema->column_count, 2);
    for (size_t i = 0; i < schema->column_count; i++) {
        struct pg_type type = pg_type_of(schema->columns[i].type);
        channel_put_string(channel, schema->columns[i].name);
        channel_put_number(channel, 0, 4 + 2); /* no table, and no column of one */
        channel_put_number(channel, type.oid, 4);
        channel_put_number(channel, type.size, 2);
        channel_put_number(channel, type.modifier, 4);
        channel_put_number(channel, formats_is_binary(formats, i), 2);
    }
    channel_end(channel);
}

/* A variable is shown by a query of its value. */
static int request_for_show(struct portal *portal, struct backend *backend, struct sql_call *out)
{
    enum variable variable = variable_find(portal->verb.name);

    *out = portal->request;
    if (portal->verb.kind != VERB_SHOW || variable == VARIABLE_NONE)
        return 0;
    const char *sql = arena_printf(&portal->arena, "select $1 as \"%s\"", variable_name(variable));
    struct parameter value = { TYPE_TEXT, backend->variables.values[variable] };
    struct parameter *copy = arena_copy(&portal->arena, &value, sizeof value);
    if (!sql || !copy)
        return error_memory(&backend->err);
    *out = (struct sql_call){ { sql, strlen(sql) }, .parameter_count = 1, .parameters = copy };
    return 0;
}

int portal_describe(struct portal *portal, struct backend *backend, struct schema *out)
{
    enum verb_kind kind = portal->verb.kind;
    struct sql_call request;

    *out = (struct schema){ 0 };
    if (kind != VERB_QUERY && kind != VERB_CHANGE && kind != VERB_SHOW)
        return 0;
    TRY(request_for_show(portal, backend, &request));
    return backend->engine->ops->session_describe(backend->session, &request, &portal->arena, out,
                                                  &backend->err);
}

static int run_in_engine(struct portal *portal, struct backend *backend)
{
    struct sql_call request;
    struct sql_outcome outcome;

    TRY(request_for_show(portal, backend, &request));
    TRY(backend_run(backend, &request, &outcome));
    portal->changed_rows = outcome.row_count;
    if (outcome.query)
        row_sender_init(&portal->rows, backend->engine, outcome.query,
                        (struct row_style){ portal->formats });
    return 0;
}

static int discard_all(struct backend *backend)
{
    struct engine *engine = backend->engine;
    struct session *fresh;

    if (backend->block != BLOCK_NONE || backend->engine_has_transaction)
        return error_of_class(&backend->err, STATE_ACTIVE_TRANSACTION,
                              "DISCARD ALL cannot run inside a transaction");
    TRY(engine->ops->session_open(engine, SCOPE_SESSION, &fresh, &backend->err));
    engine->ops->session_close(backend->session);
    backend->session = fresh;
    backend->variables = backend->committed = backend->initial;
    extended_close_statements(backend);
    return 0;
}

int portal_run(struct portal *portal, struct backend *backend, bool is_last)
{
    struct verb *verb = &portal->verb;
    enum variable variable = variable_find(verb->name);

    portal->has_run = true;
    switch (verb->kind) {
    case VERB_EMPTY:
        return 0;
    case VERB_BEGIN:
    case VERB_COMMIT:
    case VERB_ROLLBACK:
        return backend_control(backend, verb);
    case VERB_SET_TRANSACTION:
        return verb->value ? backend_set(backend, variable, verb->value) : 0;
    case VERB_SET:
        if (variable != VARIABLE_NONE)
            return backend_set(backend, variable, verb->value);
        break;
    case VERB_DEALLOCATE:
        return extended_deallocate(backend, verb->name);
    case VERB_DISCARD:
        return discard_all(backend);
    case VERB_COPY_OUT:
        return copy_out(portal, backend);
    case VERB_CHANGE:
        TRY(backend_prepare_change(backend, verb, is_last));
        break;
    case VERB_QUERY:
    case VERB_SHOW:
        break;
    }
    return run_in_engine(portal, backend);
}

static void send_tag(struct channel *channel, const char *command, uint64_t count)
{
    static const char *const counted[] = { "SELECT", "INSERT", "UPDATE", "DELETE", "COPY" };
    char tag[64];

    if (count && strcmp(command, "CREATE TABLE") == 0)
        command = "SELECT";
    snprintf(tag, sizeof tag, "%s", command);
    for (size_t i = 0; i < COUNT_OF(counted); i++)
        if (strcmp(command, counted[i]) == 0)
            snprintf(tag, sizeof tag, "%s%s %" PRIu64, command, *command == 'I' ? " 0" : "", count);
    channel_begin(channel, 'C');
    channel_put_string(channel, tag);
    channel_end(channel);
}

int portal_answer(struct portal *portal, struct backend *backend, uint64_t limit)
{
    struct channel *channel = &backend->channel;
    uint64_t count = portal->changed_rows;

    if (portal->rows.query)
        TRY(row_sender_send(&portal->rows, limit, &backend->job, channel, &count, &backend->err));
    if (portal->verb.kind == VERB_EMPTY)
        channel_signal(channel, 'I');
    else if (portal->rows.query && count == limit)
        channel_signal(channel, 's');
    else
        send_tag(channel, portal->verb.tag, count);
    return channel_send(channel, text_empty, &backend->err);
}
