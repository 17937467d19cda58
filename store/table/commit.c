/* commit.c: group commit.
 *
 * A commit moves `head` on and adds its records to `pending`. Whoever then finds no flush under way
 * writes all that is pending as one frame, or as a whole manifest if the log cannot take it. If
 * that fails, so does every commit that waits, since each built on the one before.
 */
#include "store/table/manifest.h"
#include "store/table/store_state.h"
#include "store/table/table_state.h"

enum {
    USUAL_LOG_SECTORS = 512,
    /* A larger frame would bring the next manifest so near that it may as well be written now. */
    FRAME_MAX_SHARE = 4,
};

static int apply(struct state *draft, struct change change, struct buffer *records,
                 struct error *err)
{
    change.before = state_find(draft, change.shelf, change.name);
    if (change.shelf == SHELF_TABLES && (!change.before || !change.after))
        draft->snapshot.names_version = draft->snapshot.version;
    record_put_change(records, &change);
    if (change.after)
        return state_put(draft, change.shelf, table_ref(change.after), err);
    state_remove(draft, change.shelf, change.name);
    return 0;
}

static int apply_all(struct store *store, struct state *draft, const struct change *changes,
                     size_t count, struct error *err)
{
    draft->snapshot.version = ++store->clock;
    record_put_counters(&store->pending, &store->files, draft->snapshot.version);
    for (size_t i = 0; i < count; i++)
        TRY(apply(draft, changes[i], &store->pending, err));

    const struct table_list *stages = &draft->shelves[SHELF_STAGES];
    for (size_t i = stages->count; i-- > 0;)
        if (*table_withdrawn(stages->tables[i]))
            TRY(apply(draft, (struct change){ SHELF_STAGES, stages->tables[i]->contents.name },
                      &store->pending, err));
    return buffer_check(&store->pending, err);
}

static bool is_settled(const struct store *store)
{
    const struct table_list *stages = &store->head->shelves[SHELF_STAGES];
    for (size_t i = 0; i < stages->count; i++)
        if (*table_withdrawn(stages->tables[i]))
            return false;
    return store->head == store->current && !store->needs_manifest;
}

int store_enqueue(struct store *store, const struct change *changes, size_t count,
                  struct waiter *waiter, struct error *err)
{
    *waiter = (struct waiter){ store->waiters, err, .is_done = count == 0 && is_settled(store) };
    if (waiter->is_done)
        return 0;

    struct state *draft;
    size_t pending_bytes = store->pending.size;
    TRY(state_copy(store->head, &draft, err));
    int rc = apply_all(store, draft, changes, count, err);
    if (rc) {
        store->pending.size = pending_bytes;
        store->pending.failed = false;
        state_unref(draft);
        return rc;
    }
    state_unref(store->head);
    store->head = draft;
    store->waiters = waiter;
    return 0;
}

void store_settle_doubts(struct store *store)
{
    while (store->doubtful) {
        struct state *state = store->doubtful;
        store->doubtful = state->next;
        state_unref(state);
    }
}

/* With manifest_lock held: makes `state` all that the disk holds, with the log empty from `end`. */
static int write_manifest(struct store *store, const struct state *state, uint64_t end,
                          bool *in_doubt, struct error *err)
{
    struct log_mark mark = store->log;
    mark.start = end;
    TRY(manifest_write(store->files.vfs, &store->files, state, &mark, in_doubt, err));

    pthread_mutex_lock(&store->lock);
    store->log.start = end;
    store->needs_manifest = false;
    pthread_mutex_unlock(&store->lock);
    store_settle_doubts(store);
    return 0;
}

static int checkpoint(struct store *store, struct error *err)
{
    pthread_mutex_lock(&store->lock);
    struct state *state = state_ref(store->current);
    uint64_t end = store->log_end;
    pthread_mutex_unlock(&store->lock);

    bool in_doubt; /* does not matter: either manifest leads to `state` */
    int rc = write_manifest(store, state, end, &in_doubt, err);
    state_unref(state);
    return rc;
}

int store_checkpoint(struct store *store, struct error *err)
{
    pthread_mutex_lock(&store->manifest_lock);
    int rc = checkpoint(store, err);
    pthread_mutex_unlock(&store->manifest_lock);
    return rc;
}

/* One write and sync of all that was pending. */
struct flush {
    struct state *state;
    struct buffer records;
    struct waiter *waiters;
    struct log_mark log;
    uint64_t position, sector_count; /* of its frame; there is none if it writes a manifest */
    bool holds_manifest_lock;
    struct error err;
};

/* With manifest_lock held: tries to put `current` back, so that a refused commit never appears. */
static void undo(struct store *store, struct flush *flush)
{
    flush->state->next = store->doubtful;
    store->doubtful = state_ref(flush->state);

    pthread_mutex_lock(&store->lock);
    store->log_end += flush->sector_count;
    store->needs_manifest = true;
    pthread_mutex_unlock(&store->lock);

    struct error ignored; /* the first failure is the one to report */
    (void)!checkpoint(store, &ignored);
}

static int need_log(struct store *store, struct error *err)
{
    struct log_mark mark;
    if (store->log_file)
        return 0;
    TRY(log_create(&store->files,
                   store->options.log_sectors ? store->options.log_sectors : USUAL_LOG_SECTORS,
                   &mark, &store->log_file, err));
    pthread_mutex_lock(&store->lock);
    store->log = mark;
    store->needs_manifest = true;
    pthread_mutex_unlock(&store->lock);
    return 0;
}

static int write_flush(struct store *store, struct flush *flush)
{
    int rc = 0;
    if (flush->sector_count && !(rc = log_write(&store->files, store->log_file, &flush->log,
                                                flush->position, &flush->records, &flush->err)))
        return 0;

    pthread_mutex_lock(&store->manifest_lock);
    flush->holds_manifest_lock = true;
    bool in_doubt = rc != 0;
    if (!rc && !(rc = need_log(store, &flush->err)))
        rc = write_manifest(store, flush->state, flush->position, &in_doubt, &flush->err);
    if (rc && in_doubt)
        undo(store, flush);
    return rc;
}

static void release(struct waiter *waiters, int rc, const struct error *err)
{
    for (struct waiter *waiter = waiters; waiter; waiter = waiter->next) {
        if ((waiter->rc = rc))
            *waiter->err = *err;
        waiter->is_done = true;
    }
}

/* Returns the state that has been given up. */
static struct state *conclude(struct store *store, struct flush *flush, int rc)
{
    struct state *old = rc ? store->head : store->current;
    if (rc) {
        release(store->waiters, rc, &flush->err);
        store->waiters = NULL;
        buffer_fini(&store->pending);
        buffer_init(&store->pending, store->files.budget);
        store->head = state_ref(store->current);
        store->failure_count++;
        store->last_failure = flush->err;
    } else {
        pthread_mutex_lock(&store->current_lock);
        store->current = state_ref(flush->state);
        pthread_mutex_unlock(&store->current_lock);
        store->log_end += flush->sector_count;
        maintenance_wake(store);
    }
    release(flush->waiters, rc, &flush->err);
    store->is_flushing = false;
    pthread_cond_broadcast(&store->flushed);
    return old;
}

static void flush_pending(struct store *store)
{
    struct flush flush = { state_ref(store->head), store->pending, store->waiters, store->log,
                           store->log_end };
    uint64_t sectors = log_frame_sectors(flush.records.size);
    if (!store->needs_manifest && sectors <= flush.log.sector_count / FRAME_MAX_SHARE &&
        flush.position + sectors <= flush.log.start + flush.log.sector_count)
        flush.sector_count = sectors;
    buffer_init(&store->pending, store->files.budget);
    store->waiters = NULL;
    store->is_flushing = true;
    pthread_mutex_unlock(&store->lock);

    int rc = write_flush(store, &flush);

    pthread_mutex_lock(&store->lock);
    struct state *old = conclude(store, &flush, rc);
    pthread_mutex_unlock(&store->lock);
    if (flush.holds_manifest_lock)
        pthread_mutex_unlock(&store->manifest_lock);
    buffer_fini(&flush.records);
    state_unref(flush.state);
    state_unref(old); /* may remove files, so not under the lock */
    pthread_mutex_lock(&store->lock);
}

int store_await(struct store *store, struct waiter *waiter)
{
    while (!waiter->is_done) {
        if (store->is_flushing)
            pthread_cond_wait(&store->flushed, &store->lock);
        else
            flush_pending(store);
    }
    return waiter->rc;
}
