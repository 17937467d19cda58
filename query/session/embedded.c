#include "query/session/embedded.h"

#include <stdlib.h>

#include "query/session/catalogue.h"
#include "query/session/load.h"
#include "query/session/query.h"
#include "query/session/session.h"

enum { RESERVE_BYTES = 1 << 20 };

struct settings embedded_settings(struct embedded *engine)
{
    pthread_mutex_lock(&engine->lock);
    struct settings settings = engine->settings;
    pthread_mutex_unlock(&engine->lock);
    return settings;
}

struct runtime embedded_runtime(struct embedded *engine, const struct settings *settings)
{
    return (struct runtime){ &engine->budget, engine->pool, settings->threads, settings->simd,
                             engine->vfs };
}

static int apply_set(const struct statement *set, struct settings *settings,
                     const struct settings *defaults, struct error *err)
{
    if (set->set.value)
        return settings_set(settings, set->set.key, set->set.value, err);
    return settings_reset(settings, set->set.key, defaults, err);
}

int embedded_set(struct embedded *engine, const struct statement *set, struct error *err)
{
    pthread_mutex_lock(&engine->lock);
    int rc = apply_set(set, &engine->settings, &engine->initial_settings, err);
    engine->settings_version++;
    engine->budget.limit_bytes = engine->settings.memory_limit;
    pool_set_threads(engine->pool, engine->settings.threads);
    store_set_trash_seconds(engine->store, engine->settings.trash_seconds);
    pthread_mutex_unlock(&engine->lock);
    return rc;
}

struct settings embedded_within_limits(struct embedded *engine, struct settings settings)
{
    struct settings shared = embedded_settings(engine);

    settings.memory_limit = MIN(settings.memory_limit, shared.memory_limit);
    settings.scan_quota = MIN(settings.scan_quota, shared.scan_quota);
    settings.trash_seconds = shared.trash_seconds;
    if (shared.timeout_ms && (!settings.timeout_ms || settings.timeout_ms > shared.timeout_ms))
        settings.timeout_ms = shared.timeout_ms;
    return settings;
}

int embedded_set_copy(struct embedded *engine, const struct statement *set,
                      struct settings *settings, struct error *err)
{
    struct settings shared = embedded_settings(engine),
                    changed = embedded_within_limits(engine, *settings);

    TRY(apply_set(set, &changed, &shared, err));
    TRY(settings_check_within(&changed, &shared, err));
    *settings = changed;
    return 0;
}

static int view_set(struct engine *base, const char *name, const struct text *sql,
                    struct error *err)
{
    return views_set(&embedded_of(base)->views, name, sql, err);
}

int embedded_set_views(struct embedded *engine, const struct statement *statement,
                       struct error *err)
{
    struct view_keeper keeper = engine->engine.keeper;
    const char *sql = statement->set_views.sql;
    const struct text *text = sql ? &(struct text){ sql, strlen(sql) } : NULL;

    for (size_t i = 0; i < statement->set_views.count; i++) {
        const char *name = statement->set_views.names[i];
        TRY(keeper.keep ? keeper.keep(keeper.context, name, text, err)
                        : views_set(&engine->views, name, text, err));
    }
    return 0;
}

static void close_engine(struct engine *base)
{
    struct embedded *engine = embedded_of(base);

    pool_destroy(engine->pool);
    if (engine->store)
        store_close(engine->store);
    views_fini(&engine->views);
    free(engine);
}

static void status(struct engine *base, struct engine_status *out)
{
    struct embedded *engine = embedded_of(base);
    struct snapshot *snapshot = store_snapshot(engine->store);

    pthread_mutex_lock(&engine->lock);
    out->settings = engine->settings;
    out->generation = snapshot->version + engine->settings_version + engine->views.version;
    pthread_mutex_unlock(&engine->lock);
    out->runtime = embedded_runtime(engine, &out->settings);
    out->cache_bytes = store_cache_bytes(engine->store);
    snapshot_unref(snapshot);
}

static int backup(struct engine *base, struct vfs *to, struct job *job, struct error *err)
{
    return store_backup(embedded_of(base)->store, to, job, err);
}

static int check(struct engine *base, struct job *job, engine_damage_visitor *visit, void *context,
                 struct error *err)
{
    return store_check(embedded_of(base)->store, job, visit, context, err);
}

static int load_open(struct engine *base, const struct load_request *request, struct job *job,
                     struct load **out, struct error *err)
{
    struct embedded *engine = embedded_of(base);
    struct settings settings = embedded_settings(engine);
    struct runtime runtime = embedded_runtime(engine, &settings);

    return load_create(engine->store, engine->vfs, &runtime, request, job, out, err);
}

static const struct engine_ops embedded_ops = {
    .close = close_engine,
    .status = status,
    .table_list = catalogue_list,
    .table_open = catalogue_open,
    .table_storage = catalogue_storage,
    .table_drop = catalogue_drop,
    .table_rename = catalogue_rename,
    .trash_list = catalogue_list_trash,
    .trash_open = catalogue_open_trash,
    .trash_restore = catalogue_restore,
    .trash_purge = catalogue_purge,
    .backup = backup,
    .check = check,
    .view_set = view_set,
    .session_open = session_create,
    .session_close = session_destroy,
    .session_execute = session_execute,
    .session_run = session_run,
    .session_describe = session_describe,
    .query_open = query_open_file,
    .query_close = query_destroy,
    .query_fetch = query_fetch,
    .query_is_current = query_is_current,
    .query_explain = query_explain,
    .query_profile = query_profile,
    .load_open = load_open,
    .load_write = load_write,
    .load_checkpoint = load_checkpoint,
    .load_commit = load_commit,
    .load_report = load_report,
    .load_close = load_destroy,
};

int engine_open_embedded(struct vfs *vfs, const struct settings *settings, bool read_only,
                         struct engine **out, struct error *err)
{
    struct embedded *engine = calloc(1, sizeof *engine);
    if (!engine)
        return error_memory(err);

    engine->engine.ops = &embedded_ops;
    engine->vfs = vfs;
    engine->settings = engine->initial_settings = *settings;
    pthread_mutex_init(&engine->lock, NULL);
    views_init(&engine->views);
    budget_init(&engine->budget, NULL, settings->memory_limit);
    budget_init(&engine->reserve, NULL, RESERVE_BYTES);
    int rc = pool_create(&engine->pool, err);
    struct store_options options = { read_only, .maintains = true,
                                     .trash_seconds = settings->trash_seconds };
    if (!rc)
        rc = store_open_with(vfs, &engine->budget, &options, &engine->store, err);
    if (rc) {
        close_engine(&engine->engine);
        return rc;
    }
    pool_set_threads(engine->pool, settings->threads);
    *out = &engine->engine;
    return 0;
}
