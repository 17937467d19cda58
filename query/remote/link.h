/* link.h: one connection to the server, and the pool of idle ones.
 *
 * L1. No call waits for the server beyond its job's cancellation or, without a job, beyond
 *     LINK_PATIENCE_SECONDS. The server is then told to stop as well. Connecting and stopping
 *     have shorter limits of their own.
 * L2. A link is taken again only if it is outside any transaction and its server is still there.
 * L3. A lost connection is ECONNRESET, and stays lost.
 */
#pragma once

#include <libpq-fe.h>

#include "query/remote/remote.h"

enum { LINK_PATIENCE_SECONDS = 30, SERVER_NAME_MAX_BYTES = 63 };

struct link {
    struct link *next;
    struct remote *remote;
    PGconn *conn;
    struct job *job;    /* may be NULL */
    PGresult *result;   /* of the last call: its last rows, or else its last outcome */
    struct arena arena; /* for the taker, until the link is returned */
    bool is_private;    /* it has state of its own, and so is never pooled */
    bool is_lost;
};

int link_take(struct remote *remote, struct job *job, struct link **out, struct error *err)
    MUST_CHECK;
/* Stops what is running and rolls back. Accepts NULL. */
void link_return(struct link *link);
void links_close(struct remote *remote);

/* Whether an idle link's server is still there, as far as can be told without asking it. */
bool link_is_alive(struct link *link);

static inline bool link_in_transaction(const struct link *link)
{
    PGTransactionStatusType status = PQtransactionStatus(link->conn);

    return status == PQTRANS_INTRANS || status == PQTRANS_INERROR;
}

/* In `format`, %I stands for a name, %L for a string and %s for SQL. A name that the server would
 * cut is refused. */
int sql_append(struct buffer *sql, struct error *err, const char *format, ...) MUST_CHECK;
/* Runs such SQL to its end, or to the start of its COPY. */
int link_run(struct link *link, struct error *err, const char *format, ...) MUST_CHECK;

static inline const char *link_value(const struct link *link, int row, int column)
{
    return PQgetvalue(link->result, row, column);
}

static inline bool link_is_true(const struct link *link, int row, int column)
{
    return *link_value(link, row, column) == 't';
}

/* Follows a PQsend function, whose outcome is `sent`, as link_run() does. An error's position is
 * then the server's, in characters. */
int link_finish(struct link *link, int sent, struct error *err) MUST_CHECK;
/* Takes one result, or NULL after the last. */
int link_next(struct link *link, PGresult **out, struct error *err) MUST_CHECK;
/* Takes over a result that may be a failure, and then goes on as link_finish(). */
int link_finish_from(struct link *link, PGresult *first, struct error *err) MUST_CHECK;

/* Gives the next row of a COPY, to be freed with PQfreemem(); NULL once it has ended well. */
int link_copy_get(struct link *link, char **row, size_t *size, struct error *err) MUST_CHECK;
int link_copy_put(struct link *link, struct text data, struct error *err) MUST_CHECK;

/* Cancels what is running, and waits for its end. */
void link_stop(struct link *link);

/* Commits a change. */
int link_commit(struct link *link, struct error *err) MUST_CHECK;
