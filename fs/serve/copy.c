/* COPY TO STDOUT, in CSV. */
#include "fs/serve/portal.h"

static void send_response(struct channel *channel, char type, size_t column_count)
{
    channel_begin(channel, type);
    channel_put_number(channel, 0, 1); /* text, and so is each column */
    channel_put_number(channel, column_count, 2);
    for (size_t i = 0; i < column_count; i++)
        channel_put_number(channel, 0, 2);
    channel_end(channel);
}

static int plan_query(struct portal *portal, struct backend *backend, struct query **out)
{
    struct sql_call request = { { portal->verb.query, strlen(portal->verb.query) } };
    struct error *err = &backend->err;
    struct sql_outcome outcome;
    struct verb inner;

    int rc = verb_read(request.sql, &portal->arena, &inner, err);
    if (!rc && inner.kind != VERB_QUERY)
        return error_of_class(err, STATE_NOT_SUPPORTED, "COPY takes a table or a SELECT");
    if (!rc)
        rc = backend_run(backend, &request, &outcome);
    if (!rc)
        *out = outcome.query;
    return rc;
}

static int send_rows(struct portal *portal, struct backend *backend, struct row_sender *sender)
{
    if (!sender->query->schema.column_count)
        return error_of_class(&backend->err, STATE_NOT_SUPPORTED, "COPY needs a column");
    send_response(&backend->channel, 'H', sender->query->schema.column_count);
    if (portal->verb.copy.has_header)
        TRY(row_sender_send_header(sender, &backend->channel, &backend->err));
    TRY(row_sender_send(sender, NO_ROW_LIMIT, &backend->job, &backend->channel,
                        &portal->changed_rows, &backend->err));
    channel_signal(&backend->channel, 'c');
    return 0;
}

int copy_out(struct portal *portal, struct backend *backend)
{
    struct row_sender sender = { 0 };
    struct query *query;

    int rc = plan_query(portal, backend, &query);
    if (!rc) {
        row_sender_init(&sender, backend->engine, query, (struct row_style){ .is_csv = true });
        rc = send_rows(portal, backend, &sender);
    }
    row_sender_fini(&sender);
    backend->err.position = 0; /* it is not in the text that the client sent */
    return rc;
}
