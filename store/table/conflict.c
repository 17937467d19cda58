/* conflict.c: how a transaction begins, and how it ends beside those that ended meanwhile.
 *
 * A table changes only under a claim on its name. A commit takes the claims that it lacks all at
 * once and holding none, so there is no deadlock. It gives them up before it waits for the disk, so
 * that commits to one table can share a sync.
 */
#include <stdlib.h>

#include "store/table/append.h"
#include "store/table/store_state.h"
#include "store/table/table_state.h"

enum { CANCEL_POLL_NS = 20000000, NS_PER_SECOND = 1000000000 };

/* Takes nothing from the budget, so that a stage can be withdrawn when that is exhausted. */
int transaction_begin(struct store *store, struct transaction **out, struct error *err)
{
    TRY(store_check_writable(store, err));
    struct transaction *transaction = *out = malloc(sizeof *transaction);
    if (!transaction)
        return error_memory(err);
    *transaction =
        (struct transaction){ .store = store,
                              .base = CONTAINER_OF(store_snapshot(store), struct state, snapshot) };
    arena_init(&transaction->arena, store->files.budget);
    return 0;
}

static size_t count_held(const struct transaction *holder, const char *const *names, size_t count)
{
    size_t held = 0;
    for (size_t i = 0; i < count; i++) {
        size_t j = 0;
        while (j < holder->claim_count && strcmp(holder->claims[j], names[i]) != 0)
            j++;
        held += j < holder->claim_count;
    }
    return held;
}

static bool are_free(const struct store *store, const char *const *names, size_t count)
{
    const struct transaction *other;
    LIST_FOREACH (other, &store->claimants, link)
        if (count_held(other, names, count))
            return false;
    return true;
}

/* These two are called with the store's lock held. */
static void unclaim(struct transaction *transaction)
{
    if (!transaction->claim_count)
        return;
    LIST_REMOVE(transaction, link);
    transaction->claim_count = 0;
    pthread_cond_broadcast(&transaction->store->unclaimed);
}

static int claim(struct transaction *transaction, const char **names, size_t count, struct job *job,
                 struct error *err)
{
    struct store *store = transaction->store;
    if (count_held(transaction, names, count) < count) {
        unclaim(transaction);
        while (!are_free(store, names, count)) {
            if (job)
                TRY(job_check(job, err));
            int64_t ns = runtime_clock_ns() + CANCEL_POLL_NS;
            pthread_cond_clockwait(&store->unclaimed, &store->lock, CLOCK_MONOTONIC,
                                   &(struct timespec){ ns / NS_PER_SECOND, ns % NS_PER_SECOND });
        }
        transaction->claims = names;
        transaction->claim_count = count;
        LIST_INSERT_HEAD(&store->claimants, transaction, link);
    }
    if (!transaction->builds_on_head)
        transaction->failure_count = store->failure_count;
    transaction->builds_on_head = true;
    return 0;
}

/* Starts over from the latest commit, though it may not be durable yet. */
static int claim_first(struct transaction *transaction, const char *const *names, size_t count,
                       struct job *job, struct error *err)
{
    const char **copies = ARENA_NEW(&transaction->arena, const char *, count);
    for (size_t i = 0; copies && i < count; i++)
        if (!(copies[i] = arena_strdup(&transaction->arena, names[i])))
            return error_memory(err);
    if (!copies)
        return error_memory(err);

    struct store *store = transaction->store;
    struct state *old = transaction->base;
    pthread_mutex_lock(&store->lock);
    int rc = claim(transaction, copies, count, job, err);
    transaction->base = state_ref(store->head);
    pthread_mutex_unlock(&store->lock);
    state_unref(old);
    return rc;
}

int transaction_begin_with(struct store *store, const char *const *names, size_t count,
                           struct job *job, struct transaction **out, struct error *err)
{
    TRY(transaction_begin(store, out, err));
    int rc = claim_first(*out, names, count, job, err);
    if (rc)
        transaction_abort(*out);
    return rc;
}

static bool is_same_version(const struct table *a, const struct table *b)
{
    return a && b ? a->version == b->version : a == b;
}

static int conflict(const char *name, struct error *err)
{
    error_format(err, -EAGAIN, "another transaction has changed table \"%s\"", name);
    error_hint(err, "run the transaction again");
    return -EAGAIN;
}

/* Adds to `target` the rows that `longer` has after those of `before`. */
static int append_surplus(struct store *store, struct table *target, struct table *longer,
                          struct table *before, struct table **out, struct error *err)
{
    struct table *surplus;
    TRY(table_skip_rows(longer, before->rows.row_count, &store->runtime, &surplus, err));
    struct append append = { .table = before,
                             .schema = surplus->contents.schema,
                             .segment_count = surplus->contents.segment_count,
                             .segments = surplus->contents.segments };
    int rc = table_append(store, target, &append, &store->runtime, &(struct job){ 0 }, out, err);
    table_unref(surplus);
    if (rc == -EINVAL) {
        err->code = rc = -EAGAIN;
        error_prefix(err, "another transaction has changed table \"%s\"", before->contents.name);
    }
    return rc;
}

/* A table with both this change and those that have led to `theirs`. */
static int merge(struct store *store, const struct change *change, struct table *theirs,
                 struct table **out, struct error *err)
{
    struct table *before = change->before, *mine = change->after;
    if (!before || !mine || !theirs || mine->id != before->id || theirs->id != before->id)
        return conflict(change->name, err);

    bool only_appended = mine->origin == before->origin;
    if (only_appended)
        TRY(append_surplus(store, theirs, mine, before, out, err));
    else if (theirs->origin == before->origin &&
             schema_equal(&mine->contents.schema, &before->contents.schema))
        TRY(append_surplus(store, mine, theirs, before, out, err));
    else
        return conflict(change->name, err);
    store_stamp(store, *out, (*out)->origin == theirs->origin);
    return 0;
}

/* Makes the changes to tables follow on from `head`. The draft holds what they then point to. */
static int rebase(struct transaction *transaction, const struct state *head, struct change *changes,
                  size_t count, struct error *err)
{
    for (struct change *change = changes; change < changes + count; change++) {
        if (change->shelf != SHELF_TABLES)
            continue;
        struct table *theirs = state_find(head, SHELF_TABLES, change->name), *merged;
        if (is_same_version(theirs, change->before))
            continue;
        TRY(merge(transaction->store, change, theirs, &merged, err));
        *change = (struct change){ SHELF_TABLES, merged->contents.name, theirs, merged };
        TRY(transaction_substitute(transaction, merged, err));
    }
    return 0;
}

static int prepare(struct transaction *transaction, struct change **changes, size_t *count,
                   struct error *err)
{
    struct store *store = transaction->store;
    const char **names = NULL;
    size_t name_count = 0;

    TRY(state_compare(transaction->base, transaction->draft, &transaction->arena, changes, count,
                      err));
    for (const struct change *change = *changes; change < *changes + *count; change++) {
        if (change->shelf != SHELF_TABLES)
            continue;
        const char *name = arena_strdup(&transaction->arena, change->name);
        if (!name || !ARENA_PUSH(&transaction->arena, names, name_count, name))
            return error_memory(err);
    }
    pthread_mutex_lock(&store->lock);
    int rc = claim(transaction, names, name_count, NULL, err);
    struct state *head = state_ref(store->head);
    pthread_mutex_unlock(&store->lock);
    if (!rc)
        rc = rebase(transaction, head, *changes, *count, err);
    state_unref(head);
    return rc;
}

/* With the store's lock held: checks what no claim has covered. */
static int validate(const struct transaction *transaction, const struct change *changes,
                    size_t count, struct error *err)
{
    const struct store *store = transaction->store;
    if (transaction->builds_on_head && transaction->failure_count != store->failure_count) {
        *err = store->last_failure;
        return error_code(err->code);
    }
    for (size_t i = 0; i < count; i++)
        if (changes[i].shelf == SHELF_TRASH &&
            !is_same_version(state_find(store->head, SHELF_TRASH, changes[i].name),
                             changes[i].before))
            return conflict(changes[i].name, err);
    return 0;
}

static void destroy(struct transaction *transaction)
{
    state_unref(transaction->draft);
    state_unref(transaction->base);
    arena_fini(&transaction->arena);
    free(transaction);
}

int transaction_commit(struct transaction *transaction, struct error *err)
{
    struct store *store = transaction->store;
    struct change *changes = NULL;
    size_t count = 0;
    struct waiter waiter;

    int rc = transaction->draft ? prepare(transaction, &changes, &count, err) : 0;
    pthread_mutex_lock(&store->lock);
    if (!rc)
        rc = validate(transaction, changes, count, err);
    if (!rc)
        rc = store_enqueue(store, changes, count, &waiter, err);
    unclaim(transaction);
    if (!rc)
        rc = store_await(store, &waiter);
    pthread_mutex_unlock(&store->lock);
    destroy(transaction);
    return rc;
}

void transaction_abort(struct transaction *transaction)
{
    pthread_mutex_lock(&transaction->store->lock);
    unclaim(transaction);
    pthread_mutex_unlock(&transaction->store->lock);
    destroy(transaction);
}
