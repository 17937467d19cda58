/* Parses, binds and plans any bytes as a query file, over two small tables. Nothing is run. */
#include <fcntl.h>
#include <stdlib.h>

#include "query/engine.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void execute(struct engine *engine, const char *sql)
{
    struct session *session;
    struct query *query;
    struct error err;

    if (engine->ops->session_open(engine, SCOPE_SESSION, &session, &err) ||
        engine->ops->session_execute(session, (struct text){ sql, strlen(sql) }, 1,
                                     &(struct job){ 0 }, &query, &err))
        abort();
    engine->ops->session_close(session);
}

/* The store is made in the current directory, which is the run's own. */
static struct engine *open_engine(void)
{
    char path[] = "store-XXXXXX";
    struct settings settings;
    struct engine *engine;
    struct vfs *vfs;
    struct error err;

    settings_init(&settings);
    settings.memory_limit = 256 << 20;
    settings.threads = 1;
    if (!mkdtemp(path) || vfs_open_directory(AT_FDCWD, path, &vfs, &err) ||
        engine_open_embedded(vfs, &settings, false, &engine, &err))
        abort();
    execute(engine, "create table t (a integer, b text, c numeric(9,2), d date, e float8)");
    execute(engine, "create table u (a bigint, f boolean, g timestamp, h interval)");
    execute(engine, "insert into t values (1, 'x', 1.5, '2024-01-01', 0.1), (2, null, 0, null, 7)");
    return engine;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct budget unlimited = { .limit_bytes = SIZE_MAX };
    static struct engine *engine;
    struct buffer sql, plan;
    struct query *query;
    struct error err;

    if (!engine)
        engine = open_engine();
    buffer_init(&sql, &unlimited);
    buffer_init(&plan, &unlimited);
    buffer_append(&sql, data, size);
    int rc = engine->ops->query_open(engine, (struct text){ sql.data, sql.size }, &query, &err);
    if (!rc) {
        rc = engine->ops->query_explain(query, &plan, &err);
        engine->ops->query_close(query);
    }
    if (rc && (rc == -EIO || !*err.message))
        abort();
    buffer_fini(&plan);
    buffer_fini(&sql);
    return 0;
}
