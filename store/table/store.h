/* store.h: a database on disk: snapshots to read it, transactions to change it.
 *
 * T1. A commit is atomic, and durable when it returns 0.
 * T2. A snapshot never changes, and a reader never waits for a writer.
 * T3. One transaction is open at a time, so write segments before beginning it.
 * T4. Opening publishes whatever is staged and removes the files that no table uses.
 */
#pragma once

#include "store/base/vfs.h"
#include "store/table/table.h"

/* Borrows `vfs` and `budget`, and gives the budget its cache to reclaim from. An empty directory
 * becomes an empty store; one in a newer format is refused untouched, with ENOTSUP. With
 * `read_only` nothing is written, and transactions and segment writers fail with EROFS. */
int store_open(struct vfs *vfs, struct budget *budget, bool read_only, struct store **out,
               struct error *err) MUST_CHECK;
/* Every snapshot, table, segment and writer has been released. */
void store_close(struct store *store);

size_t store_cache_bytes(struct store *store);

struct snapshot {
    uint64_t version; /* rises with each commit */
    size_t table_count;
    struct table *const *tables; /* by name, in byte order */
};

struct snapshot *store_snapshot(struct store *store);
void snapshot_unref(struct snapshot *snapshot);
/* The table with exactly this name, borrowed from the snapshot, or NULL. */
struct table *snapshot_find(const struct snapshot *snapshot, const char *name);

struct transaction;

int transaction_begin(struct store *store, struct transaction **out, struct error *err) MUST_CHECK;
/* The state that the transaction started from, borrowed. */
const struct snapshot *transaction_snapshot(const struct transaction *transaction);

/* Makes or replaces the table of that name. Copies `contents` and takes its own references. */
int transaction_put(struct transaction *transaction, const struct table_contents *contents,
                    struct error *err) MUST_CHECK;
/* ENOENT if there is no such table. */
int transaction_drop(struct transaction *transaction, const char *name, struct error *err)
    MUST_CHECK;

/* The table of that name as the commit would leave it, borrowed, or NULL. */
struct table *transaction_table(const struct transaction *transaction, const char *name);

/* Records a put that no snapshot shows, but that recovery would make. A `*stage` of 0 is given a
 * new number; any other replaces that stage. */
int transaction_stage(struct transaction *transaction, const struct table_contents *contents,
                      uint64_t *stage, struct error *err) MUST_CHECK;
/* Withdraws a stage, if there is one of that number. Should this transaction not commit, the next
 * one that does carries the withdrawal out, so that no abandoned load lies in wait for a crash. */
void transaction_unstage(struct transaction *transaction, uint64_t stage);

/* Each of these ends the transaction, whatever the outcome. After a failed commit, snapshots show
 * the old state. So does the disk, unless it refused the undoing too: then it may hold either state
 * until a commit succeeds. */
int transaction_commit(struct transaction *transaction, struct error *err) MUST_CHECK;
void transaction_abort(struct transaction *transaction);
