/* backend.h: the server's side of one connection, as the files of this folder see it.
 *
 * B1. One thread serves a backend. The listener's own thread may cancel its job, shut its socket
 *     down and read its atomic fields.
 * B2. EPROTO and ECONNRESET end the connection. Any other failure ends the transaction.
 */
#pragma once

#include "fs/serve/listener.h"
#include "fs/serve/scram.h"
#include "fs/serve/variables.h"
#include "fs/serve/verb.h"
#include "fs/tree/name_map.h"
#include "fs/tree/work.h"
#include "store/base/sqlstate.h"

enum { LOGIN_MESSAGE_MAX_BYTES = 10000, MESSAGE_MAX_BYTES = 128 << 20, SESSIONS_MAX = 100 };

#define STALE_STATEMENT "the columns of the prepared statement have changed"

/* What all backends share. */
struct service {
    struct listener_host host;
    struct budget *budget;
    struct scram_secret secret;
    atomic_uint session_count;
    atomic_bool is_stopping;
    void (*cancel)(struct service *service, uint32_t backend_id, uint32_t secret);
};

/* As ReadyForQuery spells it. Statements outside BEGIN share a transaction until the next Sync. */
enum block { BLOCK_NONE = 'I', BLOCK_OPEN = 'T', BLOCK_FAILED = 'E' };

struct backend {
    struct service *service;
    struct engine *engine;
    uint32_t id, secret;
    struct job job;
    struct work work; /* from a statement's start to the next one's, or to the Sync */
    atomic_bool is_logged_in, is_abandoned;

    struct channel channel;
    struct arena arena; /* for one message */
    struct error err;
    struct session *session;
    struct name_map statements, portals;
    bool skips_to_sync;

    enum block block;
    bool engine_has_transaction; /* outside BEGIN, only once a change needs one */
    struct variables variables;
    struct variables initial, committed, reported;
};

/* In backend.c. Serves the socket until the connection ends. */
void backend_serve(struct backend *backend, int fd);
/* Runs a statement in the engine. */
int backend_run(struct backend *backend, const struct sql_call *call, struct sql_outcome *out)
    MUST_CHECK;
void backend_warn(struct backend *backend, const char *state, const char *message);

/* The first statement that is not empty from `offset` on; else one of no size. */
struct text next_statement(struct text sql, size_t offset);

/* In login.c. Leaves no session after a cancel request. */
int backend_log_in(struct backend *backend) MUST_CHECK;

/* In transaction.c. */
int backend_check_usable(struct backend *backend, const struct verb *verb) MUST_CHECK;
/* Before a change. One that `is_last` before the Sync may be a transaction by itself. */
int backend_prepare_change(struct backend *backend, const struct verb *verb, bool is_last)
    MUST_CHECK;
/* Runs BEGIN, COMMIT or ROLLBACK. The COMMIT of a failed transaction gets the other's tag. */
int backend_control(struct backend *backend, struct verb *verb) MUST_CHECK;
/* Sets one of the listener's variables; NULL is its default. */
int backend_set(struct backend *backend, enum variable variable, const char *value) MUST_CHECK;
/* Commits, unless BEGIN has been given. */
int backend_sync(struct backend *backend) MUST_CHECK;
void backend_fail(struct backend *backend);

/* In extended.c: Parse, Bind, Describe, Execute and Close. */
int extended_handle(struct backend *backend, const struct message *message) MUST_CHECK;
/* Closes the prepared statement of this name, or with NULL all. */
int extended_deallocate(struct backend *backend, const char *name) MUST_CHECK;
void extended_close_statements(struct backend *backend);
void extended_close_portals(struct backend *backend);
