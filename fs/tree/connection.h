/* connection.h: SQL that arrives in pieces, run a statement at a time in one session.
 *
 * It is what stands behind a descriptor on ctl, and behind `colfs sql` on an unmounted database.
 * It knows nothing of the tree. One thread at a time uses a connection; any may cancel its job.
 */
#pragma once

#include "fs/tree/stream.h"
#include "fs/tree/work.h"
#include "query/sql/split.h"

struct connection {
    struct engine *engine;
    struct session *session;
    const struct format *format; /* of results; NULL refuses a SELECT */
    struct job job;
    enum session_scope scope;
    bool is_in_transaction;

    struct work_list *work_list; /* set after connection_init(), if others may look and cancel */
    uid_t user;
    struct work work;

    /* A little input is not charged to the engine, so that a SET can raise a limit that is full. */
    struct budget *engine_budget, own_budget;
    struct buffer input; /* its first `start` bytes are done with */
    size_t start;
    unsigned line; /* on which `start` is */
    struct sql_splitter splitter;

    bool has_result; /* a SELECT waits to be read from `result` */
    struct stream result;
    uint64_t row_count; /* of all the results that have ended */

    struct load *load;         /* of `colfs load`; kept after its commit, for the report */
    bool is_loading;           /* it has not been committed */
    struct load_report report; /* if it has */
};

int connection_init(struct connection *connection, struct engine *engine, enum session_scope scope,
                    const struct format *format, struct error *err) MUST_CHECK;
void connection_fini(struct connection *connection);

/* Runs each statement that `text` completes. It stops after a SELECT, and shortens `text` to what
 * it took; another statement before that result has ended fails with EBUSY. A failure drops the
 * rest of the input. */
int connection_write(struct connection *connection, struct text *text, struct error *err)
    MUST_CHECK;

/* Whether a statement has begun and has no `;` yet. */
bool connection_has_rest(const struct connection *connection);
/* Whether that statement begins with `keyword`. */
bool connection_rest_is(const struct connection *connection, const char *keyword);
/* Runs it, if there is one. */
int connection_finish(struct connection *connection, struct error *err) MUST_CHECK;

/* To be called when reading the result has given its end or a failure. */
void connection_end_result(struct connection *connection);

/* As the engine's load_open(), load_write() and load_commit(), for one load at a time. */
int connection_load(struct connection *connection, const struct load_request *request,
                    struct error *err) MUST_CHECK;
int connection_feed(struct connection *connection, struct text bytes, struct error *err) MUST_CHECK;
int connection_commit(struct connection *connection, struct error *err) MUST_CHECK;
