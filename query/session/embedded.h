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
/* Lowers the limits that the engine's own have since gone below. */
struct settings embedded_within_limits(struct embedded *engine, struct settings settings);
struct runtime embedded_runtime(struct embedded *engine, const struct settings *settings);

/* Gives the job what is left of statement_timeout, unless it has a deadline already. Returns the
 * deadline to put back afterwards: time between fetches does not count. */
static inline int64_t start_timer(struct job *job, const struct settings *settings,
                                  int64_t spent_ns)
{
    int64_t outer_ns = job->deadline_ns;

    if (settings->timeout_ms && !outer_ns)
        job->deadline_ns = runtime_clock_ns() + settings->timeout_ms * 1000000 - spent_ns;
    return outer_ns;
}

/* Runs CREATE VIEW or DROP VIEW. */
int embedded_set_views(struct embedded *engine, const struct statement *statement,
                       struct error *err) MUST_CHECK;

/* Runs a SET statement on the engine's own settings. */
int embedded_set(struct embedded *engine, const struct statement *set, struct error *err)
    MUST_CHECK;
/* Runs it on a copy of them, which may not exceed the engine's limits. */
int embedded_set_copy(struct embedded *engine, const struct statement *set,
                      struct settings *settings, struct error *err) MUST_CHECK;
