#include "fs/tree/connection.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* Past this column, a statement that shares its line counts columns from its own start. */
enum { INDENT_MAX_COLUMNS = 1024 };

enum { UNCHARGED_INPUT_BYTES = 4 << 10 };

int connection_init(struct connection *connection, struct engine *engine, enum session_scope scope,
                    const struct format *format, struct error *err)
{
    struct engine_status status;

    engine->ops->status(engine, &status);
    *connection =
        (struct connection){ .engine = engine, .format = format, .scope = scope, .line = 1 };
    connection->engine_budget = status.runtime.budget;
    budget_init(&connection->own_budget, NULL, SIZE_MAX);
    buffer_init(&connection->input, &connection->own_budget);
    return engine->ops->session_open(engine, scope, &connection->session, err);
}

static void end_load(struct connection *connection)
{
    if (connection->load)
        connection->engine->ops->load_close(connection->load);
    if (connection->is_loading)
        work_end(&connection->work);
    connection->load = NULL;
    connection->is_loading = false;
    connection->report = (struct load_report){ 0 };
}

void connection_fini(struct connection *connection)
{
    end_load(connection);
    connection_end_result(connection);
    work_end(&connection->work);
    buffer_fini(&connection->input);
    connection->engine->ops->session_close(connection->session);
}

void connection_end_result(struct connection *connection)
{
    if (!connection->has_result)
        return;
    connection->row_count += connection->result.row_count;
    connection->has_result = false;
    work_end(&connection->work);
    stream_fini(&connection->result);
}

static struct text rest_of(const struct connection *connection)
{
    const struct buffer *input = &connection->input;

    if (!input->data)
        return text_empty;
    return (struct text){ input->data + connection->start, input->size - connection->start };
}

bool connection_has_rest(const struct connection *connection)
{
    return connection->splitter.has_tokens;
}

bool connection_rest_is(const struct connection *connection, const char *keyword)
{
    return sql_starts_with(rest_of(connection), keyword);
}

/* Passes over a statement. What it had of its last line turns into spaces before the next one, so
 * that errors there name the right column. */
static void pass_over(struct connection *connection, size_t size)
{
    const char *text = rest_of(connection).data;
    size_t columns = 0;

    for (size_t i = 0; i < size; i++) {
        connection->line += text[i] == '\n';
        columns = text[i] == '\n' ? 0 : columns + ((text[i] & 0xc0) != 0x80);
    }
    if (columns > INDENT_MAX_COLUMNS)
        columns = 0;
    connection->start += size - columns;
    memset(connection->input.data + connection->start, ' ', columns);
    connection->splitter = (struct sql_splitter){ 0 };
}

static void drop_input(struct connection *connection)
{
    buffer_fini(&connection->input);
    connection->start = 0;
    connection->splitter = (struct sql_splitter){ 0 };
}

static int check_size(size_t size, struct error *err)
{
    if (size <= SQL_MAX_BYTES)
        return 0;
    return error_set(err, -EFBIG, "a statement is longer than %d MB", SQL_MAX_BYTES >> 20);
}

static size_t trim_end(struct text text, size_t size, int (*is_trimmed)(int))
{
    while (size && is_trimmed((unsigned char)text.data[size - 1]))
        size--;
    return size;
}

/* CANCEL is no SQL, so it is read here: from the end, as comments may precede it. */
static int cancel(struct connection *connection, struct text sql, struct error *err)
{
    size_t end = trim_end(sql, sql.size - (sql.data[sql.size - 1] == ';'), isspace);
    size_t start = trim_end(sql, end, isdigit);
    size_t keyword = trim_end(sql, trim_end(sql, start, isspace), isalpha);
    struct sql_splitter before = { 0 };
    char digits[20] = "";

    sql_split(&before, (struct text){ sql.data, keyword });
    if (start == end || end - start >= sizeof digits || before.has_tokens) {
        error_format(err, -EINVAL, "CANCEL takes one id");
        error_hint(err, "see status.yaml");
        return -EINVAL;
    }
    if (!connection->work_list)
        return error_set(err, -EINVAL, "nothing is running, as the database is not mounted");
    memcpy(digits, sql.data + start, end - start);
    return work_cancel(connection->work_list, strtoull(digits, NULL, 10),
                       connection->scope == SCOPE_READER ? &connection->user : NULL, err);
}

static int execute(struct connection *connection, size_t size, struct error *err)
{
    struct engine *engine = connection->engine;
    struct text sql = { rest_of(connection).data, size };
    struct query *query;

    TRY(check_size(size, err));
    TRY(job_check(&connection->job, err));
    if (connection->has_result)
        return error_set(err, -EBUSY, "the result of the last SELECT has not been read");
    if (connection_rest_is(connection, "cancel"))
        return cancel(connection, sql, err);

    work_begin(&connection->work, connection->work_list, &connection->job, connection->user,
               "statement", sql);
    int rc = engine->ops->session_execute(connection->session, sql, connection->line,
                                          &connection->job, &query, err);
    if (rc || !query || !connection->format)
        work_end(&connection->work);
    TRY(rc);
    connection->is_in_transaction =
        connection->is_in_transaction ? !sql_ends_transaction(sql) : sql_begins_transaction(sql);
    if (!query)
        return 0;
    if (!connection->format) {
        engine->ops->query_close(query);
        error_format(err, -EINVAL, "the rows of a SELECT have nowhere to go");
        error_hint(err, "save it as queries/NAME.sql, or use colfs sql");
        return -EINVAL;
    }
    stream_init(&connection->result, engine, (struct stream_source){ .query = query },
                connection->format);
    connection->has_result = true;
    return 0;
}

static int run_statements(struct connection *connection, struct text *text, struct error *err)
{
    struct buffer *input = &connection->input;

    buffer_consume(input, connection->start);
    connection->start = 0;
    input->budget = input->size + text->size <= UNCHARGED_INPUT_BYTES ? &connection->own_budget
                                                                      : connection->engine_budget;
    buffer_append(input, text->data, text->size);
    TRY(buffer_check(input, err));

    for (size_t size; (size = sql_split(&connection->splitter, rest_of(connection)));) {
        bool is_empty = !connection->splitter.has_tokens;
        size_t following = rest_of(connection).size - size;
        if (!is_empty)
            TRY(execute(connection, size, err));
        pass_over(connection, size);
        if (!is_empty && connection->has_result) {
            input->size -= following;
            text->size -= following;
        }
    }
    return check_size(rest_of(connection).size, err);
}

int connection_write(struct connection *connection, struct text *text, struct error *err)
{
    int rc = run_statements(connection, text, err);

    if (rc)
        drop_input(connection);
    return rc;
}

int connection_finish(struct connection *connection, struct error *err)
{
    int rc =
        connection_has_rest(connection) ? execute(connection, rest_of(connection).size, err) : 0;

    drop_input(connection);
    return rc;
}

int connection_load(struct connection *connection, const struct load_request *request,
                    struct error *err)
{
    struct engine *engine = connection->engine;

    end_load(connection);
    if (connection->scope == SCOPE_READER)
        return error_set(err, -EACCES, "only the database's owner can change it");
    TRY(engine->ops->load_open(engine, request, &connection->job, &connection->load, err));
    connection->is_loading = true;
    work_begin(&connection->work, connection->work_list, &connection->job, connection->user, "load",
               string_text(request->table));
    return 0;
}

int connection_feed(struct connection *connection, struct text bytes, struct error *err)
{
    TRY(job_check(&connection->job, err));
    return connection->engine->ops->load_write(connection->load, bytes.data, bytes.size, err);
}

int connection_commit(struct connection *connection, struct error *err)
{
    const struct engine_ops *ops = connection->engine->ops;

    if (!connection->is_loading)
        return error_set(err, -EINVAL, "no load is open");
    TRY(ops->load_commit(connection->load, NULL, err));
    work_end(&connection->work);
    connection->is_loading = false;
    connection->report = ops->load_report(connection->load);
    return 0;
}
