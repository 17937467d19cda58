#include "query/session/query.h"

#include "query/plan/explain.h"
#include "query/plan/optimize.h"
#include "query/sql/split.h"

static struct prepared *prepared_of(struct query *query)
{
    return CONTAINER_OF(query, struct prepared, query);
}

/* Starts on a copy of `sql`, with no statement yet. */
static int prepared_start(struct embedded *engine, struct budget *budget,
                          const struct settings *settings, struct text sql, unsigned first_line,
                          struct prepared **out, struct error *err)
{
    if (sql.size > SQL_MAX_BYTES)
        return error_set(err, -EINVAL, "the SQL is longer than %d MB", SQL_MAX_BYTES >> 20);
    struct prepared *p = *out = memory_zalloc(budget, sizeof *p);
    if (!p)
        return error_memory(err);

    p->engine = engine;
    p->settings = *settings;
    p->first_line = first_line;
    p->elapsed_ns = -runtime_clock_ns();
    arena_init(&p->arena, budget);
    p->sql = (struct text){ arena_strndup(&p->arena, sql.data, sql.size), sql.size };
    return p->sql.data ? 0 : error_memory(err);
}

static void hold_tables(const struct statement *statement, bool hold)
{
    for (size_t i = 0; i < statement->table_count; i++) {
        if (hold)
            rows_ref(&statement->tables[i]->rows);
        else
            rows_unref(&statement->tables[i]->rows);
    }
}

/* Binds the statement in `size` bytes from p->offset, in place of the last one. */
static int bind_statement(struct prepared *p, size_t size, struct bind_options options,
                          struct error *err)
{
    struct snapshot *latest = options.snapshot ? NULL : store_snapshot(p->engine->store);
    struct statement statement;

    options.snapshot = latest ? latest : options.snapshot;
    assert(options.snapshot);
    options.isa = p->settings.simd;
    options.views = &p->engine->views;
    options.settings = &p->settings;
    int rc = sql_bind((struct text){ p->sql.data + p->offset, size }, &options, &p->arena,
                      &statement, err);
    if (!rc) {
        hold_tables(&statement, true);
        hold_tables(&p->statement, false);
        p->statement = statement;
        p->snapshot_version = options.snapshot->version;
    }
    snapshot_unref(latest);
    return rc;
}

static int plan(struct prepared *p, struct error *err)
{
    const struct statement *statement = &p->statement;

    if (!(p->plan = statement->plan))
        return 0;
    p->query.schema = statement->schema;
    p->query.is_volatile = statement->is_volatile;
    budget_init(&p->budget, &p->engine->budget, p->settings.memory_limit);
    p->execution.runtime = embedded_runtime(p->engine, &p->settings);
    p->execution.runtime.budget = &p->budget;
    p->execution.spill = p->settings.spill;
    arena_init(&p->execution.arena, &p->budget);
    TRY(plan_optimize(&p->plan, &p->settings, &p->execution.runtime, &p->arena, err));
    collector_init(&p->collector, &p->execution, p->plan);
    p->elapsed_ns += runtime_clock_ns();
    return 0;
}

int prepared_locate(const struct prepared *p, int rc, struct error *err)
{
    if (err->position)
        err->position += (int)p->offset;
    sql_locate_error(p->sql, p->first_line, err);
    return rc;
}

/* Ends a failed preparation. */
static int abandon(struct prepared *p, int rc, struct error *err)
{
    if (p) {
        prepared_locate(p, rc, err);
        query_destroy(&p->query);
    }
    return rc;
}

static struct budget *budget_for(const struct request *request)
{
    enum { SHORT_BYTES = 4 << 10 };
    struct text sql = request->sql;
    bool sets = sql_starts_with(sql, "set") || sql_starts_with(sql, "reset");

    return sets && sql.size <= SHORT_BYTES ? &request->engine->reserve : &request->engine->budget;
}

int prepared_create(const struct request *request, struct prepared **out, struct error *err)
{
    struct bind_options options = { request->snapshot, .excluded = request->excluded,
                                    .parameter_count = request->parameter_count,
                                    .parameters = request->parameters };
    struct prepared *p = NULL;
    int rc;

    if ((rc = prepared_start(request->engine, budget_for(request), request->settings, request->sql,
                             request->first_line, &p, err)) ||
        (rc = bind_statement(p, request->sql.size, options, err)) ||
        (!request->only_binds && (rc = plan(p, err))))
        return abandon(p, rc, err);
    p->changed_rows = request->changed_rows;
    *out = p;
    return 0;
}

/* The size of the statement at `offset`, which may be the rest of the text. */
static size_t statement_size(const struct prepared *p, size_t offset, bool *has_tokens)
{
    struct sql_splitter splitter = { 0 };
    size_t size = sql_split(&splitter, (struct text){ p->sql.data + offset, p->sql.size - offset });

    *has_tokens = splitter.has_tokens;
    return size ? size : p->sql.size - offset;
}

static int check_nothing_follows(struct prepared *p, size_t offset, struct error *err)
{
    for (bool has_tokens; offset < p->sql.size;) {
        size_t size = statement_size(p, offset, &has_tokens);
        if (has_tokens) {
            error_format(err, -EINVAL, "a query file holds one SELECT, but more follows");
            error_hint(err, "put SET lines first, and each query in a file of its own");
            err->position = 1 + (int)(offset - p->offset + strspn(p->sql.data + offset, " \t\r\n"));
            return -EINVAL;
        }
        offset += size;
    }
    return 0;
}

static int bind_file(struct prepared *p, struct error *err)
{
    for (bool has_tokens; p->offset < p->sql.size;) {
        size_t size = statement_size(p, p->offset, &has_tokens);
        TRY(bind_statement(p, size, (struct bind_options){ .query_file = true }, err));
        if (p->statement.kind == STATEMENT_SELECT)
            return check_nothing_follows(p, p->offset + size, err);
        if (p->statement.kind == STATEMENT_SET)
            TRY(embedded_set_copy(p->engine, &p->statement, &p->settings, err));
        p->offset += size;
    }
    return error_set(err, -EINVAL, "the query file has no SELECT");
}

int query_open_file(struct engine *engine, struct text sql, struct query **out, struct error *err)
{
    struct settings settings = embedded_settings(embedded_of(engine));
    struct prepared *p = NULL;
    int rc;

    if ((rc = prepared_start(embedded_of(engine), &embedded_of(engine)->budget, &settings, sql, 1,
                             &p, err)) ||
        (rc = bind_file(p, err)) || (rc = plan(p, err)))
        return abandon(p, rc, err);
    *out = &p->query;
    return 0;
}

void query_destroy(struct query *query)
{
    if (!query)
        return;

    struct prepared *p = prepared_of(query);
    collector_fini(&p->collector);
    execution_fini(&p->execution);
    hold_tables(&p->statement, false);
    arena_fini(&p->arena);
    memory_free(p);
}

int query_fetch(struct query *query, size_t size_bytes, struct job *job, struct rows **out,
                bool *done, struct error *err)
{
    struct prepared *p = prepared_of(query);

    p->execution.job = job;
    int64_t outer_deadline_ns = start_timer(job, &p->settings, p->plan ? p->elapsed_ns : 0);
    p->elapsed_ns -= runtime_clock_ns();
    int rc = collector_fetch(&p->collector, &query->schema, size_bytes, out, err);
    p->elapsed_ns += runtime_clock_ns();
    job->deadline_ns = outer_deadline_ns;
    *done = p->collector.done;
    if (*done)
        execution_fini(&p->execution);
    if (rc)
        return prepared_locate(p, rc, err);
    p->row_count += (*out)->row_count;
    return 0;
}

/* A table of a view's name would take its place. */
static bool view_is_current(struct views *views, const struct snapshot *snapshot,
                            const struct view *view)
{
    for (size_t i = 0; i < snapshot->table_count; i++)
        if (name_matches(snapshot->tables[i]->contents.name, view->name))
            return false;
    return views_find(views, view->name) == view->version;
}

bool query_is_current(struct query *query)
{
    const struct prepared *p = prepared_of(query);
    struct snapshot *snapshot = store_snapshot(p->engine->store);
    bool current = !p->statement.reads_catalogue || snapshot->version == p->snapshot_version;

    for (size_t i = 0; current && i < p->statement.table_count; i++) {
        const struct table *then = p->statement.tables[i];
        const struct table *now = snapshot_find(snapshot, then->contents.name);
        current = now && now->id == then->id && now->version == then->version;
    }
    for (size_t i = 0; current && i < p->statement.view_count; i++)
        current = view_is_current(&p->engine->views, snapshot, &p->statement.views[i]);
    /* A new table can also change what a name means, where it differs only in letter case. */
    bool has_new_names = snapshot->names_version > p->snapshot_version;
    for (size_t t = 0; current && has_new_names && t < snapshot->table_count; t++) {
        const struct table *other = snapshot->tables[t];
        for (size_t i = 0; i < p->statement.table_count; i++)
            current &= other->id == p->statement.tables[i]->id ||
                       !name_matches(other->contents.name, p->statement.tables[i]->contents.name);
    }
    snapshot_unref(snapshot);
    return current;
}

int query_explain(struct query *query, struct buffer *out, struct error *err)
{
    return explain_plan(prepared_of(query)->plan, out, err);
}

int query_profile(struct query *query, struct buffer *out, struct error *err)
{
    const struct prepared *p = prepared_of(query);
    struct run_totals totals = { (double)p->elapsed_ns / 1e6, p->row_count, p->budget.peak_bytes,
                                 p->execution.spilled_bytes };

    return explain_profile(p->plan, &totals, out, err);
}
