/* store.c: opening with recovery, and closing. */
#include "store/table/manifest.h"
#include "store/table/store_state.h"

struct snapshot *store_snapshot(struct store *store)
{
    pthread_mutex_lock(&store->current_lock);
    struct state *state = state_ref(store->current);
    pthread_mutex_unlock(&store->current_lock);
    return &state->snapshot;
}

size_t store_cache_bytes(struct store *store)
{
    return store->files.cache.size_bytes;
}

static int refuse_data(void *context, const char *name, struct error *err)
{
    (void)context;
    uint64_t number;
    if (segment_file_parse_name(name, &number) || strcmp(name, LOG_NAME) == 0)
        return wire_damaged(err, MANIFEST_NAME, "it is missing, though there is data");
    return 0;
}

/* The manifest is written before any other file, so that losing it cannot pass for emptiness. */
static int start_empty(struct store *store, const struct state *state, struct error *err)
{
    struct vfs *vfs = store->files.vfs;
    bool in_doubt;
    TRY(vfs->ops->list(vfs, refuse_data, NULL, err));
    if (store->options.read_only)
        return 0;
    return manifest_write(vfs, &store->files, state, &store->log, &in_doubt, err);
}

static int read_state(struct store *store, struct replay *replay, struct error *err)
{
    struct vfs *vfs = store->files.vfs;
    int rc = manifest_read(replay, &store->log, &store->manifest_is_worn, err);
    if (rc == -ENOENT)
        return start_empty(store, replay->state, err);
    if (rc || !store->log.sector_count)
        return rc;

    rc = vfs->ops->open(vfs, LOG_NAME, store->options.read_only ? VFS_READ : VFS_UPDATE,
                        &store->log_file, err);
    if (rc)
        return rc == -ENOENT ? wire_damaged(err, LOG_NAME, "it is missing") : rc;
    return log_replay(store->log_file, &store->log, replay, &store->log_end, &store->log_is_worn,
                      err);
}

struct sweep {
    struct vfs *vfs;
    struct file_list used;
};

static int remove_if_unused(void *context, const char *name, struct error *err)
{
    struct sweep *sweep = context;
    uint64_t number;
    size_t index;
    bool unused = segment_file_parse_name(name, &number)
                      ? !file_list_locate(&sweep->used, number, &index)
                      : strcmp(name, MANIFEST_DRAFT_NAME) == 0;
    return unused ? sweep->vfs->ops->remove(sweep->vfs, name, err) : 0;
}

static int remove_unused_files(struct store *store, struct error *err)
{
    /* The last process may have died before its last commit was durable, and the state before that
     * may use other files. */
    struct sweep sweep = { .vfs = store->files.vfs };
    if (store->log_end != store->log.start)
        TRY(sweep.vfs->ops->sync(sweep.vfs, store->log_file, err));
    TRY(sweep.vfs->ops->sync_directory(sweep.vfs, err));

    struct arena arena;
    arena_init(&arena, store->files.budget);
    int rc = manifest_list_files(store->current, &arena, &sweep.used, err);
    if (!rc)
        rc = sweep.vfs->ops->list(sweep.vfs, remove_if_unused, &sweep, err);
    arena_fini(&arena);
    return rc;
}

/* Publishes the stages and empties the old trash, in memory. The state on disk leads to the same
 * at the next opening, and is held in doubt until a manifest replaces it. */
static int finish_recovery(struct store *store, struct error *err)
{
    struct transaction transaction = { .store = store, .base = store->current };
    time_t next;

    arena_init(&transaction.arena, store->files.budget);
    int rc = transaction_publish_stages(&transaction, err);
    if (!rc && !store->options.read_only)
        rc = trash_expire(&transaction, &next, err);
    arena_fini(&transaction.arena);
    if (rc || !transaction.draft) {
        state_unref(transaction.draft);
        return rc;
    }
    transaction.draft->snapshot.version = ++store->clock;
    store->doubtful = store->current;
    store->current = transaction.draft;
    return 0;
}

static int recover(struct store *store, struct error *err)
{
    struct replay replay;
    int rc = replay_init(&replay, &store->files, err);
    if (!rc && !(rc = read_state(store, &replay, err)))
        store->current = state_ref(replay.state);
    replay_fini(&replay);
    TRY(rc);

    store->clock = store->current->snapshot.version;
    if (!store->options.read_only)
        TRY(remove_unused_files(store, err));
    TRY(finish_recovery(store, err));
    store->head = state_ref(store->current);
    if (store->options.read_only)
        return 0;

    /* A frame whose sync failed can still be read, so what was replayed is written afresh. If the
     * disk is full the store opens all the same, and its first commit tries again. */
    store->files.removes_files = true;
    store->needs_manifest =
        store->doubtful || store->manifest_is_worn || store->log_end != store->log.start;
    rc = store->needs_manifest ? store_checkpoint(store, err) : 0;
    return rc == -ENOSPC || rc == -EDQUOT ? 0 : rc;
}

static void store_destroy(struct store *store)
{
    store->files.removes_files = false;
    store_settle_doubts(store);
    state_unref(store->head);
    state_unref(store->current);
    for (size_t i = 0; i < COUNT_OF(store->files.nulls); i++)
        segment_unref(store->files.nulls[i]);
    if (store->log_file)
        store->files.vfs->ops->close(store->files.vfs, store->log_file);
    buffer_fini(&store->pending);
    file_set_fini(&store->files);
    memory_free(store);
}

int store_open_with(struct vfs *vfs, struct budget *budget, const struct store_options *options,
                    struct store **out, struct error *err)
{
    struct store *store = memory_alloc(budget, sizeof *store);
    if (!store)
        return error_memory(err);
    *store = (struct store){ .options = *options,
                             .runtime = { .budget = budget, .threads = 1, .isa = isa_best() },
                             .trash_seconds = options->trash_seconds,
                             .current_lock = PTHREAD_MUTEX_INITIALIZER,
                             .manifest_lock = PTHREAD_MUTEX_INITIALIZER,
                             .lock = PTHREAD_MUTEX_INITIALIZER,
                             .flushed = PTHREAD_COND_INITIALIZER,
                             .unclaimed = PTHREAD_COND_INITIALIZER,
                             .maintenance.wake = PTHREAD_COND_INITIALIZER };
    file_set_init(&store->files, vfs, budget);
    buffer_init(&store->pending, budget);

    int rc = recover(store, err);
    if (rc)
        store_destroy(store);
    else
        *out = store;
    return rc;
}

void store_close(struct store *store)
{
    struct transaction *transaction;
    struct error ignored; /* whatever was committed is durable without any of this */

    if (!store)
        return;
    maintenance_stop(store);
    /* An empty commit clears away what a failed one has left on disk. */
    if (transaction_begin(store, &transaction, &ignored) == 0 &&
        transaction_commit(transaction, &ignored) == 0 && store->log_end != store->log.start)
        (void)!store_checkpoint(store, &ignored);
    store_destroy(store);
}
