/* store_state.h: an open store, as the rest of store/table sees it. */
#pragma once

#include "store/table/segment_file.h"
#include "store/table/state.h"

struct transaction {
    struct store *store;
    struct state *draft; /* NULL until something changes */
};

struct store {
    struct file_set files;
    bool read_only;

    pthread_mutex_t current_lock; /* held just to swap `current` or to take a reference */
    struct state *current;

    pthread_mutex_t commit_lock; /* held by the open transaction; covers what follows */
    struct transaction transaction;
    uint64_t last_stage;
    /* The states of failed commits whose manifests may be on disk, held to keep their files. */
    struct state *doubtful;
};

static inline int store_check_writable(const struct store *store, struct error *err)
{
    return store->read_only ? error_set(err, -EROFS, "the database is read-only") : 0;
}

/* Makes `draft` durable, unless the store is read-only, and then current. Takes over the caller's
 * reference. The caller holds the commit lock, or has the store to itself. */
int store_publish(struct store *store, struct state *draft, struct error *err) MUST_CHECK;
