/* Runs any bytes as statements, parted by ";\n", on an empty store. */
#include <fcntl.h>
#include <stdlib.h>

#include "query/engine.h"

enum { MEMORY_BYTES = 64 << 20, TIMEOUT_MS = 200, FETCHED_BYTES = 64 << 10 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static int skip_sync(struct vfs *vfs, struct vfs_file *file, struct error *err)
{
    (void)vfs, (void)file, (void)err;
    return 0;
}

static int skip_directory_sync(struct vfs *vfs, struct error *err)
{
    return skip_sync(vfs, NULL, err);
}

/* It is in the current directory, which is the run's own. */
static struct vfs *open_directory(void)
{
    static struct vfs_ops ops;
    char path[] = "store-XXXXXX";
    struct vfs *vfs;
    struct error err;

    if (!mkdtemp(path) || vfs_open_directory(AT_FDCWD, path, &vfs, &err))
        abort();
    ops = *vfs->ops;
    ops.sync = skip_sync;
    ops.sync_directory = skip_directory_sync;
    vfs->ops = &ops;
    return vfs;
}

static int remove_file(void *vfs, const char *name, struct error *err)
{
    return ((struct vfs *)vfs)->ops->remove(vfs, name, err);
}

static int run_query(struct engine *engine, struct query *query, struct job *job, struct error *err)
{
    struct budget unlimited = { .limit_bytes = SIZE_MAX };
    struct buffer plan;
    struct rows *rows;
    bool done;

    buffer_init(&plan, &unlimited);
    int rc = engine->ops->query_explain(query, &plan, err);
    buffer_fini(&plan);
    if (!rc && !(rc = engine->ops->query_fetch(query, FETCHED_BYTES, job, &rows, &done, err)))
        rows_unref(rows);
    engine->ops->query_close(query);
    return rc;
}

static void run_statement(struct engine *engine, struct session *session, struct text sql)
{
    struct budget unlimited = { .limit_bytes = SIZE_MAX };
    struct query *query = NULL;
    struct job job = { 0 };
    struct error err;

    char *copy = memory_alloc(&unlimited, sql.size);
    if (!copy)
        abort();
    sql.data = memcpy(copy, sql.data, sql.size);
    int rc = engine->ops->session_execute(session, sql, 1, &job, &query, &err);
    if (!rc && query)
        rc = run_query(engine, query, &job, &err);
    if (rc && (rc == -EIO || !*err.message))
        abort();
    memory_free(copy);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct vfs *vfs;
    struct settings settings;
    struct session *session;
    struct engine *engine;
    struct error err;

    vfs = vfs ? vfs : open_directory();
    settings_init(&settings);
    settings.memory_limit = MEMORY_BYTES;
    settings.timeout_ms = TIMEOUT_MS;
    settings.threads = 1;
    if (engine_open_embedded(vfs, &settings, false, &engine, &err) ||
        engine->ops->session_open(engine, SCOPE_SESSION, &session, &err))
        abort();
    for (const char *at = (const char *)data, *end = at + size; at < end;) {
        const char *stop = memmem(at, end - at, ";\n", 2);
        run_statement(engine, session, (struct text){ at, (stop ? stop : end) - at });
        at = stop ? stop + 2 : end;
    }
    engine->ops->session_close(session);
    engine->ops->close(engine);
    if (vfs->ops->list(vfs, remove_file, vfs, &err))
        abort();
    return 0;
}
