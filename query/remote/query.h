/* query.h: a statement that gives rows, from its text to its last row. */
#pragma once

#include "query/remote/receive.h"
#include "query/remote/stamp.h"
#include "query/remote/translate.h"

struct remote_query {
    struct query query;
    struct remote *remote;
    struct arena arena;
    struct settings settings;
    struct translation translation;
    struct receiver receiver;
    struct stamp stamp;
    uint64_t views_version;

    struct link *link; /* NULL once it has ended */
    /* If set, the link is a session's, which knows of the query through this until it ends. */
    struct remote_query **session_slot;
    bool has_own_transaction, is_started;
    bool keeps_schema;    /* its caller has been told the columns' types */
    struct rows *rest;    /* what had not been fetched when the session needed its link back */
    struct error failure; /* that was met instead */

    uint64_t row_count;
    int64_t elapsed_ns;
};

static inline struct remote_query *remote_query_of(struct query *query)
{
    return CONTAINER_OF(query, struct remote_query, query);
}

/* A query with no statement yet. */
int remote_query_create(struct remote *remote, struct remote_query **out, struct error *err)
    MUST_CHECK;
/* Takes its columns from the description in its link's result. */
int remote_query_describe(struct remote_query *query, struct error *err) MUST_CHECK;
/* Fetches and keeps the rest of the rows, which frees the link. */
void remote_query_detach(struct remote_query *query, struct job *job);

/* Plans a query file, in a read-only transaction. `job` may be NULL. */
int remote_query_plan(struct remote *remote, struct text file, unsigned first_line, struct job *job,
                      struct query **out, struct error *err) MUST_CHECK;
/* As query_fetch(), but that the rows always have the schema that the query was planned with. */
int remote_query_receive(struct remote_query *query, size_t size_bytes, struct job *job,
                         struct rows **out, struct error *err) MUST_CHECK;

/* If `t` sets one of colfs's own settings, gives that statement; else one that is empty. */
int remote_bind_setting(const struct translation *t, struct statement *out, struct error *err)
    MUST_CHECK;

/* The query functions of engine.h. */
int remote_query_open(struct engine *engine, struct text sql, struct query **out, struct error *err)
    MUST_CHECK;
void remote_query_close(struct query *query);
int remote_query_fetch(struct query *query, size_t size_bytes, struct job *job, struct rows **out,
                       bool *done, struct error *err) MUST_CHECK;
bool remote_query_is_current(struct query *query);
int remote_query_explain(struct query *query, struct buffer *out, struct error *err) MUST_CHECK;
int remote_query_profile(struct query *query, struct buffer *out, struct error *err) MUST_CHECK;
