/* embedded.h: the engine that runs in this process, as its own files see it. */
#pragma once

#include <pthread.h>

#include "query/engine.h"
#include "query/sql/statement.h"

struct embedded {
    struct engine engine;
    struct vfs *vfs;
    struct budget budget;
    struct budget reserve; /* outside the limit, so that a SET can raise one that is full */
    struct pool *pool;
    struct store *store;
    struct views views;
    struct settings initial_settings;

    pthread_mutex_t lock; /* guards the rest */
    struct settings settings;
    uint64_t settings_version;
};

static inline struct embedded *embedded_of(struct engine *engine)
{
    return CONTAINER_OF(engine, struct embedded, engine);
}

struct settings embedded_settings(struct embedded *engine);
struct runtime embedded_runtime(struct embedded *engine, const struct settings *settings);

/* Runs CREATE VIEW or DROP VIEW. */
int embedded_set_views(struct embedded *engine, const struct statement *statement,
                       struct error *err) MUST_CHECK;

/* Runs a SET statement on the engine's own settings. */
int embedded_set(struct embedded *engine, const struct statement *set, struct error *err)
    MUST_CHECK;
/* Runs it on a copy of them, which may not exceed the engine's limits. */
int embedded_set_copy(struct embedded *engine, const struct statement *set,
                      struct settings *settings, struct error *err) MUST_CHECK;
