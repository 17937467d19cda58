/* store_state.h: an open store, as the rest of store/table sees it.
 *
 * Locks are taken in this order: a claim, manifest_lock, lock, current_lock.
 */
#pragma once

#include "store/table/commit_log.h"

struct transaction {
    struct store *store;
    struct state *base;
    struct state *draft; /* NULL until something changes */
    struct arena arena;
    struct table *indexed; /* borrowed; see transaction_use_indexes() */

    size_t claim_count; /* while there are any, the transaction is among the store's claimants */
    const char **claims;
    LIST_ENTRY(transaction) link;

    bool builds_on_head;    /* on commits that may yet fail; if so it must fail too */
    uint64_t failure_count; /* the store's, when it began to */
};

/* A commit that waits for its sync. */
struct waiter {
    struct waiter *next;
    struct error *err;
    bool is_done;
    int rc;
};

struct maintenance {
    pthread_t thread;
    pthread_cond_t wake;
    bool is_started, is_stopping, has_ended;
    bool has_work; /* a commit has come since the thread last looked */
    struct job job;
};

struct store {
    struct file_set files;
    struct store_options options;
    struct runtime runtime;     /* for the store's own work, on one thread */
    atomic_uint_fast64_t clock; /* the last version or table id given out */
    atomic_uint_fast64_t trash_seconds;
    bool manifest_is_worn, log_is_worn; /* opening found one of two copies damaged */

    pthread_mutex_t current_lock; /* held just to swap `current` or to take a reference */
    struct state *current;        /* the last durable state; changes under `lock` too */

    pthread_mutex_t manifest_lock; /* held from writing a manifest until `lock` shows it */
    /* The states of failed commits that may be on disk, held to keep their files. */
    struct state *doubtful;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t flushed, unclaimed;
    LIST_HEAD(, transaction) claimants;
    struct state *head;     /* `current`, and then the commits that wait */
    struct buffer pending;  /* the records of those that no flush has taken yet */
    struct waiter *waiters; /* likewise */
    bool is_flushing;
    uint64_t failure_count; /* of flushes */
    struct error last_failure;

    struct vfs_file *log_file; /* NULL until there is a log; only the flusher uses it */
    struct log_mark log;       /* as in the last durable manifest */
    uint64_t log_end;          /* the position after `current` */
    bool needs_manifest;       /* the disk may not be as `current` and `log` say */

    struct maintenance maintenance;
};

static inline int store_check_writable(const struct store *store, struct error *err)
{
    return store->options.read_only ? error_set(err, -EROFS, "the database is read-only") : 0;
}

/* commit.c */

/* With `lock` held: makes the changes to `head`, and queues the waiter. */
int store_enqueue(struct store *store, const struct change *changes, size_t count,
                  struct waiter *waiter, struct error *err) MUST_CHECK;
/* With `lock` held, which it lets go of meanwhile: waits until the commit is durable or fails. */
int store_await(struct store *store, struct waiter *waiter) MUST_CHECK;
/* Writes `current` as the manifest, which frees the log. */
int store_checkpoint(struct store *store, struct error *err) MUST_CHECK;
/* With manifest_lock held, once a manifest is durable and so no other state can come back. */
void store_settle_doubts(struct store *store);

/* transaction.c */

/* Puts a table in the draft as a new version. Takes over the reference, even when it fails. */
int transaction_install(struct transaction *transaction, struct table *table, bool only_extends,
                        struct error *err) MUST_CHECK;
/* Likewise, for a table with the same rows and versions. */
int transaction_substitute(struct transaction *transaction, struct table *table, struct error *err)
    MUST_CHECK;
/* Gives a table that nobody else has yet a new version. */
void store_stamp(struct store *store, struct table *table, bool only_extends);
/* Turns the draft's stages into tables, oldest first. */
int transaction_publish_stages(struct transaction *transaction, struct error *err) MUST_CHECK;

/* maintenance.c */

/* With `lock` held. */
void maintenance_wake(struct store *store);
/* Lets the thread finish what it can in a moment, and ends it. */
void maintenance_stop(struct store *store);
/* Removes from the draft the trash that has had its time. Sets `*next` to when more will have. */
int trash_expire(struct transaction *transaction, time_t *next, struct error *err) MUST_CHECK;
