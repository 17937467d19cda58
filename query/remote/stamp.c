#include "query/remote/stamp.h"

#include <stdio.h>

#define TRUSTED_NS INT64_C(2000000000)

int stamp_take(struct link *link, const char *first, struct stamp *out, struct error *err)
{
    out->changes = link->remote->changes;
    out->expires_ns = INT64_MAX;
    TRY(link_run(link, err,
                 "%s; select encode(sha256(convert_to(txid_current_snapshot()::text || "
                 "pg_postmaster_start_time(), 'UTF8')), 'hex')",
                 first));
    snprintf(out->snapshot, sizeof out->snapshot, "%s", link_value(link, 0, 0));
    return 0;
}

/* The transaction's locks show all that it has read. A view, a row policy or a user's function may
 * hide anything, and the objects that come with the server, below 16384, include its statistics. */
static const char review_sql[] =
    "select exists (select from pg_locks l join pg_class c on c.oid = l.relation"
    " where l.pid = pg_backend_pid() and c.oid >= 16384"
    " and (c.relkind in ('f', 'v', 'S') or c.relrowsecurity))"
    " or bool_or(w ~ '^(pg_|information_schema$)' or exists (select from pg_proc"
    " where proname = w::name and provolatile <> 'i' and oid >= 16384)),"
    " bool_or(w ~ '^(current_|localtime|(now|age|today|tomorrow|yesterday|tablesample|"
    "(statement|transaction)_timestamp)$)' or exists (select from pg_proc"
    " where proname = w::name and provolatile = 'v')) from unnest(string_to_array(%L, ' ')) w";

int stamp_review(struct link *link, const char *words, struct stamp *stamp, bool *is_volatile,
                 struct error *err)
{
    bool is_local = link->remote->kind == SERVER_POSTGRESQL;

    if (is_local)
        TRY(link_run(link, err, review_sql, words));
    if (!is_local || link_is_true(link, 0, 0))
        stamp->expires_ns = runtime_clock_ns() + TRUSTED_NS;
    *is_volatile = is_local && link_is_true(link, 0, 1);
    return 0;
}

bool stamp_holds(const struct stamp *then, const struct stamp *now)
{
    return then->changes == now->changes && strcmp(then->snapshot, now->snapshot) == 0 &&
           runtime_clock_ns() < then->expires_ns;
}
