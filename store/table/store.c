/* store.c: opening with recovery, publishing a state, and closing. */
#include "store/table/manifest.h"
#include "store/table/store_state.h"

/* Once a manifest is durable, no other can come back. */
static void settle_doubts(struct store *store)
{
    while (store->doubtful) {
        struct state *state = store->doubtful;
        store->doubtful = state->next;
        state_unref(state);
    }
}

/* Tries to put the current manifest back, so that a commit that was refused never appears. */
static void undo(struct store *store, struct state *draft)
{
    draft->next = store->doubtful;
    store->doubtful = draft;

    bool in_doubt;
    struct error ignored; /* the caller reports the first failure */
    if (manifest_write(&store->files, store->current, &in_doubt, &ignored) == 0)
        settle_doubts(store);
}

int store_publish(struct store *store, struct state *draft, struct error *err)
{
    bool in_doubt = false;
    int rc = store->read_only ? 0 : manifest_write(&store->files, draft, &in_doubt, err);
    if (rc) {
        if (in_doubt)
            undo(store, draft);
        else
            state_unref(draft);
        return rc;
    }

    pthread_mutex_lock(&store->current_lock);
    struct state *old = store->current;
    store->current = draft;
    pthread_mutex_unlock(&store->current_lock);
    state_unref(old);
    settle_doubts(store);
    return 0;
}

struct snapshot *store_snapshot(struct store *store)
{
    pthread_mutex_lock(&store->current_lock);
    struct state *state = store->current;
    atomic_fetch_add(&state->references, 1);
    pthread_mutex_unlock(&store->current_lock);
    return &state->snapshot;
}

size_t store_cache_bytes(struct store *store)
{
    return store->files.cache.size_bytes;
}

static int refuse_segment(void *context, const char *name, struct error *err)
{
    (void)context;
    uint64_t number;
    if (segment_file_parse_name(name, &number))
        return wire_damaged(err, MANIFEST_NAME, "it is missing, though there are segments");
    return 0;
}

/* The manifest is written before any segment, so that losing it cannot pass for emptiness. */
static int start_empty(struct store *store, struct error *err)
{
    struct vfs *vfs = store->files.vfs;
    TRY(vfs->ops->list(vfs, refuse_segment, NULL, err));
    TRY(state_create(store->files.budget, &store->current, err));
    bool in_doubt;
    return store->read_only ? 0 : manifest_write(&store->files, store->current, &in_doubt, err);
}

struct sweep {
    struct vfs *vfs;
    struct file_list used;
};

static int remove_if_unused(void *context, const char *name, struct error *err)
{
    struct sweep *sweep = context;
    uint64_t number;
    bool unused = segment_file_parse_name(name, &number) ? !manifest_find_file(&sweep->used, number)
                                                         : strcmp(name, MANIFEST_DRAFT_NAME) == 0;
    return unused ? sweep->vfs->ops->remove(sweep->vfs, name, err) : 0;
}

static int remove_unused_files(struct store *store, struct error *err)
{
    /* The last process may have died before its manifest was durable, and the one before it may
     * name other files. */
    struct sweep sweep = { .vfs = store->files.vfs };
    TRY(sweep.vfs->ops->sync_directory(sweep.vfs, err));

    struct arena arena;
    arena_init(&arena, store->files.budget);
    int rc = manifest_list_files(store->current, &arena, &sweep.used, err);
    if (!rc)
        rc = sweep.vfs->ops->list(sweep.vfs, remove_if_unused, &sweep, err);
    arena_fini(&arena);
    return rc;
}

static int publish_stages(struct store *store, struct error *err)
{
    const struct state *current = store->current;
    if (current->stage_count == 0)
        return 0;

    struct state *draft;
    TRY(state_follow(current, &draft, err));
    for (size_t i = 0; i < current->stage_count; i++) {
        state_remove_stage(draft, current->stages[i].number);
        int rc = state_put(draft, &current->stages[i].table->contents, err);
        if (rc) {
            state_unref(draft);
            return rc;
        }
    }
    return store_publish(store, draft, err);
}

static int recover(struct store *store, struct error *err)
{
    int rc = manifest_read(&store->files, &store->current, err);
    if (rc == -ENOENT)
        rc = start_empty(store, err);
    else if (!rc && !store->read_only)
        rc = remove_unused_files(store, err);
    if (rc)
        return rc;

    store->files.removes_files = !store->read_only;
    return publish_stages(store, err);
}

static void store_destroy(struct store *store)
{
    store->files.removes_files = false;
    settle_doubts(store);
    state_unref(store->current);
    file_set_fini(&store->files);
    memory_free(store);
}

int store_open(struct vfs *vfs, struct budget *budget, bool read_only, struct store **out,
               struct error *err)
{
    struct store *store = memory_alloc(budget, sizeof *store);
    if (!store)
        return error_memory(err);
    *store = (struct store){ .read_only = read_only,
                             .current_lock = PTHREAD_MUTEX_INITIALIZER,
                             .commit_lock = PTHREAD_MUTEX_INITIALIZER };
    file_set_init(&store->files, vfs, budget);

    int rc = recover(store, err);
    if (rc)
        store_destroy(store);
    else
        *out = store;
    return rc;
}

/* Whether a failed commit has left something on disk that the next opening should not find. */
static bool is_unsettled(const struct store *store)
{
    for (size_t i = 0; i < store->current->stage_count; i++)
        if (store->current->stages[i].withdrawn)
            return true;
    return store->doubtful != NULL;
}

void store_close(struct store *store)
{
    if (!store)
        return;
    struct state *draft;
    struct error ignored; /* this is a second try, and the first was reported */
    if (is_unsettled(store) && state_follow(store->current, &draft, &ignored) == 0)
        (void)!store_publish(store, draft, &ignored);
    store_destroy(store);
}
