#include "query/session/session.h"

#include <stdlib.h>

#include "query/session/query_store.h"

struct session {
    struct embedded *engine;
    enum session_scope scope;
    bool has_settings; /* since its first SET; until then it follows the engine's */
    struct settings settings;
};

int session_create(struct engine *engine, enum session_scope scope, struct session **out,
                   struct error *err)
{
    if (!(*out = malloc(sizeof **out)))
        return error_memory(err);
    **out = (struct session){ embedded_of(engine), scope };
    return 0;
}

void session_destroy(struct session *session)
{
    free(session);
}

static int create_table(struct transaction *transaction, const struct statement *statement,
                        struct segment *rows, struct error *err)
{
    struct table_contents contents = { statement->create_table.name, statement->create_table.schema,
                                       .declared = true, .segment_count = rows != NULL,
                                       .segments = &rows };
    const struct snapshot *snapshot = transaction_snapshot(transaction);

    if (!snapshot_find(snapshot, contents.name))
        return transaction_put(transaction, &contents, err);
    if (statement->create_table.if_not_exists)
        return 0;
    return error_set(err, -EINVAL, "table \"%s\" already exists", contents.name);
}

static int drop_tables(struct transaction *transaction, const struct statement *statement,
                       struct error *err)
{
    for (size_t i = 0; i < statement->drop_table.count; i++)
        TRY(transaction_drop(transaction, statement->drop_table.names[i], err));
    return 0;
}

static int change_catalogue(struct store *store, const struct statement *statement,
                            struct segment *rows, struct error *err)
{
    struct transaction *transaction;

    TRY(transaction_begin(store, &transaction, err));
    int rc = statement->kind == STATEMENT_CREATE_TABLE
                 ? create_table(transaction, statement, rows, err)
                 : drop_tables(transaction, statement, err);
    if (!rc)
        return transaction_commit(transaction, err);
    transaction_abort(transaction);
    return rc;
}

static int create_table_as(struct prepared *prepared, struct job *job, struct error *err)
{
    struct segment *rows = NULL;

    if (prepared->plan)
        TRY(query_write_segment(prepared, NULL, job, &rows, err));
    int rc = change_catalogue(prepared->engine->store, &prepared->statement, rows, err);
    if (rows)
        segment_unref(rows);
    return rc;
}

static int set(struct session *session, const struct statement *statement, struct error *err)
{
    if (session->scope == SCOPE_ENGINE)
        return embedded_set(session->engine, statement, err);
    TRY(embedded_set_copy(session->engine, statement, &session->settings, err));
    session->has_settings = true;
    return 0;
}

int session_execute(struct session *session, struct text sql, unsigned first_line, struct job *job,
                    struct query **query, struct error *err)
{
    struct prepared *prepared;
    int rc = 0;

    *query = NULL;
    if (!session->has_settings)
        session->settings = embedded_settings(session->engine);
    TRY(prepared_create(session->engine, &session->settings, sql, first_line, &prepared, err));

    switch (prepared->statement.kind) {
    case STATEMENT_SELECT:
        *query = &prepared->query;
        return 0;
    case STATEMENT_EMPTY:
        break;
    case STATEMENT_SET:
        rc = set(session, &prepared->statement, err);
        break;
    case STATEMENT_SET_VIEWS:
        rc = embedded_set_views(session->engine, &prepared->statement, err);
        break;
    case STATEMENT_INSERT:
        rc = query_insert(prepared, job, err);
        break;
    case STATEMENT_CREATE_TABLE:
        rc = create_table_as(prepared, job, err);
        break;
    case STATEMENT_DROP_TABLE:
        rc = change_catalogue(session->engine->store, &prepared->statement, NULL, err);
        break;
    }
    query_destroy(&prepared->query);
    return rc;
}
