#include "tests/sql/record.h"

#include <stdlib.h>

#include "tests/sql/answer.h"
#include "tests/sql/generate.h"

/* Odd, so that writes end anywhere in a row. */
enum { WRITE_BYTES = 131071 };

static int execute(const struct connection *c, const struct record *record, struct query **query,
                   struct error *err)
{
    struct text sql = { record->sql, strlen(record->sql) };
    struct job job = { 0 };

    *query = NULL;
    return c->engine->ops->session_execute(c->session, sql, 1, &job, query, err);
}

/* A query is run to its end, and its rows are dropped. */
static int run_statement(const struct connection *c, const struct record *record, struct error *err)
{
    struct query *query;
    struct lines answer;

    TRY(execute(c, record, &query, err));
    if (!query)
        return 0;
    int rc = answer_read(c->engine, query, "exact", c->arena, &answer, err);
    c->engine->ops->query_close(query);
    return rc;
}

static int expect_error(const struct connection *c, const struct record *record, const char *wanted,
                        struct error *err)
{
    struct error got = { 0 };

    int rc = run_statement(c, record, &got);
    if (!rc)
        return error_set(err, -EINVAL, "it succeeded");
    const char *sentence =
        arena_printf(c->arena, "%s %s; %s", strerrorname_np(-rc), got.message, got.hint);
    if (!sentence)
        return error_memory(err);
    if ((rc != -EINVAL && rc != -EDQUOT) || !strstr(sentence, wanted))
        return error_set(err, -EINVAL, "the error is <%s>", sentence);
    return 0;
}

static int check_answer(const struct connection *c, const struct record *record,
                        struct query *query, struct error *err)
{
    struct lines answer;

    TRY(answer_read(c->engine, query, record->arguments, c->arena, &answer, err));
    return answer_check(answer, record->expected, c->arena, err);
}

static int find_fragments(const char *text, struct lines expected, struct error *err)
{
    if (!expected.count)
        return error_set(err, -EINVAL, "nothing is expected of <%s>", text);
    for (size_t i = 0; i < expected.count; i++) {
        bool unwanted = expected.items[i][0] == '!';
        const char *fragment = expected.items[i] + unwanted;
        if ((strstr(text, fragment) != NULL) == unwanted)
            return error_set(err, -EINVAL, "<%s> is %s <%s>", fragment, unwanted ? "in" : "not in",
                             text);
    }
    return 0;
}

static int check_report(const struct connection *c, const struct record *record,
                        struct query *query, struct error *err)
{
    const struct engine_ops *ops = c->engine->ops;
    bool is_profile = strcmp(record->kind, "profile") == 0;
    struct lines answer;
    struct buffer text;

    if (is_profile)
        TRY(answer_read(c->engine, query, "exact", c->arena, &answer, err));
    buffer_init(&text, c->arena->budget);
    int rc = (is_profile ? ops->query_profile : ops->query_explain)(query, &text, err);
    buffer_append(&text, "", 1);
    if (!rc && !(rc = buffer_check(&text, err)))
        rc = find_fragments(text.data, record->expected, err);
    buffer_fini(&text);
    return rc;
}

static int run_query(const struct connection *c, const struct record *record, struct error *err)
{
    struct query *query;

    TRY(execute(c, record, &query, err));
    if (!query)
        return error_set(err, -EINVAL, "it is not a query");
    int rc =
        (strcmp(record->kind, "query") == 0 ? check_answer : check_report)(c, record, query, err);
    c->engine->ops->query_close(query);
    return rc;
}

static int load_csv(struct engine *engine, const char *table, struct text csv, struct error *err)
{
    struct job job = { 0 };
    struct load *load;
    struct table_view view;
    int rc = 0;

    TRY(engine->ops->load_open(engine, &(struct load_request){ table }, &job, &load, err));
    for (size_t at = 0; !rc && at < csv.size; at += WRITE_BYTES)
        rc = engine->ops->load_write(load, csv.data + at, MIN(WRITE_BYTES, csv.size - at), err);
    if (!rc && !(rc = engine->ops->load_commit(load, &view, err)))
        rows_unref(view.rows);
    engine->ops->load_close(load);
    return rc;
}

/* "load TABLE ROWS SEED", or "load TABLE" and then the lines of the file. */
static int run_load(const struct connection *c, const struct record *record, struct error *err)
{
    char *rest = strchrnul(record->arguments, ' ');
    const char *table = arena_strndup(c->arena, record->arguments, rest - record->arguments);
    struct buffer csv;
    if (!table)
        return error_memory(err);

    buffer_init(&csv, c->arena->budget);
    if (*rest) {
        uint64_t row_count = strtoull(rest, &rest, 10);
        generate_csv(&csv, row_count, strtoul(rest, NULL, 10));
    } else {
        buffer_printf(&csv, "%s\n", record->sql);
    }
    int rc = buffer_check(&csv, err);
    if (!rc)
        rc = load_csv(c->engine, table, (struct text){ csv.data, csv.size }, err);
    buffer_fini(&csv);
    return rc;
}

int record_run(const struct connection *connection, const struct record *record, struct error *err)
{
    const char *kind = record->kind, *arguments = record->arguments;
    bool is_statement = strcmp(kind, "statement") == 0, is_query = strcmp(kind, "query") == 0;

    if ((is_statement || is_query) && strncmp(arguments, "error", strlen("error")) == 0) {
        const char *wanted = arguments + strlen("error");
        return expect_error(connection, record, wanted + (*wanted == ' '), err);
    }
    if (is_statement && strcmp(arguments, "ok") == 0)
        return run_statement(connection, record, err);
    if (is_query || strcmp(kind, "plan") == 0 || strcmp(kind, "profile") == 0)
        return run_query(connection, record, err);
    if (strcmp(kind, "load") == 0)
        return run_load(connection, record, err);
    return error_set(err, -EINVAL, "unknown record \"%s %s\"", kind, arguments);
}
