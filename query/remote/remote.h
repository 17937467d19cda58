/* remote.h: the engine whose tables and queries are on a PostgreSQL server, as its files see it. */
#pragma once

#include "query/session/embedded.h"

enum server_kind { SERVER_POSTGRESQL, SERVER_GREENPLUM, SERVER_CITUS };

enum { REMOTE_KEPT_TABLES = 8 };

struct remote {
    struct engine engine;
    /* Has the settings, memory, threads and saved queries. It never has a table. */
    struct embedded *local;
    struct vfs *vfs, *local_vfs;
    char *address;
    bool read_only;
    enum server_kind kind;
    /* Counts this process's changes and lost connections. A server's snapshot does not show a
     * change that it has only passed on to other servers. */
    atomic_uint_fast64_t changes;

    pthread_mutex_t lock; /* guards the rest */
    struct link *idle;
    size_t idle_count;
    struct table_rows *tables[REMOTE_KEPT_TABLES]; /* the last opened first */
    uint64_t last_version;
};

static inline struct remote *remote_of(struct engine *engine)
{
    return CONTAINER_OF(engine, struct remote, engine);
}

static inline struct runtime remote_runtime(struct remote *remote)
{
    struct settings settings = embedded_settings(remote->local);

    return embedded_runtime(remote->local, &settings);
}

static inline int remote_check_writable(const struct remote *remote, struct error *err)
{
    return remote->read_only ? error_set(err, -EROFS, "the database is read-only") : 0;
}
