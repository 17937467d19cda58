/* maintenance.c: the thread that trims the log, empties the trash and compacts.
 *
 * Nothing here is needed for a commit to be durable or a read to be right, so a failure only puts
 * the work off. Damage that it meets is reported by whoever reads that table.
 */
#include <signal.h>

#include "store/table/compaction.h"
#include "store/table/store_state.h"

enum {
    NS_PER_SECOND = 1000000000,
    ROUND_PAUSE_NS = NS_PER_SECOND / 5,
    IDLE_SECONDS = 1, /* a table is idle once it has not changed for more than this */
    RETRY_SECONDS = 30,
    LONGEST_SLEEP_SECONDS = 3600, /* since the time of day may jump */
    CLOSING_SECONDS = 2,
};

int trash_expire(struct transaction *transaction, time_t *next, struct error *err)
{
    const struct snapshot *snapshot = &transaction->base->snapshot;
    time_t now = time(NULL), kept = (time_t)transaction->store->trash_seconds;

    *next = now + LONGEST_SLEEP_SECONDS;
    for (size_t i = 0; i < snapshot->trash_count; i++) {
        const struct table *table = snapshot->trash[i];
        time_t expiry = kept ? table->modified.tv_sec + kept + 1 : now;
        if (expiry <= now)
            TRY(transaction_purge(transaction, table->contents.name, err));
        else
            *next = MIN(*next, expiry);
    }
    return 0;
}

static int empty_trash(struct store *store, time_t *next, struct error *err)
{
    struct transaction *transaction;
    TRY(transaction_begin(store, &transaction, err));
    int rc = trash_expire(transaction, next, err);
    if (!rc && transaction->draft)
        return transaction_commit(transaction, err);
    transaction_abort(transaction);
    return rc;
}

/* The name of the first table after `last` that has a run, in `arena`; or NULL. Sets `*is_early` if
 * a table will have one once it is idle. */
static const char *next_table(struct store *store, const char *last, bool is_closing,
                              struct arena *arena, enum effort *effort, bool *is_early)
{
    struct snapshot *snapshot = store_snapshot(store);
    const char *name = NULL;

    for (size_t i = 0; !name && i < snapshot->table_count; i++) {
        const struct table *table = snapshot->tables[i];
        const struct table_contents *contents = &table->contents;
        if ((last && strcmp(contents->name, last) <= 0) ||
            !compaction_pick(contents->segments, contents->segment_count, EFFORT_IDLE).count)
            continue;
        time_t age = time(NULL) - table->modified.tv_sec;
        *effort = !is_closing && (age > IDLE_SECONDS || age < 0) ? EFFORT_IDLE : EFFORT_BUSY;
        *is_early |= *effort == EFFORT_BUSY;
        name = arena_strdup(arena, contents->name);
    }
    snapshot_unref(snapshot);
    return name;
}

/* Returns how long to sleep if no commit comes, and sets `*failed` if something went wrong. */
static int64_t do_round(struct store *store, bool is_closing, bool *failed)
{
    struct error ignored;
    struct arena arena;
    enum effort effort;
    time_t next = time(NULL);
    bool is_early = false;

    *failed = empty_trash(store, &next, &ignored);
    arena_init(&arena, store->files.budget);
    for (const char *name = NULL;
         (name = next_table(store, name, is_closing, &arena, &effort, &is_early));)
        *failed |= compaction_run(store, name, effort, &store->runtime, &store->maintenance.job,
                                  &ignored) != 0;
    arena_fini(&arena);
    return (*failed ? RETRY_SECONDS : is_early ? IDLE_SECONDS : next - time(NULL)) * NS_PER_SECOND;
}

static bool log_is_half_full(const struct store *store)
{
    return store->log_end - store->log.start > store->log.sector_count / 2;
}

static void *maintain(void *context)
{
    struct store *store = context;
    struct maintenance *self = &store->maintenance;
    int64_t earliest = runtime_clock_ns() + ROUND_PAUSE_NS, latest = earliest;
    uint64_t tried_start = UINT64_MAX;
    bool failed = false;

    pthread_mutex_lock(&store->lock);
    while (!self->is_stopping) {
        int64_t due = self->has_work ? earliest : latest;
        if (log_is_half_full(store) && tried_start != store->log.start) {
            struct error ignored;
            tried_start = store->log.start;
            pthread_mutex_unlock(&store->lock);
            (void)!store_checkpoint(store, &ignored);
            pthread_mutex_lock(&store->lock);
        } else if (runtime_clock_ns() >= due) {
            self->has_work = false;
            pthread_mutex_unlock(&store->lock);
            int64_t sleep_ns = do_round(store, false, &failed);
            latest = runtime_clock_ns() + MAX(sleep_ns, ROUND_PAUSE_NS);
            earliest = failed ? latest : runtime_clock_ns() + ROUND_PAUSE_NS;
            pthread_mutex_lock(&store->lock);
        } else {
            pthread_cond_clockwait(&self->wake, &store->lock, CLOCK_MONOTONIC,
                                   &(struct timespec){ due / NS_PER_SECOND, due % NS_PER_SECOND });
        }
    }
    pthread_mutex_unlock(&store->lock);
    if (!failed)
        do_round(store, true, &failed);

    pthread_mutex_lock(&store->lock);
    self->has_ended = true;
    pthread_cond_signal(&self->wake);
    pthread_mutex_unlock(&store->lock);
    return NULL;
}

/* Signals are for the program's own threads. */
static bool start(struct store *store)
{
    sigset_t all, old;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &old);
    int rc = pthread_create(&store->maintenance.thread, NULL, maintain, store);
    pthread_sigmask(SIG_SETMASK, &old, NULL);
    return rc == 0;
}

void maintenance_wake(struct store *store)
{
    struct maintenance *self = &store->maintenance;
    if (!store->options.maintains || store->options.read_only || self->is_stopping)
        return;
    self->is_started = self->is_started || start(store);
    if (!self->has_work || log_is_half_full(store))
        pthread_cond_signal(&self->wake);
    self->has_work = true;
}

void maintenance_stop(struct store *store)
{
    struct maintenance *self = &store->maintenance;
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += CLOSING_SECONDS;

    pthread_mutex_lock(&store->lock);
    self->is_stopping = true;
    pthread_cond_signal(&self->wake);
    while (self->is_started && !self->has_ended &&
           pthread_cond_clockwait(&self->wake, &store->lock, CLOCK_MONOTONIC, &deadline) == 0)
        continue;
    pthread_mutex_unlock(&store->lock);
    self->job.cancelled = true;
    if (self->is_started)
        pthread_join(self->thread, NULL);
}

void store_set_trash_seconds(struct store *store, uint64_t seconds)
{
    if (atomic_exchange(&store->trash_seconds, seconds) == seconds)
        return;
    pthread_mutex_lock(&store->lock);
    maintenance_wake(store);
    pthread_mutex_unlock(&store->lock);
}
