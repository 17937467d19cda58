#include "query/remote/link.h"

#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "query/sql/quote.h"

enum { MAX_IDLE_LINKS = 4, POLL_MILLIS = 20, STOP_SECONDS = 5, OLDEST_SERVER = 120000 };
#define SECOND_NS INT64_C(1000000000)

/* Values are spelled as colfs reads them, and a table is scanned from its start. */
static const char setup_sql[] =
    "set datestyle = iso; set intervalstyle = postgres; set timezone = 'UTC';"
    "set extra_float_digits = 3; set bytea_output = hex; set standard_conforming_strings = on;"
    "set synchronize_seqscans = off";

/* By the start of a SQLSTATE; the first that fits counts, and any other is EINVAL. */
static const struct {
    const char *state;
    int code;
} error_codes[] = {
    { "08", ECONNRESET },   { "25006", EROFS },   { "40", EAGAIN }, { "42501", EACCES },
    { "53100", ENOSPC },    { "53200", ENOMEM },  { "53", EAGAIN }, { "55P03", EBUSY },
    { "57014", ECANCELED }, { "57", ECONNRESET }, { "58", EIO },    { "XX001", EIO },
    { "XX002", EIO },
};

static int first_line_size(const char *text)
{
    return (int)strcspn(text, "\n");
}

static int lose(struct link *link, const char *reason, struct error *err)
{
    link->is_lost = true;
    link->remote->changes++;
    error_format(err, -ECONNRESET, "the connection to the server was lost: %.*s",
                 first_line_size(reason), reason);
    error_hint(err, "the next use connects again");
    return -ECONNRESET;
}

static int fail(struct link *link, struct error *err)
{
    return lose(link, PQerrorMessage(link->conn), err);
}

static int take_failure(struct link *link, const PGresult *result, struct error *err)
{
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    const char *detail = PQresultErrorField(result, PG_DIAG_MESSAGE_DETAIL);
    const char *hint = PQresultErrorField(result, PG_DIAG_MESSAGE_HINT);
    const char *position = PQresultErrorField(result, PG_DIAG_STATEMENT_POSITION);
    const char *context = PQresultErrorField(result, PG_DIAG_CONTEXT);
    const char *severity = PQresultErrorField(result, PG_DIAG_SEVERITY_NONLOCALIZED);
    int code = EINVAL;

    if (!state || !message || !severity || strcmp(severity, "ERROR") != 0)
        return lose(link, message ? message : PQresultErrorMessage(result), err);
    for (size_t i = COUNT_OF(error_codes); i--;)
        if (strncmp(state, error_codes[i].state, strlen(error_codes[i].state)) == 0)
            code = error_codes[i].code;
    if (code == ECANCELED && strstr(message, "timeout"))
        code = ETIMEDOUT;
    link->remote->changes += code == ECONNRESET;

    error_format(err, -code, "%s%s%s", message, detail ? ": " : "", detail ? detail : "");
    snprintf(err->state, sizeof err->state, "%s", state);
    if (context && strncmp(context, "COPY ", strlen("COPY ")) == 0 && strstr(context, ", line "))
        error_prefix(err, "row %lu",
                     strtoul(strstr(context, ", line ") + strlen(", line "), NULL, 10));
    if (hint)
        error_hint(err, "%s", hint);
    err->position = position ? (int)strtol(position, NULL, 10) : 0;
    return -code;
}

static int64_t deadline_of(const struct link *link)
{
    return link->job ? INT64_MAX : runtime_clock_ns() + LINK_PATIENCE_SECONDS * SECOND_NS;
}

/* Waits a moment for the socket, and moves what it can in both directions. */
static bool exchange(struct link *link, bool *has_unsent)
{
    int unsent = PQflush(link->conn);
    struct pollfd wanted = { PQsocket(link->conn), POLLIN | (unsent ? POLLOUT : 0) };

    if (unsent < 0)
        return false;
    if (has_unsent && !(*has_unsent = unsent))
        return true;
    return poll(&wanted, 1, POLL_MILLIS) <= 0 || PQconsumeInput(link->conn);
}

static int advance(struct link *link, int64_t deadline_ns, bool *has_unsent, struct error *err)
{
    int rc = link->job ? job_check(link->job, err) : 0;

    if (!link->job && runtime_clock_ns() > deadline_ns)
        rc = error_set(err, -ETIMEDOUT, "the server has not answered for %d seconds",
                       LINK_PATIENCE_SECONDS);
    if (rc)
        link_stop(link);
    return rc ? rc : exchange(link, has_unsent) ? 0 : fail(link, err);
}

/* Drops what has arrived, and says whether more is to come. */
static bool discard_input(struct link *link)
{
    while (!PQisBusy(link->conn)) {
        PGresult *result = PQgetResult(link->conn);
        ExecStatusType status = PQresultStatus(result);
        char *row;
        int size = -1;

        if (!result)
            return false;
        PQclear(result);
        if (status == PGRES_COPY_IN && PQputCopyEnd(link->conn, "cancelled") <= 0)
            return true;
        while (status == PGRES_COPY_OUT && (size = PQgetCopyData(link->conn, &row, true)) > 0)
            PQfreemem(row);
        if (size == 0 || size < -1)
            return true;
    }
    return true;
}

static void *send_cancel(void *cancel)
{
    char ignored[256];

    PQcancel(cancel, ignored, sizeof ignored);
    PQfreeCancel(cancel);
    return NULL;
}

/* PQcancel() waits for the server without limit, so it has a thread that can be left behind. The
 * request may then still arrive, and must find no later statement. */
static bool ask_to_stop(struct link *link)
{
    PGcancel *cancel = PQgetCancel(link->conn);
    struct timespec deadline;
    pthread_t thread;

    if (!cancel || pthread_create(&thread, NULL, send_cancel, cancel)) {
        PQfreeCancel(cancel);
        return false;
    }
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += STOP_SECONDS;
    if (pthread_timedjoin_np(thread, NULL, &deadline) == 0)
        return true;
    pthread_detach(thread);
    return false;
}

/* A request that arrives between two messages is ignored, so it is repeated. */
void link_stop(struct link *link)
{
    int64_t now_ns = runtime_clock_ns(), next_ns = now_ns;
    int64_t deadline_ns = now_ns + STOP_SECONDS * SECOND_NS;

    while (!link->is_lost && PQtransactionStatus(link->conn) == PQTRANS_ACTIVE &&
           discard_input(link)) {
        if (now_ns >= next_ns) {
            link->is_lost = !ask_to_stop(link);
            next_ns = now_ns + SECOND_NS / 4;
        }
        now_ns = runtime_clock_ns();
        link->is_lost |= now_ns > deadline_ns || !exchange(link, NULL);
    }
}

int link_next(struct link *link, PGresult **out, struct error *err)
{
    *out = NULL;
    for (int64_t deadline_ns = deadline_of(link); PQisBusy(link->conn);)
        TRY(advance(link, deadline_ns, NULL, err));
    *out = PQgetResult(link->conn);
    return 0;
}

int link_finish_from(struct link *link, PGresult *first, struct error *err)
{
    int rc = 0;

    PQclear(link->result);
    link->result = NULL;
    for (PGresult *result = first; result;) {
        ExecStatusType status = PQresultStatus(result);
        bool copies = status == PGRES_COPY_IN || status == PGRES_COPY_OUT;
        struct error later;

        if (status == PGRES_FATAL_ERROR && !rc)
            rc = take_failure(link, result, err);
        if (status == PGRES_COMMAND_OK && PQresultStatus(link->result) == PGRES_TUPLES_OK) {
            PQclear(result);
        } else {
            PQclear(link->result);
            link->result = result;
        }
        if (copies || link->is_lost)
            break;
        int next_rc = link_next(link, &result, rc ? &later : err);
        rc = rc ? rc : next_rc;
    }
    return rc;
}

int link_finish(struct link *link, int sent, struct error *err)
{
    PGresult *first;

    if (sent <= 0 || link->is_lost)
        return fail(link, err);
    TRY(link_next(link, &first, err));
    return link_finish_from(link, first, err);
}

static int append_formatted(struct buffer *sql, const char *format, va_list args, struct error *err)
{
    for (const char *mark; (mark = strchr(format, '%')); format = mark + 2) {
        const char *text = va_arg(args, const char *);

        buffer_append(sql, format, mark - format);
        if (mark[1] == 's') {
            buffer_puts(sql, text);
        } else if (mark[1] == 'L') {
            sql_quote_string(sql, text);
        } else if (strlen(text) <= SERVER_NAME_MAX_BYTES) {
            sql_quote_name(sql, text);
        } else {
            return error_set(err, -EINVAL,
                             "the server's names have at most %d bytes, unlike \"%s\"",
                             SERVER_NAME_MAX_BYTES, text);
        }
    }
    buffer_append(sql, format, strlen(format) + 1);
    TRY(buffer_check(sql, err));
    sql->size--;
    return 0;
}

int sql_append(struct buffer *sql, struct error *err, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    int rc = append_formatted(sql, format, args, err);
    va_end(args);
    return rc;
}

int link_run(struct link *link, struct error *err, const char *format, ...)
{
    struct buffer sql;
    va_list args;

    buffer_init(&sql, link->arena.budget);
    va_start(args, format);
    int rc = append_formatted(&sql, format, args, err);
    va_end(args);
    if (!rc && (rc = link_finish(link, !link->is_lost && PQsendQuery(link->conn, sql.data), err)))
        err->position = 0;
    buffer_fini(&sql);
    return rc;
}

int link_copy_get(struct link *link, char **row, size_t *size, struct error *err)
{
    int got;

    while (!(got = PQgetCopyData(link->conn, row, true)))
        TRY(advance(link, INT64_MAX, NULL, err));
    *size = MAX(got, 0);
    return got > 0 ? 0 : link_finish(link, got == -1, err);
}

int link_copy_put(struct link *link, struct text data, struct error *err)
{
    if (PQputCopyData(link->conn, data.data, (int)data.size) <= 0)
        return link_finish(link, true, err) ? error_code(err->code) : fail(link, err);
    for (bool has_unsent = true; has_unsent;)
        TRY(advance(link, INT64_MAX, &has_unsent, err));
    return 0;
}

/* It is not cancelled, as the caller could then not tell whether it had happened. */
int link_commit(struct link *link, struct error *err)
{
    struct job *job = link->job, steady = { 0 };

    if (job)
        TRY(job_check(job, err));
    link->job = &steady;
    int rc = link_run(link, err, "commit");
    link->job = job;
    link->remote->changes++;
    if (link->is_lost)
        error_hint(err, "it was committing, so the change is there either whole or not at all");
    return rc;
}

static void ignore_notice(void *context, const char *message)
{
    (void)context, (void)message;
}

static int connect_link(struct link *link, struct error *err)
{
    /* The address overrides what comes before it. */
    const char *keys[] = { "connect_timeout", "fallback_application_name", "dbname",
                           "client_encoding", NULL };
    const char *values[] = { getenv("PGCONNECT_TIMEOUT") ? NULL : "10", "colfs",
                             link->remote->address, "UTF8", NULL };

    link->conn = PQconnectdbParams(keys, values, true);
    if (PQstatus(link->conn) != CONNECTION_OK || PQsetnonblocking(link->conn, true)) {
        const char *reason = PQerrorMessage(link->conn);
        link->remote->changes++;
        return error_set(err, -ECONNREFUSED, "%.*s", first_line_size(reason), reason);
    }
    if (PQserverVersion(link->conn) < OLDEST_SERVER)
        return error_set(err, -EOPNOTSUPP, "a server older than PostgreSQL 12 is not supported");
    PQsetNoticeProcessor(link->conn, ignore_notice, NULL);
    return link_run(link, err, setup_sql);
}

static void destroy(struct link *link)
{
    PQclear(link->result);
    PQfinish(link->conn);
    arena_fini(&link->arena);
    free(link);
}

/* A server says nothing to an idle client, but that it is going. */
bool link_is_alive(struct link *link)
{
    return !link->is_lost && poll(&(struct pollfd){ PQsocket(link->conn), POLLIN }, 1, 0) == 0;
}

static struct link *take_idle(struct remote *remote)
{
    pthread_mutex_lock(&remote->lock);
    struct link *link = remote->idle;
    if (link) {
        remote->idle = link->next;
        remote->idle_count--;
    }
    pthread_mutex_unlock(&remote->lock);
    return link;
}

int link_take(struct remote *remote, struct job *job, struct link **out, struct error *err)
{
    struct link *link;

    while ((link = take_idle(remote)) && !link_is_alive(link))
        destroy(link);
    if (!link) {
        if (!(link = malloc(sizeof *link)))
            return error_memory(err);
        *link = (struct link){ .remote = remote, .job = job };
        arena_init(&link->arena, &remote->local->budget);
        int rc = connect_link(link, err);
        if (rc) {
            destroy(link);
            return rc;
        }
    }
    link->job = job;
    *out = link;
    return 0;
}

void link_return(struct link *link)
{
    struct error ignored;

    if (!link)
        return;
    struct remote *remote = link->remote;
    link->job = NULL;
    link_stop(link);
    if (!link->is_lost && link_in_transaction(link))
        (void)!link_run(link, &ignored, "rollback");
    PQclear(link->result);
    link->result = NULL;
    arena_reset(&link->arena);

    pthread_mutex_lock(&remote->lock);
    bool is_kept = !link->is_private && !link->is_lost && remote->idle_count < MAX_IDLE_LINKS &&
                   PQtransactionStatus(link->conn) == PQTRANS_IDLE;
    if (is_kept) {
        link->next = remote->idle;
        remote->idle = link;
        remote->idle_count++;
    }
    pthread_mutex_unlock(&remote->lock);
    if (!is_kept)
        destroy(link);
}

void links_close(struct remote *remote)
{
    for (struct link *link; (link = take_idle(remote));)
        destroy(link);
}
