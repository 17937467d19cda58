/* The state of a connection's transaction, which the engine's own follows. */
#include "fs/serve/backend.h"

static int tell_engine(struct backend *backend, const char *sql, struct error *err)
{
    struct sql_call request = { { sql, strlen(sql) } };
    struct job never_cancelled = { 0 };
    struct sql_outcome outcome;

    return backend->engine->ops->session_run(backend->session, &request, &never_cancelled, &outcome,
                                             err);
}

static int begin_in_engine(struct backend *backend)
{
    if (!backend->engine_has_transaction)
        TRY(tell_engine(backend, "begin", &backend->err));
    backend->engine_has_transaction = true;
    return 0;
}

static void roll_back(struct backend *backend)
{
    struct error err;

    /* If this fails, the engine would go on in the old transaction. */
    if (backend->engine_has_transaction && tell_engine(backend, "rollback", &err))
        backend->is_abandoned = true;
    backend->engine_has_transaction = false;
    backend->variables = backend->committed;
}

static int commit(struct backend *backend)
{
    struct variables *variables = &backend->variables;

    if (backend->engine_has_transaction)
        TRY(tell_engine(backend, "commit", &backend->err));
    backend->engine_has_transaction = false;
    memcpy(variables->values[VARIABLE_READ_ONLY], variables->values[VARIABLE_DEFAULT_READ_ONLY],
           sizeof variables->values[0]);
    backend->committed = *variables;
    return 0;
}

int backend_check_usable(struct backend *backend, const struct verb *verb)
{
    if (backend->block != BLOCK_FAILED || verb->kind == VERB_COMMIT ||
        verb->kind == VERB_ROLLBACK || verb->kind == VERB_EMPTY)
        return 0;
    return error_of_class(&backend->err, STATE_FAILED_TRANSACTION,
                          "the transaction has failed; statements are refused until ROLLBACK");
}

int backend_prepare_change(struct backend *backend, const struct verb *verb, bool is_last)
{
    if (strcmp(backend->variables.values[VARIABLE_READ_ONLY], "on") == 0)
        return error_set(&backend->err, -EROFS, "cannot run %s: the %s is read-only", verb->tag,
                         backend->service->host.read_only ? "database" : "transaction");
    return is_last ? 0 : begin_in_engine(backend);
}

int backend_set(struct backend *backend, enum variable variable, const char *value)
{
    bool is_mode = variable == VARIABLE_READ_ONLY || variable == VARIABLE_DEFAULT_READ_ONLY;

    if (is_mode && backend->service->host.read_only && value && strcasecmp(value, "off") == 0)
        return error_set(&backend->err, -EROFS, "the database is read-only");
    return variables_set(&backend->variables, variable,
                         value ? value : backend->initial.values[variable], &backend->err);
}

int backend_control(struct backend *backend, struct verb *verb)
{
    enum block block = backend->block;

    if (verb->kind == VERB_BEGIN) {
        if (block == BLOCK_OPEN)
            backend_warn(backend, STATE_ACTIVE_TRANSACTION,
                         "there is already a transaction in progress");
        if (verb->value)
            TRY(backend_set(backend, VARIABLE_READ_ONLY, verb->value));
        TRY(begin_in_engine(backend));
        backend->block = BLOCK_OPEN;
        return 0;
    }
    if (block == BLOCK_NONE)
        backend_warn(backend, STATE_NO_TRANSACTION, "there is no transaction in progress");
    backend->block = BLOCK_NONE;
    if (verb->kind == VERB_COMMIT && block != BLOCK_FAILED)
        return commit(backend);
    strcpy(verb->tag, "ROLLBACK");
    roll_back(backend);
    return 0;
}

int backend_sync(struct backend *backend)
{
    if (backend->block != BLOCK_NONE)
        return 0;
    extended_close_portals(backend);
    return commit(backend);
}

void backend_fail(struct backend *backend)
{
    extended_close_portals(backend);
    roll_back(backend);
    if (backend->block == BLOCK_OPEN)
        backend->block = BLOCK_FAILED;
}
