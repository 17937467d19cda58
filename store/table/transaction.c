/* transaction.c: the changes that make the next state. */
#include "store/table/store_state.h"
#include "store/table/table_state.h"

/* Allocates nothing, so that a stage can be withdrawn when memory is exhausted. */
int transaction_begin(struct store *store, struct transaction **out, struct error *err)
{
    TRY(store_check_writable(store, err));
    pthread_mutex_lock(&store->commit_lock);
    store->transaction = (struct transaction){ .store = store };
    *out = &store->transaction;
    return 0;
}

const struct snapshot *transaction_snapshot(const struct transaction *transaction)
{
    return &transaction->store->current->snapshot;
}

static int need_draft(struct transaction *transaction, struct error *err)
{
    if (transaction->draft)
        return 0;
    return state_follow(transaction->store->current, &transaction->draft, err);
}

int transaction_put(struct transaction *transaction, const struct table_contents *contents,
                    struct error *err)
{
    TRY(need_draft(transaction, err));
    return state_put(transaction->draft, contents, err);
}

int transaction_drop(struct transaction *transaction, const char *name, struct error *err)
{
    TRY(need_draft(transaction, err));
    return state_drop(transaction->draft, name, err);
}

struct table *transaction_table(const struct transaction *transaction, const char *name)
{
    const struct state *draft = transaction->draft;
    return snapshot_find(draft ? &draft->snapshot : transaction_snapshot(transaction), name);
}

int transaction_stage(struct transaction *transaction, const struct table_contents *contents,
                      uint64_t *stage, struct error *err)
{
    struct store *store = transaction->store;
    struct table *table;
    TRY(need_draft(transaction, err));
    TRY(table_create(store->files.budget, contents, &table, err));
    if (*stage == 0)
        *stage = ++store->last_stage;
    return state_add_stage(transaction->draft, *stage, table, err);
}

void transaction_unstage(struct transaction *transaction, uint64_t stage)
{
    struct stage *committed = state_find_stage(transaction->store->current, stage);
    if (committed)
        committed->withdrawn = true;
    if (transaction->draft)
        state_remove_stage(transaction->draft, stage);
}

int transaction_commit(struct transaction *transaction, struct error *err)
{
    struct store *store = transaction->store;
    int rc = need_draft(transaction, err);
    if (!rc)
        rc = store_publish(store, transaction->draft, err);
    pthread_mutex_unlock(&store->commit_lock);
    return rc;
}

void transaction_abort(struct transaction *transaction)
{
    state_unref(transaction->draft);
    pthread_mutex_unlock(&transaction->store->commit_lock);
}
