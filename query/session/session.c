#include "query/session/session.h"

#include <stdlib.h>

#include "query/session/change.h"
#include "store/base/sqlstate.h"

struct session {
    struct embedded *engine;
    enum session_scope scope;
    bool has_settings; /* since its first SET; until then it follows the engine's */
    struct settings settings;

    enum { OUTSIDE, OPEN, FAILED } block; /* between BEGIN and its end, or not */
    struct transaction *transaction;      /* while it is open, unless the database is read-only */
};

int session_create(struct engine *engine, enum session_scope scope, struct session **out,
                   struct error *err)
{
    if (!(*out = malloc(sizeof **out)))
        return error_memory(err);
    **out = (struct session){ embedded_of(engine), scope };
    return 0;
}

static void roll_back(struct session *session)
{
    if (session->transaction)
        transaction_abort(session->transaction);
    session->transaction = NULL;
    session->block = OUTSIDE;
}

void session_destroy(struct session *session)
{
    if (session)
        roll_back(session);
    free(session);
}

static int set(struct session *session, const struct statement *statement, struct error *err)
{
    if (session->scope == SCOPE_ENGINE)
        return embedded_set(session->engine, statement, err);
    TRY(embedded_set_copy(session->engine, statement, &session->settings, err));
    session->has_settings = true;
    return 0;
}

/* What is read-only never changes, so there it takes no transaction to see one state. */
static int begin(struct session *session, struct error *err)
{
    if (session->block != OUTSIDE)
        return 0;
    int rc = transaction_begin(session->engine->store, &session->transaction, err);
    TRY(rc == -EROFS ? 0 : rc);
    session->block = OPEN;
    return 0;
}

static int commit(struct session *session, struct error *err)
{
    struct transaction *transaction = session->transaction;
    bool has_failed = session->block == FAILED;

    session->transaction = NULL;
    session->block = OUTSIDE;
    if (has_failed)
        return error_set(err, -EINVAL,
                         "the transaction was rolled back, as a statement in it failed");
    return transaction ? transaction_commit(transaction, err) : 0;
}

static int refuse_after_failure(struct error *err)
{
    error_format(err, -EINVAL, "a statement of this transaction has failed");
    error_hint(err, "end it with ROLLBACK");
    return -EINVAL;
}

static int run(struct session *session, const struct request *request, struct prepared *prepared,
               struct job *job, struct error *err)
{
    enum statement_kind kind = prepared->statement.kind;

    if (kind == STATEMENT_COMMIT)
        return commit(session, err);
    if (kind == STATEMENT_ROLLBACK)
        roll_back(session);
    if (kind == STATEMENT_ROLLBACK || kind == STATEMENT_EMPTY)
        return 0;
    if (session->block == FAILED)
        return refuse_after_failure(err);
    if (session->scope == SCOPE_READER && kind != STATEMENT_SELECT && kind != STATEMENT_SET &&
        kind != STATEMENT_BEGIN)
        return error_set(err, -EACCES, "only the database's owner can change it");

    switch (kind) {
    case STATEMENT_SELECT:
        return 0;
    case STATEMENT_SET:
        return set(session, &prepared->statement, err);
    case STATEMENT_BEGIN:
        return begin(session, err);
    case STATEMENT_SET_VIEWS:
        if (session->block == OPEN)
            return error_of_class(err, STATE_ACTIVE_TRANSACTION,
                                  "a view cannot be made or dropped inside a transaction");
        return embedded_set_views(session->engine, &prepared->statement, err);
    case STATEMENT_VACUUM:
        if (session->block == OPEN)
            return error_of_class(err, STATE_ACTIVE_TRANSACTION,
                                  "VACUUM cannot run inside a transaction");
        return change_vacuum(prepared, job, err);
    default:
        if (session->transaction)
            return change_apply(session->transaction, request, prepared, job, err);
        return change_commit(request, prepared, job, err);
    }
}

static struct request request_of(struct session *session, const struct sql_call *call)
{
    struct request request = { session->engine,
                               &session->settings,
                               call->sql,
                               call->first_line,
                               .parameter_count = call->parameter_count,
                               .parameters = call->parameters };

    session->settings = session->has_settings
                            ? embedded_within_limits(session->engine, session->settings)
                            : embedded_settings(session->engine);
    if (session->transaction)
        request.snapshot = transaction_snapshot(session->transaction);
    return request;
}

int session_describe(struct session *session, const struct sql_call *call, struct arena *arena,
                     struct schema *out, struct error *err)
{
    struct request request = request_of(session, call);
    struct prepared *prepared;

    request.only_binds = true;
    *out = (struct schema){ 0 };
    TRY(prepared_create(&request, &prepared, err));
    int rc = prepared->statement.kind == STATEMENT_SELECT
                 ? schema_copy(&prepared->statement.schema, arena, out, err)
                 : 0;
    query_destroy(&prepared->query);
    return rc;
}

int session_run(struct session *session, const struct sql_call *call, struct job *job,
                struct sql_outcome *out, struct error *err)
{
    struct request request = request_of(session, call);
    struct prepared *prepared = NULL;
    struct query **query = &out->query;

    out->row_count = 0;
    request.changed_rows = &out->row_count;
    int rc = prepared_create(&request, &prepared, err);
    if (!rc) {
        int64_t outer_deadline_ns = start_timer(job, &prepared->settings, 0);
        rc = run(session, &request, prepared, job, err);
        job->deadline_ns = outer_deadline_ns;
    } else if (session->block == FAILED) {
        rc = refuse_after_failure(err);
    }

    *query = !rc && prepared->statement.kind == STATEMENT_SELECT ? &prepared->query : NULL;
    if (prepared && !*query)
        query_destroy(&prepared->query);
    if (rc && session->block == OPEN) {
        roll_back(session);
        session->block = FAILED;
    }
    return rc;
}

int session_execute(struct session *session, struct text sql, unsigned first_line, struct job *job,
                    struct query **query, struct error *err)
{
    struct sql_outcome outcome;
    int rc = session_run(session, &(struct sql_call){ sql, first_line }, job, &outcome, err);

    *query = outcome.query;
    return rc;
}
