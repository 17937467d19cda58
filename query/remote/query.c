#include "query/remote/query.h"

#include "query/sql/split.h"
#include "store/base/yaml_out.h"

int remote_query_create(struct remote *remote, struct remote_query **out, struct error *err)
{
    struct remote_query *q = *out = memory_zalloc(&remote->local->budget, sizeof *q);
    if (!q)
        return error_memory(err);

    q->remote = remote;
    q->settings = embedded_settings(remote->local);
    q->views_version = remote->local->views.version;
    arena_init(&q->arena, &remote->local->budget);
    return 0;
}

int remote_query_describe(struct remote_query *q, struct error *err)
{
    TRY(receiver_init(&q->receiver, q->link, &q->arena, err));
    q->query.schema = q->receiver.schema;
    return 0;
}

static void release_link(struct remote_query *q)
{
    struct error ignored;

    if (q->session_slot) {
        q->link->job = NULL;
        link_stop(q->link);
        if (q->has_own_transaction && link_in_transaction(q->link))
            (void)!link_run(q->link, &ignored, "rollback");
        *q->session_slot = NULL;
    } else {
        link_return(q->link);
    }
    q->link = NULL;
    q->session_slot = NULL;
}

void remote_query_close(struct query *query)
{
    if (!query)
        return;

    struct remote_query *q = remote_query_of(query);
    release_link(q);
    receiver_fini(&q->receiver);
    rows_unref(q->rest);
    arena_fini(&q->arena);
    memory_free(q);
}

struct key_search {
    const struct source *source;
    bool is_found;
};

static void match_key(void *context, const char *key, const char *value)
{
    struct key_search *search = context;
    size_t token = 1 + source_is_word(search->source, 1, "session local");

    (void)value;
    search->is_found |= source_is_word(search->source, token, key);
}

int remote_bind_setting(const struct translation *t, struct statement *out, struct error *err)
{
    struct key_search search = { &t->source };
    struct settings settings;

    out->kind = STATEMENT_EMPTY;
    if (!source_is_word(&t->source, 0, "set reset"))
        return 0;
    settings_init(&settings);
    settings_each(&settings, match_key, &search);
    return search.is_found
               ? sql_bind(t->source.text, &(struct bind_options){ 0 }, t->arena, out, err)
               : 0;
}

/* The rollback that ends the query undoes the server's settings. */
static int run_set(struct remote_query *q, struct error *err)
{
    struct statement set;

    TRY(remote_bind_setting(&q->translation, &set, err));
    if (set.kind == STATEMENT_SET)
        return embedded_set_copy(q->remote->local, &set, &q->settings, err);
    if (strstr(q->translation.words, "read_only") || strstr(q->translation.words, " transaction "))
        return error_set(err, -EINVAL, "a query file cannot change its transaction");
    return link_run(q->link, err, "%s", q->translation.sql);
}

static int plan_file(struct remote_query *q, struct text file, size_t *offset, struct error *err)
{
    struct translation *t = &q->translation;

    TRY(stamp_take(q->link, "begin read only", &q->stamp, err));
    for (;; *offset += t->source.text.size) {
        TRY(translation_next_in_file(t, file, offset, &q->arena, err));
        if (translation_is_query(t))
            break;
        TRY(run_set(q, err));
    }
    TRY(translation_describe(t, q->link, err));
    if (!PQnfields(q->link->result))
        return error_set(err, -EINVAL, "a query file must give columns, and cannot change data");
    return remote_query_describe(q, err);
}

int remote_query_plan(struct remote *remote, struct text file, unsigned first_line, struct job *job,
                      struct query **out, struct error *err)
{
    struct remote_query *q;
    size_t offset = 0;

    if (file.size > SQL_MAX_BYTES)
        return error_set(err, -EINVAL, "the SQL is longer than %d MB", SQL_MAX_BYTES >> 20);
    TRY(remote_query_create(remote, &q, err));
    struct text copy = { arena_strndup(&q->arena, file.data, file.size), file.size };
    int rc = copy.data ? link_take(remote, job, &q->link, err) : error_memory(err);
    if (!rc)
        rc = plan_file(q, copy, &offset, err);
    if (rc) {
        err->position += err->position ? (int)offset : 0;
        sql_locate_error(file, first_line, err);
        remote_query_close(&q->query);
        return rc;
    }
    *out = &q->query;
    return 0;
}

int remote_query_open(struct engine *engine, struct text sql, struct query **out, struct error *err)
{
    return remote_query_plan(remote_of(engine), sql, 1, NULL, out, err);
}

static int end_transaction(struct remote_query *q, struct error *err)
{
    if (q->session_slot) {
        int rc = q->has_own_transaction ? link_run(q->link, err, "commit") : 0;
        q->remote->changes += !source_is_word(&q->translation.source, 0, "select show");
        return rc;
    }
    return stamp_review(q->link, q->translation.words, &q->stamp, &q->query.is_volatile, err);
}

static int receive(struct remote_query *q, size_t size_bytes, struct rows **out, struct error *err)
{
    struct runtime runtime = remote_runtime(q->remote);

    if (q->settings.scan_quota != UINT64_MAX)
        return error_set(err, -EOPNOTSUPP, "scan_quota is not supported with --engine");
    if (!q->is_started)
        TRY(receiver_start(&q->receiver, &q->translation, err));
    q->is_started = true;
    TRY(receiver_fetch(&q->receiver, size_bytes, &runtime, out, err));
    int rc = q->receiver.is_done ? end_transaction(q, err) : 0;
    if (rc)
        rows_unref(*out);
    return rc;
}

int remote_query_receive(struct remote_query *q, size_t size_bytes, struct job *job,
                         struct rows **out, struct error *err)
{
    if (q->failure.code) {
        *err = q->failure;
        return error_code(err->code);
    }
    if (q->rest) {
        *out = q->rest;
        q->rest = NULL;
        return 0;
    }
    q->link->job = job;
    int64_t outer_deadline_ns = start_timer(job, &q->settings, q->elapsed_ns);
    q->elapsed_ns -= runtime_clock_ns();
    int rc = receive(q, size_bytes, out, err);
    q->elapsed_ns += runtime_clock_ns();
    job->deadline_ns = outer_deadline_ns;
    if (rc || q->receiver.is_done)
        release_link(q);
    if (rc)
        err->position = 0;
    return rc;
}

void remote_query_detach(struct remote_query *q, struct job *job)
{
    struct rows *rest;
    struct error err;

    if (remote_query_receive(q, FETCH_ALL, job, &rest, &err))
        q->failure = err;
    else
        q->rest = rest;
}

int remote_query_fetch(struct query *query, size_t size_bytes, struct job *job, struct rows **out,
                       bool *done, struct error *err)
{
    struct remote_query *q = remote_query_of(query);
    struct runtime runtime = remote_runtime(q->remote);
    struct rows *rows;

    TRY(remote_query_receive(q, size_bytes, job, &rows, err));
    *done = q->receiver.is_done;
    bool settles = *done && !q->row_count && !q->keeps_schema;
    int rc = settles ? receiver_settle(&q->receiver, &runtime, &rows, err) : 0;
    q->row_count += rows->row_count;
    if (rc)
        rows_unref(rows);
    else
        *out = rows;
    return rc;
}

bool remote_query_is_current(struct query *query)
{
    const struct remote_query *q = remote_query_of(query);
    struct stamp now;
    struct link *link;
    struct error ignored;

    if (q->stamp.changes != q->remote->changes ||
        (q->translation.views && q->views_version != q->remote->local->views.version) ||
        link_take(q->remote, NULL, &link, &ignored))
        return false;
    int rc = stamp_take(link, "", &now, &ignored);
    link_return(link);
    return !rc && stamp_holds(&q->stamp, &now);
}

int remote_query_explain(struct query *query, struct buffer *out, struct error *err)
{
    struct remote_query *q = remote_query_of(query);

    if (!q->link || q->is_started)
        return error_set(err, -EINVAL, "the query has already run");
    TRY(link_run(q->link, err, "explain %s", q->translation.sql));
    for (int i = 0; i < PQntuples(q->link->result); i++)
        buffer_printf(out, "%s\n", link_value(q->link, i, 0));
    return buffer_check(out, err);
}

int remote_query_profile(struct query *query, struct buffer *out, struct error *err)
{
    const struct remote_query *q = remote_query_of(query);
    struct yaml_out yaml;

    yaml_out_start(&yaml, out);
    yaml_out_real(&yaml, "elapsed_ms", (double)q->elapsed_ns / 1e6);
    yaml_out_integer(&yaml, "rows", q->row_count);
    return yaml_out_finish(&yaml, err);
}
