#include "fs/tree/run.h"

#include <stdio.h>

#include "fs/tree/late_work.h"
#include "fs/tree/log.h"
#include "fs/tree/query_directory.h"
#include "fs/tree/shown.h"

/* Long enough for one program's several looks to agree. */
#define EXPIRY_NS (2 * NANOS_PER_SECOND)

static void destroy_if_unused(struct run *run)
{
    if (run->readers || run->place)
        return;
    if (run->rows)
        rows_unref(run->rows);
    if (run->query)
        run->tree->engine->ops->query_close(run->query);
    memory_free(run);
}

void run_forget(struct run *run)
{
    if (!run)
        return;
    TAILQ_REMOVE(&run->tree->kept_runs, run, link);
    *run->place = NULL;
    run->place = NULL;
    destroy_if_unused(run);
}

void run_close(struct run *run)
{
    run->readers--;
    run->last_used_ns = runtime_clock_ns();
    if (run->place) {
        TAILQ_REMOVE(&run->tree->kept_runs, run, link);
        TAILQ_INSERT_TAIL(&run->tree->kept_runs, run, link);
    }
    destroy_if_unused(run);
}

/* Its execution may hold much memory. */
static void close_failed_query(struct run *run)
{
    if (!run->failure.code || !run->query || run->reviewers)
        return;
    run->tree->engine->ops->query_close(run->query);
    run->query = NULL;
}

/* What can be told without asking its query. */
static bool has_lapsed(struct run *run)
{
    if ((run->job.cancelled && !run->rows) || run->failure.code == -ETIMEDOUT)
        return true;
    if (run->expires && !run->readers && runtime_clock_ns() - run->last_used_ns > EXPIRY_NS)
        return true;
    if (run->query && !run->failure.code)
        return false;
    return run->generation != tree_engine_status(run->tree).generation ||
           (run->tree->engine->is_remote && runtime_clock_ns() - run->changed_ns > EXPIRY_NS);
}

/* Forgets the run, which may be NULL, if a table or a view that it reads has changed. */
static void review(struct call *call, struct run *run)
{
    if (!run || has_lapsed(run) || !run->query || run->failure.code)
        return;
    run->readers++;
    run->reviewers++;
    call_leave_if_remote(call);
    bool is_current = call->tree->engine->ops->query_is_current(run->query);
    call_enter_if_remote(call);
    run->reviewers--;
    close_failed_query(run);
    if (!is_current && run->place)
        run_forget(run);
    run_close(run);
}

/* After any change, nothing that a server has given is known to be current. */
void runs_follow_tables(struct tree *tree)
{
    const struct engine *engine = tree->engine;

    tree->tables_modified = time_of_day();
    for (struct run *run = TAILQ_FIRST(&tree->kept_runs), *next; run; run = next) {
        next = TAILQ_NEXT(run, link);
        if (engine->is_remote || has_lapsed(run) ||
            (run->query && !engine->ops->query_is_current(run->query)))
            run_forget(run);
    }
}

/* The cache gives way by itself, so it does not count. */
static bool memory_is_short(struct tree *tree)
{
    struct engine_status status = tree_engine_status(tree);

    return status.runtime.budget->used_bytes >
           status.cache_bytes + status.settings.memory_limit / 4;
}

void runs_make_room(struct tree *tree)
{
    struct run *run = TAILQ_FIRST(&tree->kept_runs);

    if (!LIST_EMPTY(&tree->shown) && memory_is_short(tree))
        shown_expire(tree, NEVER);
    for (struct run *next; run && memory_is_short(tree); run = next) {
        next = TAILQ_NEXT(run, link);
        if (!run->readers && run->rows)
            run_forget(run);
    }
}

static int find_file(struct call *call, const char *name, struct query_file **out)
{
    TRY(late_work_await(call, NULL));
    *out = query_directory_find_query(call->tree, name);
    return *out ? 0 : -ENOENT;
}

/* The file may be saved again while the lock is dropped. */
static int copy_text(struct call *call, const struct buffer *sql, struct buffer *out)
{
    buffer_init(out, &call->tree->budget);
    buffer_append(out, sql->data, sql->size);
    return buffer_check(out, &call->err);
}

static int plan_text(struct engine *engine, struct buffer *text, struct query **out,
                     struct error *err)
{
    int rc = engine->ops->query_open(engine, (struct text){ text->data, text->size }, out, err);

    buffer_fini(text);
    return rc;
}

int run_plan(struct call *call, const char *name, struct query **out)
{
    struct query_file *file;

    TRY(find_file(call, name, &file));
    return run_plan_sql(call, &file->saved, out);
}

int run_plan_sql(struct call *call, const struct buffer *sql, struct query **out)
{
    struct buffer text;

    TRY(copy_text(call, sql, &text));
    call_leave(call);
    int rc = plan_text(call->tree->engine, &text, out, &call->err);
    call_enter(call);
    return rc;
}

void run_close_plan(struct call *call, struct query *query)
{
    call_leave_if_remote(call);
    call->tree->engine->ops->query_close(query);
    call_enter_if_remote(call);
}

/* Others may look at the run meanwhile, but only at its query and its job. */
static int execute(struct run *run, struct buffer *text, struct rows **rows, struct error *err)
{
    struct engine *engine = run->tree->engine;
    struct query *query;
    bool done;

    TRY(plan_text(engine, text, &query, err));
    run->query = query;
    return engine->ops->query_fetch(query, FETCH_ALL, &run->job, rows, &done, err);
}

static struct error locate_failure(const struct run *run)
{
    struct error line = run->failure;

    error_prefix(&line, "%s", run->path);
    return line;
}

int run_check(struct call *call, struct run *run)
{
    if (run->failure.code && run->told != call->pid) {
        struct error line = locate_failure(run);
        tell_caller(call, &line);
        run->told = call->pid;
    }
    return run->failure.code;
}

static void keep_failure(struct run *run, const struct error *err)
{
    run->failure = *err;
    run->changed_ns = runtime_clock_ns();
    run->expires |= err->code != -EINVAL;
    close_failed_query(run);
    struct error line = locate_failure(run);
    log_error(run->tree, &line);
}

static void perform(struct call *call, struct run *run, struct buffer *text)
{
    struct rows *rows;
    struct work work = { 0 };
    struct error err;

    call_leave(call);
    work_begin(&work, &run->tree->work, &run->job, call->uid, "query", string_text(run->path));
    int rc = execute(run, text, &rows, &err);
    work_end(&work);
    call_enter(call);

    run->expires = run->query && run->query->is_volatile;
    if (rc)
        keep_failure(run, &err);
    else
        run->rows = rows;
    run->finished = time_of_day();
    run->is_done = true;
    calls_wake(call->tree);
}

static int start(struct call *call, struct run **place, const struct buffer *sql, const char *path,
                 struct buffer *text)
{
    struct tree *tree = call->tree;

    run_forget(*place);
    runs_make_room(tree);
    TRY(copy_text(call, sql, text));
    struct run *run = memory_alloc(&tree->budget, sizeof *run + strlen(path) + 1);
    if (!run) {
        buffer_fini(text);
        return error_memory(&call->err);
    }
    *run = (struct run){ .tree = tree,
                         .place = place,
                         .generation = tree_engine_status(tree).generation,
                         .changed_ns = runtime_clock_ns() };
    memcpy(run->path, path, strlen(path) + 1);
    TAILQ_INSERT_TAIL(&tree->kept_runs, run, link);
    *place = run;
    return 0;
}

int run_open(struct call *call, const char *name, struct run **out)
{
    struct query_file *file;
    char path[FILE_NAME_MAX_BYTES + sizeof "queries/.sql"];

    TRY(find_file(call, name, &file));
    snprintf(path, sizeof path, "queries/%s.sql", name);
    struct node *node = node_use(file->node); /* it may be removed while the lock is dropped */
    int rc = run_share(call, &file->run, &file->saved, path, out);
    node_unuse(node);
    return rc;
}

int run_share(struct call *call, struct run **place, const struct buffer *sql, const char *path,
              struct run **out)
{
    struct buffer text;
    int rc = 0;

    /* A run that takes its place meanwhile has begun after this call, and so is new enough. */
    review(call, *place);
    if (call->abandoned)
        return -EINTR;
    bool is_new = !*place || has_lapsed(*place);
    if (is_new)
        TRY(start(call, place, sql, path, &text));

    struct run *run = *place;
    run->readers++;
    call->purpose = CALL_AWAITS;
    call->job = &run->job;
    if (is_new)
        perform(call, run, &text);
    while (!rc && !run->is_done)
        rc = call_wait(call);
    call->purpose = CALL_READS;
    call->job = NULL;

    if (rc)
        run_close(run);
    else
        *out = run;
    return rc;
}
